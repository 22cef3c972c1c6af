"""grid: from readings to map files."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geointerp.commands.deliveries import Deliveries, Districts, blank_products, named_outputs
from geointerp.commands.run import begin, finish
from geointerp.core.projection import parse_crs
from geointerp.errors import BusyError, GeointerpError, NoDataError, OutputError, UsageError
from geointerp.mapping.workers import connect
from geointerp.methods.plan import Progress
from geointerp.options.commands import GridOptions
from geointerp.options.groups import STATIONS
from geointerp.options.parsing import PathLike, Paths, as_paths
from geointerp.reading.markers import read_targets
from geointerp.workflows.opening import open_workflow
from geointerp.workflows.result import Result
from geointerp.workflows.workflow import Step
from geointerp.writing.geotiff import read_tags
from geointerp.writing.mapped import Mapped
from geointerp.writing.ownership import is_published
from geointerp.writing.products import Products
from geointerp.writing.publishing import Publication, check_outputs

log = logging.getLogger(__name__)


@GridOptions.shown_by
def grid(
    data: Paths, output: PathLike, *, progress: Progress | None = None, **options: Any
) -> Result:
    """Map a survey, or the hours, days or years of a station network, to a grid and other files."""
    chosen, paths = GridOptions.parse(options), as_paths(data)
    products = Products.of(Path(output), chosen, read_targets(chosen.products.targets))
    result = begin("grid", paths, chosen, named_outputs(products, chosen))
    if chosen.layout.crs:
        parse_crs(chosen.layout.crs, "--crs")
    workflow = open_workflow(paths, chosen, result, progress)
    if chosen.products.realisations and not workflow.method.recipe.samples:
        raise UsageError("--realisations needs --method pdg")
    zones, population = chosen.exposure.zones, chosen.exposure.population
    districts = Districts(zones, population, chosen.exposure.exposure) if zones else None
    with connect(chosen.prediction.scheduler, chosen.compute.device) as workflow.workers:
        asked = workflow.steps(chosen)
        stations, several = workflow.kind == STATIONS, len(asked) > 1
        deliveries = Deliveries(products, districts, stations=stations, several=several)
        deliveries.each_step.require_stamps(len(asked))
        # A file of the whole range needs every step.
        steps = [
            step for step in asked if deliveries.ranges or not _is_done(step, deliveries.at(step))
        ]
        result.counts["skipped_steps"] = len(asked) - len(steps)
        outputs = deliveries.with_suffixes(steps)
        check_outputs(outputs, [*paths, *chosen.input_files], chosen.replaces)
        maps = workflow.maps(steps, chosen, errors=bool(chosen.products.sigma))
        if districts:
            maps = map(districts.with_borders, maps)
        failures = _deliver(steps, maps, deliveries, result, alone=not several)
    finish(workflow)
    _raise_first(failures, len(steps))
    return result


def _deliver(
    steps: list[Step],
    maps: Iterator[Mapped],
    deliveries: Deliveries,
    result: Result,
    *,
    alone: bool,
) -> list[GeointerpError]:
    """A time step that cannot be written does not stop the others. If all fail, that is raised."""
    failures: list[GeointerpError] = []
    with deliveries.recording() as record:
        for step in steps:
            own = maps
            if deliveries.ranges:
                own = iter([mapped := next(maps)])
                with result.timing("write"):
                    record(mapped)
            try:
                _publish(step, own, deliveries.at(step), result, alone=alone)
            except (BusyError, NoDataError, OutputError) as error:
                failures.append(error)
        if len(failures) == len(steps):
            _raise_first(failures, len(steps))
    result.outputs += deliveries.ranges
    return failures


def _raise_first(failures: list[GeointerpError], steps: int) -> None:
    if failures:
        tally = f" ({len(failures)} of {steps} time steps failed)" if steps > 1 else ""
        raise type(failures[0])(f"{failures[0]}{tally}")


def _is_done(step: Step, products: Products) -> bool:
    """Under --skip-existing: all its files exist, and it has not become ready since."""
    if not (products.options.skip_existing and all(map(is_published, products.paths))):
        return False
    return not (step.ready and read_tags(products.paths[0]).get("READY") == "no")


def _publish(
    step: Step, maps: Iterator[Mapped], products: Products, result: Result, *, alone: bool
) -> None:
    """The outputs are held first, so that a run which finds them busy stops before the work."""
    with Publication(*products.paths) as publication:
        mapped = next(each for each in maps if each.time == step.time)
        if not mapped.field.valid.size:
            if step.period is None or alone:
                raise NoDataError(_why_blank(mapped))
            if step.rows:
                log.warning("%s", _why_blank(mapped))
            products = blank_products(products)
        with result.timing("write"):
            result.counts |= products.write(publication, mapped)
    result.outputs += products.paths


def _why_blank(mapped: Mapped) -> str:
    advice = "check --bounds, --like, --clip and --blank"
    if mapped.period:
        return f"no cell of the map has 75 % of {mapped.period.label}, so it is blank; {advice}"
    when = f" at {mapped.field.tags['TIME']}" if "TIME" in mapped.field.tags else ""
    return f"no station that reported{when} speaks for any of the map; {advice}"
