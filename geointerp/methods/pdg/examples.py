"""Training examples: an anchor, and how far the truth lies from it."""

import multiprocessing
from dataclasses import dataclass, replace

import numpy as np
import torch

from geointerp.core.arrays import Floats
from geointerp.core.threads import usable_cores
from geointerp.methods.frame import Blocks
from geointerp.methods.kriging.covariance import fit_covariance
from geointerp.methods.pdg.anchor import NODE, Anchor, Symmetry, from_nodes, lay_anchor
from geointerp.simulation.anomaly import simulate_anomaly
from geointerp.simulation.flights import Faults, simulate_flight

SIDE = 80  # nodes
# Some ground is drawn finer than the blocks, so that its lines hold detail that they lose.
_ZOOMED, _ZOOMS = 0.3, (1.3, 1.6, 2.0)
_GRADIOMETERS = 0.05
_LEAST_FOR_A_PROCESS = 60  # examples; starting one takes as long as thirty
_IDLE_SECONDS = 10  # so that no worker outlives a run that was killed


@dataclass(frozen=True)
class Example:
    anchor: Anchor
    residual: Floats  # (SIDE, SIDE), NaN where the truth is not known
    scatter: Floats  # how far a reading would lie from the truth; only the interval learns this

    def under(self, symmetry: Symmetry) -> "Example":
        planes = map(symmetry.of_field, (self.residual, self.scatter))
        return Example(symmetry.of_anchor(self.anchor), *planes)


def simulate_example(seed: tuple[int, ...]) -> Example:
    """A simulated flight over simulated geology, kriged just as a real survey is."""
    rng, device = np.random.default_rng(seed), torch.device("cpu")
    zoom = float(rng.choice(_ZOOMS)) if rng.random() < _ZOOMED else 1.0
    anomaly = simulate_anomaly(rng, SIDE * NODE * zoom).with_wider_lines(zoom)
    if rng.random() < _GRADIOMETERS:
        anomaly = anomaly.vertical_gradient()
    faults = Faults.draw(rng, anomaly)
    blocks = Blocks.average(*simulate_flight(rng, anomaly, faults))
    covariance = fit_covariance(blocks, device, anisotropic=False, windows=4)
    everywhere = np.ones((SIDE, SIDE), bool)
    anchor = lay_anchor(blocks, covariance, np.zeros(2, np.int64), everywhere, device)
    nodes = from_nodes(np.argwhere(everywhere)[:, ::-1])
    truth = anomaly.at(nodes).reshape(SIDE, SIDE)
    read = faults.read(rng, anomaly, nodes, np.arange(SIDE).repeat(SIDE)).reshape(SIDE, SIDE)
    return compact(anchor, np.where(anchor.covered, truth - anchor.mean, np.nan), read - truth)


def compact(anchor: Anchor, residual: Floats, scatter: Floats) -> Example:
    """An example in single precision, so that tens of thousands fit in memory."""
    mean, error, readings, detail, residual, scatter = (
        each.astype(np.float32)
        for each in (anchor.mean, anchor.error, anchor.readings, anchor.detail, residual, scatter)
    )
    anchor = replace(
        anchor, mean=mean, error=error, amplitude=error, readings=readings, detail=detail
    )
    return Example(anchor, residual, scatter)


def simulate_examples(seed: tuple[int, ...], count: int) -> list[Example]:
    """Each example has its own seed, so the number of processes does not matter."""
    seeds = [(*seed, number) for number in range(count)]
    workers = min(usable_cores(), count // _LEAST_FOR_A_PROCESS)
    if workers < 2 or multiprocessing.current_process().daemon:  # which may have no children
        return list(map(simulate_example, seeds))
    # Unlike multiprocessing, loky does not run the calling script again in each process.
    from loky import ProcessPoolExecutor

    alone = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, env=alone)
    try:
        return list(pool.map(simulate_example, seeds, chunksize=10))
    finally:
        pool.shutdown(kill_workers=True)
