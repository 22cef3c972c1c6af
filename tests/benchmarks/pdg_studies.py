"""The PDG paper's studies: python -m tests.benchmarks.pdg_studies DATA [PART...]

Parts: diffusion (each part of the paper left out), prior, splits.
"""

import contextlib
import copy
import io
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import geointerp
from geointerp.methods.devices import choose_device, upload
from geointerp.methods.pdg.denoiser import Denoiser
from geointerp.methods.pdg.examples import SIDE, simulate_examples
from geointerp.methods.pdg.scene import Scene
from geointerp.methods.pdg.scoring import error_ratio
from geointerp.methods.training import Monitor, Schedule
from scripts.check_devices import prior
from scripts.train_pdg_prior import VALIDATION_SEED, train_diffusion
from tests.benchmarks.cases import SURVEYS, files, head, row, spread_of

DEVICE = choose_device("auto")
SEEDS, STEPS = (0, 1, 2), 250
COLUMNS = ("Sample's variogram", "Sample's MAE", "Sample's roughness")
PARTS = {
    "Whole": {},
    "No mask": {"mask": False},
    "No attention": {"attention": False},
    "No step embedding": {"step_embedding": False},
    "No variogram loss": {"variogram_weight": 0},
}


@torch.no_grad()
def sampled(network, examples, steps=20):
    """Medians over surveys. For one sample: the variogram across the lines at 0.4 spacings over
    the truth's, the absolute error over the anchor's, and the mean absolute second difference
    across the lines over the truth's. Last comes the mean's variogram."""
    figures = []
    for number, example in enumerate(examples):
        scene, truth = Scene(network, [example.anchor]), example.anchor.mean + example.residual
        (mean, _, spread), features = scene.expected, scene.features
        noise = upload(np.random.default_rng(number).standard_normal((1, SIDE, SIDE)), DEVICE)
        drawn, middle = (
            (features.mean + features.scale * each)[0].cpu().numpy()
            for each in (mean + spread * scene.sample(noise, steps), mean)
        )
        true, *variograms = (
            np.square(each[2:] - each[:-2]).mean() for each in (truth, drawn, middle)
        )
        bends = [np.abs(np.diff(each, 2, axis=0)).mean() for each in (drawn, truth)]
        miss = np.abs(drawn - truth).sum() / np.abs(example.residual).sum()
        figures.append([variograms[0] / true, miss, bends[0] / bends[1], variograms[1] / true])
    return np.median(figures, axis=0)


def retrained(network, examples, seed, steps, **changes):
    """The same map, with a new denoiser."""
    torch.manual_seed(seed)
    network = copy.deepcopy(network)
    network.settings = replace(network.settings, **changes)
    network.denoiser = Denoiser(network.settings).to(DEVICE)
    schedule = Schedule(steps, 5e-3, seed, checks=1, decay=0, margin=None)
    with contextlib.redirect_stdout(io.StringIO()):
        train_diffusion(network, examples, examples[:1], schedule, Monitor())
    return network


def without_detail(example):
    anchor = example.anchor
    return replace(example, anchor=replace(anchor, detail=np.zeros_like(anchor.detail)))


def main(data, *parts):
    parts, network = parts or ("diffusion", "prior", "splits"), prior("survey", DEVICE)
    # Not the surveys that the prior's checkpoints were chosen on.
    fresh = simulate_examples((VALIDATION_SEED + 1,), 160)
    whole = [each for each in fresh if np.isfinite(each.residual).all()]
    if "diffusion" in parts:
        examples = simulate_examples((2,), 400)
        head(f"A denoiser trained for {STEPS} steps", *COLUMNS)
        for name, changes in PARTS.items():
            trained = (retrained(network, examples, seed, STEPS, **changes) for seed in SEEDS)
            row(
                name,
                *map(spread_of, np.array([sampled(each, whole[:24]) for each in trained]).T[:3]),
            )
    if "prior" in parts:
        with torch.no_grad():
            for name, given in (
                ("", fresh),
                (", with no detail", list(map(without_detail, fresh))),
            ):
                print(f"The mean's MAE over kriging's{name}: {error_ratio(network, given):.3f}")
        head(f"The shipped prior, on {len(whole)} surveys", *COLUMNS, "Mean's variogram")
        for steps in (5, 10, 20, 50):
            row(f"{steps} steps", *(f"{each:.2f}" for each in sampled(network, whole, steps)))
        for k_max, k_min in ((6, 6), (12, 3), (32, 6)):
            network.settings = replace(network.settings, k_max=k_max, k_min=k_min)
            row(f"K from {k_max} to {k_min}", *(f"{each:.2f}" for each in sampled(network, whole)))
    if "splits" in parts:
        head("Train file", "Held out", "idw", "kriging", "pdg")
        for case in SURVEYS:
            for holdout in ("random", "lines"):
                scores = geointerp.eval(files(Path(data), case)[0], holdout=holdout).scores
                cells = (f"{each['rmse']:.1f} / {each['mae']:.1f}" for each in scores.values())
                row(case, holdout, *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
