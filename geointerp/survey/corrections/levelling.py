"""Bringing every line to a common level."""

from dataclasses import replace

import numpy as np

from geointerp.arrays import Floats, Ints, run_limits, spread
from geointerp.survey.corrections.comparisons import Comparisons, crossovers, neighbours
from geointerp.survey.corrections.solver import Equations, solve
from geointerp.survey.model import Survey

_SMALLEST = 0.05  # nT; level errors below this are not worth a correction
_MOST_LINES = 3000
_MICROLEVEL_LENGTH = 8  # spacings


class _Model:
    """Unknowns: an offset and a drift for each line, then an offset for each track."""

    def __init__(self, survey: Survey) -> None:
        self._line, self._track, self._value = survey["line"], survey["track"], survey["value"]
        self.lines, self.tracks = len(survey.line_names), int(self._track.max()) + 1
        first, last = run_limits(self._line)
        self._progress = 2 * (np.arange(len(first)) - first) / np.maximum(last - first, 1) - 1

    def equations(self, compared: Comparisons, doubt: Floats) -> Equations:
        line, weight = self._line[compared.row], compared.weight
        unknown = np.hstack([line, self.lines + line, 2 * self.lines + self._track[compared.row]])
        coefficient = np.hstack([weight, weight * compared.sample(self._progress), weight])
        return Equations(unknown, coefficient, compared.of(self._value), doubt)

    def prior(self, offset: float, drift: float, track: float) -> Floats:
        return np.repeat([offset, drift, track], [self.lines, self.lines, self.tracks])

    def correction(self, value: Floats) -> Floats:
        offset, drift, track = np.split(value, [self.lines, 2 * self.lines])
        error = offset[self._line] + drift[self._line] * self._progress + track[self._track]
        return np.asarray(error - np.median(error))


def level(survey: Survey, setting: str) -> Survey:
    """From crossovers where there are tie lines, and from neighbouring lines elsewhere."""
    if setting == "off" or len(survey.line_names) < 3:
        return survey
    if len(survey.line_names) > _MOST_LINES:
        return survey.noting(f"not levelled: that is limited to {_MOST_LINES:,} lines")
    model, crossed = _Model(survey), crossovers(survey)
    tied = len(np.unique(survey["line"][crossed.row])) > 0.6 * model.lines
    from_ties = setting == "ties" or (setting == "auto" and tied)
    solver = _from_ties if from_ties else _from_neighbours
    solution = solver(survey, model, crossed, setting != "auto")
    if solution is None or np.ptp(error := model.correction(solution)) < _SMALLEST:
        return survey
    source = f"{len(crossed):,} crossovers" if from_ties else "neighbouring lines"
    note = f"levelled from {source}, by {error.std():.2f} nT (standard deviation)"
    return survey.subtract("level", error).noting(
        note, levelled_from="ties" if from_ties else "neighbours"
    )


def _from_ties(survey: Survey, model: _Model, crossed: Comparisons, forced: bool) -> Floats | None:
    if not len(crossed):
        return None
    # A small error of position or height matters most where the field is steep.
    value, row = survey["value"], crossed.row
    reach = 1 + int(
        0.1
        * survey.pattern.spacing
        / (np.median(np.hypot(*(np.diff(survey[c][:5000]) for c in "xy"))) + 1e-9)
    )
    first, last = (each[row] for each in run_limits(survey["line"]))
    steepness = np.hypot(
        *(value[np.minimum(row + reach, last)] - value[np.maximum(row - reach, first)]).T
    )
    ties = model.equations(crossed, np.hypot(1, steepness / (1.5 * np.median(steepness) + 1e-9)))
    size = max(spread(ties.observed), float(np.abs(ties.observed).mean()) / 2, 1e-6)
    prior = model.prior(size, size / 3, 10 * size)
    if not forced and (size < _SMALLEST or not _predicts_unseen(ties, prior)):
        return None
    systems = [ties]
    beside = neighbours(survey)
    untied = ~np.isin(survey["line"][beside.row], survey["line"][row]).all(axis=1)
    if untied.sum() > 10:
        systems.append(model.equations(beside[untied], np.ones(untied.sum())))
    return solve(systems, prior).value


def _predicts_unseen(equations: Equations, prior: Floats) -> bool:
    """Whether levelling without some of the equations clearly shrinks their mis-ties too."""
    if len(prior) > 600:  # the first lines are evidence enough, and far quicker
        equations = _subset(
            equations, np.sort(np.argsort(equations.unknown[:, 0], kind="stable")[:1200])
        )
    used, unknown = np.unique(equations.unknown, return_inverse=True)
    equations, prior = replace(equations, unknown=unknown), prior[used]
    fold = np.random.default_rng(0).permutation(len(equations.observed)) % 5
    after = np.empty(len(fold))
    for each in np.unique(fold):
        value = solve([_subset(equations, np.flatnonzero(fold != each))], prior, rounds=3).value
        after[fold == each] = equations.residual(value)[fold == each]
    before, after = (np.abs(each / equations.doubt) for each in (equations.observed, after))
    return bool(np.median(after) < 0.6 * np.median(before) or after.mean() < 0.6 * before.mean())


def _subset(equations: Equations, rows: Ints) -> Equations:
    return Equations(
        *(
            getattr(equations, name)[rows]
            for name in ("unknown", "coefficient", "observed", "doubt")
        )
    )


def _from_neighbours(
    survey: Survey, model: _Model, crossed: Comparisons, forced: bool
) -> Floats | None:
    beside = neighbours(survey)
    if len(beside) < 10:
        return None
    equations = model.equations(beside, np.ones(len(beside)))
    observed, middle = equations.observed, beside.position.shape[1] // 2
    line, track = (survey[name][beside.row] for name in ("line", "track"))
    _, group = np.unique(line[:, middle], return_inverse=True)
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    stripe = np.array([np.median(observed[each]) for each in members])
    geology = np.array(
        [spread(observed[each] - level) for each, level in zip(members, stripe, strict=True)]
    )
    # A stripe keeps its size along a line, where geology comes and goes.
    evident = np.abs(stripe) > 1.5 * geology + _SMALLEST
    seam = np.array([np.ptp(track[each], axis=1).mean() > 0.5 for each in members])
    striped = forced or evident[~seam].sum() > max(0.4 * (~seam).sum(), 5 * (len(members) > 12))
    if not striped and evident[seam].sum() < max(2, 0.2 * seam.sum()):
        return None
    size = spread(stripe[~seam] if (~seam).any() else stripe) + 1e-3
    # A line far outside the usual run of stripes has geology along it, such as a dyke.
    unusual = (np.abs(stripe) > 5 * max(size, float(np.median(geology)))) & ~seam
    usual = ~np.isin(line, line[unusual[group], middle]).all(axis=1) & ~unusual[group]
    systems = [_subset(equations, np.flatnonzero(usual))]
    if len(crossed) > 3:
        systems.append(model.equations(crossed, np.ones(len(crossed))))
    offset = size if striped else 1e-3 * size
    return solve(systems, model.prior(offset, offset / 3, 10 * (size + np.abs(stripe).max()))).value


def microlevel(survey: Survey, limit: float | None) -> Survey:
    """Remove what is long along the lines and short across them, up to `limit` nT."""
    if limit is None or not len(beside := neighbours(survey, most=500_000)):
        return survey
    middle = beside.position.shape[1] // 2
    position = beside.position[:, middle]
    stripe = beside.of(survey["value"]) / np.abs(beside.weight).sum(axis=1)
    line, order = survey["line"], np.argsort(position)
    position, stripe = position[order], stripe[order]
    removed = np.zeros(len(line))
    starts = np.flatnonzero(np.diff(line[position.astype(int)], prepend=-1))
    first, last = run_limits(line)
    for where, values in zip(
        np.split(position, starts[1:]), np.split(stripe, starts[1:]), strict=True
    ):
        width = 3 * _MICROLEVEL_LENGTH + 1
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(values, width - 1, "reflect"), width
        )
        smooth = np.convolve(np.median(windows, axis=1), np.ones(width) / width, "valid")
        rows = np.arange(first[int(where[0])], last[int(where[0])] + 1)
        removed[rows] = np.interp(rows, where, smooth).clip(-limit, limit)
    return survey.subtract("microlevel", removed).noting(
        f"microlevelled by up to {np.abs(removed).max():.2f} nT"
    )
