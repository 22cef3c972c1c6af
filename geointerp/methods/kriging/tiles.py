"""Kriging solved once per tile, with overlapping tiles blended smoothly."""

import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Floats, Ints, chunks, evenly, group_cells, smoothstep
from geointerp.methods.devices import BatchSize, upload, within_memory
from geointerp.methods.frame import Blocks
from geointerp.methods.kriging.covariance import Covariance
from geointerp.methods.threads import lanes, map_pieces

# All in line spacings.
_TILE = 3.0
_OVERLAP = 0.8
_REACH = 2.8  # a tile uses every block this close to its centre
# Blocks per tile, rounded up for batching. Factorising is twice as slow at a power of two.
_SIZES = (132, 160, 208, 288, 416, 648)
_ROUNDING = 1e-6  # so that no band misses a target on its edge
_BAND = BatchSize(cpu=90_000, gpu=4_000_000)  # targets
_BATCH_ELEMENTS = BatchSize(cpu=1_000_000, gpu=100_000_000)


class Kriged(NamedTuple):
    """Error variance is `error * variance`: a part set by geometry, and a local amplitude."""

    mean: Floats
    error: Floats
    variance: Floats


def krige(
    blocks: Blocks, covariance: Covariance, targets: Floats, device: torch.device, *, errors: bool
) -> Kriged:
    """Krige at targets (m, 2), or (m, 3) with heights above the drape, in frame units.

    Errors double the cost, and are NaN if they are not asked for.
    """
    points = blocks.xy
    if covariance.lift:
        points = np.column_stack([points, covariance.lift * blocks.rise])
    y = np.ascontiguousarray(targets[:, 1])
    totals = np.zeros((3, len(targets)))
    totals[1] = 0 if errors else np.nan

    def add(rows: tuple[float, float]) -> None:
        low, high = np.multiply(rows, _TILE) + [-_OVERLAP / 2, _OVERLAP / 2]
        if len(own := np.flatnonzero((y >= low - _ROUNDING) & (y <= high + _ROUNDING))):
            found = _krige_band(
                blocks, points, covariance, targets.take(own, 0), rows, device, errors
            )
            with adding:
                for number, values in found.items():
                    totals[number, own] += values

    # Bands of whole rows of tiles. A core takes one from start to end, in memory that it reuses.
    count = 1 + len(targets) // _BAND.on(device)
    count = -(-count // lanes(device)) * lanes(device) if count > 1 else 1
    borders = np.unique(np.quantile(evenly(y, 1000), np.arange(1, count) / count) // _TILE)
    adding = threading.Lock()
    map_pieces(add, pairwise([-np.inf, *borders, np.inf]), device)
    return Kriged(*totals)


def _krige_band(
    blocks: Blocks,
    points: Floats,
    covariance: Covariance,
    targets: Floats,
    rows: tuple[float, float],
    device: torch.device,
    errors: bool,
) -> dict[int, np.ndarray]:
    """What the tiles from one row up to another add to each of Kriged's fields, by its number."""
    count = len(targets)
    target, tile, weight = _memberships(targets[:, :2])
    kept = np.flatnonzero((tile[:, 1] >= rows[0]) & (tile[:, 1] < rows[1]))
    if not len(kept):
        return {}
    order, starts = group_cells(tile.take(kept, 0))
    order = kept[order]
    target, weight = target[order], weight[order]
    centres = (tile[order[starts]] + 0.5) * _TILE
    counts = np.diff(starts, append=len(order))
    targets = targets.take(target, 0)
    mean, error, variance = np.empty(len(target)), np.empty(len(target)), np.empty(len(centres))

    def solve(piece: tuple[Ints, Ints]) -> None:
        batch, index = piece
        centre = np.zeros((len(batch), 1, 3))
        centre[:, 0, :2] = centres[batch]

        def local(places: Floats) -> Tensor:
            return upload(places - centre[..., : places.shape[2]], device, covariance.precision)

        xy = local(points.take(index, 0))
        system, sill = covariance.system(xy, upload(blocks.value[index], device, torch.float64))
        # Short tiles repeat their last target, which is then simply written twice.
        slots = starts[batch, None] + np.minimum(
            np.arange(counts[batch].max()), counts[batch, None] - 1
        )
        variance[batch] = system.variance[:, 0].cpu().numpy()
        for part in np.array_split(slots, 1 + slots.shape[1] // 2048, axis=1):
            places = local(targets.take(part, 0))
            variogram = covariance.between(places, xy)
            mean[part] = system.mean(variogram).cpu().numpy()
            if errors:
                own = _own(covariance, places, sill)
                error[part] = system.error(sill - variogram, own).cpu().numpy()

    def solve_all(share: float) -> None:
        elements = int(share * _BATCH_ELEMENTS.on(device))
        for group in chunks(len(centres), 20_000):
            map_pieces(solve, _batches(blocks, centres, counts, group, elements), device)

    within_memory(solve_all)
    found = {0: mean, 2: variance.repeat(counts)} | ({1: error} if errors else {})
    return {number: np.bincount(target, weight * each, count) for number, each in found.items()}


def _own(covariance: Covariance, places: Tensor, sill: Tensor) -> Tensor:
    """Each target's covariance with itself, which depends on its height."""
    single = places.flatten(0, 1)[:, None]
    return sill[:, 0] - covariance.between(single, single).view(places.shape[:2])


def _memberships(targets: Floats) -> tuple[Ints, Ints, Floats]:
    """Every (target, tile) pair with its weight. A target's weights sum to one."""
    position = (targets.T + _OVERLAP / 2) / _TILE
    upper = np.floor(position, order="C")
    shares = smoothstep(np.subtract(position, upper, order="C") * (_TILE / _OVERLAP))
    upper, shared = upper.astype(np.int32), shares < 1
    target, tile, weight = [np.arange(len(targets))], [upper], [shares[0] * shares[1]]
    # Then the tiles before it: in x, in y, and in both.
    for back in np.array([[[1], [0]], [[0], [1]], [[1], [1]]], np.int32):
        target.append(own := np.flatnonzero(shared[back[:, 0] == 1].all(axis=0)))
        tile.append(upper.take(own, 1) - back)
        weight.append(np.abs(back - shares.take(own, 1)).prod(axis=0))
    return np.concatenate(target), np.hstack(tile).T, np.concatenate(weight)


def _batches(
    blocks: Blocks, centres: Floats, counts: Ints, group: slice, elements: int
) -> Iterator[tuple[Ints, Ints]]:
    """Tiles with their blocks. A batch has equally many blocks, and about equally many targets."""
    crowded = group.start + np.argsort(-counts[group], kind="stable")
    for size in _SIZES:
        distance, index = blocks.places.nearest(centres[crowded], size)
        enough = (distance[:, -1] >= _REACH) | (size >= min(len(blocks.xy), _SIZES[-1]))
        tiles, index, crowded = crowded[enough], index[enough], crowded[~enough]
        while len(tiles):
            length = max(1, elements // (size * max(size, counts[tiles[0]])))
            yield tiles[:length], index[:length]
            tiles, index = tiles[length:], index[length:]
        if not len(crowded):
            return
