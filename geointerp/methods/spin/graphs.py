"""The paper's three graphs, as weights from stations (last axis) to receivers."""

import torch
from torch import Tensor

from geointerp.methods.devices import upload

SCALES = (0.01, 0.03, 0.1, 0.3)  # of the cut: the lengths of the local means that a target mixes


def taper(distance: Tensor, cut: float) -> Tensor:
    """Falls smoothly to zero at the cut, so that no ring shows on the map."""
    return (1 - (distance / cut).square()).clamp_min(0).square()


def geospatial(distance: Tensor, cut: float) -> Tensor:
    """exp(-d^2 / 2 sigma^2), with sigma a quarter of the cut."""
    return torch.exp(-8 * (distance / cut).square()) * taper(distance, cut)


def local_kernels(distance: Tensor, cut: float) -> Tensor:
    """(n, scales, m) from distances (n, m): narrow to wide versions of the geospatial graph."""
    lengths = upload(SCALES, distance.device)[:, None] * cut
    kernels = (distance.square()[:, None] * lengths.pow(-2)).add_(1).reciprocal_().square_()
    return kernels.mul_(taper(distance, cut)[:, None])


def diffuse(adjacency: Tensor, present: Tensor, degree: Tensor, messages: Tensor) -> Tensor:
    """D^-1/2 A D^-1/2 applied to messages (t, c, n). `degree` (t, n) is the senders'."""
    sent = torch.cat([messages * (present * degree.rsqrt())[:, None], present[:, None]], 1)
    received = sent @ adjacency.T
    return received[:, :-1] * (1 + received[:, -1:]).rsqrt()


def advection(offset: Tensor, wind: Tensor, cut: float) -> Tensor:
    """(t, n, m): the wind (t, n, 2) at each sender towards each receiver, fading with distance.

    `offset` (m, n, 2) runs from sender to receiver. Rows are not normalised: a gale carries more.
    """
    distance = torch.linalg.vector_norm(offset, dim=-1)
    fade = (
        torch.exp(-4 * distance / cut)
        * taper(distance, cut)
        / (distance.square() + (cut / 100) ** 2).sqrt()
    )
    east, north = (offset * fade[..., None]).permute(2, 1, 0).contiguous()
    return torch.addcmul(wind[..., :1] * east, wind[..., 1:], north).clamp_min_(0)
