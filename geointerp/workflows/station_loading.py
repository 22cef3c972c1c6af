"""Loading a network of stations, and screening it, as every command does."""

import logging
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS

from geointerp.core.arrays import Floats, Ints
from geointerp.core.clock import DAY, HOUR, iso
from geointerp.core.projection import crs_name
from geointerp.errors import InputError, NoDataError, UsageError, describe_counts
from geointerp.methods.contract import WIND
from geointerp.methods.registry import Method
from geointerp.options.commands import RunOptions
from geointerp.options.groups import ReadOptions
from geointerp.reading.stations import Period, read_feed
from geointerp.reading.table import Table
from geointerp.stations import calibration, faults, readiness
from geointerp.stations.assembly import assemble
from geointerp.stations.feed import Feed
from geointerp.stations.model import Network
from geointerp.stations.periods import Request
from geointerp.stations.pollutants import PM25, POLLUTANTS
from geointerp.stations.screening import Screened
from geointerp.stations.steps import UNDATED
from geointerp.workflows.result import Result
from geointerp.workflows.station_rasters import add_rasters
from geointerp.workflows.station_trust import screen_network

log = logging.getLogger(__name__)

_STEPS_TO_TELL = 7  # with no more steps than this, the data's own step is only a guess


@dataclass(frozen=True)
class Loader:
    tables: Sequence[Table]
    options: RunOptions
    method: Method
    result: Result

    @property
    def reading(self) -> ReadOptions:
        """A model's pollutant is the default, and no other will do."""
        reading, model = self.options.reading, self.method.fitted
        if model is None or reading.pollutant or reading.value:
            return reading
        return replace(reading, pollutant=model.training.get("pollutant"))

    def load(self, request: Request | None, max_age: str | None = None) -> tuple[Screened, Ints]:
        """The rows that are asked for, and as much of the past as they depend on.

        Without a request it is all of the data, to learn from.
        """

        def period(newest: float, step: float) -> tuple[float, float]:
            assert request
            start, end = request.period(newest, readiness.patience(step))
            if max_age:
                start, end = min(start, newest - readiness.patience(step)), max(end, newest)
            screened_past = self.method.recipe.history(step) + calibration.look_back(step)
            past = max(screened_past + faults.look_back(step), readiness.MEMORY)
            return start - past - DAY, end

        bounded = request is not None and request.bounded
        network = self.read(request, period if bounded else None)
        if network.means_of == UNDATED and request and request.bounded and request.start:
            raise UsageError("the data has no times, so a time cannot be asked of it")
        if bounded:
            start, end = period(network.newest, network.series.step)
            # A local day may start after its date.
            network = network.between(start, end + network.series.step)
        if not np.isfinite(network.series.value).any():
            raise NoDataError("there are no readings for the time asked")
        screened = screen_network(network, self.options.screening, self.result)
        series = screened.network.series
        rows: Ints | None = np.arange(len(series.time))
        if request:
            rows = request.rows(series, regular=not network.means_of)
        if max_age or rows is None:
            latest = readiness.latest_ready(screened)
            if max_age:
                readiness.check_age(series.time[latest], series.step, max_age)
            rows = np.array([latest]) if rows is None else rows
        return screened, rows

    def with_rasters(self, network: Network, times: Floats | None = None) -> Network:
        return add_rasters(network, self.options.method.covariates, self.method, self.result, times)

    def read(
        self,
        request: Request | None = None,
        period: Callable[[float, float], tuple[float, float]] | None = None,
    ) -> Network:
        """Before screening. `period` gives the times needed, from the newest stamp and the step."""
        model = self.method.fitted
        wanted = self._covariates()
        step = model.settings["step"] if model else None
        crs = CRS.from_wkt(model.training["crs"]) if model and model.training["crs"] else None
        starts: list[float] = []  # of the periods that files were cut down to

        def likely_period(newest: float) -> tuple[float, float]:
            assert period
            start, end = period(newest, step or HOUR)
            starts.append(start)
            return start, end

        def read(needed: Period | None) -> list[Feed]:
            # Copies, since a table remembers what it was cut down to.
            return [read_feed(copy(table), self.reading, needed, wanted) for table in self.tables]

        with self.result.timing("read"):
            feeds = read(likely_period if period else None)
            found = sorted({name for feed in feeds for name in feed.covariates})
            names = wanted if model and wanted is not None else found
            network = assemble(feeds, names, crs)
            self._require_fitted_alike(network)
            if step and network.series.step != step:
                network = assemble(feeds, names, crs, step)
            # Days look back farther than hours do, and the newest rows may have held no readings.
            if period and starts:
                needed = period(network.newest, network.series.step)
                if needed[0] < min(starts) - DAY:
                    network = assemble(read(lambda _: needed), network.covariates, crs, step)
        _require_clear_hours(feeds, request, network.newest)
        _describe(network, self.result)
        return network

    def _covariates(self) -> Sequence[str] | None:
        """Those to read. None is all that look like weather, which a new model will learn from."""
        method = self.method
        if method.fitted:
            return tuple(method.fitted.settings["covariates"])
        if not method.recipe.covariates:
            return ()
        return None if method.learning else WIND

    def _require_fitted_alike(self, network: Network) -> None:
        if (model := self.method.fitted) is None:
            return
        step, series = model.settings["step"], network.series
        if network.means_of:
            raise InputError(
                f"{self.method.path} is for hours or days, and the data has long means"
            )
        if series.step != step and np.isfinite(series.value).any(axis=1).sum() > _STEPS_TO_TELL:
            raise InputError(
                f"{self.method.path} was fitted on steps of {step / HOUR:g} h, but the data has "
                f"steps of {series.step / HOUR:g} h"
            )
        if (fitted := POLLUTANTS[model.training.get("pollutant", PM25.key)]) != network.pollutant:
            raise InputError(
                f"{self.method.path} was fitted on {fitted.name}, not on {network.pollutant.name}"
            )


def _require_clear_hours(feeds: list[Feed], request: Request | None, newest: float) -> None:
    """An hour that the clocks repeat is an error if it is asked for, and else is only left out."""
    for time, message in {
        time: text for feed in feeds for time, text in feed.repeated.items()
    }.items():
        start, end = request.period(max(newest, time), 0) if request else (np.inf, np.inf)
        if start - HOUR < time < end + HOUR:
            raise InputError(message)
        log.warning("%s", message)


def _describe(network: Network, result: Result) -> None:
    series = network.series
    if network.dropped:
        log.info("dropped %s", describe_counts(network.dropped))
    first, last = (iso(each) for each in series.time[[0, -1]])
    cadence = "daily" if series.step == DAY else "hourly"
    cadence = f"one mean a {network.means_of}" if network.means_of else cadence
    when = "with no times" if network.means_of == UNDATED else f"{cadence} from {first} to {last}"
    log.info("%d sites, %s, in %s", len(series.xy), when, crs_name(network.crs))
    result.counts |= {
        "rows_read": network.rows_read,
        "readings": int(np.isfinite(series.value).sum()),
        "sites": len(series.xy),
        "dropped": network.dropped,
    }
    result.details |= {
        "kind": "stations",
        "working_crs": crs_name(network.crs),
        "step_s": series.step,
        "covariates": list(network.covariates),
    }
