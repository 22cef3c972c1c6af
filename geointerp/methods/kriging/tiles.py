"""Kriging solved once per tile, with overlapping tiles blended smoothly."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from geointerp.arrays import Floats, Ints, group_cells
from geointerp.methods.frame import Blocks
from geointerp.methods.kriging.covariance import Covariance

# All in line spacings.
_TILE = 3.0
_OVERLAP = 0.8
_REACH = 2.8  # a tile uses every block this close to its centre
_SIZES = (128, 176, 256, 400, 640)  # blocks per tile, rounded up for batching
_BATCH_ELEMENTS = 400_000  # small enough to stay in the processor's cache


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
    points = (
        np.column_stack([blocks.xy, covariance.lift * blocks.rise])
        if covariance.lift
        else blocks.xy
    )
    target, tile, weight = _memberships(targets[:, :2])
    order, starts = group_cells(tile)
    target, weight = target[order], weight[order]
    centres = (tile[order[starts]] + 0.5) * _TILE
    counts = np.diff(starts, append=len(order))
    sizes = _tile_sizes(blocks, centres)

    results = np.full((3, len(target)), np.nan)
    for batch in _batches(sizes, counts):
        _, index = blocks.places.nearest(centres[batch], sizes[batch[0]])
        centre = np.pad(centres[batch, None], ((0, 0), (0, 0), (0, 1)))
        xy = torch.as_tensor(points[index] - centre[..., : points.shape[1]], device=device)
        system, sill = covariance.system(xy, torch.as_tensor(blocks.value[index], device=device))
        # Short tiles repeat their last target, which is then simply written twice.
        slots = starts[batch, None] + np.minimum(
            np.arange(counts[batch].max()), counts[batch, None] - 1
        )
        for part in np.array_split(slots, 1 + slots.shape[1] // 2048, axis=1):
            places = torch.as_tensor(
                targets[target[part]] - centre[..., : targets.shape[1]], device=device
            )
            cross = covariance.between(places, xy, sill)
            results[0, part] = system.mean(cross).cpu().numpy()
            results[2, part] = system.variance.cpu().numpy()
            if errors:
                results[1, part] = system.error(cross, _own(covariance, places, sill)).cpu().numpy()
    return Kriged(*(np.bincount(target, weight * row, len(targets)) for row in results))


def _own(covariance: Covariance, places: Tensor, sill: Tensor) -> Tensor:
    """Each target's covariance with itself, which depends on its height."""
    single = places.flatten(0, 1)[:, None]
    return sill[:, 0] + covariance.between(single, single, sill.new_zeros(())).view(
        places.shape[:2]
    )


def _tile_sizes(blocks: Blocks, centres: Floats) -> Ints:
    """How many blocks each tile needs, to have all that are within reach."""
    sizes = np.full(len(centres), _SIZES[0])
    crowded = np.arange(len(centres))
    for size, larger in pairwise(_SIZES):
        distance, _ = blocks.places.nearest(centres[crowded], size)
        crowded = crowded[distance[:, -1] < _REACH]
        if size >= len(blocks.xy) or not len(crowded):
            break
        sizes[crowded] = larger
    return sizes


def _memberships(targets: Floats) -> tuple[Ints, Ints, Floats]:
    """Every (target, tile) pair with its weight. A target's weights sum to one."""
    position = (targets + _OVERLAP / 2) / _TILE
    upper = np.floor(position).astype(np.int64)
    ramp = np.minimum((position - upper) * (_TILE / _OVERLAP), 1)
    share = ramp * ramp * (3 - 2 * ramp)
    shares = (share, 1 - share)
    pairs = []
    for left, down in product((0, 1), repeat=2):
        weight = shares[left][:, 0] * shares[down][:, 1]
        member = np.flatnonzero(weight)
        pairs.append((member, upper[member] - (left, down), weight[member]))
    target, tile, weight = map(np.concatenate, zip(*pairs, strict=True))
    return target, tile, weight


def _batches(sizes: Ints, counts: Ints) -> Iterator[Ints]:
    """Tiles with equally many blocks and about equally many targets."""
    for size in np.unique(sizes):
        tiles = np.flatnonzero(sizes == size)
        tiles = tiles[np.argsort(-counts[tiles], kind="stable")]
        while len(tiles):
            length = max(1, _BATCH_ELEMENTS // (size * max(size, counts[tiles[0]])))
            yield tiles[:length]
            tiles = tiles[length:]
