"""Splitting a track into lines, and setting aside what was flown between them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import NDArray

from geointerp.arrays import Floats, Ints, Mask, Neighbours, run_limits, runs, spread
from geointerp.options import Setting
from geointerp.survey.model import Reason, Survey

Complexes = NDArray[np.complex128]


def chords(survey: Survey) -> Complexes:
    """From start to end of each run of rows that share a line, in the frame of `places`."""
    first, last = runs(survey["line"])
    place = survey.places
    return np.asarray(place[last] - place[first])


def on_traverse(survey: Survey) -> Mask:
    """Whether each row is on a line of the main direction, rather than on a tie."""
    chord, (first, last) = chords(survey), runs(survey["line"])
    return np.repeat(np.abs(chord.imag) <= 0.5 * np.abs(chord.real), last - first + 1)


def label_lines(survey: Survey, trim: Setting) -> Survey:
    """Number the lines, from the file's names or else from the track. Scattered points get none."""
    if survey.pattern.flaw:
        name = survey.rows["name"].dropna().astype("str").head(1).tolist() or ["1"]
        return replace(survey, rows=survey.rows.assign(line=0), line_names=tuple(name))
    if (named := _by_name(survey)) is not None:
        return named
    if np.median(survey.steps) > 0.9 * survey.pattern.spacing:
        return replace(survey, rows=survey.rows.assign(line=0))
    line, reason = _by_track(survey, trim)
    survey = replace(survey, rows=survey.rows.assign(line=line)).reject(reason)
    first, last = runs(survey["line"])
    rows = survey.rows.assign(line=np.repeat(np.arange(len(first)), last - first + 1))
    return replace(survey, rows=rows, line_names=tuple(str(n + 1) for n in range(len(first))))


def _by_name(survey: Survey) -> Survey | None:
    """None unless the names really mark single lines, rather than whole flights."""
    code = survey.rows["name"].cat.codes.to_numpy().astype(np.int64)
    if (code < 0).mean() > 0.5:
        return None
    key = survey["track"].astype(np.int64) * (code.max() + 2) + code + 1
    place = survey.places
    if not survey.timed:
        order = np.argsort(key, kind="stable")
        first, last = runs(key[order])
        if np.median(np.abs(np.diff(place))) > 2 * survey.pattern.spacing or len(first) * 4 < len(
            runs(key)[0]
        ):
            tall = [
                np.maximum.reduceat(p, first) - np.minimum.reduceat(p, first)
                for p in (place[order].real, place[order].imag)
            ]
            along = np.where(
                np.repeat(tall[1] > tall[0], last - first + 1), place[order].imag, place[order].real
            )
            order = order[np.lexsort((along, key[order]))]
        survey = replace(survey, rows=survey.rows.take(order).reset_index(drop=True))
        key, place, code = key[order], place[order], code[order]
    first, last = runs(key)
    start, end = run_limits(key)
    chord = place[end] - place[start]
    aside = np.abs(((place - place[start]) * chord.conj()).imag) / (np.abs(chord) + 1e-9)
    if len(first) < 2 or (aside > survey.pattern.spacing + 0.1 * np.abs(chord)).mean() > 0.3:
        return None
    names = np.append(survey.rows["name"].cat.categories, "")[code[first]]
    rows = survey.rows.assign(line=np.repeat(np.arange(len(first)), last - first + 1))
    return replace(survey, rows=rows, line_names=tuple(names))


@dataclass(frozen=True)
class _Leg:
    """A straight run of rows."""

    first: int
    last: int
    chord: complex
    flight: int  # changes at every landing or long pause

    @property
    def rows(self) -> slice:
        return slice(self.first, self.last + 1)


def _by_track(survey: Survey, trim: Setting) -> tuple[Ints, Ints]:
    """Each row's line, and its reason for rejection. Only a timed log is trimmed."""
    place, spacing = survey.places, survey.pattern.spacing
    step = np.abs(np.diff(place, prepend=place[0]))
    stride = float(np.median(step[step > 0]))
    new_track = np.diff(survey["track"], prepend=-1) != 0
    piece = np.cumsum(new_track | (step > 0.4 * spacing + 3 * stride))
    reach = max(1, round(0.1 * spacing / stride))
    if survey.timed:
        tick = np.diff(survey["time"], prepend=survey["time"][0])
        reach = max(reach, round(0.4 / max(float(np.median(tick)), 1e-3)))
        new_track |= tick > max(30.0, 10 * float(np.median(tick)))
    start, end = run_limits(piece)
    index = np.arange(len(place))
    behind, ahead = np.maximum(index - reach, start), np.minimum(index + reach, end)
    travel = place[ahead] - place[behind]
    still = _still(survey, travel, behind, ahead) if survey.timed else np.zeros(len(place), bool)

    grounded = still & (np.subtract(*run_limits(still)) < -20 * reach)
    flight = np.cumsum(new_track | grounded)
    legs = _straight_legs(
        place, np.flatnonzero(~still), np.cumsum(new_track), flight, reach, spacing
    )
    legs = [
        shorter for leg in legs if (shorter := _without_bends(leg, place, travel, piece, reach))
    ]
    lines = [
        leg for leg in legs if abs(leg.chord) > (1.3 * spacing if isinstance(trim, str) else trim)
    ]
    lines = _without_connectors(lines)
    reason = np.full(len(place), Reason.TURN, np.int8)
    starts = np.zeros(len(place), bool)
    for leg, transit in zip(lines, _transits(lines, survey), strict=True):
        reason[leg.rows] = Reason.TRANSIT if transit else Reason.KEPT
        starts[leg.first] = True
    if (reason[~still] == Reason.KEPT).mean() < 0.35:  # not a pattern of straight lines
        reason[:] = Reason.KEPT
        starts[[leg.first for leg in legs]] = True
    reason[still] = Reason.HOVER_OR_CLIMB
    if trim == "off" or not survey.timed:
        reason[:] = Reason.KEPT
    return np.cumsum(starts | new_track), reason


def _still(survey: Survey, travel: Complexes, behind: Ints, ahead: Ints) -> Mask:
    """On the ground, hovering, or climbing more than advancing."""
    seconds = survey["time"][ahead] - survey["time"][behind]
    speed = np.abs(travel) / np.maximum(seconds, 1e-6)
    # Weighted by distance, so that a long wait on the ground does not set the pace.
    cruise = np.quantile(speed, 0.5, weights=np.abs(travel) + 1e-12, method="inverted_cdf")
    rise = np.abs(survey["height"][ahead] - survey["height"][behind])
    climbing = (rise > np.abs(travel)) & (rise > seconds)
    return np.asarray(((speed < 0.25 * cruise) | climbing) & (ahead > behind))


def _straight_legs(
    place: Complexes, moving: Ints, track: Ints, flight: Ints, reach: int, spacing: float
) -> list[_Leg]:
    legs: list[_Leg] = []
    for first, last in zip(*runs(track[moving]), strict=True):
        rows = moving[first : last + 1]
        sharp = np.abs(np.diff(place[rows])) > 0.4 * spacing
        rows = rows[
            (np.arange(len(rows)) % reach == 0) | np.append(sharp, True) | np.append(True, sharp)
        ]
        if len(rows) < 2:
            continue
        # The third coordinate carries each vertex's row number through the simplification.
        path = shapely.linestrings(place[rows].real, place[rows].imag, rows)
        simple = shapely.simplify(path, 0.3 * spacing, preserve_topology=False)
        for start, end in pairwise(
            shapely.get_coordinates(simple, include_z=True)[:, 2].astype(int)
        ):
            chord = place[end] - place[start]
            if (
                legs
                and legs[-1].last == start
                and abs(np.angle(chord * np.conj(legs[-1].chord))) < 0.2
            ):
                start = legs.pop().first
            legs.append(_Leg(start, end, place[end] - place[start], flight[(start + end) // 2]))
    return legs


def _without_bends(
    leg: _Leg, place: Complexes, travel: Complexes, piece: Ints, reach: int
) -> _Leg | None:
    veer = np.angle(travel[leg.rows] * np.conj(leg.chord))
    veer -= np.median(veer)
    aligned = np.flatnonzero(np.abs(veer) < np.clip(2 * spread(veer), 0.03, 0.35))
    if len(aligned) < 3:
        return None
    # A trailing sensor is still in the bend for a moment after the track has left it.
    delay = reach * (len(aligned) > 6 * reach)
    first, last = leg.first + aligned[[0, -1]] + [delay, -delay]
    # Where the record starts or stops with the line, there is no bend to cut off.
    first = (
        leg.first
        if leg.first < 2 * reach or piece[leg.first - 2 * reach] != piece[leg.first]
        else first
    )
    last = (
        leg.last
        if leg.last + 2 * reach >= len(piece) or piece[leg.last + 2 * reach] != piece[leg.last]
        else last
    )
    return _Leg(first, last, place[last] - place[first], leg.flight)


def _without_connectors(legs: list[_Leg]) -> list[_Leg]:
    """Leave out the short leg of each U-turn."""

    def connects(before: _Leg, leg: _Leg, after: _Leg) -> bool:
        reverses = abs(np.angle(-before.chord * np.conj(after.chord))) < 0.3
        sideways = abs(np.sin(np.angle(leg.chord * np.conj(after.chord)))) > 0.5
        return bool(
            reverses and sideways and abs(leg.chord) < min(abs(before.chord), abs(after.chord))
        )

    inner = [
        leg
        for before, leg, after in zip(legs, legs[1:], legs[2:], strict=False)
        if not connects(before, leg, after)
    ]
    return legs if len(legs) < 3 else [legs[0], *inner, legs[-1]]


def _transits(legs: list[_Leg], survey: Survey) -> Mask:
    """Legs at either end of a flight that are off the survey's directions or its altitude."""
    if len(legs) < 3:
        return np.zeros(len(legs), bool)
    skew = np.angle(np.array([leg.chord for leg in legs]) ** 4) / 4
    skew -= np.median(skew)
    odd: Mask = np.abs(skew) > max(0.05, 4 * spread(skew))
    first, last = runs(np.array([leg.flight for leg in legs]))
    ends = np.union1d(first, last)
    inner = np.ones(len(legs), bool)
    inner[ends] = False
    if inner.any():
        axis = np.array([leg.chord for leg in legs]) ** 2
        odd &= (np.abs(np.angle(axis[:, None] * axis[inner].conj())) < 0.05).sum(axis=1) < 3
        odd[ends] |= (
            np.abs(
                _heights_above(
                    survey, [legs[n] for n in ends], [legs[n] for n in np.flatnonzero(inner)]
                )
            )
            > 5 + 0.15 * survey.pattern.spacing
        )
    transit = np.zeros(len(legs), bool)
    for start, end in zip(first, last, strict=True):
        flown = odd[start : end + 1]
        transit[start : end + 1] = (
            np.logical_and.accumulate(flown) | np.logical_and.accumulate(flown[::-1])[::-1]
        )
    return transit


def _heights_above(survey: Survey, legs: list[_Leg], others: list[_Leg]) -> Floats:
    """How far each leg typically lies above the nearest of the others."""
    xy, height = survey.xy, survey["height"]
    rows = np.concatenate([np.arange(leg.first, leg.last + 1, 5) for leg in others])
    near = Neighbours(xy[rows])
    return np.array(
        [
            np.median(
                height[leg.rows][::5] - height[rows[near.nearest(xy[leg.rows][::5], 1)[1][:, 0]]]
            )
            for leg in legs
        ]
    )


def traverse_order(survey: Survey) -> Ints:
    """For each row, its traverse's number from one side of the survey; -1 on ties.

    Pieces of one traverse share a number. Scattered points are numbered in bands.
    """
    across = survey.places.imag / survey.pattern.spacing
    if not survey.line_names:
        return np.floor(across - across.min()).astype(np.int64)
    line, traverse = survey["line"], on_traverse(survey)
    centre = (np.bincount(line, across) / np.maximum(np.bincount(line), 1))[line[traverse]]
    distinct, member = np.unique(centre, return_inverse=True)
    number, start = np.zeros(len(distinct), np.int64), -np.inf
    for index, position in enumerate(distinct):
        fresh = position - start > 0.5
        start = position if fresh else start
        number[index] = number[index - 1] + fresh if index else 0
    order = np.full(len(line), -1)
    order[traverse] = number[member]
    return order
