"""Array types, and the array operations that several layers share."""

import sys
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

# On macOS pykdtree and torch each bring an OpenMP runtime, and the two crash together.
if sys.platform == "darwin":
    from scipy.spatial import KDTree
else:
    from pykdtree.kdtree import KDTree

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
_MOST_SQUARES_TO_A_POINT = 12


class Neighbours:
    """Nearest-neighbour search over finite points, shape (n, 2)."""

    def __init__(self, points: Floats) -> None:
        self.points = np.ascontiguousarray(points, dtype=np.float64)
        self._tree = KDTree(self.points)

    def __reduce__(self) -> tuple[type["Neighbours"], tuple[Floats]]:
        return Neighbours, (self.points,)

    def nearest(self, targets: Floats, count: int, limit: float = np.inf) -> tuple[Floats, Ints]:
        """Distances and indices, nearest first, each of shape (targets, min(count, n)).

        Beyond `limit`, the distance is infinite and the index is not valid.
        """
        count, targets = min(count, len(self.points)), np.ascontiguousarray(targets, np.float64)
        distance, index = self._tree.query(targets, k=count, distance_upper_bound=limit)
        return distance.reshape(-1, count), index.reshape(-1, count).astype(np.int64)

    def within(self, targets: Floats, radius: float) -> Mask:
        """Whether each target has a point this near. It is quick for those that are far away."""
        if not len(targets):
            return np.zeros(0, bool)
        return self.nearest(targets, 1, radius)[0][:, 0] <= radius


def extent(xy: NDArray[Any]) -> NDArray[Any]:
    """The low and high corners of points (n, 2). NumPy is ten times faster a column at a time."""
    return np.array([[each.min(), each.max()] for each in xy.T]).T


def _cell_keys(column: Ints, row: Ints) -> Ints:
    """Numbers that sort cells by row, then by column."""
    column, row = column - column.min(), row - row.min()
    return np.asarray(np.multiply(row, column.max() + 1, dtype=np.int64) + column)


def group_cells(cells: Ints) -> tuple[Ints, Ints]:
    """Group equal rows of `cells` (n, 2): the order that sorts them, and each group's start."""
    key = _cell_keys(*cells.T)
    key = key.astype(np.min_scalar_type(key.max()))  # keys of 16 bits take a radix sort
    order = np.argsort(key, kind="stable")
    return order, runs(key[order])[0]


class Squares:
    """The squares of side `size` that hold points (n, 2), in order of row and then column."""

    def __init__(self, xy: Floats, size: float) -> None:
        key = _cell_keys(*(np.floor(each / size).astype(np.int64) for each in xy.T))
        if key.max() < _MOST_SQUARES_TO_A_POINT * len(key):  # a table is quicker than a sort
            held = np.zeros(key.max() + 1, bool)
            held[key] = True
            self.of_point = (np.cumsum(held, dtype=np.int32) - 1).take(key).astype(np.int64)
        else:
            self.of_point = np.unique(key, return_inverse=True)[1]
        self.counts = np.bincount(self.of_point)

    def mean(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.of_point, values) / self.counts)


def block_means(xy: Floats, size: float, *columns: Floats) -> tuple[Floats, ...]:
    """Mean position, then the mean of each column, in every occupied square of side `size`."""
    x, y, *means = map(Squares(xy, size).mean, (*xy.T, *columns))
    return np.column_stack([x, y]), *means


def rotate(xy: Floats, angle: float) -> Floats:
    """Turn points anticlockwise about the origin by `angle` radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return cast(Floats, xy @ np.array([[cos, sin], [-sin, cos]]))


def evenly(items: NDArray[Any], count: int) -> NDArray[Any]:
    """At most `count` items, spread evenly through the array."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).astype(np.int64)]


def runs(labels: NDArray[Any]) -> tuple[Ints, Ints]:
    """First and last index of every run of equal labels."""
    first = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    return first, np.append(first[1:], len(labels)) - 1


def run_limits(labels: NDArray[Any]) -> tuple[Ints, Ints]:
    """For each item, the first and last index of the run that it is in."""
    first, last = runs(labels)
    return np.repeat(first, last - first + 1), np.repeat(last, last - first + 1)


def spread(values: Floats) -> float:
    """A standard deviation about zero that outliers do not move."""
    return float(1.4826 * np.median(np.abs(values))) if values.size else 0.0


def chunks(length: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def members(labels: Ints) -> list[Ints]:
    """The indices of each distinct label, in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, runs(labels[order])[0][1:]) if len(labels) else []


def running_median(values: Floats, width: int) -> Floats:
    """Over an odd `width`, with the ends mirrored."""
    padded = np.pad(values, width // 2, "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, width), axis=1)


def box_points(low: Floats, high: Floats) -> Floats:
    """Points spread over a box: enough to find its extent after a change of CRS."""
    return np.stack(np.meshgrid(*np.linspace(low, high, 9).T), axis=-1).reshape(-1, 2)


def weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def group_medians(values: Floats, labels: Ints, share: float = 0.5) -> Floats:
    """By label from 0, its values' median (or another quantile); NaN for a label with none."""
    counts = np.bincount(labels)
    ordered = np.append(values[np.lexsort((values, labels))], np.nan)
    rank = np.cumsum(counts) - counts + share * (counts - 1)
    middle = (ordered[np.floor(rank).astype(int)] + ordered[np.ceil(rank).astype(int)]) / 2
    return np.where(counts > 0, middle, np.nan)


def running_mean(values: Floats, reach: int, labels: Ints) -> Floats:
    """Over `reach` items to either side. The window shrinks evenly at the ends of a run."""
    first, last = run_limits(labels)
    index = np.arange(len(values))
    half = np.minimum(np.minimum(index - first, last - index), reach)
    total = np.append(0, np.cumsum(values - values[0]))
    return (total[index + half + 1] - total[index - half]) / (2 * half + 1) + values[0]


def smoothstep(share: Floats) -> Floats:
    """From 0 at or below 0 to 1 at or above 1, with no kink."""
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def far_from_the_rest(xy: Floats, percent: float, factor: float, least: float = 0.0) -> Mask:
    """Points (n, 2) beyond `factor` times the radius that holds `percent` of them, and `least`."""
    x, y = (each - np.median(evenly(each, 50_000)) for each in xy.T)
    distance = np.hypot(x, y)
    limit = max(factor * float(np.percentile(evenly(distance, 50_000), percent)), least)
    return np.asarray((distance > limit) & (limit > 0))
