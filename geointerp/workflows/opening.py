"""Opening a run's data, and choosing the workflow for its kind."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from geointerp.errors import InputError, UsageError
from geointerp.methods.plan import Progress
from geointerp.methods.registry import Method, trainable
from geointerp.options.commands import RunOptions
from geointerp.options.groups import ReadOptions
from geointerp.reading.files import open_tables
from geointerp.reading.kinds import kind_of
from geointerp.reading.table import Table
from geointerp.workflows.result import Result
from geointerp.workflows.stations import StationWorkflow
from geointerp.workflows.survey import SurveyWorkflow
from geointerp.workflows.workflow import Workflow

_SLOW_TO_READ = 2_000_000  # bytes. A mistake in a smaller file is reported sooner without torch.
_WORKFLOWS: dict[str, type[Workflow]] = {
    each.kind: each for each in (SurveyWorkflow, StationWorkflow)
}


def open_data(paths: Sequence[Path], options: ReadOptions) -> tuple[str, list[Table]]:
    """The kind of data, and its opened tables."""
    if not paths:
        raise UsageError("no data files were given")
    distinct = {path.resolve(): path for path in paths}.values()
    tables = [table for path in distinct for table in open_tables(path, options)]
    kinds = {kind_of(table, options): table.path for table in tables}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds['survey']} looks like a survey, but {kinds['stations']} like stations; see "
            "--kind"
        )
    return kinds.popitem()[0], tables


def open_workflow(
    paths: Sequence[Path],
    options: RunOptions,
    result: Result,
    progress: Progress | None = None,
    *,
    training: bool = False,
) -> Workflow:
    """With `training`, the method is by default the one that can be trained on this data."""
    kind, tables = open_data(paths, options.reading)
    options.require_kind(kind)
    name = options.method.method or (trainable(kind).name if training else None)
    method = Method.choose(kind, name, options.method.model, options.compute.device)
    if any(map(Path.is_dir, paths)) or sum(path.stat().st_size for path in paths) > _SLOW_TO_READ:
        method.preload()
    return _WORKFLOWS[kind](tables, options, replace(method, learning=training), result, progress)
