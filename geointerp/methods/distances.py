"""Distances between stations and targets, and weights from them."""

import torch
from torch import Tensor

LOW_COST_WEIGHT = 0.25  # against a monitor's 1: a low-cost sensor's error is about double


def distances(a: Tensor, b: Tensor) -> Tensor:
    """(m, n) between points (m, 2) and (n, 2), held so that the transpose is contiguous.

    torch.cdist's default loses precision, and hypot and sqrt are slower than this.
    """
    a, b = a.T.contiguous(), b.T.contiguous()
    east, north = a[0] - b[0, :, None], a[1] - b[1, :, None]
    return torch.addcmul(east.square_(), north, north, out=east).rsqrt_().reciprocal_().T


def by_inverse_distance(values: Tensor, distance: Tensor, trust: Tensor | float = 1.0) -> Tensor:
    """From stations (..., n) with gaps to targets (..., m), by inverse squared distance (m, n).

    `trust` (n,) scales each station's weight.
    """
    weights = (trust / (distance.square() + 1.0)).T.to(values)
    return values.nan_to_num() @ weights / (values.isfinite().to(values) @ weights)
