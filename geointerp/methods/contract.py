"""What every method takes and gives: arrays in metres, never a file or a CRS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from geointerp.core.arrays import Floats, Ints, Mask

Z90 = 1.6448536269514722  # half-width of a central 90 % interval, in standard deviations

WIND = ("wind_u", "wind_v")  # covariates, in m/s along x and y

# From places (m, 2) and times (t,) to covariates (t, m, c), with NaN where they are not known.
Sampler = Callable[[Floats, Floats], Floats]
# The same, carried on smoothly past the rasters' edges, with the share that they keep there: from 1
# on a raster to 0 far from it.
FadingSampler = Callable[[Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Readings:
    """A survey: finite values at positions (n, 2) in metres, x east and y north."""

    xy: Floats
    value: Floats
    spacing: float  # metres between neighbouring lines
    direction: float = 0.0  # of the lines, radians anticlockwise from x
    height: Floats | None = None  # metres above any fixed level

    def select(self, keep: Mask) -> "Readings":
        height = None if self.height is None else self.height[keep]
        return replace(self, xy=self.xy[keep], value=self.value[keep], height=height)


@dataclass(frozen=True)
class Series:
    """Stations at positions (n, 2), with values (t, n) that are NaN where there is no reading.

    Consecutive rows are one time step apart, except across gaps longer than any method looks back.
    """

    xy: Floats
    value: Floats
    time: Floats  # (t,) seconds since 1970 in UTC, at the start of each step
    step: float
    covariates: Floats  # (t, n, c), from the station table
    sampler: FadingSampler | None = None  # the same c covariates, from rasters
    low_cost: Mask | None = None  # (n,) which are low-cost sensors, if any are
    names: tuple[str, ...] = ()  # of the covariates

    @property
    def reference(self) -> Mask:
        """(n,) which stations are reference monitors."""
        return np.ones(len(self.xy), bool) if self.low_cost is None else ~self.low_cost

    def select(self, stations: Mask | Ints) -> "Series":
        return replace(
            self,
            xy=self.xy[stations],
            value=self.value[:, stations],
            covariates=self.covariates[:, stations],
            low_cost=None if self.low_cost is None else self.low_cost[stations],
        )


@dataclass(frozen=True)
class Estimate:
    """The best guess at each target's reading, and its error. Stations add a first axis of times.

    Where the error is skewed, `mean` is the middle of it, and averages need `expected` instead.
    """

    mean: Floats
    sigma: Floats
    skewed: tuple[Floats, Floats] | None = None  # the interval, where it is not symmetric
    skewed_mean: Floats | None = None
    local_interval: bool = False  # it follows how much the stations nearby disagree

    @property
    def expected(self) -> Floats:
        """The expected value, which adds up rightly over times and places."""
        return self.mean if self.skewed_mean is None else self.skewed_mean

    def interval(self) -> tuple[Floats, Floats]:
        """Lower and upper ends of the 90 % interval."""
        return self.skewed or (self.mean - Z90 * self.sigma, self.mean + Z90 * self.sigma)


class SurveyInterpolator(Protocol):
    """A method that has its readings. No target's value depends on which others are asked for."""

    def predict(self, targets: Floats, heights: Floats | None = None) -> Estimate:
        """At targets (m, 2), on the surface that was flown or else at `heights` (m,) in metres."""


class StationInterpolator(Protocol):
    """A method that has its series and time steps. Targets are independent, as for a survey."""

    def predict(self, targets: Floats, covariates: Floats | None = None) -> Estimate:
        """At targets (m, 2). Their `covariates` (t, m, c) span the series, NaN where unknown."""
