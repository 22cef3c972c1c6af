"""krig: values at places without a sensor."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from geointerp.commands.run import begin, finish
from geointerp.mapping.workers import connect
from geointerp.options.commands import KrigOptions
from geointerp.options.parsing import PathLike, Paths, as_paths
from geointerp.reading.points import read_points
from geointerp.workflows.opening import open_workflow
from geointerp.workflows.result import Result
from geointerp.writing.publishing import TABLE, Publication
from geointerp.writing.tables import write_table

log = logging.getLogger(__name__)


@KrigOptions.shown_by
def krig(data: Paths, at: PathLike, output: PathLike, **options: Any) -> Result:
    """Write the rows of `at` with a prediction, its sigma and a 90 % interval added to each.

    For stations the prediction is the median, and a further column `mean` is the expected value.
    """
    chosen, paths, output = KrigOptions.parse(options), as_paths(data), Path(output)
    result = begin("krig", [*paths, Path(at)], chosen, [(output, TABLE)])
    workflow = open_workflow(paths, chosen, result)
    points = read_points(Path(at), chosen.reading, chosen.points.at_crs)
    with (
        Publication(output) as publication,
        connect(chosen.prediction.scheduler, chosen.compute.device) as workflow.workers,
    ):
        points, values = workflow.at(points, chosen.prediction)
        if blank := int(np.isnan(values[0]).sum()):
            log.warning(
                "%d rows have no position, or no readings to speak for them, and are left blank",
                blank,
            )
        result.counts |= {"points": len(points.xy), "blank": blank}
        as_written = output.suffix.lower() == ".csv" and points.table.decimal == "."
        table = points.frame if as_written else points.typed()
        table = table.rename(
            columns={name: f"{name}_input" for name in table if name.lower() in workflow.columns}
        )
        table = table.assign(**dict(zip(workflow.columns, values, strict=True)))
        with result.timing("write"), publication.draft(output) as draft:
            write_table(draft, table, points.xy, points.crs)
    result.outputs.append(output)
    return finish(workflow)
