"""Pinning the corrected lattice to the readings.

The network is judged between the lines, and leaves a small error on them. A narrow adjustment
removes it without touching the gaps.
"""

import numpy as np
import torch

from geointerp.core.arrays import Floats
from geointerp.core.lattice import sample_cubic
from geointerp.methods.pdg.anchor import Anchor
from geointerp.methods.pdg.features import blur

_ROUNDS = 3
_NOISY = 0.02  # the nugget at which a reading is met halfway
_WIDTH = 0.8  # nodes
REACH = 5 * _ROUNDS + 1  # nodes over which a pinned value depends on the correction


def pinned(correction: Floats, anchor: Anchor) -> Floats:
    """The correction (rows, columns), adjusted so that the map meets the readings."""
    rows, columns = correction.shape
    inside = anchor.inside()
    places, value = anchor.readings[inside, :2], anchor.readings[inside, 2]
    corner = places.astype(np.int64)
    right, up = (places - corner).T
    nodes = (corner @ [1, columns] + np.array([[0], [1], [columns], [columns + 1]])).ravel()
    shares = np.stack([(1 - right) * (1 - up), right * (1 - up), (1 - right) * up, right * up])

    def scatter(amounts: Floats) -> Floats:
        plane = np.bincount(nodes, (shares * amounts).ravel(), rows * columns).astype(np.float32)
        return blur(torch.as_tensor(plane).view(1, rows, columns), _WIDTH)[0].numpy()

    # Noisy readings, and those at other heights, are met only as far as the anchor meets them.
    belief = 0.0 if anchor.covariance.lift else 1 / (1 + anchor.covariance.nugget / _NOISY)
    goal = belief * (value - sample_cubic(anchor.mean, places))
    crowding = sample_cubic(scatter(np.ones(len(value))), places)
    for _ in range(_ROUNDS):
        correction = correction + scatter((goal - sample_cubic(correction, places)) / crowding)
    return correction
