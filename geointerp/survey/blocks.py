"""A survey's blocks: the parts that have a line spacing and a direction of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geointerp.core.arrays import (
    Floats,
    Ints,
    Mask,
    Neighbours,
    evenly,
    extent,
    group_medians,
    members,
    runs,
    weighted_median,
)
from geointerp.survey.legs import Legs, find_legs
from geointerp.survey.pattern import Pattern, measure_pattern

_AREA_CELLS = 24  # ground this share of the survey's width across, if empty, parts two areas
_LEAST_READINGS = 12  # in an area of its own
_HUDDLE = 5.0  # scattered readings this much closer than the rest are a wait on the ground
_LONE_LINE = 0.1  # width over length, below which scattered readings are one wandering line
_PARALLEL = np.radians(12)
_LEAST_LINES = 4  # fewer may be parallel and evenly spaced by chance
_LEAST_SHARE = 0.005  # of all the line length; a smaller block would only shrink the cell
_MOSTLY_LINES = 0.4  # a track with less of its length in families only curves
_SAME_SPACING = 1.45  # lines within this factor of a spacing share it
_DISTINCT = 1.7  # blocks side by side must differ by this factor
_APART = 5  # spacings of empty ground that part two sets of like lines
_SIDE_BY_SIDE = 2.5  # spacings, which allows for one line between
_REGULAR = 0.7  # the share of a family's gaps that must be so narrow
_ON_GROUND = 1.5  # spacings from a block's lines
_TIES_COVERED = 0.6  # lines that lie this much on a finer block, and cross it, are its ties
_AGREEMENT = 1.25  # within this factor, the spacing from positions confirms that from the legs


@dataclass(frozen=True)
class _Family:
    """Evenly spaced parallel legs on one stretch of ground."""

    legs: Legs
    pattern: Pattern

    def distance(self, xy: Floats) -> Floats:
        """From points (n, 2) to the nearest leg, in spacings."""
        points = Neighbours(self.legs.points(self.pattern.spacing / 2)[0])
        return points.nearest(xy, 1)[0][:, 0] / self.pattern.spacing


def find_blocks(
    xy: Floats, piece: Ints, spacing: float | None = None
) -> tuple[Ints, tuple[Pattern, ...]]:
    """The block of each position (n, 2), and the blocks' patterns, finest first.

    `piece` changes wherever the track is known to break. A `spacing` that is given stands.
    """
    block, patterns = np.zeros(len(xy), np.int64), list[Pattern]()
    for rows, core in _areas(xy, piece):
        families = _families(find_legs(xy[core], piece[core]))
        block[rows] = len(patterns)
        if len(families) > 1:
            block[rows] += _nearest_family(xy[rows], piece[rows], families)
            patterns += [family.pattern for family in families]
        else:
            patterns.append(_confirmed(xy[core], families))
    order = np.argsort([pattern.spacing for pattern in patterns], kind="stable")
    return np.argsort(order)[block], tuple(patterns[n].given(spacing) for n in order)


def measure_block(xy: Floats, piece: Ints, spacing: float | None = None) -> Pattern:
    """The pattern of positions (n, 2) that are known to be one block."""
    core = max((core for _, core in _areas(xy, piece)), key=len)
    return _confirmed(xy[core], _families(find_legs(xy[core], piece[core]))).given(spacing)


def on_lines(xy: Floats, piece: Ints) -> bool:
    return bool(_families(find_legs(xy, piece)))


def _confirmed(xy: Floats, families: list[_Family]) -> Pattern:
    """Positions alone can mistake the step along the lines for their spacing. Legs cannot."""
    found = measure_pattern(xy)
    if not families:
        return found
    main = max(families, key=lambda family: family.legs.length.sum())
    lines = main.pattern
    stride = main.legs.length.sum() / (main.legs.last - main.legs.first).sum()
    agreed = 1 / _AGREEMENT < found.spacing / lines.spacing < _AGREEMENT
    if not found.flaw and stride > lines.spacing:  # the wider gaps are those along the lines
        return lines._replace(spacing=max(found.spacing, lines.spacing))
    if found.flaw or not agreed:
        return lines
    return found if _parallel(found, lines) else lines._replace(spacing=found.spacing)


def _parallel(one: Pattern, other: Pattern) -> bool:
    return bool(abs(np.sin(one.direction - other.direction)) < np.sin(_PARALLEL))


def _islands(xy: Floats, size: float) -> Ints:
    """Numbers the groups of points that are joined through touching squares of side `size`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    column, row = (np.floor((each - each.min()) / size) for each in xy.T)
    width = column.max() + 2
    key = row * width + column
    first, last = runs(key)
    cells, member = np.unique(key[first], return_inverse=True)
    beside = cells[:, None] + [1, width - 1, width, width + 1]
    cell, side = np.nonzero(np.isin(beside, cells))
    links = np.ones(len(cell)), (cell, np.searchsorted(cells, beside[cell, side]))
    island = connected_components(coo_array(links, shape=(len(cells),) * 2), directed=False)[1]
    return island[member].repeat(last - first + 1)


def _areas(xy: Floats, piece: Ints) -> list[tuple[Ints, Ints]]:
    """The rows of each area: with, and without, what lies apart but could not be mapped alone."""
    everything = np.arange(len(xy))
    whole: list[tuple[Ints, Ints]] = [(everything, everything)]
    size = float(np.ptp(extent(xy), axis=0).max()) / _AREA_CELLS
    if not size or not (island := _islands(xy, size)).any():
        return whole
    area, finest = np.full(len(xy), -1), 0.0
    for rows in sorted(members(island), key=lambda rows: -np.ptp(xy[rows], axis=0).sum()):
        if spacing := _spacing_of_area(xy[rows], piece[rows], finest):
            others = Neighbours(evenly(xy[island != island[rows[0]]], 20_000))
            if not others.within(evenly(xy[rows], 5000), _APART * spacing).any():
                area[rows], finest = area.max() + 1, finest or spacing / _HUDDLE
    # Lines that are far apart are each an island, and together an area.
    if 0 < (loose := area < 0).sum() < len(xy) and on_lines(xy[loose], piece[loose]):
        area[loose] = area.max() + 1
    if area.max() < 1:
        return [(everything, np.flatnonzero(~loose))] if 2 * loose.sum() < len(xy) else whole
    if (loose := area < 0).any():
        known = evenly(np.flatnonzero(~loose), 50_000)
        area[loose] = area[known[Neighbours(xy[known]).nearest(xy[loose], 1)[1][:, 0]]]
    return [
        (rows[inner], rows[core])
        for rows in members(area)
        for inner, core in _areas(xy[rows], piece[rows])
    ]


def _spacing_of_area(xy: Floats, piece: Ints, finest: float) -> float | None:
    """None unless the points are on lines, or else cover ground at more than the finest spacing."""
    if len(xy) < _LEAST_READINGS:
        return None
    if families := _families(find_legs(xy, piece)):
        return families[-1].pattern.spacing
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(xy.T)).clip(0))
    if narrow < wide * _LONE_LINE or (pattern := measure_pattern(xy)).flaw:
        return None
    return pattern.spacing if pattern.spacing > finest else None


def _modes(values: Floats, weights: Floats, reach: float, period: float) -> Iterator[Ints]:
    """Groups of values within `reach` of a common one, the weightiest first."""
    left = np.flatnonzero(np.isfinite(values))
    while len(left) >= _LEAST_LINES:
        apart = evenly(values[left], 200)[:, None] - values[left]
        apart = np.abs((apart + period / 2) % period - period / 2) / reach
        near = apart[(np.exp(-4 * apart**2) @ weights[left]).argmax()] < 1
        if near.sum() >= _LEAST_LINES:
            yield left[near]
        left = left[~near]


def _candidates(legs: Legs) -> Iterator[_Family]:
    least = _LEAST_SHARE * legs.length.sum()
    for chosen in _modes(np.angle(legs.axis) / 2, legs.length, _PARALLEL, np.pi):
        if (parallel := legs[chosen]).length.sum() < least:
            continue
        leg, gaps = parallel.gaps(np.angle(parallel.axis.sum()) / 2)
        leg, gaps = (each[np.nansum(gaps, axis=1) > 0] for each in (leg, gaps))
        # A line that runs on beyond the infill belongs to the coarser block.
        spacing = group_medians(np.nanmean(gaps, axis=1), leg, 0.75)
        spacing[spacing > parallel.length[: len(spacing)]] = np.nan  # the ends of U-turns
        for alike in _modes(np.log(spacing), parallel.length, np.log(_SAME_SPACING), 1e3):
            typical = float(np.median(spacing[alike]))
            points, owner = parallel[alike].points(typical)
            for group in members(_islands(points, _APART * typical)[runs(owner)[0]]):
                own = parallel[alike[group]]
                if len(own) >= _LEAST_LINES and own.length.sum() >= least:
                    yield from _measured(own, gaps[np.isin(leg, alike[group])].ravel(), typical)


def _measured(legs: Legs, gaps: Floats, typical: float) -> Iterator[_Family]:
    """The legs as a family, if they lie side by side with at most one other line between."""
    direction = np.angle(legs.axis.sum()) / 2
    own, gaps = legs.gaps(direction)[1][:, 0], gaps[gaps < _SIDE_BY_SIDE * typical]
    own = own[np.isfinite(own)]
    if gaps.any() and len(own) and (own < _SIDE_BY_SIDE * typical).mean() > _REGULAR:
        # Weighted by width, so that a line flown twice does not set the spacing.
        spacing = float(f"{weighted_median(gaps, gaps):.3g}")
        yield _Family(legs, Pattern(spacing, float(np.radians(round(np.degrees(direction)) % 180))))


def _families(legs: Legs) -> list[_Family]:
    """The families that are blocks, finest first: not ties, nor much like a larger neighbour."""
    found: list[_Family] = []
    for family in sorted(_candidates(legs), key=lambda each: -each.legs.length.sum()):
        if not any(_continues(family, larger) for larger in found):
            found.append(family)
    if sum(each.legs.length.sum() for each in found) < _MOSTLY_LINES * legs.length.sum():
        return []
    blocks: list[_Family] = []
    for family in sorted(found, key=lambda each: each.pattern.spacing):
        points = family.legs.points(family.pattern.spacing / 2)[0]
        covered = np.zeros(len(points), bool)
        for finer in blocks:
            if not _parallel(finer.pattern, family.pattern):
                covered |= finer.distance(points) < _ON_GROUND
        if covered.mean() < _TIES_COVERED:
            blocks.append(family)
    return blocks


def _continues(family: _Family, larger: _Family) -> bool:
    ratio = family.pattern.spacing / larger.pattern.spacing
    if not _parallel(family.pattern, larger.pattern) or ratio < 1 / _DISTINCT:
        return False
    distance = larger.distance(family.legs.points(family.pattern.spacing)[0])
    # Coarser lines that never leave the larger block by far only stand beside its gaps.
    return bool(
        distance.min() < _APART if ratio < _DISTINCT else np.median(distance) < _SIDE_BY_SIDE
    )


def _nearest_family(xy: Floats, piece: Ints, families: list[_Family]) -> Ints:
    """Each row goes to the family of its leg, or else to the finest on whose ground it lies."""
    family = np.full(len(xy), -1)
    for number, each in enumerate(families):
        for first, last in zip(each.legs.first, each.legs.last, strict=True):
            family[first : last + 1] = number
    loose: Mask = family < 0
    distances = np.array([each.distance(xy[loose]) for each in families])
    family[loose] = distances.clip(_ON_GROUND).argmin(axis=0)
    legs = find_legs(xy, piece)
    for first, last in zip(legs.first, legs.last, strict=True):
        family[first : last + 1] = np.bincount(family[first : last + 1]).argmax()
    return family
