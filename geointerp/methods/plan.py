"""How a training run is to go, and how it survives being interrupted. This needs no torch."""

import hashlib
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geointerp.errors import InputError, writing

if TYPE_CHECKING:
    from geointerp.methods.training import Checkpoint, History, Monitor, Schedule

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]  # work done, work in all


class TooLittleData(InputError):
    """There is not enough to train on."""


@dataclass
class CheckpointFile:
    path: Path
    run: str  # all that must be the same for a run to go on from it
    resumed: int | None = None  # the step

    @property
    def _settings(self) -> dict[str, str]:
        return {"run": hashlib.sha256(self.run.encode(errors="replace")).hexdigest()}

    def load(self) -> "Checkpoint | None":
        from geointerp.methods.modelfile import load_model
        from geointerp.methods.training import Checkpoint

        with suppress(InputError):
            if (saved := load_model(self.path)).settings == self._settings:
                scores = {int(step): score for step, score in saved.training.items()}
                self.resumed = max(scores)
                log.info("resuming after step %d", self.resumed)
                return Checkpoint(saved.weights, scores)
        return None

    def save(self, checkpoint: "Checkpoint") -> None:
        from geointerp.methods.modelfile import Model, save_model

        scores = {str(step): score for step, score in checkpoint.scores.items()}
        draft = self.path.with_suffix(".draft")
        with writing(self.path):
            try:
                save_model(draft, Model("checkpoint", self._settings, checkpoint.tensors, scores))
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Plan:
    steps: int | None  # None leaves it to the method
    seed: int
    without: Mapping[str, str] = field(default_factory=dict)  # parts to switch off, and settings
    checkpoint: CheckpointFile | None = None
    progress: Progress | None = None

    def monitor(self) -> "Monitor":
        from geointerp.methods.training import Monitor

        if self.checkpoint is None:
            return Monitor(self.progress)
        return Monitor(self.progress, self.checkpoint.save, self.checkpoint.load())

    def effective(self, settings: Any, idle: Mapping[str, str]) -> "Plan":
        """Without the parts that do nothing anyway. `idle` gives the reason for some."""
        reasons = {
            part: "it is off already"
            for part, name in self.without.items()
            if not getattr(settings, name)
        }
        reasons |= {part: idle[part] for part in self.without if idle.get(part)}
        for part, reason in reasons.items():
            log.warning("switching off %s changes nothing: %s", part, reason)
        return replace(
            self, without={part: name for part, name in self.without.items() if part not in reasons}
        )

    def switched_off(self, settings: Any) -> Any:
        return replace(
            settings, **{name: type(getattr(settings, name))(0) for name in self.without.values()}
        )

    def margin(self, usual: float) -> float | None:
        """With a part off, the start is never kept: it was trained with that part."""
        return None if self.without else usual


def outcome(history: "History", schedule: "Schedule", plan: Plan, start: str) -> dict[str, Any]:
    """A model's record of its training. `start` is what it was before."""
    before, after = history.scores[0], history.scores[history.best_step]
    if history.best_step:
        log.info("validation error %.4g, against %.4g for %s", after, before, start)
    else:
        log.warning("training did not beat %s on held-out data, so the model is just that", start)
    return {
        "seed": schedule.seed,
        "steps": schedule.steps,
        "without": list(plan.without),
        "kept_step": history.best_step,
        "error_before": before,
        "error_after": after,
    }
