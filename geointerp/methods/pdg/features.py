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
    """Planes (batch, rows, columns)."""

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


def describe(anchors: Sequence[Anchor], device: torch.device) -> tuple[Tensor, Features]:
    """The encoder's channels (batch, CHANNELS, rows, columns), and what scales its answers."""
    planes = np.zeros((7, len(anchors), *anchors[0].mean.shape), np.float32)
    for own, anchor in zip(planes.swapaxes(0, 1), anchors, strict=True):
        own[0], own[1], own[2] = anchor.covered, anchor.mean, anchor.error
        _lay_detail(anchor, own[3:])
    covered, mean, error, fullness, tilt, scatter, miss = upload(planes, device)
    mean, error = mean * covered, error * covered

    def local_mean(planes: Tensor, sigma: float) -> Tensor:
        return blur(planes, sigma) / blur(covered, sigma).add_(1e-6)

    slopes, fine = _differences(mean, covered, 1)
    _, middle = _differences(mean, covered, 2)
    _, broad = _differences(mean, covered, 4)
    energy = middle.square().sum(1) + 0.02 * slopes.square().sum(1)
    regional = local_mean(energy, 6.0) + 1e-12
    amplitude = (0.8 * local_mean(energy, 2.5) + 0.2 * regional).sqrt()

    settings = [
        [anchor.covariance.depth / 0.3, anchor.covariance.nugget / 1e-3] for anchor in anchors
    ]
    depth, nugget = upload(np.log(settings), device).T[..., None, None]
    unforeseen = tilt - (fullness - 1).clamp_min(0) * slopes[:, 0] / 2
    # Filled a few at a time, since copies of them all would take most of a map's memory.
    channels = mean.new_empty(len(mean), CHANNELS, *mean.shape[1:])
    shapes = [(0, slopes, 0.5), (2, fine, 2), (4, middle, 1), (6, broad, 0.5)]
    for first, pair, gain in [*shapes, (14, torch.stack([unforeseen, 2 * miss], 1), 8)]:
        shape = pair.mul_(gain / amplitude[:, None])
        torch.mul(
            shape, shape.square().div_(9).add_(1).rsqrt_(), out=channels[:, first : first + 2]
        )
    channels[:, 8] = (amplitude.square() / regional).log_() * covered
    channels[:, 9] = 2 * (error.clamp_max(2) - covered)
    channels[:, 10], channels[:, 11] = depth * covered, nugget / 3 * covered
    channels[:, 12] = fullness.clamp_max(3)
    channels[:, 13] = (20 * scatter / amplitude).log1p_().clamp_max_(5)
    return channels, Features(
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
    first, second = mean.new_zeros(2, len(mean), 2, *mean.shape[1:])
    for number, axis in enumerate((2, 1)):
        length = max(mean.shape[axis] - 2 * lag, 0)

        def part(planes: Tensor, start: int, axis: int = axis, length: int = length) -> Tensor:
            return planes.narrow(axis, min(start, planes.shape[axis]), length)

        before, here, after = (part(mean, lag * each) for each in range(3))
        valid = (part(covered, 0) * part(covered, lag)).mul_(part(covered, 2 * lag))
        torch.sub(after, before, out=part(first[:, number], lag)).mul_(valid)
        torch.add(after, before, out=part(second[:, number], lag)).sub_(here, alpha=2).mul_(valid)
    return first, second
