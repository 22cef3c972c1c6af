"""fit: train PDG on a survey, or SPIN on stations."""

from pathlib import Path
from typing import Any

from geointerp.commands.run import begin, finish
from geointerp.errors import UsageError
from geointerp.methods.plan import CheckpointFile, Plan, Progress
from geointerp.options.commands import FitOptions
from geointerp.options.parsing import PathLike, Paths, as_paths
from geointerp.workflows.opening import open_workflow
from geointerp.workflows.result import Result, digests
from geointerp.writing.publishing import Publication


@FitOptions.shown_by
def fit(
    data: Paths, output: PathLike, *, progress: Progress | None = None, **options: Any
) -> Result:
    """Train on this data, and write a model file. An interrupted run resumes if repeated."""
    chosen, paths, output = FitOptions.parse(options), as_paths(data), Path(output)
    result = begin("fit", paths, chosen, [(output, (".safetensors",))])
    workflow = open_workflow(paths, chosen, result, progress, training=True)
    method = workflow.method
    if not method.recipe.trainer:
        raise UsageError("fit trains pdg and spin, from the prior or a --model")
    without = method.settings_without(chosen.ablation.without)
    # A checkpoint is only resumed by a run with the same inputs and settings.
    run = [digests([*paths, *chosen.input_files]), chosen.settings | {"overwrite": None}]
    checkpoint = CheckpointFile(output.with_name(f".{output.name}.checkpoint"), repr(run))
    with Publication(output) as publication:
        model = workflow.fit(
            chosen.training,
            Plan(chosen.training.steps, chosen.compute.seed, without, checkpoint, progress),
        )
        from geointerp.methods.modelfile import save_model  # torch, once the data is known good

        with publication.draft(output) as draft:
            save_model(draft, model)
    checkpoint.path.unlink(missing_ok=True)
    result.details |= {name: fact for name, fact in model.training.items() if name != "crs"}
    result.details |= {"resumed_after_step": checkpoint.resumed} if checkpoint.resumed else {}
    result.outputs.append(output)
    return finish(workflow)
