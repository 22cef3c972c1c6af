"""What SPIN's prior learns from: pieces of real and simulated networks, varied and spoilt."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, rotate
from geointerp.core.clock import DAY, HOUR
from geointerp.methods.contract import WIND, Series
from geointerp.methods.kriging.choice import CANDIDATES, best_choice
from geointerp.methods.spin.fitting import windows_at
from geointerp.methods.spin.loss import MOST_STATIONS, Task, draw_mask, jitter
from geointerp.methods.spin.settings import SpinSettings
from geointerp.options.groups import ReadOptions, ScreeningOptions
from geointerp.reading.stations import read_feed
from geointerp.simulation.plumes import KILOMETRES, Plumes
from geointerp.stations.assembly import assemble
from geointerp.workflows.opening import open_data
from geointerp.workflows.result import Result
from geointerp.workflows.station_trust import screen_network

# Each network's share of the tasks, as hours and as daily means.
SHARES = {
    "china-2019": (0.44, 0.13),
    "korea": (0.07, 0.01),
    "taiwan": (0.06, 0.005),
    "osaka": (0.035, 0.005),
    "taiwan-low-cost": (0.035, 0.005),
    "northwest-fires": (0.08, 0.05),
}
_PLUMES_SHARE, _HAZE_SHARE, _SIMULATIONS = 0.06, 0.03, 12
_STEPS = 40  # in a task
_HELD_OUT_SQUARES = 7  # one square of ground in so many is kept for validation
_SQUARES_ACROSS = 14  # a network
_SITES_TO_A_COVARIANCE = 40
_MOST_AMONG_SENSORS = 50  # stations in a task to which low-cost sensors may be added
_LEAST_HOURS = 18  # of a daily mean


@dataclass(frozen=True)
class Source:
    name: str
    share: float
    series: Series
    held_out: Mask  # stations that are never targets in training
    choice: Ints  # the covariance that suits each station's surroundings

    @classmethod
    def of(cls, name: str, share: float, series: Series) -> "Source":
        xy = series.xy - series.xy.min(axis=0)
        square = (xy // (xy.max() / _SQUARES_ACROSS)).astype(np.int64)
        middles = xy[::_SITES_TO_A_COVARIANCE]
        regions = Neighbours(xy).nearest(middles, 100)[1]
        choices = [best_choice(series.select(each), torch.device("cpu"), 60) for each in regions]
        choice = np.take(choices, Neighbours(middles).nearest(xy, 1)[1][:, 0])
        return cls(name, share, series, square @ [1, 3] % _HELD_OUT_SQUARES == 0, choice)


def load_sources(folder: Path) -> list[Source]:
    """`folder` holds a Parquet file for each of SHARES. They are screened as a user's would be."""
    sources = []
    for name, (hourly, daily) in SHARES.items():
        _, (table,) = open_data([folder / f"{name}.parquet"], ReadOptions())
        feed = read_feed(table, ReadOptions(), None, WIND)
        network = assemble([feed], sorted(feed.covariates))
        series = screen_network(network, ScreeningOptions(), Result("fit", {}, [])).network.series
        sources += [
            Source.of(name, hourly, series),
            Source.of(f"{name}, daily", daily, _daily(series)),
        ]
    return sources + [
        Source.of("simulated", share / _SIMULATIONS, simulate(seed))
        for simulate, share in ((_plumes, _PLUMES_SHARE), (_haze, _HAZE_SHARE))
        for seed in range(_SIMULATIONS)
    ]


def _daily(series: Series) -> Series:
    days, first = np.unique(series.time // DAY, return_index=True)

    def means(values: Floats) -> Floats:
        count = np.add.reduceat(np.isfinite(values), first, dtype=np.float32)
        total = np.add.reduceat(np.nan_to_num(values), first)
        return np.where(count >= _LEAST_HOURS, total / count.clip(1), np.nan)

    value, covariates = means(series.value), means(series.covariates)
    return replace(series, value=value, time=days * DAY, step=DAY, covariates=covariates)


def _plumes(seed: int) -> Series:
    """Plumes, half of them with fires, as stations with errors of their own would see them."""
    rng = np.random.default_rng([seed, 1])
    plumes = Plumes(100 + seed, hours=600, stations=110, fires=3 * (seed % 2))
    truth = plumes.truth[:, plumes.sites[:, 0], plumes.sites[:, 1]]
    value = _with_errors(truth, rng.uniform(0.02, 0.14), rng)
    wind = plumes.wind[:, None] + rng.normal(0, 1, (*truth.shape, 2))
    xy, time = 1e3 * KILOMETRES * plumes.sites[:, ::-1], HOUR * np.arange(len(truth))
    return Series(xy, value.astype(np.float32), time, HOUR, wind.astype(np.float32), names=WIND)


def _haze(seed: int) -> Series:
    """Broad drifting waves, well measured. Kriging is nearly right there, and is best left so."""
    rng, hours, waves = np.random.default_rng([seed, 2]), np.arange(600), 30
    xy = rng.uniform(0, rng.lognormal(np.log(250e3), 0.6), (110, 2))
    phase = xy @ rng.normal(0, rng.uniform(2, 10) / xy.max(), (2, waves)) + rng.uniform(0, 7, waves)
    swell = np.cos(phase + hours[:, None, None] * rng.normal(0, 0.1, waves)).mean(axis=2)
    truth = 30 * np.exp(rng.uniform(0.2, 0.7) * np.sqrt(2 * waves) * swell)
    value = _with_errors(truth, rng.uniform(0, 0.05), rng).astype(np.float32)
    return Series(xy, value, HOUR * hours, HOUR, np.empty((*value.shape, 0), np.float32))


def _with_errors(truth: Floats, size: float, rng: Generator) -> Floats:
    """Each station has a gain of its own, and noise."""
    return truth * rng.lognormal(0, size, truth.shape[1]) * rng.lognormal(0, size, truth.shape)


def draw_task(source: Source, rng: Generator, *, held_out: bool = False) -> Task:
    """A region, often thinned or small. With `held_out`, those stations are its targets."""
    series, eligible = source.series, source.held_out == held_out
    middle = rng.choice(np.flatnonzero(eligible))
    nearest = np.argsort(np.hypot(*(series.xy - series.xy[middle]).T), kind="stable")
    kept = rng.random(len(nearest)) < (rng.uniform(0.15, 1) if rng.random() < 0.35 else 1)
    kept[[0, 1, 2]] = True
    sizes = np.array([rng.integers(3, 15), rng.integers(15, 60), MOST_STATIONS])
    size = rng.choice(sizes, p=[0.06, 0.3, 0.64])
    sites = nearest[kept][:size]
    shown, hidden = draw_mask(series.xy[sites], eligible[sites], rng, SpinSettings.cut_metres)
    choice = source.choice[middle]
    if not held_out and rng.random() < 0.3:  # a choice from a few weeks is not always the best
        choice = rng.integers(len(CANDIDATES)) * (rng.random() < 0.5)
    windows = windows_at(series, rng.random(1), _STEPS)
    return Task.of(series, sites[shown], sites[hidden], windows, CANDIDATES[choice])


def varied(task: Task, rng: Generator) -> Task:
    """Turned, stretched and scaled; perhaps newly begun, with gaps, or with faulty sensors."""
    shown, hidden = task.shown, task.hidden
    if len(shown.xy) < _MOST_AMONG_SENSORS and rng.random() < 0.3:
        shown = _among_sensors(shown, hidden, rng)
    both = jitter(replace(shown, xy=np.vstack([shown.xy, hidden.xy])), rng).xy
    angle, mirror = rng.uniform(0, 2 * np.pi), [1, rng.choice([-1, 1])]
    both = rotate(both - both[0], angle) * mirror * rng.lognormal(0, 0.2)
    gain, value = np.float32(rng.lognormal(0, 0.35)), shown.value.copy()
    if rng.random() < 0.12:
        value[: max(0, task.windows.starts[0] - int(rng.exponential(20)))] = np.nan
    if rng.random() < 0.1:
        value[rng.random(value.shape) < rng.uniform(0, 0.6, value.shape[1]) ** 2] = np.nan
    low_cost = shown.low_cost
    if low_cost is None and rng.random() < 0.14:
        # Some are as good as monitors, so the label alone must not condemn them.
        low_cost = np.less(rng.random(value.shape[1]), rng.uniform(0.2, 1.1))
        value[:, low_cost] = _with_errors(value[:, low_cost], 0.25 * rng.random() ** 2, rng)
    if rng.random() < 0.2:
        for site in rng.choice(value.shape[1], 1 + value.shape[1] // 30):
            _spoil(value[:, site], rng)
    wind = shown.covariates
    if shown.names:
        wind = (rotate(wind, angle) * mirror * rng.lognormal(0, 0.3)).astype(np.float32)
    places, targets = np.split(both, [len(shown.xy)])
    return replace(
        task,
        shown=replace(shown, xy=places, value=gain * value, covariates=wind, low_cost=low_cost),
        hidden=replace(hidden, xy=targets, value=gain * hidden.value),
    )


def _among_sensors(shown: Series, hidden: Series, rng: Generator) -> Series:
    """With simulated crowds of low-cost sensors, which agree with each other and err together."""
    xy, value = np.vstack([shown.xy, hidden.xy]), np.hstack([shown.value, hidden.value])
    crowds, count = rng.choice(len(xy), rng.integers(2, 14)), rng.integers(30, 130)
    crowd = rng.choice(len(crowds), count, p=rng.dirichlet(np.ones(len(crowds))))
    # A crowd stands between a station and its neighbour, and breathes the air of both.
    own, other = crowds, Neighbours(xy).nearest(xy[crowds], 2)[1][:, -1]
    share = rng.uniform(0, 0.5, len(crowds))
    middle = xy[own] + share[:, None] * (xy[other] - xy[own])
    width = rng.lognormal(np.log(4e3), 0.8, (len(crowds), 1))
    places = (middle + width * rng.normal(0, 1, middle.shape))[crowd]
    places += width[crowd] * rng.normal(0, 1, places.shape)
    air = value[:, own] + share * np.nan_to_num(value[:, other] - value[:, own])

    def slow(columns: int) -> Floats:
        steps = np.arange(len(value))[:, None, None] * rng.lognormal(-1.5, 1, (columns, 3))
        return np.cos(steps + rng.uniform(0, 7, (columns, 3))).sum(axis=2) / np.sqrt(1.5)

    together = 0.5 * slow(1) + slow(len(crowds)) + rng.normal(0, 1, len(crowds))
    alone = rng.normal(0, 1, count) + rng.normal(0, 0.7, (len(value), count))
    error = rng.uniform(0, 0.3) * together[:, crowd] + rng.uniform(0.03, 0.15) * alone
    unmeasured = np.full((len(value), count, len(shown.names)), np.nan, np.float32)
    return replace(
        shown,
        xy=np.vstack([shown.xy, places]),
        value=np.hstack([shown.value, air[:, crowd] * np.exp(error)], dtype=np.float32),
        covariates=np.concatenate([shown.covariates, unmeasured], axis=1),
        low_cost=np.arange(len(shown.xy) + count) >= len(shown.xy),
    )


def _spoil(readings: Floats, rng: Generator) -> None:
    """A fault that begins at some step, as one does before the screening has caught it."""
    since = readings[rng.integers(len(readings)) :]
    kind = rng.choice(["stuck", "dead", "drifting", "spiking"])
    if kind == "stuck":
        since[:] = since[0] * rng.lognormal(0, 1)
    elif kind == "dead":
        since[:] = rng.uniform(0, 2, len(since))
    elif kind == "drifting":
        since *= np.exp(np.linspace(0, rng.normal(0, 1), len(since)))
    else:
        since += (rng.random(len(since)) < 0.05) * rng.lognormal(4.5, 1, len(since))
