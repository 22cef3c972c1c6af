"""Choosing the stations' covariance, by how well each station is predicted from the others."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, chunks, evenly
from geointerp.core.clock import DAY
from geointerp.methods.contract import Series
from geointerp.methods.devices import upload
from geointerp.methods.kriging.gaps import GappyKriging, StationCovariance
from geointerp.methods.kriging.roots import compress, expand
from geointerp.methods.spans import WHOLE_NETWORK, pooled_span
from geointerp.methods.threads import map_pieces

CANDIDATES = [StationCovariance()] + [
    StationCovariance(1e3 * reach, 1e3 * noise)
    for reach, noise in product((50, 400), (0.3, 2, 6, 15, 40))
]
_EVERY_NTH_HOUR = 7  # which comes to each hour of the day in turn
_PATCHES, _PATCH_SITES = 5, 40  # a large network is judged on this sample


def judging(present: Mask, reference: Mask) -> Mask:
    """The readings (..., n) to judge errors by: a step's monitors, or else its sensors."""
    return np.asarray(reference | ~(present & reference).any(axis=-1, keepdims=True))


class Solved(NamedTuple):
    """Kriging of some time steps, without the stations that miss them all."""

    kriging: GappyKriging
    roots: Tensor  # (t, n)
    judges: Tensor  # (t, n); see `judging`

    @classmethod
    def of(
        cls, series: Series, rows: Ints, covariance: StationCovariance, device: torch.device
    ) -> "Solved":
        value = series.value[rows]
        active = np.asarray(np.isfinite(value).any(axis=0))
        active[0] |= not active.any()
        value, reference = value[:, active], series.reference[active]
        present = np.isfinite(value)
        xy = upload(series.xy[active], device, torch.float64)
        return cls(
            GappyKriging(xy, present, covariance, ~reference),
            compress(upload(value, device, torch.float64)),
            upload(judging(present, reference), device, torch.bool),
        )


def _misses(series: Series, rows: Ints, device: torch.device) -> Floats:
    """(candidates, rows): each step's summed leave-one-out error, in µg/m³."""

    def of(covariance: StationCovariance) -> Floats:
        totals = np.zeros(len(rows))
        for part in chunks(len(rows), 512):
            kriging, roots, judges = Solved.of(series, rows[part], covariance, device)
            miss = expand(roots - kriging.leave_one_out(roots)[0]) - expand(roots)
            totals[part] = (miss * judges).abs().nansum(1).cpu().numpy()
        return totals

    return np.array(map_pieces(of, CANDIDATES, device))


def _sample(series: Series, rows: Ints) -> Mask:
    """The stations to judge on. A large network's patches stay put as other sites come and go."""
    sites = np.flatnonzero(np.isfinite(series.value[rows]).any(axis=0))
    if len(sites) <= WHOLE_NETWORK:
        return np.ones(len(series.xy), bool)
    xy = series.xy[sites]
    lot = np.rint(xy).astype(np.int64) @ [7_368_787, 2_750_159] % 1_000_003
    middles = xy[np.lexsort((lot, ~series.reference[sites]))[:_PATCHES]]
    return np.isin(range(len(series.xy)), sites[Neighbours(xy).nearest(middles, _PATCH_SITES)[1]])


def best_choice(series: Series, device: torch.device, steps: int = 400) -> int:
    """The number of the best candidate over the whole series."""
    rows = evenly(np.flatnonzero(np.isfinite(series.value).sum(axis=1) > 2), steps)
    return int(_misses(series.select(_sample(series, rows)), rows, device).sum(axis=1).argmin())


def daily_choices(series: Series, rows: Ints, device: torch.device) -> Ints:
    """For each row, the number of the candidate that served best in the weeks before its day.

    It goes by the clock alone, so that a step's choice ignores which others are asked for.
    """
    time, span = series.time, pooled_span(series.step) - 2 * DAY
    midnights, day = np.unique(time[rows] // DAY * DAY, return_inverse=True)
    sampled = np.flatnonzero((time // series.step % _EVERY_NTH_HOUR == 0) | (series.step >= DAY))
    starts, ends = (np.searchsorted(time[sampled], each) for each in (midnights - span, midnights))
    days_of: dict[bytes, list[int]] = defaultdict(list)
    for number, (start, end) in enumerate(zip(starts, ends, strict=True)):
        days_of[_sample(series, sampled[start:end]).tobytes()].append(number)
    choices = np.zeros(len(midnights), np.int64)
    for sites, days in days_of.items():
        first, start, end = starts[days[0]], starts[days], ends[days]
        misses = _misses(
            series.select(np.frombuffer(sites, bool)), sampled[first : end[-1]], device
        )
        totals = np.pad(misses.cumsum(axis=1), ((0, 0), (1, 0)))
        # With little history, another candidate must be clearly better than the first.
        handicap = 1 + (np.arange(len(CANDIDATES)) > 0)[:, None] / (1 + end - start)
        sums = (totals[:, end - first] - totals[:, start - first]).round(3)
        choices[days] = (sums * handicap).argmin(axis=0)
    return np.asarray(choices[day])
