"""The equations of the PDG paper, numbered as they are there."""

import math

import torch
from torch import Tensor


def signal_share(step: int, steps: int) -> float:
    """Alpha-bar on a cosine schedule. It is exactly 0 at the last step: pure noise."""
    return math.cos(step / steps * math.pi / 2) ** 2 if step < steps else 0.0


def add_noise(clean: Tensor, noise: Tensor, share: float) -> Tensor:
    """Equation 5, the forward process."""
    return math.sqrt(share) * clean + math.sqrt(1 - share) * noise


def implied_noise(noisy: Tensor, clean: Tensor, share: float) -> Tensor:
    """Equation 7 solved for the noise, since the denoiser predicts the clean value."""
    return (noisy - math.sqrt(share) * clean) / math.sqrt(1 - share)


def step_embedding(step: int, size: int) -> Tensor:
    """Emb(t): sines, then cosines, at frequencies from 1 to 10,000."""
    angle = step * torch.logspace(0, 4, size // 2, dtype=torch.float64)
    return torch.cat([angle.sin(), angle.cos()]).float()


def neighbour_count(step: int, steps: int, k_min: int, k_max: int) -> int:
    """K(t): wide while the estimate is coarse, and narrow at the end."""
    return round(k_min + step / steps * (k_max - k_min))


def attend(query: Tensor, neighbours: Tensor, presence: Tensor) -> Tensor:
    """Equation 6 over gathered neighbours, targets last: (heads, features, targets).

    `query` is (heads, features, targets) and `neighbours` (features, K, targets). Keys and values
    are linear in a neighbour's features, so their matrices fold into the layers on either side.
    `presence` (K, targets) is the mask; it scales the weights, as a zero score masks nothing.
    """
    scores = (query[:, :, None] * neighbours).sum(1) / math.sqrt(len(neighbours))
    weights = (scores - scores.amax(1, keepdim=True).detach()).exp() * presence
    return (weights[:, None] * neighbours).sum(2) / (weights.sum(1, keepdim=True) + 1e-12)


def variogram_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Equation 8 on a patch of nodes (rows, columns); a node's nearest are those beside it."""
    gaps = [(predicted.diff(dim=axis) ** 2 - true.diff(dim=axis) ** 2) / 2 for axis in (0, 1)]
    return torch.cat([gap.flatten() for gap in gaps]).square().mean()
