"""Detail along the lines, which the methods lose by working on means over a fifth of a spacing."""

from typing import NamedTuple

import numpy as np

from geointerp.core.arrays import (
    Floats,
    Ints,
    Mask,
    Neighbours,
    chunks,
    evenly,
    run_limits,
    running_mean,
    runs,
    smoothstep,
    spread,
)
from geointerp.core.threads import in_threads
from geointerp.methods.contract import Estimate, Readings, SurveyInterpolator
from geointerp.methods.frame import BLOCK

# In line spacings.
_FINEST = 0.015  # readings are averaged over this much track
_AROUND = 0.8  # the map is brought to the readings this far along the line from narrow detail
_REACH = 0.45  # and this far to either side, so it never changes the map midway between lines
_JUMP = 0.7  # a longer step is not along a line
_BROAD = 0.4  # to either side

_NARROW = 0.03  # detail counts if the means lose this share of the relief around it
_CLEAR_OF_NOISE = 5  # standard deviations
_NEIGHBOURS = 24


class _Narrow(NamedTuple):
    """The readings around narrow anomalies, in order along the lines."""

    places: Neighbours
    value: Floats
    share: Floats  # from 1 at an anomaly to 0 at the ends of a run
    run: Ints
    stride: float  # spacings
    noise: float


class Detailed:
    """A method's map, made to pass through the readings wherever they hold narrow anomalies.

    What the method misses there is spread by Shepard's weights, 1 / distance^4. Off a straight
    line these damp each wavenumber k by (1 + k d) exp(-k d) at a distance d: smoothly, and the
    narrower the detail the sooner. Noise is not added, and nothing is at a chosen height.
    """

    def __init__(self, method: SurveyInterpolator, readings: Readings) -> None:
        self.method, self._spacing = method, readings.spacing
        self._uses_heights = getattr(method, "uses_heights", False)
        self._narrow = _narrow_parts(readings)

    def predict(self, targets: Floats, heights: Floats | None = None) -> Estimate:
        narrow, reach = self._narrow, _REACH * self._spacing
        if narrow is None or heights is not None or not len(targets):
            return self.method.predict(targets, heights)
        places = narrow.places
        near = np.flatnonzero(places.within(targets, reach))
        # No reading further off has any say.
        margin = (_REACH + 2 * _BROAD + _JUMP) * self._spacing
        needed = np.flatnonzero(_in_squares_near(places.points, targets[near], margin))
        estimate = self.method.predict(np.concatenate([targets, places.points[needed]]))
        mean, missed = estimate.mean[: len(targets)].copy(), np.zeros(len(narrow.value))
        missed[needed] = narrow.value[needed] - estimate.mean[len(targets) :]
        if self._uses_heights:  # what is broad was then left out on purpose, as due to height
            missed -= running_mean(missed, max(1, round(_BROAD / narrow.stride)), narrow.run)
        missed *= narrow.share * missed**2 / (missed**2 + narrow.noise**2 + 1e-30)

        def add(part: slice) -> None:
            distance, index = places.nearest(targets[near[part]], _NEIGHBOURS, 1.001 * reach)
            distance = distance.astype(np.float32) / np.float32(reach) + 1e-4
            edge = np.minimum(1.001 * distance[:, -1:], 1.001)
            weight = np.square(np.square((1 / distance - 1 / edge).clip(0)))
            total = np.einsum("ij,ij->i", weight, missed.take(index, mode="clip"))
            mean[near[part]] += total / weight.sum(axis=1) * (1 - smoothstep(distance[:, 0]))

        missed = missed.astype(np.float32)
        in_threads(add, chunks(len(near), 16_384))
        return Estimate(mean, estimate.sigma[: len(targets)])


def _in_squares_near(points: Floats, others: Floats, size: float) -> Mask:
    """Whether each point's square of side `size` is, or touches, one that holds another."""
    cells, held = (np.floor(each / size).astype(np.int64) for each in (points, others))
    cells, held = (each[:, 0] + 2**32 * each[:, 1] for each in (cells, held))
    around = np.add.outer([-1, 0, 1], [-(2**32), 0, 2**32]).ravel()
    first, last = runs(cells)
    near = np.isin(
        cells[first], np.unique(held[runs(held)[0]] if len(held) else held)[:, None] + around
    )
    return near.repeat(last - first + 1)


def _narrow_parts(readings: Readings) -> _Narrow | None:
    xy, value, steps = _along_the_track(readings)
    if len(value) < 9 or (stride := float(np.median(evenly(steps, 20_000)))) > _JUMP:
        return None
    stride = max(stride, _FINEST / 2)
    piece = np.append(0, np.cumsum(steps > max(_JUMP, 2 * stride)))
    if not (unbroken := piece[4:] == piece[:-4]).any():
        return None
    noise = spread(evenly(np.diff(value, 4)[unbroken], 50_000)) / np.sqrt(70)
    lag, row = max(1, round(BLOCK / stride)), np.arange(len(value))
    first, last = run_limits(piece)

    def shifted(lags: int) -> Floats:
        """Within each piece, so that the order of the lines in the file does not matter."""
        return value[np.clip(row + lags * lag, first, last)]

    # Of a peak at one reading alone, this fourth difference is the height.
    sides = [shifted(lags) + shifted(-lags) for lags in (1, 2)]
    lost = np.abs(value - (4 * sides[0] - sides[1]) / 6)
    lost[(row - first < 2 * lag) | (last - row < 2 * lag)] = 0
    relief = np.maximum(np.abs(value - shifted(5)), np.abs(value - shifted(-5)))
    narrow = np.flatnonzero(lost > _NARROW * relief + _CLEAR_OF_NOISE * noise + 1e-9)
    if not len(narrow):
        return None
    nearest = narrow[np.searchsorted((narrow[1:] + narrow[:-1]) / 2, row)]
    share = smoothstep(2 - 2 * np.abs(row - nearest) / max(_AROUND / stride, 3))
    chosen = np.flatnonzero((share > 0) & (piece == piece[nearest]))
    run = chosen - np.arange(len(chosen)) + piece[chosen]
    return _Narrow(Neighbours(xy[chosen]), value[chosen], share[chosen], run, stride, noise)


def _along_the_track(readings: Readings) -> tuple[Floats, Floats, Floats]:
    """Positions and values in order along the lines, and the steps between them in spacings."""
    xy, value = readings.xy, readings.value
    place = (xy[:, 0] + 1j * xy[:, 1]) * (np.exp(-1j * readings.direction) / readings.spacing)
    steps = np.abs(np.diff(place))
    if len(steps) and np.median(evenly(steps, 20_000)) > _JUMP:
        band = np.floor(
            place.imag - np.angle(np.exp(2j * np.pi * place.imag).sum()) / (2 * np.pi) + 0.5
        )
        order = np.lexsort((place.real, band))
        xy, value, place = xy[order], value[order], place[order]
        steps = np.abs(np.diff(place))
    if not len(steps) or np.median(evenly(steps, 20_000)) > _FINEST / 2:
        return xy, value, steps
    first, last = runs(np.append(0, np.cumsum(steps)) // _FINEST)
    x, y, value = (np.add.reduceat(each, first) / (last - first + 1) for each in (*xy.T, value))
    return np.column_stack([x, y]), value, np.hypot(np.diff(x), np.diff(y)) / readings.spacing
