"""grid: from readings to maps."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from geointerp import __version__
from geointerp.arrays import Floats, Ints, chunks
from geointerp.clock import iso
from geointerp.errors import BusyError, GeointerpError, OutputError, UsageError
from geointerp.jobs.layout import (
    Footprint,
    Tile,
    Tiling,
    plan_grid,
    station_footprint,
    survey_footprint,
)
from geointerp.jobs.models import Method
from geointerp.jobs.networks import load_network, report_lacking
from geointerp.jobs.products import Products
from geointerp.jobs.record import Result
from geointerp.jobs.surveys import load_base, load_survey, open_data, target_heights
from geointerp.jobs.workers import Workers, hire
from geointerp.methods.contract import Interpolator
from geointerp.methods.pdg.method import Pdg
from geointerp.methods.training import Progress
from geointerp.options import GridOptions, PathLike, Paths, as_paths
from geointerp.projection import crs_name, parse_crs
from geointerp.raster import Map
from geointerp.reading.table import Table
from geointerp.stations.model import Network
from geointerp.stations.periods import Request, check_age
from geointerp.survey.corrections.reference import field_direction
from geointerp.writing.geotiff import publish_geotiff
from geointerp.writing.publishing import GEOTIFF, Publication, check_outputs

log = logging.getLogger(__name__)

PM25_LEGEND = (5, 10, 15, 25, 35, 50, 75, 115, 150, 250, 350)  # µg/m³
_TILE_SIDE = 1400  # cells
_BATCH_VALUES = 6_000_000  # cells times time steps that are held at once


def grid(
    data: Paths, output: PathLike, *, progress: Progress | None = None, **options: Any
) -> Result:
    """Map a survey, or time steps of a station network, to a GeoTIFF and other files."""
    chosen, paths = GridOptions.parse(options), as_paths(data)
    result, products = Result.begin("grid", paths, chosen), Products.asked(Path(output), chosen)
    check_outputs(products.with_suffixes(), result.inputs, chosen.overwrite or chosen.skip_existing)
    if chosen.crs:
        parse_crs(chosen.crs, "--crs")
    kind, tables = open_data(paths, chosen)
    method = Method.choose(kind, chosen)
    result.details |= {"method": method.name, "device": method.device.type}
    with hire(chosen.scheduler) as workers:
        job = _Job(chosen, method, result, workers, progress)
        (job.map_survey if kind == "survey" else job.map_stations)(tables, products)
    return result


@dataclass(frozen=True)
class _Predict:
    """From a tile to its mean and sigma. It is an object so that it can be sent to a worker."""

    interpolator: Interpolator
    height: float | None = None

    def __call__(self, tile: Tile) -> Sequence[Floats]:
        estimate = self.interpolator.predict(
            tile.targets, target_heights(self.height, len(tile.targets))
        )
        return estimate.mean.astype(np.float32), estimate.sigma.astype(np.float32)


@dataclass(frozen=True)
class _Job:
    options: GridOptions
    method: Method
    result: Result
    workers: Workers
    progress: Progress | None

    def _tiling(self, footprint: Footprint) -> Tiling:
        grid = plan_grid(footprint, self.options)
        log.info(
            "%s onto %d by %d cells of %g, in %s",
            self.method.name,
            *grid.shape[::-1],
            grid.cell[0],
            crs_name(grid.crs),
        )
        self.result.details |= {
            "crs": crs_name(grid.crs),
            "cell": grid.cell,
            "shape": grid.shape,
            "bounds": grid.bounds,
        }
        return Tiling(grid, footprint, self.options)

    def _fill(
        self, tiling: Tiling, work: Callable[[Tile], Sequence[Floats]], layers: int, steps: int = 1
    ) -> Floats:
        """(layers, steps, rows, columns), from the first `layers` of each tile's answers."""
        planes = np.full((layers, steps, *tiling.grid.shape), np.nan, np.float32)
        side = _TILE_SIDE // (3 if self.workers.remote else 1)
        with self.result.timing("interpolate"):
            for tile, answers in self.workers.map(work, tiling.tiles(side)):
                for plane, answer in zip(
                    planes[..., tile.rows, tile.columns], answers, strict=False
                ):
                    plane[:, tile.filled] = answer
                if self.progress and self.result.details["kind"] == "survey":
                    self.progress(
                        tile.rows.start * planes.shape[3]
                        + tile.filled.shape[0] * tile.columns.stop,
                        planes[0].size,
                    )
        return planes

    def _tags(self) -> dict[str, str]:
        tags = {
            "TIFFTAG_SOFTWARE": f"geointerp {__version__}",
            "METHOD": self.method.name,
            "SEED": str(self.options.seed),
        }
        names = [os.fsencode(path.name).decode(errors="replace") for path in self.result.inputs]
        tags["INPUTS"] = ", ".join(names[:50]) + ", ..." * (len(names) > 50)
        return tags | ({"MODEL": self.method.path.name} if self.method.model else {})

    def map_survey(self, tables: list[Table], products: Products) -> None:
        options, result, count = self.options, self.result, self.options.realisations or 0
        if count and self.method.name != "pdg":
            raise UsageError("--realisations needs --method pdg")
        samples = [products.map.with_stem(f"{products.map.stem}-{n + 1}") for n in range(count)]
        outputs = [*products.paths, *samples]
        if options.skip_existing and all(path.exists() for path in outputs):
            return
        check_outputs(
            [*products.with_suffixes(), *((path, GEOTIFF) for path in samples)],
            result.inputs,
            options.overwrite or options.skip_existing,
        )
        with Publication(*outputs) as publication:
            survey = load_survey(tables, options, result)
            readings, spacing = survey.readings(), survey.pattern.spacing
            tiling = self._tiling(survey_footprint(survey))
            with result.timing("interpolate"):
                interpolator = self.method.for_survey(readings, errors=bool(products.sigma))
            planes = self._fill(
                tiling, _Predict(interpolator, options.height), 1 + bool(products.sigma)
            )[:, 0]
            facts = {
                "line_spacing_m": spacing,
                "corrections": "; ".join(survey.notes) or "none",
                **field_direction(survey, options.igrf),
            }
            facts |= {"height_m": options.height} if options.height is not None else {}
            tags = self._tags() | {name.upper(): str(fact) for name, fact in facts.items()}
            field = Map(tiling.grid, planes[0], survey.quantity, "nT", tags)
            with result.timing("write"):
                result.counts |= products.write(publication, field, planes[-1], options)
                if products.report:
                    from geointerp.writing.report import write_report

                    with publication.draft(products.report) as draft:
                        write_report(draft, survey, load_base(options), result.settings, field)
            for number, path in enumerate(samples):
                values = self._fill(
                    tiling, _Realise(cast(Pdg, interpolator), (options.seed, number), options), 1
                )[0, 0]
                publish_geotiff(
                    publication,
                    path,
                    replace(field, values=values, tags=tags | {"REALISATION": str(number + 1)}),
                )
        result.outputs += outputs

    def map_stations(self, tables: list[Table], products: Products) -> None:
        options, result = self.options, self.result
        request = Request.parse(options.time or "latest", options.timezone)
        network = load_network(tables, options, self.method, result, request)
        series, rows = network.series, request.rows(network.series)
        check_age(series.time[rows[-1]] + series.step, options.max_age)
        products.require_stamps(len(rows))
        outputs = {row: products.at(series.time[row]) for row in rows}
        if options.skip_existing:
            outputs = {
                row: each
                for row, each in outputs.items()
                if not all(path.exists() for path in each.paths)
            }
        check_outputs(
            [pair for each in outputs.values() for pair in each.with_suffixes()],
            result.inputs,
            options.overwrite or options.skip_existing,
        )
        result.counts["skipped_steps"], rows = (
            len(rows) - len(outputs),
            np.array(list(outputs), int),
        )
        result.details["times"] = [iso(series.time[row]) for row in rows]
        missing = dict(zip(rows, report_lacking(network, rows, result), strict=True))

        tiling, failures = (
            self._tiling(
                station_footprint(
                    network, self.method.model and self.method.model.training["extent"]
                )
            ),
            list[GeointerpError](),
        )
        for batch in chunks(len(rows), min(48, _BATCH_VALUES // int(np.prod(tiling.grid.shape)))):
            failures += self._map_steps(
                network, tiling, {row: outputs[row] for row in rows[batch]}, missing
            )
            if self.progress:
                self.progress(batch.stop, len(rows))
        if failures:
            others = f" ({len(failures)} of {len(rows)} time steps failed)"
            raise type(failures[0])(f"{failures[0]}{others if len(rows) > 1 else ''}")

    def _map_steps(
        self,
        network: Network,
        tiling: Tiling,
        outputs: dict[int, Products],
        missing: dict[int, list[str]],
    ) -> list[GeointerpError]:
        """Map a batch of time steps. One that cannot be written does not stop the others."""
        failures: list[GeointerpError] = []
        with ExitStack() as stack:
            held = {}
            for row, products in outputs.items():
                try:
                    own = stack.enter_context(ExitStack())
                    held[row] = own, own.enter_context(Publication(*products.paths))
                except (BusyError, OutputError) as error:
                    failures.append(error)
            if not held:
                return failures
            rows: Ints = np.array(list(held))
            with self.result.timing("interpolate"):
                work = _Predict(self.method.for_stations(network.series, rows))
            planes = self._fill(tiling, work, 1 + bool(self.options.sigma), len(rows))
            for step, (row, (own, publication)) in enumerate(held.items()):
                tags = self._tags() | {"TIME": iso(network.series.time[row])}
                tags |= {"MISSING_COVARIATES": ", ".join(missing[row])} if missing[row] else {}
                field = Map(tiling.grid, planes[0, step], "PM2.5", "µg/m³", tags, PM25_LEGEND)
                try:
                    with self.result.timing("write"), own:
                        self.result.counts |= outputs[row].write(
                            publication, field, planes[-1, step], self.options
                        )
                    self.result.outputs += outputs[row].paths
                except OutputError as error:
                    failures.append(error)
        return failures


@dataclass(frozen=True)
class _Realise:
    pdg: Pdg
    seed: tuple[int, int]
    options: GridOptions

    def __call__(self, tile: Tile) -> Sequence[Floats]:
        heights = target_heights(self.options.height, len(tile.targets))
        return [self.pdg.sample(tile.targets, self.seed, self.options.sampling_steps, heights)]
