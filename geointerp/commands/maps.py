"""maps: from readings to maps in memory."""

from typing import Any

from geointerp.commands.run import begin, finish
from geointerp.mapping.workers import connect
from geointerp.methods.plan import Progress
from geointerp.options.commands import MapOptions
from geointerp.options.parsing import Paths, as_paths
from geointerp.workflows.opening import open_workflow
from geointerp.writing.dataset import to_dataset


@MapOptions.shown_by
def maps(
    data: Paths, *, sigma: bool = False, progress: Progress | None = None, **options: Any
) -> Any:
    """What `grid` would write, as an xarray Dataset: `prediction`, and `sigma` if asked for.

    With `exceedance` it also has `probability`.
    """
    chosen, paths = MapOptions.parse(options), as_paths(data)
    workflow = open_workflow(paths, chosen, begin("maps", paths, chosen), progress)
    with connect(chosen.prediction.scheduler, chosen.compute.device) as workflow.workers:
        made = list(workflow.maps(workflow.steps(chosen), chosen, errors=sigma))
    finish(workflow)
    return to_dataset(made)
