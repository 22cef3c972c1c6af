"""The one training loop."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from geointerp.methods.devices import exact_convolutions
from geointerp.methods.muon import Muon
from geointerp.methods.plan import Progress

Network = TypeVar("Network", bound=nn.Module)
_AVERAGED_SHARE = 0.04  # of a run's steps: the memory of the running mean of the weights


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    seed: int = 0
    checks: int = 6  # how many times the validation score is taken
    decay: float = 0.02
    # The share by which training must beat the network as it came. With None, that is never kept.
    margin: float | None = 0.0


@dataclass
class History:
    """Validation scores by step, lower being better. Step 0 is the network as it came."""

    scores: dict[int, float] = field(default_factory=dict)
    margin: float | None = 0.0

    @property
    def best_step(self) -> int:
        start = math.inf if self.margin is None else self.scores[0] / (1 + self.margin)
        return min(self.scores, key=(self.scores | {0: start}).__getitem__)


@dataclass(frozen=True)
class Checkpoint:
    """All that is needed to go on after the last step in `scores`."""

    tensors: dict[str, Tensor]
    scores: dict[int, float]


@dataclass(frozen=True)
class Monitor:
    progress: Progress | None = None
    save: Callable[[Checkpoint], None] | None = None
    resume: Checkpoint | None = None


def train(
    network: Network,
    loss: Callable[[Generator], Tensor],
    score: Callable[[Network], float],
    schedule: Schedule,
    monitor: Monitor,
) -> History:
    """Minimise `loss`, and leave the network with the running mean of its weights that scored best.

    Weights that need no gradient stay as they are. No step waits for the device.
    """
    kept = {"now": network, "mean": copy.deepcopy(network), "best": copy.deepcopy(network)}
    optimisers, history = _optimisers(network, schedule), History(margin=schedule.margin)
    if monitor.resume:
        _restore(monitor.resume.tensors, kept, optimisers)
        history.scores.update(monitor.resume.scores)
    weights, means = (_learning(kept[name]) for name in ("now", "mean"))
    gradient = _one_gradient(weights)
    average = get_ema_multi_avg_fn(1 - min(1, 1 / (_AVERAGED_SHARE * max(schedule.steps, 1))))
    for step in range(max(history.scores, default=-1) + 1, schedule.steps + 1):
        if step:
            gradient.zero_()
            # Each step has its own seed, so a resumed run draws the same batches.
            with exact_convolutions():  # the backward pass too, or a GPU would not repeat it
                torch.autograd.backward(loss(np.random.default_rng([schedule.seed, step])))
            # A gradient that is not finite becomes zero.
            gradient.div_(torch.linalg.vector_norm(gradient).clamp_min(1)).nan_to_num_()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = _rate(step, schedule)
                optimiser.step()
            average(means, weights, step)
        if step == schedule.steps or step % math.ceil(schedule.steps / schedule.checks) == 0:
            with torch.no_grad():
                history.scores[step] = score(kept["mean"])
            if history.best_step == step:
                kept["best"].load_state_dict(kept["mean"].state_dict())
            if monitor.save:
                monitor.save(Checkpoint(_gather(kept, optimisers), history.scores))
        if monitor.progress:
            monitor.progress(step, schedule.steps)
    network.load_state_dict(kept["best"].state_dict())
    network.zero_grad()
    return history


def _learning(network: nn.Module) -> list[Tensor]:
    return [each for each in network.parameters() if each.requires_grad]


def _one_gradient(weights: list[Tensor]) -> Tensor:
    """A vector of which each weight's gradient is a part, so that one call treats them all."""
    sizes = [each.numel() for each in weights]
    gradient = weights[0].new_zeros(sum(sizes))
    for each, part in zip(weights, gradient.split(sizes), strict=True):
        each.grad = part.view_as(each)
    return gradient


def _rate(step: int, schedule: Schedule) -> float:
    warm_up = min(1.0, step / min(200, 0.1 * schedule.steps))
    return schedule.rate * warm_up * (1 + math.cos(math.pi * step / (schedule.steps + 1))) / 2


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for weight matrices, and Adam for the rest and for the layers that `adam_only` names."""
    named = {name: each for name, each in network.named_parameters() if each.requires_grad}
    skipped = getattr(network, "adam_only", ())
    wide = [name for name, each in named.items() if each.ndim == 2 and min(each.shape) > 1]
    matrices = [named.pop(name) for name in wide if not name.startswith(skipped)]
    adam = torch.optim.AdamW(
        named.values(), betas=(0.9, 0.98), weight_decay=schedule.decay, fused=True
    )
    if not matrices:
        return [adam]
    return [adam, Muon(matrices, schedule.decay)]


def _gather(
    kept: Mapping[str, nn.Module], optimisers: list[torch.optim.Optimizer]
) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for role, network in kept.items():
        tensors |= network.state_dict(prefix=f"{role}/")
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    return tensors


def _restore(
    tensors: dict[str, Tensor],
    kept: Mapping[str, nn.Module],
    optimisers: list[torch.optim.Optimizer],
) -> None:
    def under(prefix: str) -> dict[str, Tensor]:
        return {
            name.removeprefix(prefix): each
            for name, each in tensors.items()
            if name.startswith(prefix)
        }

    for role, network in kept.items():
        network.load_state_dict(under(f"{role}/"))
    for number, optimiser in enumerate(optimisers):
        parameters = {int(name.partition("/")[0]) for name in under(f"{number}/")}
        state = {parameter: under(f"{number}/{parameter}/") for parameter in parameters}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
