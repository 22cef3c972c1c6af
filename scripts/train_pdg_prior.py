"""Train PDG's prior on simulated surveys: python -m scripts.train_pdg_prior OUT.safetensors

The map is trained first, and then the diffusion around it. A run that is stopped goes on from its
last checkpoint when it is repeated. A GPU is used if there is one.
"""

import argparse
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from geointerp.methods.devices import BatchSize, choose_device, trains_in_half
from geointerp.methods.modelfile import Model, load_model, save_model
from geointerp.methods.pdg.examples import Example, simulate_examples
from geointerp.methods.pdg.loss import Batch
from geointerp.methods.pdg.network import PdgNetwork, from_settings
from geointerp.methods.pdg.scoring import error_ratio
from geointerp.methods.pdg.settings import PdgSettings
from geointerp.methods.plan import CheckpointFile
from geointerp.methods.training import History, Monitor, Schedule, train

VALIDATION_SEED = 2**31  # no training seed reaches this
_MAP_BATCH, _DIFFUSION_BATCH = BatchSize(cpu=12, gpu=64), BatchSize(cpu=4, gpu=64)


def _batches(
    network: PdgNetwork, examples: Sequence[Example], size: BatchSize
) -> Callable[[Generator], Batch]:
    def draw(rng: Generator) -> Batch:
        chosen = rng.integers(len(examples), size=size.on(network.device))
        return Batch(
            network, [examples[each] for each in chosen], rng, half=trains_in_half(network.device)
        )

    return draw


def _shown(name: str, score: float) -> float:
    print(f"{name}, on simulated validation surveys: {score:.4f}", flush=True)
    return score


def train_map(
    network: PdgNetwork,
    examples: Sequence[Example],
    validation: Sequence[Example],
    schedule: Schedule,
    monitor: Monitor,
) -> History:
    network.requires_grad_(True).denoiser.requires_grad_(False)
    draw = _batches(network, examples, _MAP_BATCH)

    def score(network: PdgNetwork) -> float:
        return _shown("error over kriging's", error_ratio(network, validation))

    return train(network, lambda rng: draw(rng).map_loss(), score, schedule, monitor)


def train_diffusion(
    network: PdgNetwork,
    examples: Sequence[Example],
    validation: Sequence[Example],
    schedule: Schedule,
    monitor: Monitor,
) -> History:
    network.requires_grad_(False).denoiser.requires_grad_(True)
    draw = _batches(network, examples, _DIFFUSION_BATCH)

    def score(network: PdgNetwork) -> float:
        draw = _batches(network, validation, BatchSize(8, 8))
        losses = [draw(np.random.default_rng(each)).diffusion_loss().item() for each in range(8)]
        return _shown("equation 9", float(np.mean(losses)))

    return train(network, lambda rng: draw(rng).diffusion_loss(), score, schedule, monitor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--start", type=Path, help="a model whose map this one goes on from")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--surveys", type=int, default=16_000)
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--rate", type=float, default=9e-4)
    parser.add_argument("--diffusion-steps", type=int, default=2_000)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(given.seed)
    network, record = PdgNetwork(PdgSettings()), {"simulated_surveys": given.surveys}
    if given.start:
        start = load_model(given.start)
        earlier = from_settings(start.settings)
        earlier.load_state_dict(start.weights)
        network.encoder.grow_from(earlier.encoder)
        if network.head and earlier.head:
            network.head.load_state_dict(earlier.head.state_dict())
        record["started_from"] = start.training
    network.to(choose_device(given.device))
    examples = simulate_examples((given.seed,), given.surveys)
    validation = simulate_examples((VALIDATION_SEED,), min(384, given.surveys))
    stages = {
        "map": (train_map, Schedule(given.steps, given.rate, given.seed, checks=12, decay=0.1)),
        "diffusion": (train_diffusion, Schedule(given.diffusion_steps, 5e-3, given.seed, decay=0)),
    }
    for name, (run, schedule) in stages.items():
        path = given.output.with_suffix(f".{name}.checkpoint")
        checkpoint = CheckpointFile(path, repr([record, schedule]))
        monitor = Monitor(None, checkpoint.save, checkpoint.load())
        history = run(network, examples, validation, schedule, monitor)
        record[name] = asdict(schedule) | {"validation": history.scores}
    weights = {name: tensor.half() for name, tensor in network.state_dict().items()}
    save_model(given.output, Model("pdg", asdict(network.settings), weights, record))


if __name__ == "__main__":
    main()
