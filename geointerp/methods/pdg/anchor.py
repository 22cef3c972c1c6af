"""The kriging estimate that PDG corrects, laid on the working lattice."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from geointerp.core.arrays import Floats, Ints, Mask
from geointerp.methods.frame import BLOCK, Blocks
from geointerp.methods.kriging.covariance import Covariance
from geointerp.methods.kriging.tiles import krige

NODE = BLOCK  # spacings between lattice nodes; each node is at the centre of a block
COVER = 12  # the network works within this many nodes of a reading


def to_nodes(xy: Floats) -> Floats:
    """From frame units to fractional (column, row) on the endless lattice."""
    return xy / NODE - 0.5


def from_nodes(nodes: Floats | Ints) -> Floats:
    return (nodes + 0.5) * NODE


@dataclass(frozen=True)
class Anchor:
    """A window of the lattice. Planes are (rows, columns), and zero where nothing was kriged."""

    mean: Floats
    error: Floats  # a bound on kriging's standard error, for a field of unit amplitude
    amplitude: Floats  # that of the tiles around each node
    covered: Mask
    readings: Floats  # (n, 3): column and row in the window, and value
    detail: Floats  # (n, 3): what each of those block means leaves out; see `Within`
    covariance: Covariance

    def inside(self) -> Mask:
        """Which readings have the nodes around them in the window."""
        (rows, columns), (x, y, _) = self.mean.shape, self.readings.T
        return np.asarray((x > 1) & (x < columns - 2) & (y > 1) & (y < rows - 2))


class Symmetry(NamedTuple):
    """One that keeps the lines along x. Each is its own inverse."""

    left_right: bool
    up_down: bool
    negated: bool

    def of_sizes(self, plane: np.ndarray) -> np.ndarray:
        """A plane (rows, columns) that does not change sign with the field."""
        return plane[:: -1 if self.up_down else 1, :: -1 if self.left_right else 1]

    def of_field(self, plane: Floats) -> Floats:
        return (-1 if self.negated else 1) * self.of_sizes(plane)

    def of_anchor(self, anchor: Anchor) -> Anchor:
        (rows, columns), readings = anchor.mean.shape, anchor.readings
        tilt = -1 if self.left_right != self.negated else 1
        return replace(
            anchor,
            mean=self.of_field(anchor.mean),
            error=self.of_sizes(anchor.error),
            amplitude=self.of_sizes(anchor.amplitude),
            covered=self.of_sizes(anchor.covered),
            readings=np.where(self, [columns - 1, rows - 1, 0] - readings, readings),
            detail=anchor.detail * np.array([1, tilt, 1], np.float32),
        )


def crop(anchor: Anchor, low: Ints, high: Ints) -> Anchor:
    """The part from node `low` up to node `high`, each given as (column, row)."""
    part = np.s_[low[1] : high[1], low[0] : high[0]]
    planes = {
        name: getattr(anchor, name)[part] for name in ("mean", "error", "amplitude", "covered")
    }
    return replace(anchor, readings=anchor.readings - [*low, 0], **planes)


def lay_anchor(
    blocks: Blocks, covariance: Covariance, corner: Ints, wanted: Mask, device: torch.device
) -> Anchor:
    """Krige the window that starts at node `corner`: near readings, and where it is `wanted`."""
    nodes = np.empty((*wanted.shape, 2))
    nodes[..., 0] = from_nodes(np.arange(wanted.shape[1]) + corner[0])
    nodes[..., 1] = from_nodes(np.arange(wanted.shape[0]) + corner[1])[:, None]
    gap = blocks.places.nearest(nodes.reshape(-1, 2), 1)[0].reshape(wanted.shape)
    covered = gap < COVER * NODE
    needed = np.flatnonzero(covered | wanted)
    nodes = nodes.reshape(-1, 2).take(needed, 0)
    kriged = krige(blocks, covariance, nodes, device, errors=False)
    # The error of copying the nearest reading stands in for kriging's own, at a tenth of the cost.
    error = 2 * covariance.variogram(torch.as_tensor(gap.take(needed)).float()).numpy()
    planes = np.zeros((3, *wanted.shape))
    found = kriged.mean, np.sqrt(error + covariance.nugget), np.sqrt(kriged.variance)
    for plane, values in zip(planes, found, strict=True):
        plane.ravel()[needed] = values

    places = to_nodes(blocks.xy) - corner
    near = ((places > -COVER) & (places < np.add(wanted.shape[::-1], COVER))).all(axis=1)
    readings = np.column_stack([places[near], blocks.value[near]])
    detail = np.column_stack([each[near] for each in blocks.within])
    return Anchor(planes[0], planes[1], planes[2], covered, readings, detail, covariance)
