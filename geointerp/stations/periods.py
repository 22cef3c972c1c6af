"""Which time steps a request means."""

import logging
import time as system_time
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from geointerp.arrays import Floats, Ints
from geointerp.clock import DAY, HOUR, iso, time_zone
from geointerp.errors import NoDataError, UsageError
from geointerp.methods.contract import Series

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """From `start` to `end`, both included; or the latest step, if they are None."""

    start: float | None = None
    end: float | None = None
    by_date: bool = False  # the ends are dates with no time of day

    @classmethod
    def parse(cls, text: str, timezone: str | None) -> "Request":
        if text == "latest":
            return cls()
        first, _, last = text.partition("/")
        try:
            ends = [datetime.fromisoformat(each.strip()) for each in (first, last or first)]
        except ValueError:
            raise UsageError(
                f"--time takes latest, a time such as 2019-01-12T08:00Z, or START/END, not {text!r}"
            ) from None
        start, end = (
            each.replace(
                tzinfo=each.tzinfo or (time_zone(timezone) if timezone else UTC)
            ).timestamp()
            for each in ends
        )
        if end < start:
            raise UsageError(f"--time {text} ends before it starts")
        by_date = len((last or first).strip()) <= 10
        return cls(start, end + (DAY - 1 if by_date and last else 0), by_date)

    def period(self, newest: float) -> tuple[float, float]:
        return (
            (newest - DAY, newest)
            if self.start is None or self.end is None
            else (self.start, self.end)
        )

    def rows(self, series: Series) -> Ints:
        """The rows that are asked for and have readings."""
        counts = np.isfinite(series.value).sum(axis=1)
        reported = np.flatnonzero(counts)
        if self.start is None or self.end is None:
            return _latest(series, reported, counts)
        # A daily step that starts at local midnight belongs to the date that holds most of it.
        time = series.time + (DAY / 2 if self.by_date and series.step == DAY else 0)
        end = self.end + (
            DAY - 1 if self.by_date and series.step == DAY and self.start == self.end else 0
        )
        start = self.start if self.by_date and series.step == DAY else self.start - series.step + 1
        asked = np.flatnonzero((time >= start) & (time <= end) & (counts > 0))
        if not len(asked):
            span = iso(self.start) + (f" to {iso(self.end)}" if self.end > self.start else "")
            raise NoDataError(f"there are no readings for {span}")
        if (empty := round((self.end - self.start + 1) / series.step + 0.49) - len(asked)) > 0:
            log.warning("%d of the time steps asked for have no readings, and are left out", empty)
        return asked


def _latest(series: Series, reported: Ints, counts: Ints) -> Ints:
    """The newest step that a fair share of the stations have reported."""
    recent = reported[-24:]
    chosen = recent[counts[recent] >= np.median(counts[recent]) / 4][-1:]
    if chosen[0] != reported[-1]:
        log.info(
            "%s has only %d readings so far, so the latest step is taken as %s",
            iso(series.time[reported[-1]]),
            counts[reported[-1]],
            iso(series.time[chosen[0]]),
        )
    return chosen


def rows_at(series: Series, times: Floats) -> Ints:
    """The row whose step holds each time, or -1. A daily step is matched to the nearest start."""
    times = np.nan_to_num(times, nan=-1e18) + (DAY / 2 - 1) * (series.step == DAY) * (
        times % DAY == 0
    )
    row = np.searchsorted(series.time, times, "right") - 1
    return np.where((row >= 0) & (times - series.time[row] < series.step), row, -1)


def check_age(newest: float, max_age: str | None) -> None:
    """`newest` is when the newest reading ended."""
    if (
        max_age
        and (age := system_time.time() - newest)
        > float(max_age[:-1]) * {"m": 60, "h": HOUR, "d": DAY}[max_age[-1]]
    ):
        raise NoDataError(
            f"the newest readings ended at {iso(newest)}, {age / HOUR:,.1f} h ago: older than "
            f"--max-age {max_age}"
        )
