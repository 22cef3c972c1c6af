"""Checking a survey method's errors against the survey's own lines.

Errors of level and position between lines do not show along any one line, which is where a method
mostly learns its scatter. So every fourth line is hidden and predicted from the others.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from geointerp.core.arrays import Neighbours, evenly, rotate
from geointerp.methods.contract import Z90, Readings, SurveyInterpolator

# In line spacings.
_PATCH = 24  # across a piece of a large survey
_BETWEEN = 5  # such pieces, once they are moved together
_AMID = (0.5, 1.4)  # a hidden reading counts if its nearest shown one is this far away

_PERIOD = 4  # the other lines keep their real spacing
_MOST_PATCHES = 16
_FEWEST_CHECKED, _MOST_CHECKED = 100, 20_000  # readings
_FEWEST_LINES = 8
_RESOLUTION = 1e-6  # nT, for a flat field


def widening(readings: Readings, build: Callable[[Readings], SurveyInterpolator]) -> float:
    """The factor on sigma with which the intervals hold 90 % of the hidden readings.

    It is never below 1: a gap of two spacings is not the map's usual case, so it cannot vouch for
    narrower intervals.
    """
    along, across = rotate(readings.xy, -readings.direction).T / readings.spacing
    phase = np.angle(np.exp(2j * np.pi * evenly(across, _MOST_CHECKED)).sum()) / (2 * np.pi)
    line = np.rint(across - phase).astype(np.int64)
    if np.ptp(line) + 1 < _FEWEST_LINES:
        return 1.0
    column, row = (((each - each.min()) // _PATCH).astype(np.int64) for each in (along, line))
    patch = row * (column.max() + 1) + column
    patches = np.unique(evenly(patch, _MOST_PATCHES))
    chosen = np.isin(patch, patches)
    if (column.max() + 1) * (row.max() + 1) > _MOST_PATCHES:
        # Moved together, since a method's work goes by the area that its readings span.
        slot = np.divmod(np.searchsorted(patches, patch), math.isqrt(_MOST_PATCHES))
        move = np.column_stack(slot) * (_PATCH + _BETWEEN) - np.column_stack([column, row]) * _PATCH
        readings = replace(
            readings, xy=readings.xy + rotate(move * readings.spacing, readings.direction)
        )
    hidden = chosen & (line % _PERIOD == 1) & (line > line.min()) & (line < line.max())
    if hidden.sum() < _FEWEST_CHECKED or (chosen & ~hidden).sum() < _FEWEST_CHECKED:
        return 1.0
    shown = readings.select(chosen & ~hidden)
    checked = evenly(np.flatnonzero(hidden), _MOST_CHECKED)
    gap = Neighbours(shown.xy).nearest(readings.xy[checked], 1)[0][:, 0] / readings.spacing
    checked = checked[(gap > _AMID[0]) & (gap < _AMID[1])]
    if len(checked) < _FEWEST_CHECKED:
        return 1.0
    estimate = build(shown).predict(readings.xy[checked])
    misses = np.abs(estimate.mean - readings.value[checked]) / (Z90 * estimate.sigma + _RESOLUTION)
    return max(float(np.quantile(misses, 0.9)), 1.0)
