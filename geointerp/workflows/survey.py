"""The workflow of a magnetic survey."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from geointerp.analysis.scoring import every_fourth, hide_groups, squares
from geointerp.core.arrays import Floats, Ints, Mask
from geointerp.core.projection import ground_steps, transform
from geointerp.core.raster import CELL_SIZES, Map, round_number
from geointerp.errors import UsageError
from geointerp.mapping.footprint import Covered, Footprint
from geointerp.mapping.points import at_height, columns_of, predict_places
from geointerp.mapping.tiles import Tile
from geointerp.methods.contract import Estimate, SurveyInterpolator
from geointerp.methods.plan import Plan
from geointerp.options.commands import EvalOptions, MapOptions
from geointerp.options.groups import SURVEY, PredictOptions, TrainingOptions
from geointerp.options.report import ReportOptions
from geointerp.reading.points import Points
from geointerp.reading.table import Table
from geointerp.survey.corrections.pipeline import correct_lines
from geointerp.survey.corrections.reference import field_direction
from geointerp.survey.lines import traverse_order
from geointerp.survey.misfit import Misfit, check_map, rows_to_check
from geointerp.survey.model import Survey
from geointerp.workflows.survey_loading import (
    describe_survey,
    interpolate,
    load_base,
    load_survey,
    load_tracks,
)
from geointerp.workflows.survey_quality import judge_survey
from geointerp.workflows.workflow import Step, Trial, Workflow
from geointerp.writing.mapped import Evidence, Mapped

if TYPE_CHECKING:
    from geointerp.methods.modelfile import Model


log = logging.getLogger(__name__)

_CELLS_PER_SPACING = 4
_HIDDEN_READINGS, _HIDDEN_BLOCKS = 0.1, 0.2  # shares that eval holds out


@dataclass(frozen=True)
class _Predict:
    """From a tile to its mean and sigma. It is an object so that it can be sent to a worker."""

    interpolator: SurveyInterpolator
    height: float | None

    def __call__(self, tile: Tile) -> Sequence[Floats]:
        estimate = at_height(self.interpolator, tile.targets, self.height)
        return estimate.mean.astype(np.float32), estimate.sigma.astype(np.float32)


@dataclass(frozen=True)
class _Realisation:
    """One of a method's samples, in the place of its mean."""

    method: Any
    seed: tuple[int, int]
    steps: int

    def predict(self, targets: Floats, heights: Floats | None = None) -> Estimate:
        sample = self.method.sample(targets, self.seed, self.steps, heights)
        return Estimate(sample, np.full(len(sample), np.nan))


def survey_footprint(survey: Survey, blank: float | None = None) -> Footprint:
    """The cell suits the finest block, and by default each block is blanked at its own spacing."""
    blocks = [(block.xy, block.pattern.spacing) for block in survey.blocks()]
    cell = round_number(blocks[0][1] / _CELLS_PER_SPACING, CELL_SIZES)
    grounds = [
        Covered(xy, blank or spacing, max(cell, spacing / _CELLS_PER_SPACING))
        for xy, spacing in blocks
    ]
    return Footprint(survey.crs, survey.xy, cell, grounds)


class SurveyWorkflow(Workflow):
    kind = SURVEY

    def _load(self) -> Survey:
        survey = load_survey(self.tables, self.options, self.result)
        for table in self.tables:
            table.release()
        return survey

    def steps(self, options: MapOptions) -> list[Step]:
        return [Step()]

    def maps(self, steps: list[Step], options: MapOptions, *, errors: bool) -> Iterator[Mapped]:
        survey, height = self._load(), options.prediction.height
        limits = ReportOptions.among(options.settings)
        quality = None if limits == ReportOptions() else judge_survey(survey, limits, self.result)
        with self.result.timing("interpolate"):
            interpolator = interpolate(survey, self.method, errors=errors)
        tiling = self._tiling(survey_footprint(survey, options.layout.blank), options.layout)

        def planes(method: SurveyInterpolator, count: int) -> Floats:
            with self.result.timing("interpolate"):
                work = _Predict(method, height)
                return tiling.fill(work, self.workers, (count, 1), self.progress)[:, 0]

        mean, *sigma = planes(interpolator, 1 + errors)
        plain = Map(
            tiling.grid, mean, survey.quantity, survey.units, self._tags() | _tags(survey, options)
        )
        field = plain
        if misfit := _check(survey, plain, interpolator, options):
            log.info("the map misses its readings by %s", misfit)
            self.result.details["misfit"] = asdict(misfit)
            checked = {"MISFIT_RMS": f"{misfit.rms:.4g}", "EXPLAINED": f"{misfit.explained:.4f}"}
            field = replace(plain, tags=plain.tags | checked)

        def realise(number: int, steps: int) -> Map:
            seed = (options.compute.seed, number)
            drawn = interpolator.changed(partial(_Realisation, seed=seed, steps=steps))
            tags = plain.tags | {"REALISATION": str(number)}
            return replace(plain, values=planes(drawn, 1)[0], tags=tags)

        evidence = Evidence(survey, quality, partial(load_base, options), options.settings, misfit)
        yield Mapped(None, field, next(iter(sigma), None), evidence, realise)

    def at(self, points: Points, options: PredictOptions) -> tuple[Points, Floats]:
        survey = self._load()
        targets = points.targets(survey.crs, survey.xy)
        with self.result.timing("interpolate"):
            method = interpolate(survey, self.method)
            return points, predict_places(
                method, targets, options.height, survey.pattern.spacing, self.workers
            )

    def split(self, options: EvalOptions, test: list[Table] | None) -> Trial:
        with self.result.timing("read"):
            tracks = load_tracks(self.tables, options)
            if test:
                count, tracks = len(tracks.rows), tracks.joined(load_tracks(test, options, tracks))
                hidden = np.arange(len(tracks.rows)) >= count
            else:
                hidden = self._hide(tracks, options.holdout.holdout)
        with self.result.timing("correct"):
            marked = replace(tracks, rows=tracks.rows.assign(hidden=hidden))
            whole = correct_lines(marked, options.corrections)
            shown, truth = whole.select(~whole.hidden), whole.select(whole.hidden)
        describe_survey(shown, self.result)
        if shown.line_names:
            self.result.counts["lines"] = len(np.unique(shown["line"]))
        self.result.counts["held_out_readings"] = len(truth.rows)
        return Trial(
            truth["value"],
            lambda method: columns_of(interpolate(shown, method).predict(truth.xy)),
        )

    def _hide(self, survey: Survey, how: str | None) -> Mask:
        details, seed = self.result.details, self.options.compute.seed
        how = details["holdout"] = how or ("lines" if survey.line_names else "blocks")
        if how == "random":
            return hide_groups(np.arange(len(survey.rows)), _HIDDEN_READINGS, seed, "readings")
        if how == "blocks":
            square = squares(survey.xy, 2 * survey.pattern.spacing)
            hidden = hide_groups(square, _HIDDEN_BLOCKS, seed, "blocks")
            details["held_out"] = np.unique(square[hidden]).tolist()
            return hidden
        if how != "lines":
            raise UsageError(f"--holdout {how} does not apply to survey data")
        hidden = every_fourth(order := traverse_order(survey), seed)
        lines = survey["line"][hidden][np.argsort(order[hidden], kind="stable")]
        details["held_out"] = _names(survey, lines) or np.unique(order[hidden]).tolist()
        return hidden

    def fit(self, options: TrainingOptions, plan: Plan) -> "Model":
        # Training hides whole lines at one spacing, so it takes one block.
        survey = max(self._load().blocks(), key=lambda block: len(block.rows))
        with self.result.timing("train"):
            model, reserved = self.method.train(plan, survey.readings(), traverse_order(survey))
        model.training["held_out"] = _names(survey, np.unique(survey["line"][reserved]))
        return model


def _names(survey: Survey, lines: Ints) -> list[str]:
    return [survey.line_names[line] for line in dict.fromkeys(lines) if survey.line_names]


def _check(
    survey: Survey, field: Map, method: SurveyInterpolator, options: MapOptions
) -> Misfit | None:
    """The map itself; or, if it is at another height, the method on the surface flown."""
    rows, grid = rows_to_check(survey), field.grid
    xy = survey.xy[rows]
    if options.prediction.height is not None:
        return check_map(survey, rows, method.predict(xy).mean, None)
    cell = float(np.abs(ground_steps(grid.middle, grid.cell, grid.crs)).max())
    mapped = field.at(transform(xy, survey.crs, grid.crs))
    return check_map(
        survey, rows, mapped, cell if options.layout.cell or options.layout.like else None
    )


def _tags(survey: Survey, options: MapOptions) -> dict[str, str]:
    facts = {
        "line_spacing_m": survey.pattern.spacing,
        "corrections": "; ".join(survey.notes) or "none",
        "height_m": options.prediction.height,
        **field_direction(survey, options.corrections.igrf),
    }
    return {name.upper(): str(fact) for name, fact in facts.items() if fact is not None}
