"""SPIN's layers. Node features are (times, channels, nodes)."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from geointerp.methods.spin.graphs import SCALES
from geointerp.methods.spin.inputs import CALENDAR, CONDITIONS, STATION_FEATURES
from geointerp.methods.spin.settings import SpinSettings

DILATIONS = (1, 2, 4, 8)
LOOK_BACK = sum(DILATIONS)


class Mix(nn.Linear):
    """A linear layer over the channel axis."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.baddbmm(
            self.bias[:, None], self.weight.expand(len(features), -1, -1), features
        )


class Tcn(nn.Module):
    """Dilated causal convolutions over each node's own covariates, and its first guess."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(nn.Linear(2 * width, width) for _ in DILATIONS)
        self.guess = Mix(width, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (windows, LOOK_BACK + steps, nodes, inputs) to (windows * steps, width, nodes)."""
        state: Tensor = self.enter(inputs)
        for dilation, layer in zip(DILATIONS, self.layers, strict=True):
            now, then = state[:, dilation:], state[:, :-dilation]
            state = now + layer(torch.cat([now, then], -1)).relu()
        return state.flatten(0, 1).mT


class Propagation(nn.Module):
    """A node's own state, plus a gated sum of what diffusion and advection bring it."""

    def __init__(self, width: int, own: int) -> None:
        super().__init__()
        self.own, self.diffused, self.advected = (
            Mix(own, width),
            Mix(width, width),
            Mix(width, width),
        )
        self.gate = nn.Parameter(torch.zeros(width, 1))

    def send(self, state: Tensor) -> tuple[Tensor, Tensor]:
        gate = self.gate.sigmoid()
        return gate * self.diffused(state), (1 - gate) * self.advected(state)


class SpinNetwork(nn.Module):
    adam_only = ("head.3.",)

    def __init__(self, settings: SpinSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.tcn = Tcn(CALENDAR + 2 * len(settings.covariates), width)
        self.conditions = Mix(CONDITIONS, width)
        self.station = nn.Sequential(
            Mix(STATION_FEATURES + width, settings.station_width),
            nn.SiLU(),
            Mix(settings.station_width, width),
        )
        candidates = len(SCALES) + settings.kriged + 3  # corrections that a target mixes
        self.between_stations = Propagation(width, width)
        self.to_targets = Propagation(width, candidates + len(SCALES) + 4)
        self.context = Mix(width, width)
        # After the kriged channels come the log of the reliability, and two adjusted readings.
        self.offer = Mix(width, settings.kriged + 3)
        self.head = nn.Sequential(
            nn.SiLU(), Mix(width, width), nn.SiLU(), Mix(width, candidates + 3)
        )
        with torch.no_grad():  # start as the anchor
            for parameter in self.head[-1].parameters():
                parameter.zero_()

    @property
    def device(self) -> torch.device:
        return self.context.weight.device

    def with_settings(self, settings: SpinSettings) -> "SpinNetwork":
        """A copy to train on. Its TCN gives no weight at first to inputs that this one lacked."""
        network, weights = SpinNetwork(settings).to(self.device), self.state_dict()
        if not self.settings.tcn or tuple(self.settings.covariates) != tuple(settings.covariates):
            weights["tcn.enter.weight"] = torch.zeros_like(network.tcn.enter.weight)
        network.load_state_dict(weights)
        return network

    @torch.no_grad()
    def widen(self, factor: float) -> None:
        """Scale the interval."""
        self.get_parameter("head.3.bias")[-2:] += math.log(factor)


def from_settings(settings: dict[str, Any]) -> SpinNetwork:
    return SpinNetwork(SpinSettings(**settings))
