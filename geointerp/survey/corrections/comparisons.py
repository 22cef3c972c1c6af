"""Places where lines can be checked against each other: crossovers, and rows of neighbours."""

from dataclasses import dataclass

import numpy as np

from geointerp.arrays import Floats, Ints, Mask, Neighbours, runs
from geointerp.survey.lines import on_traverse
from geointerp.survey.model import Survey


@dataclass(frozen=True)
class Comparisons:
    """Weighted sums of readings on different lines, which smooth geology leaves at zero.

    `position` (n, k) holds fractional row numbers, and `weight` their weights.
    """

    position: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, chosen: Mask | Ints) -> "Comparisons":
        return Comparisons(self.position[chosen], self.weight[chosen])

    @property
    def row(self) -> Ints:
        return self.position.astype(np.int64)

    def sample(self, column: Floats) -> Floats:
        row = self.row
        return np.asarray(
            column[row] + (self.position - row) * (column.take(row + 1, mode="clip") - column[row])
        )

    def of(self, column: Floats) -> Floats:
        return np.asarray((self.weight * self.sample(column)).sum(axis=1))


def _unbroken(survey: Survey) -> Mask:
    """Whether each row is joined to the next by flown track."""
    return np.asarray((np.diff(survey["line"]) == 0) & (survey.steps < survey.pattern.spacing))


def crossovers(survey: Survey) -> Comparisons:
    """Traverse less tie, wherever the two cross."""
    place, traverse, spacing = survey.places, on_traverse(survey), survey.pattern.spacing
    if traverse.all() or not traverse.any():
        return Comparisons(np.empty((0, 2)), np.empty((0, 2)))
    # Cut the track into straight pieces about a third of a spacing long.
    joined = _unbroken(survey)
    distance = np.append(0, np.cumsum(survey.steps * joined))
    first, last = runs(np.where(joined, (distance[:-1] * 3 // spacing) + np.cumsum(~joined), -1))
    start, end = first[joined[first]], last[joined[first]] + 1
    middle = (place[start] + place[end]) / 2
    middle_xy = np.column_stack([middle.real, middle.imag])
    main, ties = np.flatnonzero(traverse[start]), np.flatnonzero(~traverse[start])
    if not len(main) or not len(ties):
        return Comparisons(np.empty((0, 2)), np.empty((0, 2)))
    near = Neighbours(middle_xy[main]).nearest(middle_xy[ties], 6)[1]
    pair = np.column_stack([main[near].ravel(), ties.repeat(near.shape[1])])

    origin, along = place[start[pair]], place[end[pair]] - place[start[pair]]
    sine = (along[:, 0].conj() * along[:, 1]).imag
    apart = (origin[:, 1] - origin[:, 0]).conj()
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (apart[:, None] * along[:, ::-1]).imag / sine[:, None]
    crosses = ((share >= -1e-9) & (share < 1 - 1e-9)).all(axis=1) & (
        np.abs(sine) > 0.3 * np.abs(along).prod(axis=1)
    )
    begin, finish, share = start[pair[crosses]], end[pair[crosses]], share[crosses].clip(0)
    return Comparisons(begin + share * (finish - begin), np.tile([1.0, -1.0], (len(begin), 1)))


def neighbours(survey: Survey, most: int = 20_000) -> Comparisons:
    """A traverse less the curve through those on either side, at stations along the lines."""
    place, spacing = survey.places, survey.pattern.spacing
    usable = _unbroken(survey) & on_traverse(survey)[1:]
    length = np.abs(np.diff(place.real))[usable].sum()
    along = (place.real - place.real.min()) / max(spacing / 3, length / most) + 0.371
    station = np.floor(along)
    row = np.flatnonzero(usable & (np.diff(station) != 0))
    station = np.maximum(station[row], station[row + 1])
    position = row + (station - along[row]) / (along[row + 1] - along[row])
    across = np.interp(position, np.arange(len(place)), place.imag) / spacing
    order = np.lexsort((across, station))

    width = 5 if len(row) > 7 * len(np.unique(station)) else 3
    if len(row) < width:
        return Comparisons(np.empty((0, width)), np.empty((0, width)))
    group = np.lib.stride_tricks.sliding_window_view(order, width)
    gaps = np.diff(across[group], axis=1)
    group = group[
        (np.ptp(station[group], axis=1) == 0) & ((gaps > 0.25) & (gaps < 2.6)).all(axis=1)
    ]
    # A divided difference, scaled so that the middle line counts once.
    differences = across[group][:, :, None] - across[group][:, None] + np.eye(width)
    weight = 1 / differences.prod(axis=2)
    return Comparisons(position[group], weight / weight[:, width // 2, None])
