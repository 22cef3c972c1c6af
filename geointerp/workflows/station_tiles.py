"""The work on one tile of a station map. Each is an object, so that it can be sent to a worker."""

from dataclasses import dataclass

import numpy as np

from geointerp.analysis.aggregation import sum_up
from geointerp.analysis.exceedance import (
    DAY_OF_HOURS,
    ONE_STEP,
    chance_above,
    chance_at_step,
    ingredients,
)
from geointerp.core.arrays import Floats, chunks
from geointerp.mapping.tiles import Tile
from geointerp.methods.contract import StationInterpolator
from geointerp.stations.readiness import Ground

_VALUES_AT_ONCE = 2_000_000  # steps times cells, while days are summed up
CHANCE = "chance"


@dataclass(frozen=True)
class PredictSteps:
    """From a tile to layers (steps, cells), which are blank where no station speaks."""

    interpolator: StationInterpolator
    ground: Ground
    layers: tuple[str, ...]  # attributes of an Estimate, or CHANCE
    level: float | None

    def __call__(self, tile: Tile) -> list[Floats]:
        spoken = self.ground.spoken_for(tile.targets)
        wanted = spoken.any(axis=0)
        layers = np.full((len(self.layers), *spoken.shape), np.nan, np.float32)
        if wanted.any():
            estimate = self.interpolator.predict(tile.targets[wanted])
            for layer, name in zip(layers, self.layers, strict=True):
                if name == CHANCE:
                    assert self.level
                    layer[:, wanted] = chance_at_step(self.level, estimate)
                else:
                    layer[:, wanted] = getattr(estimate, name)
            layers[:, ~spoken] = np.nan
        return list(layers)


@dataclass(frozen=True)
class PredictDays:
    """From a tile to layers (days, cells): the `sum_up` of each day's expected values.

    With a `level`, a fourth layer is the chance that the day's mean is above it.
    """

    interpolator: StationInterpolator
    ground: Ground
    days: list[slice]  # of the interpolator's steps
    level: float | None
    hourly: bool

    @property
    def shape(self) -> tuple[int, int]:
        return 3 + (self.level is not None), len(self.days)

    def __call__(self, tile: Tile) -> list[Floats]:
        layers = np.full((*self.shape, len(tile.targets)), np.nan, np.float32)
        for part in chunks(len(tile.targets), _VALUES_AT_ONCE // self.days[-1].stop):
            unspoken = ~self.ground.spoken_for(tile.targets[part])
            if unspoken.all():
                continue
            estimate = self.interpolator.predict(tile.targets[part])
            values = ingredients(estimate) if self.level else estimate.expected[None]
            np.copyto(values, np.nan, where=unspoken)
            for number, day in enumerate(self.days):
                layers[:3, number, part] = sums = sum_up(values[0, day])
                if self.level:
                    means = np.nansum(values[:, day], axis=1) / sums[0].clip(1)
                    shape = DAY_OF_HOURS if self.hourly else ONE_STEP
                    layers[3, number, part] = chance_above(self.level, means, shape)
        return list(layers)
