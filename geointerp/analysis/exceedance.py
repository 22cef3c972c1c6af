"""The chance that a monitor at a place would read above a level.

The square root of the reading is taken to be logistic, with heavier tails than a normal. Its width
mixes the method's own error, which the whole network sets, with how much the stations around the
place disagree, which is what puts the mean above the median.
"""

from typing import NamedTuple

import numpy as np

from geointerp.core.arrays import Floats
from geointerp.methods.contract import Z90, Estimate


class Shape(NamedTuple):
    """Multiples of the skew, the method's error and the stations' disagreement, all as roots."""

    shift: float  # down, since most places are cleaner than the few dirty ones
    error: float
    disagreement: float


# By likelihood at held-out stations of other networks than those that the manual scores; see
# tests/benchmarks/station_means.py. The errors of a day's hours partly cancel.
ONE_STEP, DAY_OF_HOURS = Shape(0.45, 0.37, 0.285), Shape(0.21, 0.2, 0.2)
_FLOOR = 6.0  # a root just below that of clean air; the nearer to it, the more skewed the readings
_NARROWEST = 1e-4  # where all the stations agree
_LOGISTIC_95 = 2.944  # widths from the median to the 95th percentile
_SURE = 30.0  # widths from the level, beyond which the chance is 0 or 1


def ingredients(estimate: Estimate) -> Floats:
    """The expected value, the median and the interval's upper end, along a new first axis."""
    return np.stack([estimate.expected, estimate.mean, estimate.interval()[1]])


def chance_above(level: float, values: Floats, shape: Shape = ONE_STEP) -> Floats:
    """From 0 to 1, given `ingredients`, or for a day their means over its hours."""
    expected, median, upper = values
    middle = _root(median)
    error = (_root(upper) - middle) / Z90
    disagreement = 2 * np.sqrt((expected - median).clip(0))
    width = shape.error * error + shape.disagreement * disagreement + _NARROWEST
    skew = disagreement**2 / (middle - _FLOOR)
    return _logistic((_root(np.asarray(level)) - middle + shape.shift * skew) / width)


def chance_in_interval(level: float, median: Floats, lower: Floats, upper: Floats) -> Floats:
    """For a method whose 90 % interval is local already: one logistic to either side."""
    middle = _root(median)
    below = _root(np.asarray(level)) - middle
    reach = np.abs(_root(np.where(below > 0, upper, lower)) - middle)
    return _logistic(below / (reach / _LOGISTIC_95 + _NARROWEST))


def chance_at_step(level: float, estimate: Estimate) -> Floats:
    if estimate.local_interval:
        return chance_in_interval(level, estimate.mean, *estimate.interval())
    return chance_above(level, ingredients(estimate))


def _logistic(below: Floats) -> Floats:
    return (1 / (1 + np.exp(below.clip(-_SURE, _SURE)))).astype(np.float32)


def _root(values: Floats) -> Floats:
    import torch

    from geointerp.methods.kriging.roots import compress

    return compress(torch.as_tensor(values)).numpy()
