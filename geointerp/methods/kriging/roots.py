"""The square roots that station methods work on, and the way back to concentrations."""

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Floats
from geointerp.methods.contract import Z90, Estimate

_OFFSET = 15.0  # µg/m³; keeps the transform gentle near zero, and defined for small negatives


def compress(value: Tensor) -> Tensor:
    """Concentrations are skewed, and their errors grow with them; square roots' much less."""
    return 2 * (value + _OFFSET).clamp_min(1).sqrt()


def expand(root: Tensor) -> Tensor:
    return ((root.clamp_min(0) / 2).square() - _OFFSET).clamp_min(0)


def with_concentrations(roots: Tensor) -> Tensor:
    """(t, 2, n) from roots (t, n), and the concentrations that they stand for.

    Kriged roots give the middle of the likely readings, which is below their mean. The same weights
    on the concentrations give the mean, whatever the errors' shape, because the weights sum to 1.
    """
    return torch.stack([roots, (roots / 2).square() - _OFFSET], 1)


def above_median(expected: Tensor, root: Tensor) -> Tensor:
    """Readings are skewed upward. A lower mean is only a negative weight on a station in smoke."""
    return torch.maximum(expected, expand(root))


def to_estimate(layers: Floats) -> Estimate:
    """From the expected concentration, then the middle root, and perhaps the lower and upper."""
    middle, *ends = expand(torch.as_tensor(layers[1:])).numpy()
    expected = layers[0]
    if not ends:
        unknown = np.full_like(middle, np.nan)
        return Estimate(middle, unknown, (unknown, unknown), expected)
    lower, upper = ends
    return Estimate(middle, (upper - lower) / np.float32(2 * Z90), (lower, upper), expected)
