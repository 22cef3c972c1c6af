"""SPIN's dynamic masks and its three losses."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours
from geointerp.methods.contract import Sampler, Series
from geointerp.methods.devices import upload
from geointerp.methods.kriging.gaps import StationCovariance
from geointerp.methods.kriging.roots import compress, expand
from geointerp.methods.spans import HISTORY
from geointerp.methods.spin.graph_state import GraphState, Prediction
from geointerp.methods.spin.inputs import Windows
from geointerp.methods.spin.network import SpinNetwork

MOST_STATIONS = 160  # in a batch; a larger network is trained one region at a time
_AOD_PAIRS = 24
_INTERVAL_WEIGHT = 0.3
_BLIND = 0.08  # the share of batches without covariates


@dataclass(frozen=True)
class Aod:
    """Satellite pixels: pairs (p, 2, 2) of neighbouring ones, and a sampler of their values."""

    pairs: Floats
    sampler: Sampler


@dataclass(frozen=True)
class Task:
    """Stations that are shown, and others to predict from them during some windows."""

    shown: Series
    hidden: Series
    windows: Windows
    covariance: StationCovariance

    @classmethod
    def of(
        cls,
        series: Series,
        shown: Ints,
        hidden: Ints,
        windows: Windows,
        covariance: StationCovariance,
    ) -> "Task":
        """Only the rows that the windows need are copied."""
        rows = np.unique(windows.rows(HISTORY).clip(0))
        time, starts = series.time[rows], np.searchsorted(rows, windows.starts)

        def part(sites: Ints) -> Series:
            cells = np.ix_(rows, sites)
            value, covariates = series.value[cells], series.covariates[cells]
            low_cost = None if series.low_cost is None else series.low_cost[sites]
            return replace(
                series,
                xy=series.xy[sites],
                value=value,
                time=time,
                covariates=covariates,
                low_cost=low_cost,
            )

        return cls(
            part(shown), part(hidden), replace(windows, starts=starts, time=time), covariance
        )

    def attempt(
        self, network: SpinNetwork, *, blind: bool = False, informed: bool = True
    ) -> tuple[GraphState, Prediction, Tensor]:
        """With the truth (times, m). If `informed`, the targets have their own covariates."""
        state = GraphState(network, self.shown, self.windows, self.covariance, blind=blind)
        found = state.predict(self.hidden.xy, self.hidden.covariates if informed else None)
        return (
            state,
            found,
            upload(self.windows.take(self.hidden.value), network.device).flatten(0, 1),
        )


def draw_mask(xy: Floats, eligible: Mask, rng: Generator, cut: float) -> tuple[Ints, Ints]:
    """Stations to show and stations to predict: some alone, and often whole clusters."""
    centre = xy[rng.choice(np.flatnonzero(eligible))]
    region = np.argsort(np.hypot(*(xy - centre).T), kind="stable")[:MOST_STATIONS]
    hidden = rng.random(len(region)) < rng.uniform(0.08, 0.35)
    hidden[0] = True
    if rng.random() < 0.5:  # most cells lie far from any city
        seeds = (
            xy[region[hidden][: 1 + len(region) // 50]]
            if len(region) < 50
            else xy[rng.choice(region, 4)]
        )
        nearest = np.linalg.norm(xy[region, None] - seeds, axis=2).min(axis=1)
        hidden |= nearest < min(cut * rng.uniform(0.05, 0.25), np.quantile(nearest, 0.25))
    hidden[-1] &= not hidden.all()
    return region[~hidden], region[hidden & eligible[region]]


def jitter(series: Series, rng: Generator) -> Series:
    """Move each station a little, so that the network cannot learn a target by its neighbours."""
    gap = Neighbours(series.xy).nearest(series.xy, 2)[0][:, -1:]
    return replace(series, xy=series.xy + 0.2 * gap * rng.standard_normal(series.xy.shape))


def gradient_loss(predicted: Tensor, aod: Tensor) -> Tensor:
    """L_AOD on (times, pairs, 2): standardised steps between neighbours that both have AOD."""
    clear = aod.isfinite().all(-1, keepdim=True)
    count = 2 * clear.sum((1, 2), keepdim=True).clamp_min(1)

    def steps(values: Tensor) -> Tensor:
        values = torch.where(clear, values, 0)
        centred = (values - values.sum((1, 2), keepdim=True) / count) * clear
        return centred.diff() * (centred.square().sum((1, 2), keepdim=True) / count + 1e-6).rsqrt()

    return (steps(predicted) - steps(aod)).abs().sum() / clear.sum().clamp_min(1)


def task_loss(network: SpinNetwork, task: Task, aod: Aod | None, rng: Generator) -> Tensor:
    """L_infer + lambda 1 L_init + lambda 2 L_AOD, plus a pinball loss for the interval."""
    settings = network.settings
    # A map's cells have no covariates of their own, but the points given to krig may.
    state, found, truth = task.attempt(
        network, blind=rng.random() < _BLIND, informed=rng.random() < 0.5
    )
    scored = truth.isfinite() & found.roots[0].isfinite()
    (middle, lower, upper), truth = found.roots.nan_to_num(), truth.nan_to_num()
    true_root, level, miss = compress(truth), state.level[:, 0], state.miss[:, 0]
    # One unit for the whole task, since users count errors in µg/m³.
    inference = (expand(middle) - truth).abs() / ((miss * level).mean() / 2)
    initial = (found.first_guess - true_root).abs() / level
    tails = torch.stack([true_root - lower, upper - true_root]) / miss
    interval = torch.maximum(0.05 * tails, -0.95 * tails).sum(0)
    terms = settings.inference_weight * inference + settings.first_guess_weight * initial
    loss = ((terms + _INTERVAL_WEIGHT * interval) * scored).sum() / scored.sum().clamp_min(1)
    if aod is not None and settings.aod_weight:
        pixels = aod.pairs[rng.integers(len(aod.pairs), size=_AOD_PAIRS)].reshape(-1, 2)
        seen = aod.sampler(pixels, task.windows.times(0).ravel()).reshape(-1, _AOD_PAIRS, 2)
        if np.isfinite(seen).any():
            predicted = expand(state.predict(pixels).roots[0]).view(seen.shape)
            clear = torch.where(predicted.isfinite(), upload(seen, network.device), torch.nan)
            loss = loss + settings.aod_weight * gradient_loss(predicted, clear)
    return loss
