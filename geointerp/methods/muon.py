"""Jordan's Muon optimiser, in single precision.

torch's own always works in bfloat16. Most processors emulate that, and a step then takes several
times as long as the network's forward and backward passes.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ROUNDS, _POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)  # which takes singular values to about 1
_ADAM_SIZE = 0.2  # the RMS of one of Adam's updates, so that one rate serves both


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum for matrices, with each update made nearly orthogonal."""

    def __init__(self, matrices: Sequence[Tensor], decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if not (state := self.state[matrix]):
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["decay"])
            matrix.sub_(update, alpha=group["lr"] * _ADAM_SIZE * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """By Newton and Schulz's iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / torch.linalg.vector_norm(matrix).clamp_min(1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        higher = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, higher, matrix, beta=linear)
    return matrix
