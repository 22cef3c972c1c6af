"""The equations of the PDG paper, numbered as they are there."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import unfold

from geointerp.core.arrays import Floats, Ints
from geointerp.methods.devices import upload

_NEIGHBOURHOOD = 9  # nodes on a side; the square holds a node's 68 nearest
_EVERY = 3  # equation 8 is summed over every third column, since neighbours say much the same


def signal_share(step: Ints | int, steps: int) -> Floats:
    """Alpha-bar on a cosine schedule. It is exactly 0 at the last step: pure noise."""
    return np.where(np.less(step, steps), np.cos(np.divide(step, steps) * np.pi / 2) ** 2, 0.0)


def add_noise(clean: Tensor, noise: Tensor, share: Tensor | float) -> Tensor:
    """Equation 5, the forward process."""
    noisy: Tensor = share**0.5 * clean + (1 - share) ** 0.5 * noise
    return noisy


def implied_noise(noisy: Tensor, clean: Tensor, share: Tensor | float) -> Tensor:
    """Equation 7 solved for the noise, since the denoiser predicts the clean value."""
    noise: Tensor = (noisy - share**0.5 * clean) / (1 - share) ** 0.5
    return noise


def step_embedding(steps: Tensor, size: int) -> Tensor:
    """Emb(t) of each step: sines, then cosines, at frequencies from 1 to 10,000."""
    rates = torch.logspace(0, 4, size // 2, dtype=torch.float64, device=steps.device)
    angle = steps[:, None] * rates
    return torch.cat([angle.sin(), angle.cos()], 1).float()


def neighbour_count(step: Ints | int, steps: int, k_min: int, k_max: int) -> Ints:
    """K(t): wide while the estimate is coarse, and narrow at the end."""
    return np.asarray(np.rint(k_min + np.divide(step, steps) * (k_max - k_min)), np.int64)


def attend(query: Tensor, neighbours: Tensor, presence: Tensor) -> Tensor:
    """Equation 6 over gathered neighbours, targets last: (heads, features, targets).

    `query` is (heads, features, targets) and `neighbours` (features, K, targets). Keys and values
    are linear in a neighbour's features, so their matrices fold into the layers on either side.
    `presence` (K, targets) is the mask; it scales the weights, as a zero score masks nothing.
    """
    scores = (query[:, :, None] * neighbours).sum(1) / math.sqrt(len(neighbours))
    weights = (scores - scores.amax(1, keepdim=True).detach()).exp() * presence
    return (weights[:, None] * neighbours).sum(2) / (weights.sum(1, keepdim=True) + 1e-12)


def variogram_loss(predicted: Tensor, true: Tensor, steps: Tensor, floor: Tensor) -> Tensor:
    """Equation 8 on planes (batch, rows, columns): each node with its t nearest, at step t.

    `true` is NaN where it is not known. The loss is quartic, so each node's variograms are taken
    over its mean true one, plus `floor`.
    """

    def around(planes: Tensor) -> Tensor:
        return unfold(planes[:, None], _NEIGHBOURHOOD, stride=(1, _EVERY))

    middle = _NEIGHBOURHOOD**2 // 2
    offsets = np.indices((_NEIGHBOURHOOD,) * 2).reshape(2, -1) - _NEIGHBOURHOOD // 2
    rank = upload(np.square(offsets).sum(0).argsort(kind="stable").argsort(), steps.device)
    drawn, known = (
        (each - each[:, middle, None]).square() / 2 for each in (around(predicted), around(true))
    )
    pairs = known.isfinite() & ((rank > 0) & (rank <= steps[:, None]))[..., None]
    known, count = known.nan_to_num() * pairs, pairs.sum(1)
    unit = known.sum(1) / count.clamp_min(1) + around(floor)[:, middle]
    per_node = (drawn * pairs - known).square().sum(1) / (count.clamp_min(1) * unit.square())
    return per_node.sum() / (count > 0).sum().clamp_min(1)


def reverse(
    denoise: Callable[[Tensor, int], Tensor], noise: Tensor, last: int, count: int
) -> Tensor:
    """One realisation from `noise` at step `last`, in `count` deterministic steps.

    Each step carries on the trend of the last two clean estimates, against the log of the ratio of
    signal to noise. With only the last, the result would be too smooth.
    """
    steps = np.unique(np.rint(np.linspace(0, last, count + 1)).astype(int))[::-1]
    shares = signal_share(steps, last)
    with np.errstate(divide="ignore"):
        strides = np.diff(np.log(shares / (1 - shares)))
    noisy = before = noise
    for number, step in enumerate(steps[:-1].tolist()):
        clean = aim = denoise(noisy, step)
        if 1 < number < len(strides) - 1:
            aim = clean + (clean - before) * float(strides[number] / (2 * strides[number - 1]))
        share, following = shares[number : number + 2].tolist()
        noisy, before = add_noise(aim, implied_noise(noisy, aim, share), following), clean
    return noisy
