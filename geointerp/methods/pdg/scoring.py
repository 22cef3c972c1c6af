"""How well a network does on examples."""

from collections.abc import Iterator, Sequence

import numpy as np

from geointerp.core.arrays import Floats, chunks
from geointerp.methods.pdg.examples import Example
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.scene import Scene

_BATCH = 16


def misses(network: PdgNetwork, examples: Sequence[Example]) -> Iterator[Floats]:
    """For each example, truth less estimate at every node where the truth is known."""
    for part in chunks(len(examples), _BATCH):
        scene = Scene(network, [each.anchor for each in examples[part]])
        corrections = (scene.features.scale * scene.expected.mean).cpu().numpy()
        for each, correction in zip(examples[part], corrections, strict=True):
            yield (each.residual - correction)[np.isfinite(each.residual)]


def error_ratio(network: PdgNetwork, examples: Sequence[Example]) -> float:
    """The mean over examples of the network's absolute error over the anchor's."""
    pairs = zip(misses(network, examples), examples, strict=True)
    return float(
        np.mean([np.abs(miss).sum() / np.nansum(np.abs(each.residual)) for miss, each in pairs])
    )
