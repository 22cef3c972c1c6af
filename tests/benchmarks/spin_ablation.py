"""What each part of SPIN gives: python -m tests.benchmarks.spin_ablation DATA [fit|prior]

fit: `fit --without` on simulated plumes, where every part applies. prior: a short training from
nothing on the prior's networks, scored at their held-out stations.
"""

import contextlib
import io
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import geointerp
from geointerp.core.arrays import Neighbours
from geointerp.methods.registry import trainable
from geointerp.methods.spin.network import SpinNetwork
from geointerp.methods.training import Monitor, Schedule
from geointerp.simulation.plumes import Plumes
from scripts.station_tasks import load_sources
from scripts.train_spin_prior import PRIOR_SETTINGS, RATE, train_prior
from tests.benchmarks.cases import head, predictions, row, spread_of

SEEDS, FIT_STEPS, PRIOR_STEPS = (0, 1, 2), 300, 400
GRAPHS = ("geospatial", "diffusion", "advection")


def plumes(scratch):
    """Simulated, and scored on the truth at cells at least 13 km from any station."""
    simulated = Plumes(seed=3)
    cells = np.argwhere(np.ones((15, 15))) * 4 + 4
    away = cells[Neighbours(simulated.sites).nearest(cells, 1)[0][:, 0] >= 3]
    train, test, weather, aod = (
        scratch / name for name in ("train.parquet", "test.parquet", "weather.nc", "aod.nc")
    )
    simulated.readings().to_parquet(train)
    simulated.table(away, every=3).to_parquet(test)
    simulated.write_rasters(weather, aod)
    return (train, test), ({"covariates": weather}, {"aod": aod})


def fits(scratch):
    (train, test), (covariates, aod) = plumes(scratch)
    model = scratch / "m.safetensors"

    def mae(**options):
        return predictions(train, test, scratch, **options)["error"].abs().mean()

    def fitted(without, seed):
        options = {"steps": FIT_STEPS, "without": without, "seed": seed, "overwrite": True}
        geointerp.fit(train, model, **options, **covariates, **aod)
        return mae(model=model, **covariates)

    head("Simulated plumes", "MAE")
    row("Kriging", f"{mae(method='kriging'):.2f}")
    row("The prior", f"{mae():.2f}")
    row("The prior, given the wind", f"{mae(**covariates):.2f}")
    for part in (None, *trainable("stations").parts):
        row(f"Fitted without {part}", spread_of([fitted(part, seed) for seed in SEEDS]))


def priors(sources):
    def trained(part, seed):
        torch.manual_seed(seed)
        network = SpinNetwork(replace(PRIOR_SETTINGS, **({part: False} if part else {})))
        schedule = Schedule(PRIOR_STEPS, RATE, seed, checks=1, margin=None)
        with contextlib.redirect_stdout(io.StringIO()):
            return train_prior(network, sources, schedule, Monitor())[PRIOR_STEPS]

    head(f"A prior of {PRIOR_STEPS} steps", "MAE over kriging's")
    for part in (None, *GRAPHS):
        row(f"Without {part}", spread_of([trained(part, seed) for seed in SEEDS], 3))


def main(data, *parts):
    if "fit" in parts or not parts:
        with tempfile.TemporaryDirectory() as scratch:
            fits(Path(scratch))
    if "prior" in parts or not parts:
        priors(load_sources(Path(data, "networks")))


if __name__ == "__main__":
    main(*sys.argv[1:])
