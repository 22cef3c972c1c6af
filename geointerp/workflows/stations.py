"""The workflow of a network of stations."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from geointerp.analysis.scoring import clusters, hide_groups
from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, box_points, evenly, extent
from geointerp.core.clock import iso
from geointerp.core.projection import transform
from geointerp.core.raster import Grid, round_number
from geointerp.errors import InputError, NoDataError, UsageError
from geointerp.mapping.footprint import Covered, Footprint
from geointerp.mapping.points import STATION_COLUMNS, StationQuery, predict_rows
from geointerp.methods.contract import Series
from geointerp.methods.plan import Plan, TooLittleData
from geointerp.methods.registry import Method
from geointerp.options.commands import EvalOptions, MapOptions
from geointerp.options.groups import STATIONS, PredictOptions, TrainingOptions
from geointerp.options.summaries import SummaryOptions
from geointerp.reading.points import Points
from geointerp.reading.stations import read_feed
from geointerp.reading.table import Table
from geointerp.stations.assembly import assemble
from geointerp.stations.covariates import wind_to_grid
from geointerp.stations.model import Network
from geointerp.stations.periods import Request, rows_at
from geointerp.stations.pollutants import PM25
from geointerp.stations.readiness import LONGEST_REACH, Attendance, Ground, attendance
from geointerp.stations.screening import Screened
from geointerp.stations.steps import UNDATED
from geointerp.workflows.station_loading import Loader
from geointerp.workflows.station_maps import StationMapper
from geointerp.workflows.station_quantity import Quantity
from geointerp.workflows.station_rasters import read_aod, report_lacking, report_uncovered
from geointerp.workflows.station_steps import period_steps, require_averages, single_steps
from geointerp.workflows.station_trust import report_readiness, report_screening, screen_network
from geointerp.workflows.workflow import Step, Trial, Workflow
from geointerp.writing.mapped import Mapped

if TYPE_CHECKING:
    from geointerp.methods.modelfile import Model


log = logging.getLogger(__name__)

_CELLS_ACROSS = 500  # of a default map
_NARROWEST = 5e3  # metres across a default map
_MARGIN = 0.03  # of its width, beyond the outer stations
_ROUGHLY = 1.3  # the tiling's measure of distance may be off by less than this factor
_HIDDEN_READINGS, _HIDDEN_STATIONS = 0.1, 0.3  # shares that eval holds out
_SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")


def _prior_suits(network: Network) -> bool:
    return network.pollutant == PM25 and not network.means_of


class StationWorkflow(Workflow):
    kind = STATIONS
    columns = STATION_COLUMNS
    _screened: Screened  # these are set by `steps`
    _shown: Network  # whose series is what the maps are made of
    _attendance: dict[int, Attendance]
    _request: Request

    @property
    def _loader(self) -> Loader:
        return Loader(self.tables, self.options, self.method, self.result)

    def steps(self, options: MapOptions) -> list[Step]:
        self._request = request = Request.parse(
            options.prediction.time or "latest", options.reading.timezone, options.summary.per
        )
        summary = options.summary
        self._screened, rows = self._load(request, options.prediction.max_age, summary)
        network = self._screened.network
        quantity = Quantity.of(network, options.summary, errors=False)
        if quantity.name != network.pollutant.name:
            log.info("mapping %s", quantity.name)
        if quantity.running:
            series = replace(network.series, value=quantity.running(network.series.value))
            network = replace(network, series=series)
            rows = require_averages(network, rows, quantity.name)
        found = list(attendance(self._screened, rows))
        report_readiness(network, found, self.result)
        self._shown, self._attendance = network, {each.row: each for each in found}
        self.result.details |= {"times": [], "stations": []}
        if quantity.statistic:
            return period_steps(network, rows, request, self.result)
        return single_steps(network, found, request)

    def _load(
        self,
        request: Request | None,
        max_age: str | None = None,
        summary: SummaryOptions | None = None,
    ) -> tuple[Screened, Ints]:
        screened, rows = self._loader.load(request, max_age)
        network = screened.network
        if not self.method.learning:
            averaged = bool(summary and Quantity.of(network, summary, errors=False).averaged)
            network = self._settle_method(network, averaged=averaged)
        network = self._loader.with_rasters(network, network.series.time[rows] if request else None)
        self.left_out = report_screening(screened, rows, self.options.screening, self.result)
        return replace(screened, network=network), rows

    def _settle_method(self, network: Network, *, averaged: bool) -> Network:
        """The default gives way to kriging where the prior does not serve.

        Averages are of expected values, and the prior's are kriging's.
        """
        method = self.method
        if method.by_default and (averaged or not _prior_suits(network)):
            self.method, series = method.instead("kriging"), network.series
            self.result.details["covariates"] = []
            series = replace(series, covariates=series.covariates[..., :0], names=())
            return replace(network, series=series)
        if method.from_prior and not _prior_suits(network):
            raise UsageError(
                f"--method {method.name} needs a model, except for hours or days of {PM25.name}: "
                "run fit first, and give its output as --model"
            )
        return network

    def maps(self, steps: list[Step], options: MapOptions, *, errors: bool) -> Iterator[Mapped]:
        network, zone = self._shown, self._request.zone
        quantity = Quantity.of(network, options.summary, errors=errors)
        tiling = self._tiling(self._footprint(network, options.layout.blank), options.layout)
        tags = self._step_tags(steps, tiling.grid)
        mapper = StationMapper(self, options, network, self._attendance, quantity, tiling, zone)
        if quantity.statistic:
            yield from mapper.summed_up(steps, tags)
        else:
            yield from mapper.single(steps, tags, errors=errors)

    def _footprint(self, network: Network, reach: float | None) -> Footprint:
        """A model remembers its extent, so the grid stays the same as stations come and go."""
        low, high = extent(network.extent)
        remembered = self.method.fitted and self.method.fitted.training["extent"]
        if remembered and (remembered[0] <= high).all() and (low <= remembered[1]).all():
            low, high = np.array(remembered)
        width = max(float((high - low).max()), _NARROWEST)
        margin = np.maximum(_MARGIN * width, (_NARROWEST - (high - low)) / 2)
        cell = round_number(width / _CELLS_ACROSS, (1, 2, 5, 10))
        # Each step is blanked by its own stations; the tiling only skips what none can reach.
        covered = Covered(network.series.xy, _ROUGHLY * (reach or LONGEST_REACH), cell)
        return Footprint(network.crs, box_points(low - margin, high + margin), cell, [covered])

    def _step_tags(self, steps: list[Step], grid: Grid) -> list[dict[str, str]]:
        network = self._screened.network
        rows = np.array([row for step in steps for row in step.rows], np.int64)
        cells = np.stack(np.meshgrid(evenly(grid.x, 70), evenly(grid.y, 70)), -1).reshape(-1, 2)
        cells = transform(cells, grid.crs, network.crs)
        uncovered, lacking = [], {}
        if len(rows):
            times = network.series.time[rows]
            uncovered = report_uncovered(network, cells, "the map", times, self.result)
            lacking = dict(zip(rows, report_lacking(network, rows, self.result), strict=True))
        found = []
        for step in steps:
            present = [self._attendance[row] for row in step.rows]
            missing = dict.fromkeys(name for row in step.rows for name in lacking[row])
            tags = {
                "TIME": "" if step.time is None else iso(step.time),
                "STATIONS": str(np.any([each.reporting for each in present], axis=0).sum()),
                "STATIONS_EXPECTED": f"{max((each.expected for each in present), default=0):.0f}",
                "SCREENED": str(np.count_nonzero(self._screened.reasons[list(step.rows)])),
                "READY": "yes" if step.ready else "no",
                "MISSING_COVARIATES": ", ".join(missing),
                "PARTIAL_COVARIATES": ", ".join(uncovered),
            }
            if step.period:
                tags |= {"PERIOD": step.period.label, "TIMEZONE": str(step.period.zone)}
                tags |= {"TIME_END": iso(step.period.end), "STEPS": str(len(step.rows))}
            found.append(self._tags() | {name: text for name, text in tags.items() if text})
        self.result.details |= {
            "times": [each["TIME"] for each in found if "TIME" in each],
            "stations": [int(each["STATIONS"]) for each in found],
        }
        return found

    def at(self, points: Points, options: PredictOptions) -> tuple[Points, Floats]:
        times = points.times()
        request = (
            Request.parse(options.time, self.options.reading.timezone) if options.time else None
        )
        if times is not None:
            if request:
                raise UsageError(f"{points.table.path} has its own times; leave out --time")
            request = Request(float(np.nanmin(times)), float(np.nanmax(times)))
        screened, steps = self._load(request or Request.everything(), options.max_age)
        network, series = screened.network, screened.network.series
        places = points.targets(network.crs, network.extent)
        if times is None and network.means_of == UNDATED:
            times = np.full(len(places), series.time[0])
        elif times is None:
            points, times = (
                points.at_each(series.time[steps]),
                np.tile(series.time[steps], len(places)),
            )
        rows = rows_at(series, times)
        used = np.intersect1d(rows, np.flatnonzero(np.isfinite(series.value).any(axis=1)))
        if not len(used):
            raise NoDataError(f"there are no readings at any time in {points.table.path}")
        placed = np.flatnonzero(np.isfinite(places).all(axis=1))
        report_readiness(network, attendance(screened, used), self.result)
        report_lacking(network, used, self.result)
        report_uncovered(network, places[placed], "the points", series.time[used], self.result)
        if options.time == "latest":  # unattended, so it claims no more than the map would
            ground = Ground.of(series.xy, list(attendance(screened, used)))
            rows[placed[~ground.spoken_for(places[placed])[0]]] = -1
        elif far := int(
            (Neighbours(series.xy).nearest(places[placed], 1)[0] > LONGEST_REACH).sum()
        ):
            log.warning(
                "%d points are over %.0f km from any station, where a map would be blank",
                *(far, LONGEST_REACH / 1e3),
            )
        targets, covariates = places.repeat(len(rows) // len(places), axis=0), None
        if given := points.covariates(network.covariates):
            unknown = np.full(len(rows), np.nan, np.float32)
            covariates = np.stack([given.get(name, unknown) for name in network.covariates], -1)
            covariates = wind_to_grid(covariates, network.covariates, targets, network.crs)
        with self.result.timing("interpolate"):
            query = StationQuery(targets, rows, covariates)
            return points, predict_rows(self.method, series, query, self.workers)

    def split(self, options: EvalOptions, test: list[Table] | None) -> Trial:
        network, truth, among = self._hold_out(options, test)
        step, site = np.nonzero(np.isfinite(truth.value) & among)
        if not len(step):
            raise InputError("no held-out reading passes the screening; try another --seed")
        time, value = truth.time[step], truth.value[step, site]
        query = StationQuery(
            truth.xy[site], rows_at(network.series, time), truth.covariates[step, site]
        )
        month = time.astype("datetime64[s]").astype("datetime64[M]").astype(int)
        subsets = {name: (month + 1) % 12 // 3 == number for number, name in enumerate(_SEASONS)}
        subsets["highest tenth"] = value >= np.quantile(value, 0.9)

        def estimate(method: Method) -> Floats | None:
            asked = options.training.steps or options.training.aod or options.method.covariates
            if method.from_prior and (asked or not _prior_suits(network)):
                plan = Plan(options.training.steps, options.compute.seed, progress=self.progress)
                try:
                    method = replace(
                        method, model=self._train(method, network, options.training, plan)
                    )
                except TooLittleData as error:
                    if options.method.method:
                        raise
                    log.warning("%s is left out: %s", method.name, error)
                    return None
            return predict_rows(method, network.series, query, self.workers)

        return Trial(value, estimate, subsets)

    def _hold_out(
        self, options: EvalOptions, test: list[Table] | None
    ) -> tuple[Network, Series, Mask | bool]:
        """The network to show, screened without what is hidden; and which readings to score."""
        loader = self._loader
        raw = loader.with_rasters(loader.read())
        screened = screen_network(raw, options.screening, self.result)
        everything = np.arange(len(raw.series.time))
        self.left_out = report_screening(screened, everything, options.screening, self.result)
        if test:
            feeds = [read_feed(table, loader.reading, None, raw.covariates) for table in test]
            return (
                screened.network,
                assemble(feeds, raw.covariates, raw.crs, raw.series.step).series,
                True,
            )
        hidden = self._hide(raw.series, options.holdout.holdout)
        self.result.details["held_out"] = list(compress(raw.names, np.asarray(hidden.all(axis=0))))
        # A low-cost sensor's calibrated reading is itself an estimate.
        on_monitors = hidden[:, raw.series.reference].any()
        truth, among = screened.network.series, hidden & (raw.series.reference | (not on_monitors))
        del screened  # it is as large as the data
        return (
            screen_network(raw.without(hidden), options.screening, self.result).network,
            truth,
            among,
        )

    def _hide(self, series: Series, how: str | None) -> Mask:
        how = self.result.details["holdout"] = how or "stations"
        shape, seed = series.value.shape, self.options.compute.seed
        if how == "lines":
            raise UsageError("--holdout lines does not apply to stations data")
        if how == "random":
            hidden = np.isfinite(series.value)
            hidden[hidden] = hide_groups(
                np.arange(hidden.sum()), _HIDDEN_READINGS, seed, "readings"
            )
            return hidden
        group = clusters(series.xy) if how == "blocks" else np.arange(shape[1])
        return np.broadcast_to(hide_groups(group, _HIDDEN_STATIONS, seed, how), shape)

    def fit(self, options: TrainingOptions, plan: Plan) -> "Model":
        network = self._load(None)[0].network
        with self.result.timing("train"):
            return self._train(self.method, network, options, plan)

    def _train(
        self, method: Method, network: Network, options: TrainingOptions, plan: Plan
    ) -> "Model":
        aod = read_aod(options.aod, network) if options.aod else None
        model, held_out = method.train(plan, network.series, aod)
        model.training.update(
            held_out=list(compress(network.names, held_out)),
            crs=network.crs and network.crs.to_wkt(),
            extent=extent(network.extent).tolist(),
            pollutant=network.pollutant.key,
        )
        return model
