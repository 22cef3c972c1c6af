"""eval: score the methods on readings that they never saw."""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np

from geointerp import holdout
from geointerp.arrays import Floats, Mask
from geointerp.errors import InputError, UsageError
from geointerp.jobs.fit import fit_network
from geointerp.jobs.models import NETWORKS, Method
from geointerp.jobs.networks import load_network
from geointerp.jobs.queries import StationQuery, columns_of, predict_rows
from geointerp.jobs.record import Result
from geointerp.jobs.surveys import describe_survey, load_tracks, open_data
from geointerp.jobs.workers import Workers
from geointerp.methods.contract import Series
from geointerp.methods.spin.fitting import FEWEST_STATIONS
from geointerp.methods.training import Monitor, Progress
from geointerp.options import EvalOptions, Paths, as_paths
from geointerp.reading.stations import read_feed
from geointerp.reading.table import Table
from geointerp.stations.assembly import assemble
from geointerp.stations.periods import rows_at
from geointerp.survey.corrections.pipeline import correct_lines
from geointerp.survey.lines import traverse_order
from geointerp.survey.model import Survey

log = logging.getLogger(__name__)

_SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")


def eval(data: Paths, *, progress: Progress | None = None, **options: Any) -> Result:
    """Hide some of the data, or take a test file, and score every method on the same readings."""
    chosen, paths = EvalOptions.parse(options), as_paths(data)
    result = Result.begin("eval", paths, chosen)
    kind, tables = open_data(paths, chosen)
    if chosen.holdout == ("stations" if kind == "survey" else "lines"):
        raise UsageError(f"--holdout {chosen.holdout} does not apply to {kind} data")
    if chosen.test and chosen.test.resolve() in {path.resolve() for path in paths}:
        raise UsageError("--test must be a file that is not among the data")
    names = [chosen.method] if chosen.method else ["idw", "kriging", NETWORKS[kind]]
    methods = [
        Method.choose(
            kind,
            replace(chosen, method=name, model=chosen.model if name in NETWORKS.values() else None),
        )
        for name in names
    ]
    if chosen.model and not chosen.test:
        log.warning(
            "if %s was fitted on this data, it has seen the held-out readings; see --test",
            chosen.model,
        )
    test = open_data([chosen.test], replace(chosen, kind=kind))[1] if chosen.test else None
    result.details |= {"seed": chosen.seed, "holdout": "test file" if test else chosen.holdout}
    if kind == "survey":
        _score_survey(tables, test, chosen, methods, result)
    else:
        _score_stations(tables, test, chosen, methods, result, progress)
    return result


def _scores(truth: Floats, values: Floats) -> dict[str, Any]:
    return holdout.scores(truth, values[0], values[2], values[3])


def _score_survey(
    tables: list[Table],
    test: list[Table] | None,
    options: EvalOptions,
    methods: list[Method],
    result: Result,
) -> None:
    with result.timing("read"):
        tracks = load_tracks(tables, options)
        if test:
            train, hidden = (
                tracks,
                np.arange(
                    len(tracks.rows) + len((extra := load_tracks(test, options, tracks)).rows)
                )
                >= len(tracks.rows),
            )
            tracks = tracks.joined(extra)
        else:
            hidden = _hide_readings(tracks, options, result)
            train = tracks.select(~hidden)
    with result.timing("correct"):
        train = correct_lines(train, options)
        truth = _corrected_truth(tracks, hidden, train, options)
    describe_survey(train, result)
    result.counts["held_out_readings"] = len(truth.rows)
    for method in methods:
        start = time.perf_counter()
        values = columns_of(method.for_survey(train.readings()).predict(truth.xy))
        result.scores[method.name] = _scores(truth["value"], values) | {
            "seconds": time.perf_counter() - start
        }


def _corrected_truth(tracks: Survey, hidden: Mask, train: Survey, options: EvalOptions) -> Survey:
    """Held-out lines need the others to be levelled, but have no say in how those are."""
    whole = correct_lines(tracks, options)
    datum = np.median(whole["value"][~hidden] - train["value"])
    return whole.select(hidden).subtract("datum", np.full(hidden.sum(), datum))


def _hide_readings(survey: Survey, options: EvalOptions, result: Result) -> Mask:
    how = result.details["holdout"] = options.holdout or (
        "lines" if survey.line_names else "blocks"
    )
    if how == "random":
        return holdout.hide_groups(np.arange(len(survey.rows)), 0.1, options.seed, "readings")
    if how == "blocks":
        square = holdout.squares(survey.xy, 2 * survey.pattern.spacing)
        hidden = holdout.hide_groups(square, 0.2, options.seed, "blocks")
        result.details["held_out"] = np.unique(square[hidden]).tolist()
        return hidden
    hidden = holdout.every_fourth(order := traverse_order(survey), options.seed)
    lines = survey["line"][hidden][np.argsort(order[hidden], kind="stable")]
    result.details["held_out"] = (
        [survey.line_names[n] for n in dict.fromkeys(lines)]
        if survey.line_names
        else np.unique(order[hidden]).tolist()
    )
    return hidden


def _score_stations(
    tables: list[Table],
    test: list[Table] | None,
    options: EvalOptions,
    methods: list[Method],
    result: Result,
    progress: Progress | None,
) -> None:
    network = load_network(tables, options, methods[-1], result)
    if test:
        feed = read_feed(test[0], options, None, network.covariates)
        truth = assemble([feed], network.covariates, network.crs, network.series.step).series
    else:
        hidden = _hide_stations(network.series, options, result)
        series, truth = (
            network.series,
            replace(network.series, value=np.where(hidden, network.series.value, np.nan)),
        )
        shown = np.asarray(~hidden.all(axis=0))
        result.details["held_out"] = [
            name for name, kept in zip(network.names, shown, strict=True) if not kept
        ]
        names = tuple(name for name, kept in zip(network.names, shown, strict=True) if kept)
        network = replace(
            network,
            names=names,
            series=replace(series, value=np.where(hidden, np.nan, series.value)).select(shown),
        )
    step, site = np.nonzero(np.isfinite(truth.value))
    query = StationQuery(
        truth.xy[site], rows_at(network.series, truth.time[step]), truth.covariates[step, site]
    )
    value = truth.value[step, site]
    month = truth.time[step].astype("datetime64[s]").astype("datetime64[M]").astype(int)
    subsets = {name: (month + 1) % 12 // 3 == number for number, name in enumerate(_SEASONS)}
    subsets["highest tenth"] = value >= np.quantile(value, 0.9)
    for method in methods:
        start = time.perf_counter()
        if method.name == "spin" and method.model is None:
            if len(network.series.xy) < FEWEST_STATIONS and len(methods) > 1:
                log.warning("spin is left out: it needs %d stations to train on", FEWEST_STATIONS)
                continue
            method = replace(
                method, model=fit_network(network, options, method, [], Monitor(progress))
            )
        values = predict_rows(method, network.series, query, Workers())
        if not (found := np.isfinite(values[0])).any():
            raise InputError("no held-out reading is at a time when another station reports")
        parts = {
            name: _scores(value[rows & found], values[:, rows & found])
            for name, rows in subsets.items()
            if (rows & found).any()
        }
        result.scores[method.name] = _scores(value[found], values[:, found]) | {
            "seconds": time.perf_counter() - start,
            "subsets": parts,
        }


def _hide_stations(series: Series, options: EvalOptions, result: Result) -> Mask:
    how = result.details["holdout"] = options.holdout or "stations"
    shape = series.value.shape
    if how == "random":
        return holdout.hide_groups(
            np.arange(series.value.size), 0.1, options.seed, "readings"
        ).reshape(shape)
    group = holdout.clusters(series.xy) if how == "blocks" else np.arange(shape[1])
    return np.broadcast_to(holdout.hide_groups(group, 0.3, options.seed, how), shape)
