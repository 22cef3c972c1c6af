"""Robust least squares for sparse equations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geointerp.arrays import Floats, Ints, Mask, spread


@dataclass(frozen=True)
class Equations:
    """Row i says: the sum over j of coefficient[i, j] * x[unknown[i, j]] is observed[i]."""

    unknown: Ints
    coefficient: Floats
    observed: Floats
    doubt: Floats  # each row's standard error, up to a common factor

    def __getitem__(self, rows: Mask | Ints) -> "Equations":
        return Equations(
            self.unknown[rows], self.coefficient[rows], self.observed[rows], self.doubt[rows]
        )

    def residual(self, value: Floats) -> Floats:
        return np.asarray(self.observed - (self.coefficient * value[self.unknown]).sum(axis=1))


@dataclass(frozen=True)
class Solution:
    value: Floats
    normal: Floats

    def error(self) -> Floats:
        return np.sqrt(np.abs(np.linalg.inv(self.normal).diagonal()))


def solve(systems: Sequence[Equations], prior: Floats, *, rounds: int = 10) -> Solution:
    """Reweight outliers away. Each system gets its own scale, and unknown i is 0 ± prior[i].

    The prior also fixes the level of each connected group of unknowns.
    """
    size = len(prior)
    value = np.zeros(size)
    for done in range(rounds):
        normal, right = np.diag(prior**-2.0), np.zeros(size)
        for system in systems:
            residual = system.residual(value) / system.doubt
            # The floor stops a system with few equations from fitting itself exactly.
            scale = max(
                spread(residual), 0.03 * spread(system.observed / system.doubt), 1e-3 * prior.min()
            )
            weight = (scale * system.doubt) ** -2 / (
                1 + (done > 0) * (residual / (2.5 * scale)) ** 2
            )
            weighted = system.coefficient * weight[:, None]
            np.add.at(
                normal,
                (system.unknown[:, :, None], system.unknown[:, None]),
                weighted[:, :, None] * system.coefficient[:, None],
            )
            np.add.at(right, system.unknown, weighted * system.observed[:, None])
        value = np.linalg.solve(normal, right)
    return Solution(value, normal)
