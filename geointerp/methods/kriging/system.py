"""Ordinary kriging equations for a batch of independent point sets."""

import torch
from torch import Tensor


class System:
    """Factorises covariances (b, k, k) of values (b, k), whose common mean is unknown.

    The covariance gives only the shape: each set's own `variance` (b, 1) scales it.
    """

    def __init__(self, covariance: Tensor, values: Tensor) -> None:
        self._factor = torch.linalg.cholesky(covariance)
        ones, whitened = self._whiten(torch.stack([torch.ones_like(values), values], -1)).unbind(-1)
        self._ones = ones
        self._precision = ones.square().sum(-1, keepdim=True)
        self._level = (ones * whitened).sum(-1, keepdim=True) / self._precision
        self._residual = whitened - self._level * ones
        self._freedom = max(values.shape[-1] - 1, 1)
        self.variance = self._residual.square().sum(-1, keepdim=True) / self._freedom

    def _whiten(self, columns: Tensor) -> Tensor:
        whitened: Tensor = torch.linalg.solve_triangular(self._factor, columns, upper=False)
        return whitened

    def deviance(self) -> Tensor:
        """Minus twice the restricted log-likelihood of each set, up to a constant."""
        spread = 2 * self._factor.diagonal(dim1=-2, dim2=-1).log().sum(-1, keepdim=True)
        misfit = self._freedom * (self.variance + 1e-12).log()
        return (misfit + spread + self._precision.log()).squeeze(-1)

    def mean(self, variogram: Tensor) -> Tensor:
        """Estimates (b, m), from the variogram (b, m, k) between targets and points.

        The points' coefficients sum to zero, so the sill drops out.
        """
        dual = torch.linalg.solve_triangular(self._factor.mT, self._residual[..., None], upper=True)
        estimates: Tensor = self._level - (dual.to(variogram).mT @ variogram.mT).squeeze(1)
        return estimates

    def error(self, cross: Tensor, own: Tensor) -> Tensor:
        """Error variances (b, m) before scaling. `own` is a target's covariance with itself."""
        whitened = self._whiten(cross.mT)
        total_weight = (self._ones[:, None] @ whitened).squeeze(1)
        explained: Tensor = torch.linalg.vector_norm(whitened, dim=1).square()
        return (own - explained + (1 - total_weight).square() / self._precision).clamp_min(0)
