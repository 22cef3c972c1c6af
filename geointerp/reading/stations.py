"""Station tables, long or wide."""

import logging
import re
import time as system_time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyproj import CRS

from geointerp.core.arrays import Floats, Mask
from geointerp.core.clock import DAY
from geointerp.core.projection import crs_name
from geointerp.core.reasons import Reason
from geointerp.errors import InputError
from geointerp.options.groups import ReadOptions
from geointerp.reading import cells
from geointerp.reading.concentrations import Concentrations
from geointerp.reading.conflicts import disagreeing, separating_column
from geointerp.reading.covariates import covariate_columns, read_covariates
from geointerp.reading.files import SHEET
from geointerp.reading.parquet import ParquetTable
from geointerp.reading.positions import PositionColumns, find_positions
from geointerp.reading.sites import Sites, own_columns
from geointerp.reading.step_times import read_calendar, read_step_times, repeated_hours
from geointerp.reading.table import Table
from geointerp.reading.times import TimeColumns, find_times, seconds_of
from geointerp.reading.vendors import LOW_COST
from geointerp.reading.vocabulary import candidates, is_known
from geointerp.stations.feed import Feed
from geointerp.stations.revisions import KEY

log = logging.getLogger(__name__)

# From the newest stamp in a file to the first and last times worth reading.
Period = Callable[[float], tuple[float, float]]
_ZONES_AND_ENDS = 2 * DAY  # more than a zone and an ending stamp can move a time together
_NATIONAL = 10  # times more stations in a list than in the data
_MOST_REVISIONS = 4  # of a daily value; more rows than this for most days are the day's hours


@dataclass(frozen=True)
class _Columns:
    """What a station table's columns are for."""

    times: TimeColumns | None
    calendar: list[str]  # without times: any columns of the year and the month
    positions: PositionColumns | None
    readings: Concentrations
    station: list[str]
    instrument: list[str]
    flags: list[cells.Flag]
    filters: list[tuple[str, str, bool]]  # a column, a pattern, and whether matching rows stay
    others: dict[str, str]  # by role

    @classmethod
    def find(cls, table: Table, options: ReadOptions) -> "_Columns":
        if options.stations:
            options = own_columns(table, options, "x", "y", "station")
        times = find_times(table, options.time_column, stations=True)
        year, month = table.find("year"), table.find("month")
        if times and times.columns == [year]:
            times = None
        calendar = list(filter(None, [year, month])) if year and not times else []
        positions = find_positions(table, options, "stations")
        if positions is None and options.stations is None:
            raise table.lacks("positions", "; name them with --x and --y, or give --stations")
        readings, export = Concentrations.find(table, options), table.export
        station = [table.find("station", options.station)]
        if export.station and not options.station:
            station = [candidates(table.columns, (each,))[0] for each in export.station]
        if not readings.columns and (positions or any(station)):
            raise readings.lacking()
        filters = [
            (column, pattern, False)
            for name, pattern in export.discard.items()
            for column in candidates(table.columns, (name,))
        ]
        if options.where:
            filters.append((*cells.selection(table, options.where, "--where"), True))
        roles = ("revised", "averaging", "grade", "low_cost", "reference")
        return cls(
            times,
            calendar,
            positions,
            readings,
            list(filter(None, station)),
            # Two codes for one pollutant are two methods of measuring it.
            list(filter(None, [table.find("instrument", options.instrument), readings.parameter])),
            cells.find_flags(table, next(iter(readings.columns), ""), options.valid, stations=True),
            filters,
            {role: column for role in roles if (column := table.find(role))},
        )

    @property
    def text(self) -> list[str]:
        """The columns that are never taken for numbers."""
        selecting = [column for column, _, _ in self.filters]
        labelled = [*self.station, *self.instrument, *filter(None, [self.readings.unit])]
        times = self.times.columns if self.times else self.calendar
        return [*times, *labelled, *selecting, *self.others.values()]

    @property
    def used(self) -> list[str]:
        places = self.positions.columns if self.positions else []
        return [*self.text, *places, *self.readings.columns, *(each.column for each in self.flags)]


def read_feed(
    table: Table,
    options: ReadOptions,
    period: Period | None = None,
    wanted: Collection[str] | None = None,
) -> Feed:
    """`wanted` names the covariates to read; by default, every column that looks like one."""
    columns = _Columns.find(table, options)
    readings, wide = columns.readings, not columns.readings.columns
    sites = _narrow(table, columns, period)
    extra = {} if wide else covariate_columns(table, columns.used, wanted)
    frame = table.read(table.columns if wide else [*columns.used, *extra.values()], columns.text)
    left_out = Counter(table.left_out)
    frame = _selected(table, frame, columns, left_out)

    station = _stations(table, frame, columns)
    if columns.times:
        steps = read_step_times(columns.times, frame, options, station.codes)
    else:
        steps = read_calendar(table, frame, columns.calendar, options)
    shared = {
        "station": station,
        "instrument": cells.joined_labels(frame, columns.instrument),
        "low_cost": _low_cost(table, frame, columns.others),
        "time": steps.start,
        "period": steps.period.astype(np.float32),
        "revised": _revision_order(table, frame, columns.others.get("revised"), options),
    }
    fault = np.zeros(len(frame), np.int8)
    fault[cells.flagged_invalid(table, frame, columns.flags)] = Reason.FLAGGED
    fault[np.isnan(steps.start)] = Reason.NO_TIME
    fault[steps.changing] = Reason.CLOCK_CHANGE
    covariates = read_covariates(table, frame, extra, wanted)
    rows = pd.DataFrame({**shared, "fault": fault, **covariates}, frame.index, copy=False)
    if columns.positions:
        xy, crs = columns.positions.read(frame)
        rows, sites = rows.assign(x=xy[:, 0], y=xy[:, 1]), xy if sites is None else sites

    measures = readings.columns or _station_columns(table, columns)
    rows, impossible = _with_values(rows, frame, readings, measures, options.units)
    if not columns.positions:
        rows, sites, crs = _with_positions(rows, options)
    assert sites is not None
    rows["fault"] = _faults(rows, impossible, crs)

    measured = np.isfinite(rows["value"].to_numpy()).reshape(len(measures), -1).any(axis=0)
    repeated = repeated_hours(columns.times, steps, measured) if columns.times else {}
    if not columns.times:
        _require_one_each(table, rows)
    _require_told_apart(table, rows, [*columns.used, *measures])
    log.info(
        "%s: %s rows of %s at stations (%s)%s%s",
        *(table.path.name, f"{len(rows):,}", readings.pollutant.name, crs_name(crs)),
        f", with {', '.join(covariates)}" if covariates else "",
        table.export.name and f", from {table.export.name}",
    )
    rows = rows.reset_index(drop=True)
    return Feed(rows, crs, tuple(covariates), sites, readings.pollutant, dict(+left_out), repeated)


def _narrow(table: Table, columns: _Columns, period: Period | None) -> Floats | None:
    """Have Parquet skip the hours that are not needed. Returns the positions of all its rows."""
    column = columns.times.time if columns.times else None
    if period is None or column is None or not isinstance(table, ParquetTable):
        return None
    if (stamps := table.stamps(column)) is None or stamps.empty:
        return None
    seconds = seconds_of(pd.DatetimeIndex(stamps))
    past = seconds[seconds < system_time.time() + DAY]
    places = None
    if columns.positions:
        places = columns.positions.read(table.distinct(columns.positions.columns))[0]
    start, end = period(float((past if len(past) else seconds).max()))
    table.keep_between(column, start - _ZONES_AND_ENDS, end + _ZONES_AND_ENDS)
    return places


def _selected(
    table: Table, frame: pd.DataFrame, columns: _Columns, left_out: Counter[str]
) -> pd.DataFrame:
    """The rows of this pollutant that no filter rules out. The others are counted."""
    readings = columns.readings
    if not (own := readings.of_pollutant(frame)).all():
        if not own.any() and not table.path.is_dir():
            found = cells.labels(frame[readings.parameter]).categories[:8]
            raise InputError(
                f"{table.path} has no {readings.pollutant.name} rows, only {', '.join(found)}; "
                "see --pollutant"
            )
        left_out["other pollutant"], frame = int((~own).sum()), frame[own]
    for column, pattern, stays in columns.filters:
        kept = cells.matches(frame[column], pattern) == stays
        left_out[f"ruled out by {column}"], frame = int((~kept).sum()), frame[kept]
    return frame


def _stations(table: Table, frame: pd.DataFrame, columns: _Columns) -> "pd.Categorical":
    pattern = table.export.station_in_file_name
    if not columns.station and pattern and (found := re.match(pattern, table.path.name)):
        return cells.labels(pd.Series(found[0], frame.index))
    return cells.joined_labels(frame, columns.station)


def _low_cost(table: Table, frame: pd.DataFrame, columns: dict[str, str]) -> Mask:
    low_cost = np.full(len(frame), table.export.low_cost)
    if "grade" in columns:
        low_cost |= cells.matches(frame[columns["grade"]], f".*({LOW_COST.pattern}).*")
    if "low_cost" in columns:
        low_cost |= cells.is_true(frame[columns["low_cost"]])
    if "reference" in columns:
        low_cost |= cells.is_false(frame[columns["reference"]])
    return low_cost


def _revision_order(
    table: Table, frame: pd.DataFrame, column: str | None, options: ReadOptions
) -> Floats:
    if column is None:
        return np.zeros(len(frame), np.float32)
    if not table.holds(column, r".*\d[-/:.]\d+[-/:.]\d.*"):
        return np.nan_to_num(table.numbers(frame[column], strict=False))
    stamps = TimeColumns(table, column, ()).parse(frame, options, stations=True)
    return np.nan_to_num(stamps.seconds - np.nan_to_num(stamps.offset))


def _station_columns(table: Table, columns: _Columns) -> list[str]:
    """Of a wide table: all that have no other use."""
    taken = {*columns.used, SHEET}
    found = [each for each in table.columns if each not in taken and not each.startswith("(")]
    if not found or all(map(is_known, found)):
        raise columns.readings.lacking()
    return found


def _with_values(
    rows: pd.DataFrame,
    frame: pd.DataFrame,
    readings: Concentrations,
    measures: list[str],
    units: str | None,
) -> tuple[pd.DataFrame, Mask]:
    """One row for each reading. A table may have a column for each station or channel."""
    if readings.columns and len(measures) == 1:
        value, impossible = readings.read(frame, measures[0], units)
        return rows.assign(value=value), impossible
    again = np.tile(np.arange(len(frame)), len(measures))
    described = frame[list(filter(None, [readings.parameter, readings.unit]))].take(again)
    numbers = [readings.table.numbers(frame[each], strict=False) for each in measures]
    name = measures[0]
    value, impossible = readings.read(
        described.assign(**{name: np.concatenate(numbers)}), name, units
    )
    column = pd.Categorical.from_codes(
        np.arange(len(measures)).repeat(len(frame)), pd.Index(measures, dtype="str")
    )
    role = "instrument" if readings.columns else "station"
    return rows.take(again).assign(value=value, **{role: column}), impossible


def _with_positions(
    rows: pd.DataFrame, options: ReadOptions
) -> tuple[pd.DataFrame, Floats, CRS | None]:
    """The rows at their stations' positions, those positions, and their CRS."""
    assert options.stations is not None
    sites, names = Sites.read(options.stations, options), rows["station"].cat
    if len(rows) and names.categories.empty:
        raise InputError(f"the data has no station ids to look up in {sites.path}; see --station")
    places = sites.locate(names.categories)
    x, y = np.vstack([places, [np.nan, np.nan]])[names.codes].T
    # The whole list keeps the grid the same from hour to hour, unless it is of a far larger area.
    extent = places if _NATIONAL * len(places) < len(np.unique(sites.xy, axis=0)) else sites.xy
    return rows.assign(x=x, y=y), extent, sites.crs


def _faults(rows: pd.DataFrame, impossible: Mask, crs: CRS | None) -> np.ndarray:
    x, y, value = (rows[name].to_numpy() for name in ("x", "y", "value"))
    fault = rows["fault"].to_numpy().copy()
    for found, reason in (
        (np.isnan(value), Reason.NO_VALUE),
        (impossible, Reason.SENTINEL),
        (np.isnan(x + y) | ((x == 0) & (y == 0) & (crs is not None)), Reason.NO_POSITION),
    ):
        fault[found & (fault == 0)] = reason
    return fault


def _require_one_each(table: Table, rows: pd.DataFrame) -> None:
    """Without times, a station's second value is no revision: its time was not recognised."""
    usable = rows[rows["fault"] == 0].reset_index(drop=True)
    if len(disagreeing(usable[[*KEY, "revised"]], usable["value"].to_numpy())):
        raise table.lacks(
            "time column",
            ", and a station has several values. Name it with --time-column, or choose rows with "
            "--where",
        )


def _require_told_apart(table: Table, rows: pd.DataFrame, used: list[str]) -> None:
    """Rows for one instrument and time that disagree are revisions, unless they are two things."""
    unused = len(set(table.columns) - set(used))
    daily = bool((rows["period"] == DAY).any())
    if not unused and not daily:
        return
    usable = rows["fault"].to_numpy() == 0
    keys = rows.loc[usable, [*KEY, "period", "revised"]]
    conflicts = disagreeing(keys, rows["value"].to_numpy()[usable])
    if column := separating_column(table, conflicts, used):
        raise InputError(
            f"{table.path} has different readings for one station and time, which {column!r} "
            f"tells apart. Choose among them with --where '{column}=VALUE', or give it as "
            "--instrument or --time-column if it is that"
        )
    if daily and len(conflicts) >= max(
        len(keys) / 2, _MOST_REVISIONS * len(conflicts.drop_duplicates()), 1
    ):
        raise InputError(
            f"{table.path} has many readings for each station and date, but no time of day"
        )
