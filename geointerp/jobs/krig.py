"""krig: values at places without a sensor."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geointerp.arrays import Floats, Ints, chunks, group_cells
from geointerp.errors import InputError, NoDataError, UsageError
from geointerp.jobs.models import Method
from geointerp.jobs.networks import load_network, report_lacking
from geointerp.jobs.queries import COLUMNS, StationQuery, columns_of, predict_rows
from geointerp.jobs.record import Result
from geointerp.jobs.surveys import load_survey, open_data, target_heights
from geointerp.jobs.workers import Workers, hire
from geointerp.methods.contract import Interpolator
from geointerp.options import KrigOptions, PathLike, Paths, as_paths
from geointerp.projection import transform
from geointerp.reading.points import Points, read_points
from geointerp.reading.stations import covariate_columns, read_covariates, step_starts
from geointerp.reading.table import Table
from geointerp.reading.times import find_times
from geointerp.stations.covariates import wind_to_grid
from geointerp.stations.periods import Request, check_age, rows_at
from geointerp.writing.publishing import TABLE, Publication, check_outputs
from geointerp.writing.tables import write_table

log = logging.getLogger(__name__)

MOST_ROWS = 30_000_000


def krig(data: Paths, at: PathLike, output: PathLike, **options: Any) -> Result:
    """Write the rows of `at` with a prediction, its sigma and a 90 % interval added to each."""
    chosen, paths, output = KrigOptions.parse(options), as_paths(data), Path(output)
    result = Result.begin("krig", [*paths, Path(at)], chosen)
    check_outputs([(output, TABLE)], result.inputs, chosen.overwrite)
    kind, tables = open_data(paths, chosen)
    method, points = Method.choose(kind, chosen), read_points(Path(at), chosen)
    result.details |= {"method": method.name, "device": method.device.type}
    with Publication(output) as publication, hire(chosen.scheduler) as workers:
        predict = _at_survey if kind == "survey" else _at_stations
        points, values = predict(tables, points, chosen, method, result, workers)
        blank = int(np.isnan(values[0]).sum())
        if blank:
            log.warning(
                "%d rows have no position or no readings at their time, and are left blank", blank
            )
        result.counts |= {"points": len(points.xy), "blank": blank}
        with result.timing("write"), publication.draft(output) as draft:
            table = (
                points.frame
                if output.suffix.lower() == ".csv" and points.table.decimal == "."
                else points.typed()
            )
            table = table.rename(
                columns={name: f"{name}_input" for name in table if name.lower() in COLUMNS}
            )
            write_table(
                draft,
                table.assign(**dict(zip(COLUMNS, values, strict=True))),
                points.xy,
                points.crs,
            )
    result.outputs.append(output)
    return result


def _targets(points: Points, crs: Any, readings: Floats) -> Floats:
    """The points in the working CRS. If none is anywhere near the data, their CRS is wrong."""
    targets = transform(points.xy, points.crs, crs)
    low, high = readings.min(axis=0), readings.max(axis=0)
    beyond = np.maximum(low - targets, targets - high).max(axis=1)
    if not (beyond < max(3 * (high - low).max(), 200e3 * (len(readings) < 50))).any():
        raise InputError(
            f"every point of {points.table.path} is far from the data. Are x and y swapped, or "
            "in another CRS (--at-crs)?"
        )
    return targets


@dataclass(frozen=True)
class _SurveyWork:
    interpolator: Interpolator

    def __call__(self, piece: tuple[Ints, Floats, Floats | None]) -> Floats:
        return columns_of(self.interpolator.predict(*piece[1:]))


def _at_survey(
    tables: list[Table],
    points: Points,
    options: KrigOptions,
    method: Method,
    result: Result,
    workers: Workers,
) -> tuple[Points, Floats]:
    survey = load_survey(tables, options, result)
    readings = survey.readings()
    targets = _targets(points, survey.crs, readings.xy)
    heights = target_heights(options.height, len(targets))
    placed = np.flatnonzero(np.isfinite(targets).all(axis=1))
    placed = placed[group_cells((targets[placed] // (200 * readings.spacing)).astype(np.int64))[0]]
    values = np.full((len(COLUMNS), len(targets)), np.nan)
    with result.timing("interpolate"):
        members = (placed[part] for part in chunks(len(placed), 1_500_000))
        pieces = (
            (each, targets[each], None if heights is None else heights[each]) for each in members
        )
        for piece, answer in workers.map(_SurveyWork(method.for_survey(readings)), pieces):
            values[:, piece[0]] = answer
    return points, values


def _at_stations(
    tables: list[Table],
    points: Points,
    options: KrigOptions,
    method: Method,
    result: Result,
    workers: Workers,
) -> tuple[Points, Floats]:
    columns = find_times(points.table, points.options.time_column)
    times = step_starts(points.table, points.frame, columns, points.options) if columns else None
    request = Request.parse(options.time, options.timezone) if options.time else None
    if times is not None:
        if request:
            raise UsageError(f"{points.table.path} has its own times; leave out --time")
        request = Request(float(np.nanmin(times)), float(np.nanmax(times)))
    network = load_network(tables, options, method, result, request)
    series = network.series
    reported = np.flatnonzero(np.isfinite(series.value).any(axis=1))
    check_age(series.time[reported[-1]] + series.step, options.max_age)
    if times is None:
        steps = request.rows(series) if request else reported
        points, times = (
            _at_every_step(points, series.time[steps]),
            np.tile(series.time[steps], len(points.xy)),
        )
    rows = rows_at(series, times)
    if not np.isin(rows, reported).any():
        raise NoDataError(f"there are no readings at any time in {points.table.path}")
    report_lacking(network, np.intersect1d(rows, reported), result)

    targets = _targets(points, network.crs, network.extent)
    given = read_covariates(
        points.table,
        points.frame,
        covariate_columns(points.table, (), network.covariates),
        network.covariates,
    )
    known = None
    if given:
        known = np.stack(
            [
                given.get(name, np.full(len(rows), np.nan, np.float32))
                for name in network.covariates
            ],
            -1,
        )
        known = wind_to_grid(known, network.covariates, targets, network.crs)
    with result.timing("interpolate"):
        return points, predict_rows(method, series, StationQuery(targets, rows, known), workers)


def _at_every_step(points: Points, times: Floats) -> Points:
    if (size := len(points.xy) * len(times)) > MOST_ROWS:
        raise UsageError(
            f"{len(points.xy):,} points at {len(times):,} times make {size:,} rows, and the "
            f"limit is {MOST_ROWS:,}; see --time"
        )
    each = np.arange(len(points.xy)).repeat(len(times))
    stamps = pd.to_datetime(np.tile(times, len(points.xy)).astype(np.int64), unit="s", utc=True)
    return replace(
        points,
        frame=points.frame.take(each).reset_index(drop=True).assign(time=stamps),
        xy=points.xy[each],
    )
