"""What the network is shown: the anchor's shape, free of its level and amplitude."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from geointerp.methods.pdg.anchor import Anchor

CHANNELS = 12
REACH = 20  # nodes over which a feature depends on the anchor


@dataclass(frozen=True)
class Features:
    """Planes (batch, rows, columns); `channels` is (batch, CHANNELS, rows, columns)."""

    channels: Tensor
    mean: Tensor
    amplitude: Tensor  # of the anchor's local curvature
    scale: Tensor  # of the residual: the amplitude, shrunk where readings are close
    trust: Tensor  # falls from 1 to 0 towards the edge of the covered ground
    base: Tensor  # what the generated residual is added to


def blur(planes: Tensor, sigma: float) -> Tensor:
    """Gaussian blur of (batch, rows, columns), with zeros beyond the edges."""
    radius = math.ceil(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    # Shifted sums are several times faster than a convolution with one channel.
    for axis, margin in ((2, (radius, radius)), (1, (0, 0, radius, radius))):
        wide, planes = pad(planes, margin), torch.zeros_like(planes)
        for shift, tap in enumerate(taps / taps.sum()):
            planes.add_(wide.narrow(axis, shift, planes.shape[axis]), alpha=tap)
    return planes


def describe(anchors: Sequence[Anchor], device: torch.device, *, anchored: bool) -> Features:
    def stack(name: str) -> Tensor:
        planes = np.stack([getattr(anchor, name) for anchor in anchors], dtype=np.float32)
        return torch.as_tensor(planes, device=device)

    covered = stack("covered")
    mean, error = stack("mean") * covered, stack("error") * covered

    def local_mean(planes: Tensor, sigma: float) -> Tensor:
        return blur(planes, sigma) / (blur(covered, sigma) + 1e-6)

    slopes, fine = _differences(mean, covered, 1)
    _, middle = _differences(mean, covered, 2)
    _, broad = _differences(mean, covered, 4)
    energy = middle.square().sum(1) + 0.02 * slopes.square().sum(1)
    regional = local_mean(energy, 6.0) + 1e-12
    amplitude = (0.8 * local_mean(energy, 2.5) + 0.2 * regional).sqrt()

    shape = torch.cat([slopes / 2, 2 * fine, middle, broad / 2], 1) / amplitude[:, None]
    settings = [
        [anchor.covariance.depth / 0.3, anchor.covariance.nugget / 1e-3] for anchor in anchors
    ]
    depth, nugget = mean.new_tensor(settings).log().T[..., None, None] * covered
    contrast = (amplitude / regional.sqrt()).log() * covered
    setting = torch.stack(
        [2 * contrast, 2 * error.clamp_max(2) - 2 * covered, depth, nugget / 3], 1
    )
    return Features(
        channels=torch.cat([shape * (1 + shape.square() / 9).rsqrt(), setting], 1),
        mean=mean,
        amplitude=amplitude,
        scale=amplitude * (local_mean(error, 0.8) + 0.02 if anchored else 1),
        trust=(2 * blur(covered, 1.2) - 1).clamp_min(0) * covered,
        base=mean if anchored else local_mean(mean, 4.0),
    )


def _differences(mean: Tensor, covered: Tensor, lag: int) -> tuple[Tensor, Tensor]:
    """First and second differences along x and y, zero where they would leave covered ground."""

    def shifted(planes: Tensor) -> tuple[Tensor, Tensor]:
        wide = pad(planes, (lag,) * 4)
        inner, before, after = np.s_[lag:-lag], np.s_[: -2 * lag], np.s_[2 * lag :]
        return (
            torch.stack([wide[:, inner, before], wide[:, before, inner]], 1),
            torch.stack([wide[:, inner, after], wide[:, after, inner]], 1),
        )

    before, after = shifted(mean)
    valid = torch.mul(*shifted(covered)) * covered[:, None]
    return (after - before) * valid, (after + before - 2 * mean[:, None]) * valid
