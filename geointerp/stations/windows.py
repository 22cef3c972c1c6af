"""What lies just before a reading in time, and just around it in space.

Tables are (t, m): time steps by sites or instruments, with NaN where there is no reading. Nothing
here looks ahead, and a site that has no reading changes nothing.
"""

from dataclasses import dataclass

import numpy as np

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, group_cells

_CANDIDATES = 64  # sites that are searched for those that report
_SQUARE_RADII, _SITES_AT_ONCE = 4, 256


def trailing_sum(values: Floats | Mask, time: Floats, span: float) -> Floats:
    """Over each step and those that start less than `span` seconds before it. NaN counts as 0."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(np.where(np.isnan(values), 0, values), axis=0, dtype=float, out=sums[1:])
    return np.asarray(sums[1:] - sums[np.searchsorted(time, time - span, "right")])


def earlier(values: Floats, steps: int) -> Floats:
    """Each column's value `steps` rows before."""
    shifted = np.full_like(values, np.nan)
    shifted[steps:] = values[:-steps]
    return shifted


def previous(values: Floats, within: int) -> Floats:
    """Each column's last reading before each step, if there is one in the `within` steps before."""
    found = earlier(values, 1)
    for steps in range(2, within + 1):
        np.copyto(found[steps:], values[:-steps], where=np.isnan(found[steps:]))
    return found


def other_sites(xy: Floats, sites: Ints, among: Mask, farthest: float) -> tuple[Floats, Ints]:
    """For each of `sites` (m,), the others `among` (n,) by distance: metres and numbers, (m, k).

    The distance is infinite for the site itself, and for those beyond `farthest`.
    """
    candidates = np.flatnonzero(among)
    distance, index = Neighbours(xy[candidates]).nearest(xy[sites], _CANDIDATES)
    index = candidates[index]
    distance[(index == sites[:, None]) | (distance > farthest)] = np.inf
    order = np.argsort(distance, axis=1, kind="stable")
    return np.take_along_axis(distance, order, 1), np.take_along_axis(index, order, 1)


class Crowds:
    """Sums over the sites within `radius` metres of each site, a square of ground at a time."""

    def __init__(self, xy: Floats, radius: float) -> None:
        self._xy, self._radius = xy, radius
        order, starts = group_cells((xy // (_SQUARE_RADII * radius)).astype(np.int64))
        self._squares = np.split(order, starts[1:])

    def sums(self, values: Floats) -> Floats:
        """(t, n) from values (t, n)."""
        sums = np.empty_like(values)
        x, y = (each.astype(np.float32) for each in (self._xy - self._xy[0]).T)
        for square in self._squares:
            for own in np.array_split(square, 1 + len(square) // _SITES_AT_ONCE):
                beyond = np.hypot(
                    *(each - each.clip(each[own].min(), each[own].max()) for each in (x, y))
                )
                near = np.flatnonzero(beyond < self._radius)
                squared = (x[near, None] - x[own]) ** 2 + (y[near, None] - y[own]) ** 2
                sums[:, own] = values[:, near] @ (squared < self._radius**2).astype(values.dtype)
        return sums


@dataclass(frozen=True)
class Around:
    """The readings of the nearest other sites that report at each step."""

    value: Floats  # (k, t, m), nearest first; NaN where fewer than k report
    distance: Floats  # (k, t, m) in metres

    @classmethod
    def find(
        cls, values: Floats, others: tuple[Floats, Ints], wanted: Mask, count: int
    ) -> "Around":
        """From all sites' `values` (t, n) and `other_sites`, for the cells `wanted` (t, m)."""
        found = np.full((2, count * wanted.size), np.nan, np.float32)
        place = np.flatnonzero(wanted)  # where each cell's next neighbour goes
        row, column = np.divmod(place, wanted.shape[1])
        flat, start = values.ravel(), row * values.shape[1]
        for distances, sites in zip(others[0].T, others[1].T, strict=True):
            distance = distances[column]
            searching = (place < found.shape[1]) & (distance < np.inf)
            if not searching.all():
                place, start, column, distance = (
                    each[searching] for each in (place, start, column, distance)
                )
            # A silent site's NaN is overwritten by the next site that reports.
            found[0, place] = value = flat[start + sites[column]]
            found[1, place] = distance
            place += np.isfinite(value) * wanted.size
        found[1, np.isnan(found[0])] = np.nan
        return cls(*found.reshape(2, count, *wanted.shape))

    def quantiles(self, *shares: float) -> list[Floats]:
        """Each (t, m): a neighbour's reading, or the middle of the two on either side."""
        ranked = np.sort(self.value, axis=0)
        last = np.maximum(np.isfinite(ranked).sum(axis=0, keepdims=True) - 1, 0)
        quantiles = []
        for share in shares:
            below, above = (
                np.take_along_axis(ranked, rounded(share * last).astype(np.intp), 0)[0]
                for rounded in (np.floor, np.ceil)
            )
            quantiles.append((below + above) / 2)
        return quantiles
