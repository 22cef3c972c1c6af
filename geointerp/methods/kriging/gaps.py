"""Ordinary kriging of many time steps from one factorisation, whichever stations are missing.

Kriging without some stations gives the same answer as first filling their values with their own
kriging estimates. That needs only a small solve, on the missing block of the precision matrix.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Ints, Mask, chunks, members
from geointerp.methods.devices import upload
from geointerp.methods.distances import LOW_COST_WEIGHT, distances

_LEAST_LOW_COST_NOISE = 4e3  # metres; or beside flawless monitors, a sensor would be flawless too
_MOST_KEPT = 30_000_000  # numbers in the gaps' inverses; any more are worked out again when used
_LINKS_AT_ONCE = 4_000_000
_FEW_MISSING = 12  # steps with up to this many are padded alike; more classes cost more than that


@dataclass(frozen=True)
class StationCovariance:
    """Exponential. The nugget is the variance that signal gains over `noise_metres`."""

    range_metres: float = 200e3
    noise_metres: float = 8e3

    @property
    def nugget(self) -> float:
        return self.noise_metres / self.range_metres

    def at(self, distance: Tensor) -> Tensor:
        return (distance * (-math.log2(math.e) / self.range_metres)).exp2_()  # quicker than exp


@dataclass(frozen=True)
class _Gaps:
    """Time steps with about equally many missing stations, padded to the same number."""

    rows: Tensor  # (b,)
    missing: Tensor  # (b, g) station numbers
    inverse: Tensor  # (b, g, g) of the precision's missing block, zero on the padding


class GappyKriging:
    """Stations at xy (n, 2), of which `present` (t, n) report. Steps with none give NaN.

    The stations that are `low_cost` (n,) weigh less. Shapes are settled on the host, so that
    nothing waits for the device.
    """

    def __init__(
        self, xy: Tensor, present: Mask, covariance: StationCovariance, low_cost: Mask | None = None
    ) -> None:
        self.xy, self._covariance = xy, covariance
        bordered = xy.new_ones(len(xy) + 1, len(xy) + 1)
        bordered[:-1, :-1] = covariance.at(distances(xy, xy))
        noise = np.full(len(xy), covariance.noise_metres)
        if low_cost is not None:
            least = max(covariance.noise_metres, _LEAST_LOW_COST_NOISE)
            noise += (1 / LOW_COST_WEIGHT - 1) * least * low_cost
        diagonal = np.append(noise / covariance.range_metres, -1)
        bordered.diagonal().add_(upload(diagonal, xy.device, xy.dtype))
        self._solver = torch.linalg.inv_ex(bordered).inverse
        self._precision = self._solver[:-1, :-1].contiguous()
        self._plan(present)

    def during(self, present: Mask) -> "GappyKriging":
        """The same stations at other time steps."""
        other = copy.copy(self)
        other._plan(present)
        return other

    def _plan(self, present: Mask) -> None:
        self._present, self.present = present, upload(present, self.xy.device, torch.bool)
        self._kept: list[_Gaps] = []
        self._unkept: list[tuple[Ints, int]] = []
        room, count = _MOST_KEPT, present.shape[1]
        absent = count - present.sum(axis=1)
        gappy = np.flatnonzero((absent > 0) & (absent < count))
        for alike in members(np.ceil(2 * np.log2(absent[gappy].clip(_FEW_MISSING))).astype(int)):
            width = int(absent[gappy[alike]].max())
            for part in chunks(len(alike), _LINKS_AT_ONCE // (width * count)):
                rows = gappy[alike[part]]
                room -= len(rows) * width**2
                if room > 0:
                    self._kept.append(self._factorise(rows, width))
                else:
                    self._unkept.append((rows, width))

    def _gaps(self) -> Iterator[_Gaps]:
        yield from self._kept
        yield from (self._factorise(*each) for each in self._unkept)

    def _factorise(self, rows: Ints, width: int) -> _Gaps:
        device, present = self.xy.device, self._present[rows]
        first = present.argsort(axis=1, kind="stable")[:, :width]
        real = upload(~np.take_along_axis(present, first, 1), device, torch.bool)
        missing, both = upload(first, device, torch.int64), real[:, :, None] & real[:, None]
        block = self._precision[missing[:, :, None], missing[:, None]] * both
        inverse = torch.linalg.inv_ex(block + torch.diag_embed(~real)).inverse
        return _Gaps(upload(rows, device, torch.int64), missing, inverse * both)

    def fill(self, values: Tensor) -> Tensor:
        """Values (t, c, n) with the gaps kriged, so that `weights` can be applied to them."""
        filled = torch.where(self.present[:, None], values, 0).double()
        pull = filled @ self._precision
        for gaps in self._gaps():
            index = gaps.missing[:, None].expand(-1, values.shape[1], -1)
            estimates = -pull[gaps.rows].gather(2, index) @ gaps.inverse
            filled = filled.index_copy(
                0, gaps.rows, filled[gaps.rows].scatter_add(2, index, estimates)
            )
        return filled.to(values.dtype)

    def _lost(self, columns: Tensor, start: Tensor, sign: int) -> Tensor:
        """`start` (t, m), plus or less what the gaps take from each of the columns (n, m)."""
        for gaps in self._gaps():
            links = columns.index_select(0, gaps.missing.flatten()).view(*gaps.missing.shape, -1)
            start.index_add_(0, gaps.rows, (gaps.inverse @ links).mul_(links).sum(1), alpha=sign)
        return start

    def leave_one_out(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each reading (t, n) less its estimate from the others, and that error's variance."""
        diagonal = self._lost(
            self._precision, self._precision.diagonal().repeat(len(values), 1), -1
        )
        usable = self.present & (self.present.sum(1, keepdim=True) > 1)
        variance = torch.where(usable, 1 / diagonal, torch.nan)
        return (self.fill(values[:, None])[:, 0] @ self._precision) * variance, variance

    def mean(self, filled: Tensor, distance: Tensor) -> Tensor:
        """(t, c, m) from `fill`'s values (t, c, n). It is n times less work than `weights`."""
        dual = (filled @ self._solver[:-1]).masked_fill(
            ~self.present.any(1)[:, None, None], torch.nan
        )
        return dual[..., -1:] + dual[..., :-1] @ self._covariance.at(distance).T

    def weights(self, distance: Tensor) -> tuple[Tensor, Tensor]:
        """For targets at distances (m, n): weights (n, m), and a new reading's variance (t, m)."""
        cross = self._covariance.at(distance).T
        solved = torch.addmm(self._solver[:, -1:], self._solver[:, :-1], cross)
        variance = 1 + self._covariance.nugget - solved[-1] - (solved[:-1] * cross).sum(0)
        variance = torch.where(self.present.any(1, keepdim=True), variance, torch.nan)
        return solved[:-1], self._lost(solved, variance, 1)
