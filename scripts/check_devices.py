"""Compare a GPU with the CPU, and time both: python -m scripts.check_devices

Needs only torch, numpy, pykdtree and safetensors.
"""

import copy
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from geointerp.core.arrays import Floats
from geointerp.methods.contract import (
    WIND,
    Readings,
    Series,
    StationInterpolator,
    SurveyInterpolator,
)
from geointerp.methods.devices import trains_in_half
from geointerp.methods.kriging.pooled import PooledKriging
from geointerp.methods.kriging.survey import SurveyKriging
from geointerp.methods.pdg.examples import simulate_examples
from geointerp.methods.pdg.loss import Batch
from geointerp.methods.pdg.method import Pdg
from geointerp.methods.registry import Method, trainable
from geointerp.methods.spin.fitting import fit_spin, fitted_settings
from geointerp.methods.spin.method import Spin
from geointerp.methods.training import Monitor, Schedule, train

TOLERANCE = 2e-3  # of the estimates' standard deviation


def prior(kind: str, device: torch.device) -> Any:
    return Method(trainable(kind), device.type).neural_network()


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def _inputs(side: int) -> tuple[Readings, Series, Floats]:
    """A survey and a network on a square of 100 km, and cells over it."""
    rng = np.random.default_rng(0)
    track = np.argwhere(np.ones((4 * side, side // 5))) * [1e5 / (4 * side), 5e5 / side]
    waves = np.sin(track @ rng.normal(0, side / 4e5, (2, 12)) + np.arange(12)).sum(axis=1)
    hours = np.arange(400.0)
    xy = rng.uniform(0, 1e5, (100, 2))
    value = (
        50 + 30 * np.sin(xy.sum(axis=1) / 3e4 - hours[:, None] / 5) + rng.normal(0, 3, (400, 100))
    )
    value[rng.random(value.shape) < 0.05] = np.nan
    series = Series(xy, value, hours * 3600, 3600.0, rng.normal(0, 3, (400, 100, 2)), names=WIND)
    return (
        Readings(track, waves, 5e5 / side),
        series,
        np.argwhere(np.ones((side, side))) * 1e5 / side,
    )


def measure(device: torch.device, side: int, steps: int) -> dict[str, Floats]:
    """Print the throughput of every method on one device, and give its estimates."""
    readings, series, cells = _inputs(side)
    pdg, spin, rows = prior("survey", device), prior("stations", device), np.arange(396, 400)
    methods: dict[str, SurveyInterpolator | StationInterpolator] = {
        "kriging (survey)": SurveyKriging(readings, device),
        "pdg": Pdg(readings, copy.deepcopy(pdg), device),
        "kriging (stations)": PooledKriging(series, rows, device),
        "spin": Spin(series, rows, spin, device),
    }
    estimates = {}
    for name, method in methods.items():
        estimates[name] = method.predict(cells).mean
        print(
            f"{device.type:5}{name:20}"
            f"{estimates[name].size / _timed(partial(method.predict, cells)):12,.0f} values/s"
        )

    examples, schedule = simulate_examples((0,), 6), Schedule(steps, 1e-3, checks=1)
    spin = spin.with_settings(fitted_settings(spin.settings, series))

    def loss(rng: np.random.Generator) -> torch.Tensor:
        return Batch(pdg, examples, rng, half=trains_in_half(device)).loss()

    training: dict[str, Callable[[Schedule], object]] = {
        "pdg": lambda plan: train(pdg, loss, lambda _: 0.0, plan, Monitor()),
        "spin": lambda plan: fit_spin(spin, series, None, plan, Monitor()),
    }
    for name, run in training.items():
        run(replace(schedule, steps=1))
        print(
            f"{device.type:5}{'training ' + name:20}"
            f"{steps / _timed(partial(run, schedule)):12,.1f} steps/s"
        )
    return estimates


def main(side: int = 700, steps: int = 100) -> int:
    on_cpu = measure(torch.device("cpu"), side, steps)
    if not torch.cuda.is_available():
        print("No GPU is present, so nothing was compared.")
        return 2
    print(torch.cuda.get_device_name())
    on_gpu = measure(torch.device("cuda"), side, steps)
    gaps = {name: np.abs(on_gpu[name] - cpu).max() / cpu.std() for name, cpu in on_cpu.items()}
    for name, gap in gaps.items():
        print(f"{name}: CUDA differs from the CPU by {gap:.1e} (limit {TOLERANCE:.0e})")
    return 0 if all(gap < TOLERANCE for gap in gaps.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
