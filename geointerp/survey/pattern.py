"""Line spacing and direction, measured from positions alone and in any row order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geointerp.core.arrays import Floats, Neighbours, block_means, evenly, extent

_PROBES = 3000
_NEIGHBOURS = 48
_SMALLEST_SURVEY = 0.05  # metres from its centre; less is the wander of a fixed GPS
_ONE_SPOT = "all readings are at one spot, so there is nothing to map"
_ONE_LINE = (
    "the readings lie along one line, and a map needs at least two. "
    "For a strip along it, give its half-width as --spacing"
)


class Pattern(NamedTuple):
    spacing: float  # metres between lines, or between points where there are no lines
    direction: float  # radians anticlockwise from x
    flaw: str = ""  # why there can be no map, in which case the spacing is only nominal
    measured: float | None = None  # the spacing that was found, if another was given

    @property
    def azimuth(self) -> int:
        """Of the lines, in degrees east of grid north."""
        return round(90 - np.degrees(self.direction)) % 180

    def given(self, spacing: float | None) -> "Pattern":
        """A spacing that is given stands, even for a single line."""
        if spacing is None or self.flaw == _ONE_SPOT:
            return self
        return Pattern(spacing, self.direction, measured=None if self.flaw else self.spacing)


def measure_pattern(xy: Floats) -> Pattern:
    """The pattern of positions (n, 2) in metres."""
    low, high = extent(xy)
    reach = float(np.hypot(*(high - low))) / 2
    if reach < _SMALLEST_SURVEY:
        return Pattern(1.0, 0.0, _ONE_SPOT)
    return _measure(xy - (low + high) / 2, reach) or Pattern(reach / 2, 0.0, _ONE_LINE)


def _measure(xy: Floats, reach: float) -> Pattern | None:
    """Thin the track ever less, until the gaps between lines stand clear of the thinning."""
    found = None
    for size, points in _thinnings(xy, reach):
        pattern = _look_sideways(points)
        found = pattern or found
        if pattern and pattern.spacing > 4 * size:
            break
    return found


def _thinnings(xy: Floats, reach: float) -> Iterator[tuple[float, Floats]]:
    """Means in squares of ever smaller size. The smallest cost most, and are seldom needed."""
    # The odd factors keep regularly spaced readings off the edges of the squares.
    finest = reach / 4099.3
    shifted = xy + 0.377 * finest
    for doublings in (range(2, 10), range(2)):
        levels, points = [], shifted
        for size in finest * 2.0 ** np.array(doublings):
            levels.append((size, points := block_means(points, size)[0]))
        yield from reversed(levels)


def _look_sideways(points: Floats) -> Pattern | None:
    """From points on the track, how far away is the next reading on either side?"""
    probes = evenly(points, _PROBES)
    _, index = Neighbours(points).nearest(probes, _NEIGHBOURS)
    offset = (points[index[:, 1:]] - probes[:, None]) @ np.array([1, 1j])
    if offset.shape[1] < 2:
        return None
    axis = (offset[:, :4] ** 2).sum(axis=1)  # squaring makes opposite directions agree
    local = offset * np.exp(-0.5j * np.angle(axis))[:, None]
    beside = np.abs(local.imag) > 0.7 * np.abs(local.real)
    gaps = []
    for side in (beside & (local.imag > 0), beside & (local.imag < 0)):
        seen = np.flatnonzero(side.any(axis=1))
        gaps.append(np.abs(local.imag[seen, side[seen].argmax(axis=1)]))
    gap = np.concatenate(gaps)
    if len(gap) < 0.5 * len(probes):
        return None
    return Pattern(float(f"{_commonest_gap(gap):.3g}"), _commonest_direction(axis))


def _commonest_gap(gaps: Floats) -> float:
    """The mode, which transit legs across the block and missing lines do not move."""
    logs = np.log(evenly(np.sort(gaps), 400))
    closeness = np.exp(-0.5 * ((logs[:, None] - logs) / 0.2) ** 2)
    mode = logs[(closeness @ np.exp(logs / 2)).argmax()]
    return float(np.median(gaps[np.abs(np.log(gaps) - mode) < 0.35]))


def _commonest_direction(axis: np.typing.NDArray[np.complex128]) -> float:
    """The mode of doubled angles, so that tie lines do not pull on it."""
    unit = np.exp(1j * np.angle(axis))
    centre = unit.mean()
    for width in (1.5, 0.7, 0.3, 0.3):
        centre = unit[np.abs(np.angle(unit * centre.conjugate())) < width].sum() or centre
    degrees = round(np.degrees(np.angle(centre)) / 2)
    return float(np.radians(degrees % 180))
