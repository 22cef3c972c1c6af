"""A survey in its own frame: lines along x, distances in line spacings, values of unit size."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from geointerp.core.arrays import Floats, Ints, Neighbours, Squares, block_means, chunks, rotate
from geointerp.errors import UsageError
from geointerp.methods.contract import Estimate, Readings

BLOCK = 0.2  # readings are averaged over this many spacings, so that neighbours span several lines
# Keeps regularly spaced readings off the block edges, where rounding would decide their block.
_ORIGIN_SHIFT = 0.10137
_HIGHEST = 3.0  # spacings above the drape; beyond this a tile is too small to continue the field


class Within(NamedTuple):
    """What each block's mean leaves out: a straight line through its readings, and the rest."""

    fullness: Floats  # the variance of their places along x; 1 if they are spread evenly
    tilt: Floats  # the line's rise over one block, times the fullness
    scatter: Floats  # their standard deviation about the line

    @classmethod
    def of(cls, spread: Floats, product: Floats, variance: Floats, counts: Ints) -> "Within":
        left = (variance - product**2 / (spread + 1e-9)).clip(0)
        unbiased = np.where(counts > 2, counts / np.maximum(counts - 2, 1), 0)
        return cls(12 * spread, 12 * product, np.sqrt(left * unbiased))


@dataclass(frozen=True)
class Blocks:
    """Block means in frame units."""

    places: Neighbours
    value: Floats
    within: Within
    height: Floats | None = None

    @classmethod
    def average(cls, xy: Floats, value: Floats, height: Floats | None = None) -> "Blocks":
        squares = Squares(xy, BLOCK)
        mean, block = squares.mean, squares.of_point
        x, y, level = mean(xy[:, 0]), mean(xy[:, 1]), mean(value)
        along, rest = (xy[:, 0] - x.take(block)) / BLOCK, value - level.take(block)
        moments = mean(along * along), mean(along * rest), mean(rest * rest)
        places, within = Neighbours(np.column_stack([x, y])), Within.of(*moments, squares.counts)
        return cls(places, level, within, None if height is None else mean(height))

    @property
    def xy(self) -> Floats:
        return self.places.points

    @cached_property
    def _coarse_heights(self) -> tuple[Neighbours, Floats]:
        centres, height = block_means(
            self.xy, 1.0, np.zeros(len(self.xy)) if self.height is None else self.height
        )
        return Neighbours(centres), height

    def drape(self, xy: Floats) -> Floats:
        """The surface that was flown, smoothed over a few lines so that it has no stripes."""
        (places, height), surface = self._coarse_heights, np.empty(len(xy))
        for part in chunks(len(xy), 65_536):
            distance, index = places.nearest(xy[part], 20)
            weight = (1 - (distance / (distance[:, -1:] * 1.001 + 1e-9)) ** 2) ** 2
            surface[part] = (weight * height[index]).sum(axis=1) / weight.sum(axis=1)
        return surface

    @cached_property
    def rise(self) -> Floats:
        """Each block's height above the drape."""
        return np.zeros(len(self.xy)) if self.height is None else self.height - self.drape(self.xy)


class Frame:
    """Converts between a survey's metres and nT, and the frame that the methods work in."""

    def __init__(self, readings: Readings) -> None:
        self._spacing, self._direction = readings.spacing, readings.direction
        self._origin = np.array([each.mean() for each in readings.xy.T])
        self._level = float(readings.value.mean())
        self.scale = float(readings.value.std())
        height = None if readings.height is None else readings.height / self._spacing
        self.blocks = Blocks.average(self.place(readings.xy), self.reduce(readings.value), height)

    def place(self, xy: Floats) -> Floats:
        places = rotate(xy - self._origin, -self._direction)
        places /= self._spacing
        places += _ORIGIN_SHIFT
        return places

    def rise(self, places: Floats, heights: Floats, depth: float) -> Floats:
        """How far heights in metres lie above the drape, for sources `depth` below it."""
        if self.blocks.height is None:
            raise UsageError(
                "--height needs the readings' altitude; name its column with --altitude"
            )
        rise = np.nan_to_num(heights / self._spacing - self.blocks.drape(places))
        low, high = np.percentile(rise, [2, 98])
        if low < -0.6 * depth or high > _HIGHEST:
            raise UsageError(
                f"--height lies {low * self._spacing:.0f} to {high * self._spacing:.0f} m above "
                "the surface flown, and "
                f"can be from {-0.6 * depth * self._spacing:.0f} to "
                f"{_HIGHEST * self._spacing:.0f} m. To go higher, see filter --op up"
            )
        return np.asarray(rise)

    def reduce(self, value: Floats) -> Floats:
        return (value - self._level) / (self.scale or 1.0)

    def restore(self, estimate: Estimate) -> Estimate:
        return Estimate(estimate.mean * self.scale + self._level, estimate.sigma * self.scale)
