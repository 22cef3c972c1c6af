"""Every method, and the one that a run uses. torch is not imported until a method is built."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geointerp.errors import InputError, UsageError
from geointerp.methods.spans import covariance_and_history, look_back

if TYPE_CHECKING:
    import torch

    from geointerp.methods.modelfile import Model

PDG_PRIOR = Path(__file__).parent / "pdg" / "prior.safetensors"
SPIN_PRIOR = Path(__file__).parent / "spin" / "prior.safetensors"
_SERVES = {"survey": "magnetic surveys", "stations": "PM2.5 stations"}


@dataclass(frozen=True)
class Recipe:
    """A method for one kind of data. Its code is named as "module:name" within this package.

    `interpolator` is called with the data, then the neural network if there is one, the device, and
    `errors`. The data is Readings for a survey, and a Series and its rows for stations.
    """

    name: str
    kind: str
    interpolator: str
    default: bool = False
    history: Callable[[float], float] = look_back  # seconds that an estimate looks back
    network: str | None = None  # made from a model's settings
    trainer: str | None = None
    prior: Path | None = None  # the weights that ship
    parts: Mapping[str, str] = field(default_factory=dict)  # for --without, with each one's setting
    covariates: bool = False
    has_errors: bool = True  # its sigma is a standard error
    samples: bool = False  # it can draw realisations


RECIPES = (
    Recipe(
        "pdg",
        "survey",
        "pdg.method:Pdg",
        default=True,
        network="pdg.network:from_settings",
        trainer="pdg.fitting:train_model",
        prior=PDG_PRIOR,
        parts={
            "mask": "mask",
            "variogram": "variogram_weight",
            "attention": "attention",
            "embedding": "step_embedding",
        },
        samples=True,
    ),
    Recipe(
        "spin",
        "stations",
        "spin.method:Spin",
        default=True,
        history=covariance_and_history,
        network="spin.network:from_settings",
        trainer="spin.fitting:train_model",
        prior=SPIN_PRIOR,
        parts={
            **{name: name for name in ("tcn", "geospatial", "diffusion", "advection", "masking")},
            "inference": "inference_weight",
            "first-guess": "first_guess_weight",
            "aod": "aod_weight",
        },
        covariates=True,
    ),
    Recipe("kriging", "survey", "kriging.survey:SurveyKriging"),
    Recipe("kriging", "stations", "kriging.pooled:PooledKriging", history=covariance_and_history),
    Recipe("idw", "survey", "idw:SurveyIdw", has_errors=False),
    Recipe("idw", "stations", "idw:StationIdw", has_errors=False),
)


def recipes_for(kind: str) -> list[Recipe]:
    return [each for each in RECIPES if each.kind == kind]


def trainable(kind: str) -> Recipe:
    return next(each for each in recipes_for(kind) if each.trainer)


def _load(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(f"{__package__}.{module}"), name)


@dataclass(frozen=True)
class Method:
    recipe: Recipe
    device_name: str = "auto"
    model: "Model | None" = None  # the user's; without one, a network starts from the prior
    path: Path | None = None
    by_default: bool = False  # the user named neither a method nor a model
    learning: bool = False  # it is to be trained on the data

    @classmethod
    def choose(cls, kind: str, name: str | None, path: Path | None, device: str) -> "Method":
        recipes = {each.name: each for each in recipes_for(kind)}
        if name is not None and name not in recipes:
            other = next(each.kind for each in RECIPES if each.name == name)
            raise UsageError(
                f"--method {name} is for {_SERVES[other]}, and this data is of {_SERVES[kind]}"
            )
        if path is None:
            usual = next(each for each in recipes.values() if each.default)
            return cls(recipes[name] if name else usual, device, by_default=name is None)
        from geointerp.methods.modelfile import load_model

        model = load_model(path)
        if model.method not in recipes:
            serves = next((_SERVES[each.kind] for each in RECIPES if each.name == model.method), "")
            raise InputError(
                f"{path} is a {model.method.upper()} model, for {serves or 'no known method'}, "
                f"but this data is of {_SERVES[kind]}"
            )
        if name not in (None, model.method):
            raise UsageError(f"--method {name} takes no --model")
        return cls(recipes[model.method], device, model, path)

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def model_path(self) -> Path | None:
        return self.path or self.recipe.prior

    @property
    def fitted(self) -> "Model | None":
        """The user's model, unless that is itself a prior, which belongs to no data."""
        return self.model if self.model and "held_out" in self.model.training else None

    @property
    def from_prior(self) -> bool:
        return self.fitted is None and self.recipe.prior is not None

    @property
    def start(self) -> str:
        """What training starts from, in words."""
        return "the prior" if self.from_prior else "the model given"

    def instead(self, name: str) -> "Method":
        """Another method for the same kind of data."""
        return Method.choose(self.recipe.kind, name, None, self.device_name)

    @cached_property
    def device(self) -> "torch.device":
        from geointerp.methods.devices import choose_device

        return choose_device(self.device_name)

    def preload(self) -> None:
        """Import the method in the background. That takes a second, which reading can share."""
        threading.Thread(target=_load, args=(self.recipe.interpolator,)).start()

    def neural_network(self) -> Any:
        """With the model's weights, or the prior's, and on the device."""
        from geointerp.methods.modelfile import load_model

        assert self.recipe.network and self.recipe.prior
        model = self.model or load_model(self.recipe.prior)
        network = _load(self.recipe.network)(model.settings)
        network.load_state_dict(model.weights)
        return network.to(self.device)

    def build(self, *data: Any, errors: bool = True) -> Any:
        """The interpolator of some data. Without `errors`, it may leave sigma as NaN for speed."""
        network = [self.neural_network()] if self.recipe.network else []
        return _load(self.recipe.interpolator)(*data, *network, self.device, errors=errors)

    def train(self, *data: Any) -> Any:
        """A model, and a mask of what was held out to judge it. See the recipe's trainer."""
        assert self.recipe.trainer
        return _load(self.recipe.trainer)(self, *data)

    def settings_without(self, parts: tuple[str, ...]) -> dict[str, str]:
        if unknown := set(parts) - set(self.recipe.parts):
            raise UsageError(
                f"--without takes {', '.join(self.recipe.parts)} for {self.name}, not "
                f"{', '.join(sorted(unknown))}"
            )
        return {name: self.recipe.parts[name] for name in parts}
