"""Asking a method about many places and times, in pieces of bounded size."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from geointerp.core.arrays import Floats, Ints, chunks, group_cells, members
from geointerp.mapping.workers import Workers
from geointerp.methods.contract import Estimate, Series, SurveyInterpolator
from geointerp.methods.monitors import ThroughMonitors
from geointerp.methods.registry import Method
from geointerp.methods.spans import HISTORY

COLUMNS = ["prediction", "sigma", "lower", "upper"]
STATION_COLUMNS = [*COLUMNS, "mean"]
_MOST_STEPS, _PLACES_AT_ONCE = 512, 2000
_SURVEY_PLACES, _SURVEY_SQUARE = 1_500_000, 200  # at once; grouped in squares of so many spacings
_STATION_STEPS = 160_000  # sites times steps that are held at once; SPIN takes 3 kB for each


def steps_at_once(series: Series) -> int:
    """How many time steps a method may be given, so that its memory is bounded."""
    return min(_MOST_STEPS, max(1, _STATION_STEPS // len(series.xy)))


def columns_of(estimate: Estimate) -> Floats:
    return np.stack([estimate.mean, estimate.sigma, *estimate.interval()])


def at_height(method: SurveyInterpolator, targets: Floats, height: float | None) -> Estimate:
    return method.predict(targets, None if height is None else np.full(len(targets), height))


def _survey_work(
    method: SurveyInterpolator, height: float | None, piece: tuple[Ints, Floats]
) -> Floats:
    return columns_of(at_height(method, piece[1], height))


def predict_places(
    method: SurveyInterpolator,
    targets: Floats,
    height: float | None,
    spacing: float,
    workers: Workers,
) -> Floats:
    """(4, m) at a survey's targets (m, 2), with those that are near each other taken together."""
    placed = np.flatnonzero(np.isfinite(targets).all(axis=1))
    placed = placed[
        group_cells((targets[placed] // (_SURVEY_SQUARE * spacing)).astype(np.int64))[0]
    ]
    pieces = ((placed[part], targets[placed[part]]) for part in chunks(len(placed), _SURVEY_PLACES))
    values = np.full((len(COLUMNS), len(targets)), np.nan)
    for (asked, _), answer in workers.map(partial(_survey_work, method, height), pieces):
        values[:, asked] = answer
    return values


@dataclass(frozen=True)
class StationQuery:
    """Questions, each with a place, a row of the series (or -1), and perhaps covariates."""

    targets: Floats
    rows: Ints
    covariates: Floats | None


@dataclass(frozen=True)
class _StationWork:
    method: Method
    series: Series
    query: StationQuery

    def __call__(self, asked: Ints) -> Floats:
        query = self.query
        places, place = np.unique(query.targets[asked] @ [1, 1j], return_inverse=True)
        steps, step = np.unique(query.rows[asked], return_inverse=True)
        covariates = None
        if query.covariates is not None:
            # With the same places' earlier rows, which a method may look back over.
            shape = (steps[-1] + 1, len(places), query.covariates.shape[1])
            covariates = np.full(shape, np.nan, np.float32)
            near = np.flatnonzero(
                (query.rows >= max(0, steps[0] - HISTORY)) & (query.rows <= steps[-1])
            )
            column = pd.Index(places).get_indexer(query.targets[near] @ [1, 1j])
            near, column = near[column >= 0], column[column >= 0]
            covariates[query.rows[near], column] = query.covariates[near]
        method = ThroughMonitors(self.method.build(self.series, steps), self.series, steps)
        estimate = method.predict(np.column_stack([places.real, places.imag]), covariates)
        return np.vstack([columns_of(estimate)[:, step, place], estimate.expected[step, place]])


def predict_rows(method: Method, series: Series, query: StationQuery, workers: Workers) -> Floats:
    """STATION_COLUMNS (5, questions), a span of steps and a few thousand places at a time."""
    values = np.full((len(STATION_COLUMNS), len(query.rows)), np.nan, np.float32)
    work = _StationWork(method, series, query)
    for asked, answer in workers.map(work, _pieces(query, steps_at_once(series))):
        values[:, asked] = answer
    return values


def _pieces(query: StationQuery, steps: int) -> list[Ints]:
    """The questions that have a place and a time, in groups. Copies are few: there may be many."""
    places = np.ascontiguousarray(query.targets, float).view(complex)[:, 0]
    piece = pd.factorize(places)[0] // _PLACES_AT_ONCE
    piece *= query.rows.max() // steps + 1
    piece += query.rows // steps
    piece[(query.rows < 0) | ~np.isfinite(places)] = -1
    return [asked for asked in members(piece) if piece[asked[0]] >= 0]
