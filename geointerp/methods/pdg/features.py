"""What the network is shown: the anchor's shape, free of its level and amplitude."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from geointerp.core.arrays import Floats
from geointerp.core.lattice import sample_cubic
from geointerp.methods.devices import upload
from geointerp.methods.pdg.anchor import Anchor

CHANNELS = 16
REACH = 20  # nodes over which a feature depends on the anchor
_RUN = 40  # nodes that one matrix blurs at a time


@dataclass(frozen=True)
class Features:
    """Planes (batch, rows, columns); `channels` is (batch, CHANNELS, rows, columns)."""

    channels: Tensor
    mean: Tensor
    amplitude: Tensor  # of the anchor's local curvature
    scale: Tensor  # of the residual: the amplitude, shrunk where readings are close
    trust: Tensor  # falls from 1 to 0 towards the edge of the covered ground


@lru_cache
def _band(sigma: float, device: torch.device) -> Tensor:
    """The matrix that blurs a run of nodes, from them and those beside them."""
    radius = math.ceil(2.5 * sigma)
    gap = np.subtract.outer(np.arange(-radius, _RUN + radius), np.arange(_RUN))
    taps = np.exp(-0.5 * (gap / sigma) ** 2) * (np.abs(gap) <= radius)
    return upload(taps / taps.sum(axis=0), device)


def blur(planes: Tensor, sigma: float) -> Tensor:
    """Gaussian blur of (..., rows, columns), with zeros beyond the edges."""
    # A banded matrix is several times faster than a convolution with one channel.
    band = _band(sigma, planes.device)
    radius = (len(band) - _RUN) // 2
    for _ in range(2):
        length = planes.shape[-1]
        runs = pad(planes, (radius, radius + -length % _RUN)).unfold(-1, len(band), _RUN)
        planes = (runs.contiguous() @ band).flatten(-2)[..., :length].mT
    return planes.contiguous()


def describe(anchors: Sequence[Anchor], device: torch.device) -> Features:
    planes = np.zeros((7, len(anchors), *anchors[0].mean.shape), np.float32)
    for own, anchor in zip(planes.swapaxes(0, 1), anchors, strict=True):
        own[0], own[1], own[2] = anchor.covered, anchor.mean, anchor.error
        _lay_detail(anchor, own[3:])
    covered, mean, error, fullness, tilt, scatter, miss = upload(planes, device)
    mean, error = mean * covered, error * covered

    def local_mean(planes: Tensor, sigma: float) -> Tensor:
        total, weight = blur(torch.stack([planes, covered]), sigma)
        return total / (weight + 1e-6)

    slopes, fine = _differences(mean, covered, 1)
    _, middle = _differences(mean, covered, 2)
    _, broad = _differences(mean, covered, 4)
    energy = middle.square().sum(1) + 0.02 * slopes.square().sum(1)
    regional = local_mean(energy, 6.0) + 1e-12
    amplitude = (0.8 * local_mean(energy, 2.5) + 0.2 * regional).sqrt()

    def softened(channels: list[Tensor]) -> Tensor:
        shape = torch.cat(channels, 1) / amplitude[:, None]
        return shape.mul_(shape.square().div_(9).add_(1).rsqrt_())

    settings = [
        [anchor.covariance.depth / 0.3, anchor.covariance.nugget / 1e-3] for anchor in anchors
    ]
    depth, nugget = upload(np.log(settings), device).T[..., None, None] * covered
    contrast = (amplitude / regional.sqrt()).log() * covered
    setting = [2 * contrast, 2 * error.clamp_max(2) - 2 * covered, depth, nugget / 3]
    roughness = (20 * scatter / amplitude).log1p().clamp_max(5)
    unforeseen = tilt - (fullness - 1).clamp_min(0) * slopes[:, 0] / 2
    channels = [
        softened([slopes / 2, 2 * fine, middle, broad / 2]),
        torch.stack([*setting, fullness.clamp_max(3), roughness], 1),
        softened([8 * unforeseen[:, None], 16 * miss[:, None]]),
    ]
    return Features(
        channels=torch.cat(channels, 1),
        mean=mean,
        amplitude=amplitude,
        scale=amplitude * (local_mean(error, 0.8) + 0.02),
        trust=(2 * blur(covered, 1.2) - 1).clamp_min(0) * covered,
    )


def _lay_detail(anchor: Anchor, planes: Floats) -> None:
    """At each block's node: 1 + its fullness, its tilt and scatter, and what the anchor misses."""
    inside = anchor.inside()
    places, value = anchor.readings[inside, :2], anchor.readings[inside, 2]
    column, row = np.rint(places).astype(np.int64).T
    planes[:3, row, column] = (anchor.detail[inside] + [1, 0, 0]).T
    if not anchor.covariance.lift:  # or the miss would be mostly the reading's height
        planes[3, row, column] = value - sample_cubic(anchor.mean, places)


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
