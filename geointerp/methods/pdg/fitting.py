"""Adapting the prior to one survey, by hiding whole lines of it."""

from dataclasses import asdict, replace

import numpy as np
import torch
from numpy.random import Generator

from geointerp.core.arrays import Floats, Ints, Mask
from geointerp.core.lattice import sample_cubic
from geointerp.errors import InputError
from geointerp.methods.contract import Readings
from geointerp.methods.devices import BatchSize, trains_in_half
from geointerp.methods.frame import Frame
from geointerp.methods.kriging.covariance import Covariance, fit_covariance
from geointerp.methods.modelfile import Model
from geointerp.methods.pdg.anchor import lay_anchor, to_nodes
from geointerp.methods.pdg.examples import SIDE, Example, compact, simulate_examples
from geointerp.methods.pdg.loss import Batch
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.scoring import misses
from geointerp.methods.plan import Plan, outcome
from geointerp.methods.registry import Method
from geointerp.methods.threads import map_pieces
from geointerp.methods.training import History, Monitor, Schedule, train

_OF_EACH_KIND = BatchSize(cpu=2, gpu=24)  # real and simulated examples in a batch
_MOST_SIMULATED = 200
_EXAMPLES_PER_PATTERN = 40
_HOST = torch.device("cpu")


def train_model(method: Method, plan: Plan, readings: Readings, order: Ints) -> tuple[Model, Mask]:
    """Gently, since the prior is good already: it is kept unless training gains a hundredth."""
    network = method.neural_network()
    plan = plan.effective(
        network.settings, {"mask": "attention is off" * ("attention" in plan.without)}
    )
    network.settings = plan.switched_off(network.settings)
    schedule = Schedule(plan.steps or 300, 7e-5, plan.seed, checks=4, margin=plan.margin(0.01))
    history, reserved = fit_pdg(network, readings, order, schedule, method.device, plan.monitor())
    record = outcome(history, schedule, plan, method.start)
    return Model(method.name, asdict(network.settings), network.state_dict(), record), reserved


def fit_pdg(
    network: PdgNetwork,
    readings: Readings,
    order: Ints,
    schedule: Schedule,
    device: torch.device,
    monitor: Monitor,
) -> tuple[History, Mask]:
    """`order` numbers each reading's traverse from one side of the survey, and is -1 on ties.

    Gives the history of the error on validation lines, and which readings are on those.
    """
    rng = np.random.default_rng(schedule.seed)
    if order.max() < 7:
        raise InputError(
            f"fit needs at least 8 lines to hide some, and the survey has {order.max() + 1}"
        )
    # Validation lines lie in bands, so the lines between the bands keep their real spacing.
    band = max(4, min(12, int(order.max()) // 5))
    reserved = (order >= 0) & (order // band % 4 == 1)
    validation = [
        each
        for phase in (0, 1)
        for each in _examples(readings, reserved & (order % 2 == phase), 1.4, rng, 30)
    ]
    rest, order = readings.select(~reserved), order[~reserved]
    patterns = [
        (2, 0, 2.0),
        (2, 1, 2.0),
        (3, 0, 1.3),
        (3, 1, 1.3),
        (3, 2, 1.3),
        (4, 0, 1.0),
        (4, 2, 1.0),
    ]
    real = [
        each
        for period, phase, wider in patterns
        for each in _examples(
            rest,
            (order >= 0) & (order % period == phase),
            wider,
            rng,
            _EXAMPLES_PER_PATTERN,
        )
    ]
    if not real or not validation:
        raise InputError("the survey's lines are too short or too far apart for fit to learn from")
    simulated = simulate_examples((schedule.seed, 1), min(_MOST_SIMULATED, 2 * schedule.steps))
    half, size = trains_in_half(device), _OF_EACH_KIND.on(device)

    def loss(rng: Generator) -> torch.Tensor:
        batch = [pool[n] for pool in (simulated, real) for n in rng.integers(len(pool), size=size)]
        return Batch(network, batch, rng, half=half).loss()

    def score(network: PdgNetwork) -> float:
        miss = np.concatenate(list(misses(network, validation))) * readings.value.std()
        return float(np.abs(miss).mean() ** 0.5 * np.square(miss).mean() ** 0.25)

    return train(network, loss, score, schedule, monitor), reserved


def _examples(
    readings: Readings, hidden: Mask, wider: float, rng: Generator, most: int
) -> list[Example]:
    """Windows around the hidden readings, kriged from the others at `wider` times the spacing."""
    if not hidden.any() or hidden.all():
        return []
    frame = Frame(replace(readings.select(~hidden), spacing=wider * readings.spacing))
    covariance = fit_covariance(frame.blocks, _HOST, anisotropic=False, windows=16)
    nodes, value = to_nodes(frame.place(readings.xy[hidden])), frame.reduce(readings.value[hidden])
    count = int(np.clip(4 * len(frame.blocks.xy) // SIDE**2 * 5, 2, most))
    corners = np.rint(nodes[rng.integers(len(nodes), size=count)]).astype(np.int64) - SIDE // 2
    # The processor's cores make them, so that a GPU is not asked for many small things.
    examples = map_pieces(
        lambda corner: _example(frame, covariance, corner, nodes - corner, value), corners, _HOST
    )
    return [each for each in examples if np.isfinite(each.residual).any()]


def _example(
    frame: Frame,
    covariance: Covariance,
    corner: Ints,
    nodes: Floats,
    value: Floats,
) -> Example:
    """Each hidden reading's residual is taken where it lies, and given to its nearest node."""
    anchor = lay_anchor(frame.blocks, covariance, corner, np.ones((SIDE, SIDE), bool), _HOST)
    inside = ((nodes > 1) & (nodes < SIDE - 2)).all(axis=1)
    column, row = np.rint(nodes[inside]).astype(np.int64).T
    miss = value[inside] - sample_cubic(anchor.mean, nodes[inside])
    with np.errstate(invalid="ignore"):
        residual = np.bincount(row * SIDE + column, miss, SIDE**2) / np.bincount(
            row * SIDE + column, minlength=SIDE**2
        )
    return compact(
        anchor,
        np.where(anchor.covered, residual.reshape(SIDE, SIDE), np.nan),
        np.zeros((SIDE, SIDE)),
    )
