"""What SPIN is shown about each time step and each station."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from geointerp.core.arrays import Floats, Ints
from geointerp.core.clock import DAY
from geointerp.methods.contract import Series
from geointerp.methods.devices import upload
from geointerp.methods.kriging.choice import judging
from geointerp.methods.kriging.gaps import GappyKriging, StationCovariance
from geointerp.methods.kriging.roots import compress
from geointerp.methods.spans import HISTORY
from geointerp.methods.spin.settings import SpinSettings

CALENDAR, STATION_FEATURES, CONDITIONS = 5, 25, 7
_LONGEST_LAG = 48  # steps
# In compressed units.
_USUAL_LEVEL = 13.0  # 27 µg/m³
_LEAST_MISS = 0.02  # about 0.1 µg/m³
_LONE_MISS = 0.15  # of the level; a lone station has no errors to measure, so it gets wide ones


@dataclass(frozen=True)
class Windows:
    """Runs of `length` consecutive rows of a series, which begin at the rows `starts`."""

    starts: Ints
    length: int
    time: Floats
    step: float

    def rows(self, before: int = 0) -> Ints:
        return np.asarray(self.starts[:, None] + np.arange(-before, self.length))

    def take(self, array: Floats, before: int = 0) -> Floats:
        """(windows, before + length, ...), with NaN before the series begins."""
        rows = self.rows(before)
        taken = array[rows.clip(0)]
        taken[rows < 0] = np.nan
        return np.asarray(taken)

    def times(self, before: int) -> Floats:
        rows = self.rows(before)
        return np.asarray(self.time[rows.clip(0)] + np.minimum(rows, 0) * self.step)


def calendar(time: Floats, step: float) -> Floats:
    """Time of day, time of year and weekend, on a new last axis."""
    day, year = 2 * np.pi * time / DAY, 2 * np.pi * time / (365.2425 * DAY)
    weekend = (np.floor((time + step / 2) / DAY) + 3) % 7 >= 5
    hourly = step < DAY
    return np.stack(
        [hourly * np.sin(day), hourly * np.cos(day), np.sin(year), np.cos(year), weekend], -1
    )


class Stations(NamedTuple):
    """At every step of the windows, which are joined along the first axis."""

    kriging: GappyKriging
    roots: Tensor  # (times, n), the compressed readings
    level: Tensor  # (times, 1, 1): a typical one, of late
    miss: Tensor  # and a typical error of the anchor
    features: Tensor  # (times, STATION_FEATURES - 1, n); the wind's speed comes last
    conditions: Tensor  # (times, CONDITIONS, 1), which all nodes share


def softened(values: Tensor, limit: float) -> Tensor:
    """About the same near zero, and never beyond the limit."""
    return values / (1 + values.abs() / limit)


class _Past:
    """Tables (..., history + steps, n) that begin `history` steps before their windows."""

    def __init__(self, history: int) -> None:
        self._history = history

    def back(self, values: Tensor, lag: int = 0) -> Tensor:
        return values[..., self._history - lag : values.shape[-2] - lag, :]

    def means(self, tables: list[Tensor], *lengths: int) -> list[Tensor]:
        """For each length, the tables' means over a step and those before it, skipping NaN."""
        stacked = torch.stack(tables)
        counted = torch.stack([stacked.nan_to_num(), stacked.isfinite()])
        sums = pad(counted.cumsum(-2, dtype=torch.float64), (0, 0, HISTORY - self._history, 0))
        whole = _Past(HISTORY)
        spans = (whole.back(sums) - whole.back(sums, each) for each in lengths)
        return [(total / count).float() for total, count in spans]


def describe_stations(
    series: Series,
    xy: Tensor,
    windows: Windows,
    covariance: StationCovariance,
    settings: SpinSettings,
) -> Stations:
    """How far a station is from what the others imply, now and of late, shows its errors."""
    # A series that has only just begun needs less work.
    history = int(np.clip(windows.starts.max() + 1, _LONGEST_LAG, HISTORY))
    past, value = _Past(history), windows.take(series.value, history)
    present = np.isfinite(value)
    kriging = GappyKriging(xy, present.reshape(-1, len(xy)), covariance, series.low_cost)
    roots = compress(upload(value, xy.device, torch.float64))
    error, variance = (
        each.view_as(roots).float() for each in kriging.leave_one_out(roots.flatten(0, 1))
    )
    roots, back = roots.float(), past.back
    # Low-cost sensors come in crowds, and agree with each other better than the ground does.
    judges = upload(judging(present, series.reference), xy.device, torch.bool)
    scales = _scales(past, roots, error.abs().masked_fill(~judges, torch.nan), settings)
    middle, size, level, miss = scales
    low_cost = upload(~series.reference, xy.device)
    features = _features(past, roots, error, variance / covariance.nugget, low_cost, scales)
    relative = [level / _USUAL_LEVEL, miss.sqrt(), back(size) / miss, back(middle) / level]
    fixed = [
        series.step >= DAY,
        math.log(covariance.noise_metres / 8e3) / 2,
        math.log(covariance.range_metres / 200e3),
    ]
    conditions = torch.cat(
        [torch.cat(relative, 2).log(), upload(fixed, xy.device).expand(*level.shape[:2], -1)], 2
    )
    return Stations(
        kriging.during(present[:, history:].reshape(-1, len(xy))),
        back(roots).flatten(0, 1),
        level.flatten(0, 1)[..., None],
        miss.flatten(0, 1)[..., None],
        features.flatten(0, 1).nan_to_num(),
        conditions.flatten(0, 1)[..., None].nan_to_num(),
    )


class _Scales(NamedTuple):
    """(windows, steps, 1). The first two include the history."""

    middle: Tensor  # each step's mean root
    size: Tensor  # and its mean error
    level: Tensor  # the same, of late
    miss: Tensor


def _scales(past: _Past, roots: Tensor, judged: Tensor, settings: SpinSettings) -> _Scales:
    middle, size = (each.nanmean(-1, keepdim=True) for each in (roots, judged))
    (_, lately), (level, usually) = past.means([middle, size], 6, HISTORY)
    level = level.nan_to_num(_USUAL_LEVEL)
    miss = ((torch.where(lately.isnan(), usually, lately) + usually) / 2).clamp_min(_LEAST_MISS)
    miss = torch.where(miss.isnan(), _LONE_MISS * level, miss)
    size = size.clamp_min(_LEAST_MISS)
    if settings.level and settings.miss:
        level, miss = torch.full_like(level, settings.level), torch.full_like(miss, settings.miss)
        size = torch.full_like(size, settings.miss)
    return _Scales(middle, size, level, miss)


def _features(
    past: _Past, roots: Tensor, error: Tensor, isolation: Tensor, low_cost: Tensor, scales: _Scales
) -> Tensor:
    """(windows, steps, features, n). `isolation` is the error's variance over the nugget."""
    back, (middle, size, level, miss) = past.back, scales
    implied = roots - error
    calmed = softened(error / size, 5) * size
    jitter = error.diff(dim=1, prepend=error[:, :1]).abs()
    (calm_hours, absolute_hours), (calm_day, _) = past.means([calmed, error.abs()], 6, 24)
    ((jitter_day, mean_day),) = past.means([jitter, roots], 24)
    # A station that reads high by a factor has errors that go with the level.
    swing = implied - _USUAL_LEVEL
    tables = [calmed, error.abs(), swing, swing * calmed, swing.square()]
    ((calm, absolute, mean_swing, product, square),) = past.means(tables, HISTORY)
    slope = (product - mean_swing * calm) / (square - mean_swing.square() + 4 * miss.square())
    signed = [
        *(back(error, lag) for lag in (0, 1, 2)),
        *(calm_hours, calm_day, calm),
        *(back(roots) - back(roots, lag) for lag in (1, 2, 4)),
        *(back(implied) - back(implied, lag) for lag in (1, 3)),
        back(roots) - mean_day,
        (back(error, 24) + back(error, _LONGEST_LAG)) / 2,
    ]
    sizes = [back(error).abs(), absolute_hours, absolute, jitter_day]
    others = [
        back(roots) / level - 1,
        back(isolation).log() / 2,
        back(roots, 1).isnan(),
        back(roots) == back(roots, 2),  # a stuck instrument
        softened(slope * (back(swing) - mean_swing) / miss, 8),
        softened((back(roots) - back(middle)) / miss, 8) / 2,
        low_cost.expand_as(calm),
    ]
    features = [
        softened(torch.stack(signed, 2) / miss[..., None], 8),
        (torch.stack(sizes, 2) / miss[..., None] + 0.2).log(),
        torch.stack(others, 2),
    ]
    return torch.cat(features, 2)
