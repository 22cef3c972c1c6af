"""The covariance of a potential field, and its fit to a survey."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Floats, evenly, rotate
from geointerp.methods.frame import Blocks
from geointerp.methods.kriging.system import System
from geointerp.methods.threads import one_thread

_WINDOW_POINTS = 80
_LOWEST = -0.35  # a point is kept this share of twice the depth from the sources
# Rounding to single precision stays near a hundredth of kriging's own error unless the sources are
# deeper than this, and the nugget is under this share of the depth.
_SHALLOW, _NOISY = 0.65, 2e-3
_JITTER = {torch.float32: 1e-8, torch.float64: 1e-12}  # of the sill; it outweighs the rounding


@dataclass(frozen=True)
class Covariance:
    """Sources with a fractal spectrum, `depth` line spacings below the sensor.

    The field's power at wavenumber k is (k^-3 + 2 depth roughness k^-2) exp(-2 depth k). With
    s = sqrt(1 + (r / 2 depth)^2) its variogram is s + (roughness - 1) log(1 + s), here shifted
    to 0 at r = 0 and scaled to 1 at one spacing: smooth at the origin, and without a sill.
    """

    depth: float = 0.3
    roughness: float = 0.5
    nugget: float = 1e-3
    stretch: float = 1.0  # correlation length along strike over that across it
    strike: float = 0.0  # radians anticlockwise from the lines
    lift: float = 0.0  # how far, from 0 to 1, the readings' recorded heights are believed

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """The variogram, (batch, m, k), between points (batch, m, d) and (batch, k, d).

        A third coordinate is height above the drape. The variogram then takes its harmonic form:
        with z = 1 + (both heights) / 2 depth, s = sqrt(z^2 + (r / 2 depth)^2), and it is
        s + (roughness - z) log(z + s). It is worked out from s - 1 and z - 1, with no difference of
        nearly equal numbers, so single precision serves as well as it can.
        """
        root, scale = math.sqrt(self.stretch), 2 * self.depth
        metric = a.new_tensor(rotate(np.eye(2), -self.strike) * [1 / root, root] / scale)
        u, v = (metric.T @ each[..., :2].mT for each in (a, b))
        squared = u[:, 0, :, None] - v[:, 0, None]
        spare = u[:, 1, :, None] - v[:, 1, None]
        squared.square_().addcmul_(spare, spare)
        a_up, b_up = ((each[..., 2:] / scale).clamp_min(_LOWEST) for each in (a, b))
        raised = None
        if a_up.shape[-1] or b_up.shape[-1]:
            raised = a_up.sum(-1, True) + b_up.sum(-1, True).mT
            squared.addcmul_(raised, raised + 2)
        # rsqrt and a division are quicker than sqrt.
        s = torch.add(squared, 1, out=spare).rsqrt_().reciprocal_()
        excess = squared.div_(s.add_(1))
        logarithm = torch.mul(excess, 0.5, out=spare)
        if raised is not None:
            logarithm.add_(raised, alpha=0.5)
        shape = excess.add_(logarithm.log1p_(), alpha=self.roughness - 1)
        if raised is not None:
            shape.addcmul_(raised, logarithm.add_(math.log(2)), value=-1)
        one = math.hypot(1, 1 / scale) - 1
        return shape.mul_(1 / (one + (self.roughness - 1) * math.log1p(one / 2)))

    @property
    def precision(self) -> torch.dtype:
        """What the variogram needs. Only a very smooth field needs double precision."""
        rough = self.depth < _SHALLOW or self.nugget > _NOISY * self.depth
        return torch.float32 if rough else torch.float64

    def variogram(self, distance: Tensor) -> Tensor:
        """At distances (n,) along the lines, without the nugget."""
        points = torch.stack([distance, torch.zeros_like(distance)], -1)[None]
        return self.between(points.new_zeros(1, 1, 2), points).flatten()

    def system(self, xy: Tensor, values: Tensor) -> tuple[System, Tensor]:
        """The equations of each point set, and the sill (batch, 1, 1) that they assume.

        Ordinary kriging is the same for any sill that makes the matrix positive definite.
        """
        sill = 100 + 100 * (xy - xy[:, :1]).square().amax((1, 2), keepdim=True).double()
        matrix = self.between(xy, xy).double()
        torch.sub(sill, matrix, out=matrix)
        matrix.diagonal(dim1=-2, dim2=-1).add_(self.nugget + _JITTER[xy.dtype] * sill[:, 0])
        return System(matrix, values), sill


def fit_covariance(
    blocks: Blocks, device: torch.device, *, anisotropic: bool, windows: int = 48
) -> Covariance:
    """Maximise the likelihood of small windows, each at its own level and amplitude."""
    centres = evenly(blocks.xy, min(windows, 1 + len(blocks.xy) // 30))
    _, index = blocks.places.nearest(centres, _WINDOW_POINTS)
    xy = torch.as_tensor(blocks.xy[index] - centres[:, None], device=device)
    values = torch.as_tensor(blocks.value[index], device=device)

    rise = torch.zeros_like(values)
    if blocks.height is not None:
        rise = xy.new_tensor(
            blocks.height[index] - blocks.drape(blocks.xy[index.ravel()]).reshape(index.shape)
        )

    def decode(point: Floats) -> Covariance:
        depth, roughness, nugget = np.exp(point[:3] * [0.7, 2.0, 2.0]).tolist()
        # Level errors mimic a strike along the lines, so only an oblique strike is believed.
        stretch, strike = math.exp(0.3 * abs(point[3])), math.copysign(math.pi / 4, point[3])
        return Covariance(depth, roughness, nugget, stretch, strike, float(point[4]))

    def deviance(point: Floats) -> float:
        points = torch.cat([xy, rise[..., None] * point[4]], -1) if point[4] else xy
        # Heights must earn their place: they cost time, and many are only nominal.
        price = 0.02 * values.numel() * (point[4] > 0)
        system = decode(point).system(points, values)[0]
        return float(system.deviance().sum() + price)

    oblique, lift = 3.0 * anisotropic, float(rise.abs().max() > 1e-4)
    low, high = np.array([-4, -2, -6, -oblique, 0]), np.array([2, 2, 1, oblique, lift])
    with one_thread():
        return decode(_pattern_search(deviance, np.array([-1.0, -1, -3, 0, 0]), low, high))


def _pattern_search(
    cost: Callable[[Floats], float], point: Floats, low: Floats, high: Floats
) -> Floats:
    """Descend one axis at a time in fixed steps, so that rounding cannot move the answer."""
    known = {point.tobytes(): cost(point)}
    for step in (1.0, 0.5, 0.25):
        moves = np.concatenate([np.eye(len(point)), -np.eye(len(point))]) * step
        improved = True
        while improved:
            improved = False
            for move in moves:
                trial = np.clip(point + move, low, high) + 0.0
                if trial.tobytes() not in known:
                    known[trial.tobytes()] = cost(trial)
                if known[trial.tobytes()] < known[point.tobytes()] - 0.5:
                    point, improved = trial, True
    return point
