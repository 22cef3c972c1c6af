"""Bringing every line to a common level."""

from dataclasses import replace

import numpy as np

from geointerp.arrays import Floats, evenly, members, run_limits, running_median, spread
from geointerp.survey.corrections.comparisons import Comparisons, crossovers, neighbours
from geointerp.survey.corrections.solver import Equations, solve
from geointerp.survey.model import Survey

_SMALLEST = 0.05  # nT; level errors below this are not worth a correction
_MOST_LINES = 3000
_MICROLEVEL_STATIONS = 25  # about eight spacings


class _Model:
    """Unknowns: an offset and a drift for each line, then an offset for each track."""

    def __init__(self, survey: Survey) -> None:
        self._line, self._track, self._value = survey["line"], survey["track"], survey["value"]
        self.lines, self.tracks = len(survey.line_names), int(self._track.max()) + 1
        self.first, self.last = run_limits(self._line)

    def _progress(self, row: Floats) -> Floats:
        first, last = self.first[row.astype(int)], self.last[row.astype(int)]
        return 2 * (row - first) / np.maximum(last - first, 1) - 1

    def equations(self, compared: Comparisons, doubt: Floats | None = None) -> Equations:
        line, weight = self._line[compared.row], compared.weight
        unknown = np.hstack([line, self.lines + line, 2 * self.lines + self._track[compared.row]])
        coefficient = np.hstack([weight, weight * self._progress(compared.position), weight])
        return Equations(
            unknown,
            coefficient,
            compared.of(self._value),
            np.ones(len(line)) if doubt is None else doubt,
        )

    def prior(self, offset: float, track: float) -> Floats:
        return np.repeat([offset, offset / 3, track], [self.lines, self.lines, self.tracks])

    def error(self, value: Floats) -> Floats:
        offset, drift, track = np.split(value, [self.lines, 2 * self.lines])
        progress = self._progress(np.arange(len(self._line), dtype=float))
        error = offset[self._line] + drift[self._line] * progress + track[self._track]
        return error - np.median(error)


def level(survey: Survey, setting: str) -> Survey:
    """From crossovers where there are tie lines, and from neighbouring lines elsewhere."""
    if setting == "off" or len(survey.line_names) < 3:
        return survey
    if len(survey.line_names) > _MOST_LINES:
        return survey.noting(f"not levelled: that is limited to {_MOST_LINES:,} lines")
    model, crossed, beside = _Model(survey), crossovers(survey), neighbours(survey)
    tied = len(np.unique(survey["line"][crossed.row])) > 0.6 * model.lines
    if setting == "ties" or (setting == "auto" and tied):
        source, error = "ties", _from_ties(survey, model, crossed, beside, setting != "auto")
    else:
        source, error = (
            "neighbours",
            _from_neighbours(survey, model, crossed, beside, setting != "auto"),
        )
    how = f"from {len(crossed):,} crossovers" if source == "ties" else "from neighbouring lines"
    if error is None:
        source, how, error = (
            "traverses",
            "the tie lines to the traverses",
            _ties_alone(survey, model, crossed),
        )
    if np.ptp(error) < _SMALLEST:
        return survey
    note = f"levelled {how}, by up to {np.abs(error).max():.1f} nT"
    return survey.subtract("level", error).noting(note, levelled_from=source)


def _from_ties(
    survey: Survey, model: _Model, crossed: Comparisons, beside: Comparisons, forced: bool
) -> Floats | None:
    if not len(crossed):
        return None
    # A small error of position or height matters most where the field is steep.
    value, row = survey["value"], crossed.row
    stride = np.median(evenly(survey.steps, 5000)) + 1e-9
    reach = 1 + int(0.1 * survey.pattern.spacing / stride)
    ahead, behind = (
        np.minimum(row + reach, model.last[row]),
        np.maximum(row - reach, model.first[row]),
    )
    steepness = np.hypot(*(value[ahead] - value[behind]).T)
    ties = model.equations(crossed, np.hypot(1, steepness / (1.5 * np.median(steepness) + 1e-9)))
    size = max(spread(ties.observed), float(np.abs(ties.observed).mean()) / 2, 1e-6)
    prior = model.prior(size, 10 * size)
    if not forced and (size < _SMALLEST or not _predicts_unseen(ties, prior)):
        return None
    stripes = model.equations(beside)
    untied = np.flatnonzero(~np.isin(survey["line"][beside.row], survey["line"][row]).all(axis=1))
    systems = [ties, *([stripes[untied]] if len(untied) > 10 else [])]
    # Traverses that were levelled already would only gain stripes from ties that were not. If
    # freeing every line does that, whole tracks may still be off level.
    for freedom in (prior, model.prior(0.02 * size, 10 * size))[: 1 + (model.tracks > 1)]:
        solution = solve(systems, freedom, rounds=6).value
        before, after = (
            np.sqrt(np.abs(each)).sum() for each in (stripes.observed, stripes.residual(solution))
        )
        if forced or (after <= 1.01 * before and _shrinks(ties.observed, ties.residual(solution))):
            return model.error(solution)
    return None


def _predicts_unseen(equations: Equations, prior: Floats) -> bool:
    """Whether levelling without some of the equations clearly shrinks their mis-ties too."""
    # The first lines are evidence enough, and far quicker.
    equations = equations[np.sort(np.argsort(equations.unknown[:, 0], kind="stable")[:600])]
    used, unknown = np.unique(equations.unknown, return_inverse=True)
    equations, prior = replace(equations, unknown=unknown), prior[used]
    fold = np.random.default_rng(0).permutation(len(equations.observed)) % 5
    after = np.empty(len(fold))
    for each in np.unique(fold):
        value = solve([equations[fold != each]], prior, rounds=3).value
        after[fold == each] = equations.residual(value)[fold == each]
    return _shrinks(equations.observed / equations.doubt, after / equations.doubt)


def _shrinks(before: Floats, after: Floats) -> bool:
    return bool(
        spread(after) < 0.6 * spread(before) or np.abs(after).mean() < 0.6 * np.abs(before).mean()
    )


def _ties_alone(survey: Survey, model: _Model, crossed: Comparisons) -> Floats:
    """Bend each tie line onto the traverses, where its mis-ties run smoothly along it."""
    error = np.zeros(len(survey.rows))
    crossed = crossed[np.argsort(crossed.position[:, 1], kind="stable")]
    mis_tie, position = -crossed.of(survey["value"]), crossed.position[:, 1]
    ties = [tie for tie in members(survey["line"][crossed.row[:, 1]]) if len(tie) >= 8]
    # One test for all the ties: among many, a few would pass it by chance.
    if not ties or not _shrinks(
        mis_tie, np.concatenate([np.diff(mis_tie[tie]) for tie in ties]) / np.sqrt(2)
    ):
        return error
    for tie in ties:
        start = int(position[tie[0]])
        rows = np.arange(model.first[start], model.last[start] + 1)
        error[rows] = np.interp(rows, position[tie], running_median(mis_tie[tie], 5))
    return error


def _from_neighbours(
    survey: Survey, model: _Model, crossed: Comparisons, beside: Comparisons, forced: bool
) -> Floats | None:
    if len(beside) < 10:
        return None
    centre = beside.position.shape[1] // 2
    beside = beside[np.argsort(beside.position[:, centre], kind="stable")]
    line, track = (survey[name][beside.row] for name in ("line", "track"))
    observed, groups = beside.of(survey["value"]), members(line[:, centre])
    # A stripe keeps its size along a line, where geology comes and goes.
    stripe = np.array([np.median(observed[each]) for each in groups])
    geology = np.array([spread(observed[each] - np.median(observed[each])) for each in groups])
    at_seam = np.ptp(track, axis=1) > 0
    seam = np.array([at_seam[each].mean() > 0.5 for each in groups])
    evident = (np.abs(stripe) > 1.5 * geology + _SMALLEST)[~seam]
    striped = forced or evident.sum() > max(0.4 * len(evident), 5 * (len(groups) > 12))
    if not striped and not seam.any():
        return None

    size = spread(stripe[~seam] if (~seam).any() else stripe) + 1e-3
    typical = max(float(np.median(geology)), 0.03 * spread(observed), 1e-3)
    unrest = np.concatenate(
        [
            running_median(np.abs(np.diff(observed[each], prepend=np.median(observed[each]))), 9)
            for each in groups
        ]
    )
    equations = model.equations(beside, np.hypot(0.5, unrest / (np.median(unrest) + 1e-9)))
    # A line far outside the usual run of stripes has geology along it, such as a dyke.
    unusual = np.unique(line[:, centre])[(np.abs(stripe) > 4 * max(size, typical)) & ~seam]
    if not len(usual := np.flatnonzero(~np.isin(line, unusual).any(axis=1))):
        return None
    systems = [equations[usual], *([model.equations(crossed)] if len(crossed) > 3 else [])]
    # However large the stripes, the prior keeps whatever is more than about six lines wide.
    offset = (
        min(size, 6 * typical * np.sqrt(len(groups) / len(observed))) if striped else 1e-3 * size
    )
    solution = solve(systems, model.prior(offset, 10 * (size + np.abs(stripe).max()))).value
    quiet = (
        at_seam & (equations.doubt <= np.median(equations.doubt[at_seam]))
        if at_seam.any()
        else at_seam
    )
    before, after = (spread(each[quiet]) for each in (observed, equations.residual(solution)))
    return model.error(solution) if striped or after < 0.7 * before else None


def microlevel(survey: Survey, limit: float | None) -> Survey:
    """Remove what is long along the lines and short across them, up to `limit` nT."""
    if limit is None or not len(beside := neighbours(survey, most=500_000)):
        return survey
    middle = beside.position.shape[1] // 2
    beside = beside[np.argsort(beside.position[:, middle])]
    position, stripe = (
        beside.position[:, middle],
        beside.of(survey["value"]) / np.abs(beside.weight).sum(axis=1),
    )
    removed, (first, last) = np.zeros(len(survey.rows)), run_limits(survey["line"])
    for each in members(survey["line"][beside.row[:, middle]]):
        start, width = int(position[each[0]]), _MICROLEVEL_STATIONS
        long = np.pad(running_median(stripe[each], width), width // 2, "reflect")
        rows = np.arange(first[start], last[start] + 1)
        removed[rows] = np.interp(
            rows, position[each], np.convolve(long, np.ones(width) / width, "valid")
        ).clip(-limit, limit)
    return survey.subtract("microlevel", removed).noting(
        f"microlevelled by up to {np.abs(removed).max():.2f} nT"
    )
