"""A large network as overlapping regions, so that the work is linear in stations and in targets.

The plane is halved again and again, on lines that are fixed to the CRS, until a box's nearest
stations cover it with a margin. Each box has a method of its own, and they are blended. A step's
boxes depend only on the stations that had reported by then.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, group_cells, smoothstep
from geointerp.core.clock import DAY
from geointerp.methods.contract import Series
from geointerp.methods.spans import HISTORY, WHOLE_NETWORK
from geointerp.methods.threads import map_pieces

_WORLD = 2.0**27  # metres across the first box; no CRS reaches beyond
_NEAREST = 176  # stations that a box takes
_MARGIN = 1.3  # they must reach this many times as far as its corners
_SKIRT = 0.08  # of a box's side: it hands over to the next from this far inside to this far outside
# A dense town could take all those places. So a box also has the nearest of a thinned network, one
# station to a square of each of these sizes, in its own widths.
_THINNINGS, _NEAREST_THINNED = (1, 4, 16), 14


class Local(Protocol):
    """A method on the stations of one region."""

    def layers(self, targets: Floats, covariates: Floats | None) -> Floats:
        """(layers, steps, m), which can be blended. A step without readings is NaN."""


class _Box(NamedTuple):
    x: float  # of its middle
    y: float
    width: float
    height: float

    def halves(self) -> list["_Box"]:
        x, y, width, height = self
        if width >= height:
            return [_Box(x + side * width / 4, y, width / 2, height) for side in (-1, 1)]
        return [_Box(x, y + side * height / 4, width, height / 2) for side in (-1, 1)]

    def depth(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Along each axis, from 0 at the skirt's outer edge to 1 at its inner one."""
        along, across = np.abs(x - self.x) / self.width, np.abs(y - self.y) / self.height
        return (0.5 + _SKIRT - along) / (2 * _SKIRT), (0.5 + _SKIRT - across) / (2 * _SKIRT)


_ROOT = _Box(0.0, 0.0, _WORLD, _WORLD)


@dataclass
class _Region:
    sites: Ints
    steps: list[int] = field(default_factory=list)  # positions among the rows asked for
    method: Local | None = None  # made when a target first needs it


class Regions:
    """`build` makes a method from some of the series' stations, for some positions among `rows`."""

    def __init__(
        self,
        series: Series,
        rows: Ints,
        build: Callable[[Series, Ints], Local],
        device: torch.device,
    ) -> None:
        self._series, self._count, self._build, self._device = series, len(rows), build, device
        self._regions: dict[_Box, dict[bytes, _Region]] = defaultdict(dict)
        self._halved: set[_Box] = set()
        layouts: dict[bytes, list[tuple[_Box, Ints]]] = {}
        layouts[b""] = [(_ROOT, np.arange(len(series.xy)))]
        for step, known in enumerate(_known_sites(series, rows)):
            key = known.tobytes() if known.sum() > WHOLE_NETWORK else b""
            if key not in layouts:
                layouts[key] = list(self._divide(np.flatnonzero(known)))
            for box, own in layouts[key]:
                self._regions[box].setdefault(own.tobytes(), _Region(own)).steps.append(step)

    def _divide(self, sites: Ints) -> Iterator[tuple[_Box, Ints]]:
        xy, boxes = self._series.xy, [_ROOT]
        everyone, thinned = Neighbours(xy[sites]), {}
        monitors_first = sites[np.argsort(~self._series.reference[sites], kind="stable")]
        while boxes:
            middles, (_, _, width, height) = np.array(boxes)[:, :2], boxes[0]
            distance, index = everyone.nearest(middles, _NEAREST)
            covered = distance[:, -1] >= _MARGIN * np.hypot(width, height) / 2
            found = [sites[index[covered]]]
            for size in np.multiply(_THINNINGS, height) if covered.any() else ():
                if size not in thinned:
                    order, starts = group_cells((xy[monitors_first] // size).astype(np.int64))
                    kept = monitors_first[order[starts]]
                    thinned[size] = kept, Neighbours(xy[kept])
                kept, search = thinned[size]
                found.append(kept[search.nearest(middles[covered], _NEAREST_THINNED)[1]])
            done = [box for box, enough in zip(boxes, covered, strict=True) if enough]
            yield from zip(done, map(np.unique, np.hstack(found)), strict=True)
            halved = [box for box, enough in zip(boxes, covered, strict=True) if not enough]
            self._halved.update(halved)
            boxes = [half for box in halved for half in box.halves()]

    def layers(self, targets: Floats, covariates: Floats | None, count: int) -> Floats:
        """`count` layers (count, steps, m). Targets' `covariates` are (times, m, c)."""

        def estimate(piece: tuple[_Region, Ints | slice, Floats]) -> Floats:
            region, near, _ = piece
            if region.method is None:
                series = self._series.select(region.sites)
                region.method = self._build(series, np.array(region.steps))
            return region.method.layers(
                targets[near], None if covariates is None else covariates[:, near]
            )

        if not self._halved:
            (region,) = self._regions[_ROOT].values()
            return estimate((region, slice(None), np.ones(1)))
        pieces = list(
            self._visit(_ROOT, np.arange(len(targets)), *targets.T.clip(-_WORLD / 2, _WORLD / 2))
        )
        total = np.zeros((count + 1, self._count, len(targets)), np.float32)
        found = map_pieces(estimate, pieces, self._device)
        for (region, near, weight), layers in zip(pieces, found, strict=True):
            spoken = np.concatenate([np.nan_to_num(layers), np.isfinite(layers[:1])])
            total[:, np.array(region.steps)[:, None], near] += spoken * weight.astype(np.float32)
        with np.errstate(invalid="ignore"):
            return total[:-1] / total[-1]

    def _visit(
        self, box: _Box, near: Ints, x: Floats, y: Floats
    ) -> Iterator[tuple[_Region, Ints, Floats]]:
        """The regions in a box, with the targets that each has a say at, and its weight there."""
        along, across = box.depth(x, y)
        inside = (along > 0) & (across > 0)
        if not inside.any():
            return
        if box in self._regions:
            weight = smoothstep(along[inside]) * smoothstep(across[inside])
            yield from ((each, near[inside], weight) for each in self._regions[box].values())
        if box in self._halved:
            kept = (near, x, y) if inside.all() else (near[inside], x[inside], y[inside])
            for half in box.halves():
                yield from self._visit(half, *kept)


def _known_sites(series: Series, rows: Ints) -> Iterator[Mask]:
    """For each row, the sites that have reported in the history of any step of its day so far."""
    midnights = series.time[rows] // DAY * DAY
    starts = np.searchsorted(series.time, midnights - HISTORY * series.step)
    known, since, until = np.zeros(len(series.xy), bool), -1, 0
    for start, row in zip(starts, rows, strict=True):
        if start != since:
            known, since, until = np.zeros_like(known), start, start
        known, until = known | np.isfinite(series.value[until : row + 1]).any(axis=0), row + 1
        yield known
