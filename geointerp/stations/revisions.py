"""Which rows of several feeds stand: one averaging time, no future, and the last revision."""

import logging
import time as system_time
from collections import Counter

import numpy as np
import pandas as pd

from geointerp.core.arrays import Mask
from geointerp.core.clock import DAY, FARTHEST_ZONE, HOUR, iso
from geointerp.errors import InputError
from geointerp.stations.steps import SHORTEST_MONTH

log = logging.getLogger(__name__)

KEY = ["station", "instrument", "time", "x", "y"]
_CLOCK_ERROR = 600.0  # seconds by which a logger's clock, or this machine's, may be off
_FEWEST_DAYS = 3  # of readings at one time of day only, before a station counts as daily


def latest_revisions(rows: pd.DataFrame, dropped: Counter[str]) -> pd.DataFrame:
    """The rows that stand. The others are counted in `dropped`."""
    for reason, find in (
        ("other averaging time", _other_averaging_time),
        ("in the future", _in_the_future),
    ):
        if (found := find(rows)).any():
            dropped[reason], rows = int(found.sum()), rows[~found]
    if rows["revised"].any():
        rows = rows.sort_values("revised", kind="stable")
    # The last revision stands even if it is invalid: that is how a reading is withdrawn.
    superseded = rows.duplicated(KEY, keep="last") & rows["station"].notna() & rows["time"].notna()
    if superseded.any():
        dropped["revised or duplicate"] = int(superseded.sum())
    return rows[~superseded]


def _other_averaging_time(rows: pd.DataFrame) -> Mask:
    """Longer means among hourly readings, or else all but the daily, monthly or annual ones."""
    period, usable = rows["period"].to_numpy(), rows["fault"].to_numpy() == 0
    if not usable.any():  # their own faults are then the cause to name
        return usable
    longer = period > HOUR
    if (usable & ~longer).any():
        return longer | _of_daily_stations(rows, usable & ~longer)
    if not (period[usable] == DAY).any():
        if SHORTEST_MONTH <= (shortest := period[usable].min()) < np.inf:
            return np.asarray(period != shortest)
        raise InputError(
            f"the readings are means over {shortest / HOUR:g} hours, and only hourly, daily, "
            "monthly or annual ones can be mapped"
        )
    return np.asarray(period != DAY)


def _of_daily_stations(rows: pd.DataFrame, usable: Mask) -> Mask:
    """Stations that report once a day in an hourly network: their value is not that hour's."""
    station = rows["station"].cat.codes.to_numpy(np.int64) + 1
    hour = (np.nan_to_num(rows["time"].to_numpy()) // HOUR).astype(np.int64) % 24
    size = int(station.max()) + 1
    counts = np.bincount((station * 24 + hour)[usable], minlength=size * 24).reshape(size, 24)
    hours_of_day = (counts > 0).sum(axis=1)
    daily = (hours_of_day == 1) & (counts.sum(axis=1) >= _FEWEST_DAYS)
    round_the_clock = hours_of_day > 12
    return np.asarray(daily[station] & np.isnan(rows["period"].to_numpy()) & round_the_clock.any())


def _in_the_future(rows: pd.DataFrame) -> Mask:
    """A few stray stamps. A whole feed that runs ahead of the clock is in some other zone."""
    now, time = system_time.time(), rows["time"].to_numpy()
    usable = rows["fault"].to_numpy() == 0
    # A date is local, so it may begin before it does in UTC.
    ahead = time - now - np.where(rows["period"].to_numpy() == DAY, FARTHEST_ZONE, _CLOCK_ERROR)
    future: Mask = ahead > 0
    if not (future & usable).any():
        return future
    place = rows[["x", "y"]]
    early = len(place[usable & future & (ahead < FARTHEST_ZONE)].drop_duplicates())
    active = len(place[usable & (np.abs(ahead) < DAY)].drop_duplicates())
    if early > active / 2:
        raise InputError(
            f"most stations have readings from the future: it is now {iso(now)}, and they go on "
            f"to {iso(time[usable].max())}. Give the stamps' --timezone, or --hour-ending"
        )
    if not (usable & ~future).any():
        log.warning("every stamp lies in the future, so these cannot be measurements")
        return np.zeros(len(rows), bool)
    return future
