"""Adapting SPIN to one network of stations."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from geointerp.core.arrays import Floats, Mask, evenly
from geointerp.methods.contract import WIND, Sampler, Series
from geointerp.methods.devices import BatchSize
from geointerp.methods.kriging.choice import CANDIDATES, best_choice
from geointerp.methods.kriging.gaps import StationCovariance
from geointerp.methods.kriging.roots import compress, expand
from geointerp.methods.modelfile import Model
from geointerp.methods.plan import Plan, TooLittleData, outcome
from geointerp.methods.registry import Method
from geointerp.methods.spin.inputs import Windows
from geointerp.methods.spin.loss import Aod, Task, draw_mask, jitter, task_loss
from geointerp.methods.spin.network import SpinNetwork
from geointerp.methods.spin.settings import SpinSettings
from geointerp.methods.training import History, Monitor, Schedule, train

_READINGS_PER_STEP, _STEPS = 200, (400, 2000)  # a minute or two on a CPU, however much data
_RATE = 2e-3
_MARGIN = 0.003  # a smaller gain on a fifth of the stations is as likely luck
_LEAST_ERROR = 1e-3  # µg/m³; below this, a gain is only rounding
FEWEST_STATIONS = 6
_WINDOWS, _WINDOW_STEPS = BatchSize(cpu=3, gpu=48), 48
_VALIDATION_MASKS, _VALIDATION_WINDOWS = 24, 4
_COVERAGE = (0.84, 0.96)  # outside this, the 90 % interval is rescaled


def fitted_settings(start: SpinSettings, series: Series) -> SpinSettings:
    """With the series' step and covariates, and their scales, unless `start` has them already."""
    if start.step is not None:
        return start
    rows = evenly(np.flatnonzero(np.isfinite(series.value).any(axis=1)), 400)
    covariates = series.covariates[rows]
    if series.sampler:
        covariates = np.where(
            np.isnan(covariates), series.sampler(series.xy, series.time[rows])[0], covariates
        )
    flat = torch.as_tensor(covariates).flatten(0, 1).double()
    # Wind keeps its zero and one scale for both components, so that it keeps its direction.
    wind = torch.tensor([name in WIND for name in series.names], dtype=torch.bool)
    centres = flat.nanmean(0).nan_to_num() * ~wind
    variances = (flat - centres).square().nanmean(0).nan_to_num()
    variances[wind] = variances[wind].sum()
    return replace(
        start,
        step=series.step,
        covariates=series.names,
        centres=tuple(centres.tolist()),
        scales=tuple(torch.where(variances > 0, variances.sqrt(), 1).tolist()),
        cautious=not series.names,
        tcn=True,
        first_guess_weight=SpinSettings.first_guess_weight,
    )


def windows_at(series: Series, starts: Floats, length: int = _WINDOW_STEPS) -> Windows:
    """Windows around the readings at fractions `starts` of the way through the series."""
    length = min(length, len(series.time))
    reported = np.flatnonzero(np.isfinite(series.value[:, :: 1 + len(series.xy) // 50]).any(axis=1))
    middles = (
        reported[(starts * len(reported)).astype(int)]
        if len(reported)
        else np.zeros(len(starts), int)
    )
    return Windows(
        (middles - length // 2).clip(0, len(series.time) - length), length, series.time, series.step
    )


@torch.no_grad()
def attempts(network: SpinNetwork, tasks: Iterable[Task]) -> tuple[Tensor, Tensor]:
    """At every hidden reading: the roots (middle, lower, upper, the anchor's), and the truth."""
    estimates, readings = [], []
    for task in tasks:
        _, found, truth = task.attempt(network)
        scored = (found.roots[0] + truth).isfinite()
        estimates.append(torch.cat([found.roots, found.anchor[None]])[:, scored])
        readings.append(truth[scored])
    return torch.cat(estimates, 1), torch.cat(readings)


def train_model(
    method: Method, plan: Plan, series: Series, aod: tuple[Floats, Sampler] | None
) -> tuple[Model, Mask]:
    """`aod` holds pairs of neighbouring pixels (p, 2, 2), and what samples them."""
    if len(series.xy) < FEWEST_STATIONS:
        raise TooLittleData(
            f"fit needs at least {FEWEST_STATIONS} stations, and the data has {len(series.xy)}"
        )
    start = method.neural_network()
    idle = {
        "aod": "there is no AOD" * (aod is None),
        "advection": "the data has no wind" * (not set(WIND) <= set(series.names)),
    }
    settings = fitted_settings(start.settings, series)
    plan = plan.effective(settings, idle)
    settings = plan.switched_off(settings)
    network = start.with_settings(settings)
    steps = int(np.clip(np.isfinite(series.value).sum() // _READINGS_PER_STEP, *_STEPS))
    schedule = Schedule(plan.steps or steps, _RATE, plan.seed, decay=0, margin=plan.margin(_MARGIN))
    history, held_out = fit_spin(network, series, aod and Aod(*aod), schedule, plan.monitor())
    if not history.best_step:
        settings = replace(settings, cautious=start.settings.cautious)
    record = outcome(history, schedule, plan, method.start)
    return Model(method.name, asdict(settings), network.state_dict(), record), held_out


def fit_spin(
    network: SpinNetwork, series: Series, aod: Aod | None, schedule: Schedule, monitor: Monitor
) -> tuple[History, Mask]:
    """Leave the network at its best on held-out stations. Gives its history, and those stations."""
    settings, count = network.settings, len(series.xy)
    held_out = np.random.default_rng(schedule.seed).permutation(count) < max(2, count // 5)
    if settings.range_metres and settings.noise_metres:
        covariance = StationCovariance(settings.range_metres, settings.noise_metres)
    else:
        covariance = CANDIDATES[best_choice(series, network.device)]

    def draw(placed: Series, eligible: Mask, masks: Generator, starts: Floats) -> Task:
        shown, hidden = draw_mask(series.xy, eligible, masks, settings.cut_metres)
        return Task.of(placed, shown, hidden, windows_at(series, starts), covariance)

    def loss(rng: Generator) -> Tensor:
        masks = rng if settings.masking else np.random.default_rng(schedule.seed)
        moved = series if series.sampler else jitter(series, rng)  # rasters need the true places
        task = draw(moved, ~held_out, masks, rng.random(_WINDOWS.on(network.device)))
        return task_loss(network, task, aod, rng)

    def validate(network: SpinNetwork) -> tuple[Tensor, Tensor]:
        """Hide the stations that were never targets, a few at a time."""
        rng = np.random.default_rng(0)
        starts = rng.random((_VALIDATION_MASKS, _VALIDATION_WINDOWS))
        return attempts(network, (draw(series, held_out, rng, each) for each in starts))

    def score(network: SpinNetwork) -> float:
        roots, truth = validate(network)
        return max(float((expand(roots[0]) - truth).abs().mean().nan_to_num()), _LEAST_ERROR)

    history = train(network, loss, score, schedule, monitor)
    if factor := _interval_factor(*validate(network)):
        network.widen(factor)
    return history, held_out


def _interval_factor(roots: Tensor, truth: Tensor) -> float | None:
    """What the interval must be scaled by, if it clearly misses 90 % on held-out stations."""
    middle, lower, upper, _ = roots
    miss = compress(truth) - middle
    reach = (miss / torch.where(miss > 0, upper - middle, lower - middle)).cpu().numpy()
    if len(reach) < 20 or _COVERAGE[0] < (reach < 1).mean() < _COVERAGE[1]:
        return None
    return float(np.quantile(reach, 0.9))
