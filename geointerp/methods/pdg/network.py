"""PDG's networks: an encoder over the anchor, a head for the map, and the paper's denoiser."""

from typing import Any

import torch
from torch import Tensor, nn

from geointerp.methods.pdg.denoiser import Denoiser
from geointerp.methods.pdg.encoder import Encoder, ToNodes
from geointerp.methods.pdg.settings import PdgSettings


class PdgNetwork(nn.Module):
    adam_only = ("denoiser.", "head.")

    def __init__(self, settings: PdgSettings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder(settings.width, settings.coarse_width)
        # The mean, and the logs of its 90 % half-width and of the ground's spread about it.
        self.head = ToNodes(settings.width, 3, 0.0) if settings.head else None
        self.denoiser = Denoiser(settings)

    @property
    def device(self) -> torch.device:
        return self.denoiser.out.weight.device

    def encode(self, channels: Tensor, *, half: bool = False) -> Tensor:
        with torch.autocast(channels.device.type, torch.bfloat16, enabled=half):
            ground: Tensor = self.encoder(channels)
        return ground


def from_settings(settings: dict[str, Any]) -> PdgNetwork:
    return PdgNetwork(PdgSettings(**settings))
