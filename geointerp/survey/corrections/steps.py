"""Steps in level: between sorties, days or visits, and those that nothing in the record marks."""

from dataclasses import dataclass, replace

import numpy as np

from geointerp.core.arrays import (
    Floats,
    Ints,
    Mask,
    Neighbours,
    evenly,
    group_medians,
    runs,
    spread,
    weighted_median,
)
from geointerp.core.clock import HOUR
from geointerp.core.threads import in_threads
from geointerp.survey.corrections.comparisons import Kind
from geointerp.survey.corrections.gate import (
    DECISIVE,
    FOLDS,
    STRETCH,
    STRONG,
    WORTHWHILE,
    Declined,
    Verdict,
    bands,
    vote,
)
from geointerp.survey.corrections.noise import lasting_leaps
from geointerp.survey.corrections.solver import Equations
from geointerp.survey.corrections.task import Done, Task
from geointerp.survey.model import Survey

_PAUSE = 120.0  # seconds; a longer one is a new sortie or visit, if it is also
_PAUSE_TURNS = 3  # this many times the usual gap between lines
_WIDTHS = (2, 3, 4, 5, 7)  # lines in a comparison. Smooth fields favour many, and rough ones few.
_LEAST_LINES = 0.75  # usual traverses between two steps; less could be set to fit one anomaly
_NEARBY = 3  # parts to either side
# The field seems to step a little between any two lines. A real step is this many times the
# usual such step, and those that are left nearby.
_OUTSTANDING = 2.4
# Factors on that bar.
_PERSISTENCE, _CAUTION = (0.7, 2.0), (1.0, 4.5)  # rising as the geology follows the lines
_UNMARKED = 1.8  # where the record has no break, since any line might then stand out by chance
_EXPECTED = 0.6  # overnight, when the level is sure to have changed
_ONE_OF_SEVERAL = 0.35  # at a break, once another break has shown a step

_OVERNIGHT = 6 * HOUR
_DISTRUST = 10  # times the persistence: the factor on the errors of neighbours where there are ties
_CONFIRMED = 0.5  # a second width of comparison must find the step to within this share of it
_LEAST_STRETCHES = 15  # fewer votes could seldom be clear of chance
_SEEN = 0.02  # of the usual strength; a weaker start is at an edge
_MOST_BREAKS = 48  # tried together, since the work grows with the cube of their number
_DROPPED_ONE_IN = 8  # of many steps, this share goes at a time, which saves most of the fits
_MOST_UNMARKED = 12  # bounds the search
_EDGE = 0.03  # of the readings: fewer on one side cannot show that their level is wrong
_PARTS_PER_STEP = 8  # denser steps are stripes, which levelling deals with
# Of the variance of all readings, at a break and elsewhere. More, and it was the flank of a dyke.
_MOST_GROWTH = (2.5, 1.2)


def remove_steps(task: Task) -> Done:
    """Each step is a constant offset from there on.

    They are fitted as in GMT's x2sys_solve, but to neighbouring lines as well as to crossovers.
    """
    survey, layout = task.survey, task.layout
    part, broken, overnight, leaps = _parts(survey)
    choices = in_threads(lambda width: _Seams(task, width, part, broken, overnight, leaps), _WIDTHS)
    roughness = in_threads(_Seams.roughness, choices)
    seams, second = (choices[each] for each in np.argsort(roughness, kind="stable")[:2])
    verdicts = seams.search(second, unmarked=True)
    if not verdicts and overnight.any():
        # Where heights differ from day to day, only the plain difference of two lines may show it.
        seams, verdicts = choices[0], choices[0].search(choices[1], unmarked=False)
    if not verdicts:
        raise Declined(f"none stands out, at {broken.sum()} breaks in the record or elsewhere")
    starts, step = sorted(verdicts), np.zeros(len(broken))
    step[starts] = seams.fit(starts).steps
    error = np.cumsum(step)[part]
    # Held-out lines in a file of their own take the level of the lines beside them.
    if (elsewhere := ~np.isin(survey["track"], survey["track"][~survey.hidden])).any():
        shown = np.flatnonzero(~survey.hidden & layout.traverse)
        nearest = Neighbours(survey.xy[shown]).nearest(survey.xy[elsewhere], 1)[1][:, 0]
        error[elsewhere] = error[shown[nearest]]
    evidence = "; ".join(
        f"{step[start]:+.1f} {survey.units} from line "
        f"{survey.line_names[layout.line[np.argmax(part == start)]]}: {verdicts[start]}"
        for start in starts
    )
    how = f"levelled {len(starts)} step{'s' * (len(starts) > 1)} between parts of the survey"
    return task.levelled(error, how, evidence)


def _parts(survey: Survey) -> tuple[Ints, Mask, Mask, Mask]:
    """Each row's part, in order of surveying; and whether a break, a night or a leap precedes each.

    A part is a line, or a piece of one between a pause or a lasting leap and the next.
    """
    time, leap = survey["time"], lasting_leaps(survey)
    begins = leap | (np.diff(survey["line"], prepend=-1) != 0)
    begins[1:] |= np.diff(time) > _PAUSE
    first, last = runs(np.cumsum(begins))
    file = np.unique(survey.files, return_inverse=True)[1][survey["track"][first]]
    # The probes of an array survey together, though their rows follow one another.
    together = survey.timed and len(set(survey.probes)) > 1
    order = np.argsort(time[first] if together else first, kind="stable")
    broken = leap[first[order]] | (np.diff(file[order], prepend=-1) != 0)
    pause = np.abs(time[first[order]][1:] - time[last[order]][:-1])
    if survey.timed and len(pause):
        broken[1:] |= pause > max(_PAUSE, _PAUSE_TURNS * np.median(pause))
    elif len(pause):  # with no clock, a move to other ground is the only sign of a new visit
        move = np.abs(np.diff(survey.places.imag[first[order]]))
        broken[1:] |= move > _PAUSE_TURNS * max(np.median(move), survey.pattern.spacing)
    broken[0] = False
    part = np.argsort(order).repeat(last - first + 1)
    return part, broken, np.append(False, pause > _OVERNIGHT), leap[first[order]]


@dataclass(frozen=True)
class _Fit:
    """Steps in nT at the starts of some parts, and what they leave at the start of every part."""

    starts: list[int]
    steps: Floats
    left: Floats  # nT
    strength: Floats  # the inverse of a step's formal variance; 0 where none can be seen
    persistence: float  # of the mismatch that is left: its level along a line over its changes

    @property
    def scores(self) -> Floats:
        return np.abs(self.left) * np.sqrt(self.strength)

    @property
    def others(self) -> Ints:
        """The starts that are not fitted, nor at an edge where little can be seen."""
        seen = self.strength > _SEEN * np.median(self.strength)
        seen[self.starts] = False
        return np.flatnonzero(seen)

    def prominence(self) -> Floats:
        """Each step over the least that would stand out from the apparent steps elsewhere."""
        others = self.others
        if len(others) < _NEARBY:
            return np.zeros(len(self.starts))
        scores = self.scores[others]
        usual = max(spread(scores), 1.0) / np.sqrt(self.strength[self.starts] + 1e-30)
        distance = np.abs(np.array(self.starts)[:, None] - others)
        near = distance <= np.maximum(np.sort(distance)[:, 1:2], _NEARBY)
        nearby = np.sqrt(near @ scores**2 / (near @ self.strength[others]))
        caution = np.interp(self.persistence, _PERSISTENCE, _CAUTION)
        return np.abs(self.steps) / (_OUTSTANDING * caution * np.maximum(usual, nearby))


class _Seams:
    """Fits and tests steps in level at the starts of parts."""

    def __init__(
        self, task: Task, width: int, part: Ints, broken: Mask, overnight: Mask, leaps: Mask
    ) -> None:
        compared = task.all_comparisons(width)
        shown = evenly(np.flatnonzero(~task.survey.hidden), 5000)
        self._sample = task.survey["value"][shown], part[shown]
        self._by_part, self._broken = Equations.of(compared, (part, None)), broken
        self._overnight, self._leaps = overnight, leaps
        self._fits = dict[tuple[int, ...], _Fit]()
        sizes = np.bincount(part, task.layout.traverse).astype(float)
        usual = max(weighted_median(sizes, sizes), 1)
        self._lines_before = np.append(0, np.cumsum(sizes)) / usual
        self._along, self._across, self._line = task.layout.where(compared)
        self._beside = compared.kind == Kind.NEIGHBOURS
        self._tied = bool((compared.kind == Kind.CROSSOVER).sum() >= len(broken) / 2)
        if self._tied:  # ties see no geology, so they outweigh neighbours that see it all along
            trust = 1 / (1 + (_DISTRUST * self._split(compared.observed)[1]) ** 2)
            worth = compared.worth * np.where(self._beside, trust, 1)
            self._by_part = replace(self._by_part, compared=replace(compared, worth=worth))

    def _split(self, residual: Floats) -> tuple[Floats, float]:
        """The part of the neighbours' mismatch that changes along a line, and the persistence."""
        group, uncertainty = 2 * self._line + self._beside, self._by_part.compared.uncertainty
        lasting = group_medians(residual, group)[group] * self._beside
        changing = residual * self._beside - lasting
        return changing, np.abs(lasting / uncertainty).sum() / (
            np.abs(changing / uncertainty).sum() + 1e-9
        )

    def _equations(self, starts: list[int]) -> Equations:
        from scipy import sparse

        later = sparse.csr_array(np.arange(len(self._broken))[:, None] >= np.array(starts, int))
        design = self._by_part.design @ later
        design.data[np.abs(design.data) < 1e-9] = 0  # the weights of a comparison sum to zero
        design.eliminate_zeros()
        return replace(self._by_part, design=design)

    def fit(self, starts: list[int]) -> _Fit:
        if tuple(starts) not in self._fits:
            self._fits[tuple(starts)] = self._fit(starts)
        return self._fits[tuple(starts)]

    def _fit(self, starts: list[int]) -> _Fit:
        equations = self._equations(starts)
        steps = equations.solve()
        residual = equations.residual(steps)
        # Single anomalies are weighted down, but not what holds all along a line.
        changing, persistence = self._split(residual)
        weighted = self._by_part.design.T * equations.weights(residual, changing)
        normal = (weighted @ self._by_part.design).tocoo()
        # A step's column of the design is the sum of those of all later parts.
        earlier = np.bincount(np.minimum(normal.row, normal.col), normal.data, len(self._broken))
        pull, strength = (np.cumsum(each[::-1])[::-1] for each in (weighted @ residual, earlier))
        strength = np.where(strength > 1e-11 * strength.max(), strength, 0)  # rounding
        return _Fit(
            starts,
            steps,
            pull / np.where(strength, strength, np.inf),
            strength,
            0 if self._tied else persistence,
        )

    def roughness(self) -> float:
        """The usual apparent step in nT, without the breaks and the likeliest other step."""
        fit = self.fit(self._spaced_breaks([], set()))
        if len(fit.others) < 2 * _NEARBY:
            return np.inf
        fit = self.fit([*fit.starts, int(fit.others[fit.scores[fit.others].argmax()])])
        return spread(fit.left[fit.others])

    def _has_ground(self, start: int, others: list[int]) -> bool:
        """Whether a step here would leave enough traverse between it and each of the others.

        A leap in the record shows its own step, and needs none.
        """
        between = np.abs(self._lines_before[others] - self._lines_before[start])
        return bool(self._leaps[start] or (self._leaps[others] | (between >= _LEAST_LINES)).all())

    def _spaced_breaks(self, starts: list[int], tried: set[int]) -> list[int]:
        """These starts and the likeliest untried breaks, with room to see the field between."""
        scores, chosen = self.fit(starts).scores, list[int]()
        for start in np.argsort(-scores, kind="stable").tolist():
            fresh = self._broken[start] and start not in tried and scores[start] > 0
            fresh = fresh and self._has_ground(start, starts + chosen)
            if fresh and all(abs(start - other) >= _NEARBY for other in chosen):
                chosen.append(start)
            if len(chosen) == _MOST_BREAKS:
                break
        return starts + chosen

    def search(self, second: "_Seams", *, unmarked: bool) -> dict[int, Verdict]:
        """The steps that stand out and pass the gate, and that `second` sees too."""
        verdicts, tried = dict[int, Verdict](), set[int]()
        starts = self._spaced_breaks([], tried)
        starts = self._with_unmarked(starts) if unmarked else starts
        while len(starts) > len(verdicts):
            tried |= set(starts)
            known, verdicts = len(verdicts), self._sound(starts, second)
            if len(verdicts) <= known and len(starts) - known >= _MOST_BREAKS:
                break  # the likeliest of many showed nothing
            starts = self._spaced_breaks(list(verdicts), tried)
        return verdicts

    def _with_unmarked(self, starts: list[int]) -> list[int]:
        """Add the likeliest steps one by one, for as long as the last few have been promising."""
        promising, part = starts, self._sample[1]
        edges = np.quantile(part, [_EDGE, 1 - _EDGE])
        for _ in range(min(_MOST_UNMARKED, 1 + len(self._broken) // _PARTS_PER_STEP)):
            fit = self.fit(starts)
            # Close together, or at an edge, steps could be made to fit any dyke.
            taken = np.array([0, *starts, len(self._broken)])
            free = fit.others[np.abs(fit.others[:, None] - taken).min(axis=1) >= _NEARBY]
            free = free[(free > edges[0]) & (free <= edges[1])]
            free = free[np.array([self._has_ground(each, starts) for each in free], bool)]
            if not len(free) or len(starts) > len(promising) + 1:
                break
            starts = [*starts, int(free[fit.scores[free].argmax()])]
            if self.fit(starts).prominence()[-1] > 1:
                promising = starts
        return promising

    def _sound(self, starts: list[int], second: "_Seams") -> dict[int, Verdict]:
        """Drop the weakest step until all that remain stand out and pass the gate."""
        while starts:
            fit, broken = self.fit(starts), self._broken[starts]
            margin = fit.prominence() / np.where(broken, 1, _UNMARKED)
            margin[self._growth(fit) > np.where(broken, *_MOST_GROWTH)] = 0
            margin[
                np.abs(second.fit(starts).steps - fit.steps) > _CONFIRMED * np.abs(fit.steps)
            ] = 0
            if (margin[broken] > 1).any():
                margin[broken] /= _ONE_OF_SEVERAL
            else:
                margin[self._overnight[starts]] /= _EXPECTED
            if margin.min() > 1:
                verdicts = self._verdicts(fit)
                if all(each.passed for each in verdicts.values()):
                    return verdicts
                margin = np.array([each.score + 100 * each.passed for each in verdicts.values()])
            weakest = np.argsort(margin, kind="stable")[: 1 + len(starts) // _DROPPED_ONE_IN]
            starts = np.delete(starts, weakest).tolist()
        return {}

    def _growth(self, fit: _Fit) -> Floats:
        """For each step, the variance of the readings with it removed over that with it left."""
        value, part = self._sample
        errors = fit.steps * (part[:, None] >= np.array(fit.starts))
        level = value - errors.sum(axis=1)
        return level.var() / ((level[:, None] + errors).var(axis=0) + 1e-30)

    def _verdicts(self, fit: _Fit) -> dict[int, Verdict]:
        """The steps at breaks in the record are one correction, if each does some good."""
        equations = self._equations(fit.starts)
        residual = equations.residual(fit.steps)
        weights, columns = equations.weights(residual), equations.design.T.toarray()
        trials = {
            start: self._trial(step, column, residual, weights)
            for start, step, column in zip(fit.starts, fit.steps, columns, strict=True)
        }
        verdicts = {}
        for start, (before, after) in trials.items():
            least = STRONG if self._broken[start] else DECISIVE
            verdicts[start] = vote(before, after, np.arange(len(before)), least)
        helpful = [
            start for start in trials if self._broken[start] and verdicts[start].gain > WORTHWHILE
        ]
        if len(helpful) > 1:
            before, after = np.hstack([trials[start] for start in helpful])
            if (together := vote(before, after, np.arange(len(before)), STRONG)).passed:
                verdicts |= dict.fromkeys(helpful, together)
        return verdicts

    def _trial(self, step: float, own: Floats, residual: Floats, weights: Floats) -> Floats:
        """(2, stretches): the step that each stretch of a seam shows, and less that of the rest.

        `own` is the step's column of the design.
        """
        at_seam = np.abs(own) > 1e-3
        along, across, own = self._along[at_seam], self._across[at_seam], own[at_seam]
        position = along if np.ptp(along) > np.ptp(across) else across
        pull = own * weights[at_seam]
        # Stretches are short where the field is quiet, since little is learnt elsewhere.
        count = max(_LEAST_STRETCHES, int(np.ptp(position) / STRETCH))
        stretch = np.unique(bands(position, count, np.sqrt(pull * own)), return_inverse=True)[1]
        strength = np.bincount(stretch, pull * own)
        seen = step + np.bincount(stretch, pull * residual[at_seam]) / strength
        patch = np.arange(len(seen))
        elsewhere = bands(patch, FOLDS)[:, None] != bands(patch, FOLDS)
        expected = elsewhere @ (seen * strength) / (elsewhere @ strength + 1e-30)
        return np.array([seen, seen - expected])
