"""Train SPIN's prior: python -m scripts.train_spin_prior NETWORKS OUT.safetensors

NETWORKS is a folder of the files that `station_tasks.SHARES` names. A run that is stopped goes on
from its last checkpoint when it is repeated.
"""

import argparse
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from geointerp.methods.devices import choose_device
from geointerp.methods.kriging.roots import expand
from geointerp.methods.modelfile import Model, save_model
from geointerp.methods.plan import CheckpointFile
from geointerp.methods.spin.fitting import attempts
from geointerp.methods.spin.loss import Task, task_loss
from geointerp.methods.spin.network import SpinNetwork
from geointerp.methods.spin.settings import SpinSettings
from geointerp.methods.training import Monitor, Schedule, train
from scripts.station_tasks import SHARES, Source, draw_task, load_sources, varied

# The prior knows no place, so it has no use for the calendar or for a first guess.
PRIOR_SETTINGS = SpinSettings(cautious=True, tcn=False, first_guess_weight=0.0)
RATE = 5e-3
_TASKS_IN_A_STEP, _VALIDATION_TASKS = 2, 400


def validation_tasks(sources: Sequence[Source]) -> dict[str, list[Task]]:
    """By network, in proportion to its share, at stations that are never targets in training."""
    rng, tasks = np.random.default_rng(0), defaultdict[str, list[Task]](list)
    for source in sources:
        count = round(source.share * _VALIDATION_TASKS) * bool(source.held_out.any())
        tasks[source.name] += [draw_task(source, rng, held_out=True) for _ in range(count)]
    return {name: each for name, each in tasks.items() if each}


def error_ratios(network: SpinNetwork, validation: dict[str, list[Task]]) -> dict[str, float]:
    """Each network's MAE over that of the anchor, which is pooled kriging."""
    ratios = {}
    for name, tasks in validation.items():
        roots, truth = attempts(network, tasks)
        ours, anchor = (expand(roots[[0, 3]]) - truth).abs().sum(1).tolist()
        ratios[name] = ours / anchor
    return ratios


def train_prior(
    network: SpinNetwork, sources: Sequence[Source], schedule: Schedule, monitor: Monitor
) -> dict[int, float]:
    """Gives the validation scores by step."""
    validation, shares = validation_tasks(sources), np.array([each.share for each in sources])

    def loss(rng: Generator) -> torch.Tensor:
        chosen = rng.choice(len(sources), _TASKS_IN_A_STEP, p=shares / shares.sum())
        tasks = [varied(draw_task(sources[each], rng), rng) for each in chosen]
        return torch.stack([task_loss(network, task, None, rng) for task in tasks]).mean()

    def score(network: SpinNetwork) -> float:
        ratios = error_ratios(network, validation)
        real = [name for name in ratios if name != "simulated"]
        weights = [len(validation[name]) for name in real]
        mean = float(np.exp(np.average(np.log([ratios[name] for name in real]), weights=weights)))
        each = ", ".join(f"{name} {ratio:.3f}" for name, ratio in ratios.items())
        print(f"error over kriging's, at held-out stations: {mean:.4f} ({each})", flush=True)
        return mean

    return train(network, loss, score, schedule, monitor).scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    torch.manual_seed(given.seed)
    network = SpinNetwork(PRIOR_SETTINGS).to(choose_device(given.device))
    schedule = Schedule(given.steps, RATE, given.seed, checks=12, decay=0.05)
    checkpoint = CheckpointFile(given.output.with_suffix(".checkpoint"), repr(schedule))
    monitor = Monitor(None, checkpoint.save, checkpoint.load())
    scores = train_prior(network, load_sources(given.networks), schedule, monitor)
    record = {"networks": list(SHARES), **asdict(schedule), "validation": scores}
    save_model(given.output, Model("spin", asdict(PRIOR_SETTINGS), network.state_dict(), record))


if __name__ == "__main__":
    main()
