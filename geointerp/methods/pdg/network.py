"""PDG's two networks: an encoder over the anchor, and the paper's denoiser at each node."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, pad, pixel_shuffle, pixel_unshuffle, silu

from geointerp.methods.devices import exact_convolutions
from geointerp.methods.pdg import features
from geointerp.methods.pdg.diffusion import attend, step_embedding
from geointerp.methods.pdg.settings import PdgSettings

STRIDE = 4  # windows start and end on multiples of this
HALO = 48 + features.REACH  # nodes beyond which the anchor cannot affect a node
FILTERS = 11  # of the noisy residual, which the denoiser mixes
_FILTER_REACH = 7  # nodes
_BANDS = (0.7, 1.4, 2.8)  # the first filters start as the changes that these blurs make
_CONTEXT, _HIDDEN, _HEADS, _READING_FEATURES, _EMBEDDING = 16, 32, 2, 4, 32


class _Conv(nn.Module):
    """A convolution whose weight is a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, size: int, gain: float = 1.0) -> None:
        super().__init__()
        self.size = size
        fan_in = size * size * inputs
        self.matrix = nn.Parameter(torch.randn(outputs, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, planes: Tensor) -> Tensor:
        weight = self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)
        with exact_convolutions():
            return conv2d(planes, weight, self.bias, padding=self.size // 2)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Conv(width, width, 3, 1.4), _Conv(width, width, 3, 0.3)

    def forward(self, planes: Tensor) -> Tensor:
        update: Tensor = self.second(silu(self.first(planes), inplace=True))
        return update.add_(planes)


class _ToNodes(_Conv):
    """From the encoder's half resolution to planes (batch, count, rows, columns)."""

    def __init__(self, width: int, count: int, gain: float) -> None:
        super().__init__(width, 4 * count, 1, gain)

    def forward(self, planes: Tensor) -> Tensor:
        shuffled = pixel_shuffle(super().forward(planes.float()).contiguous(), 2)
        # The 2 by 2 mean removes the checkerboard that shuffling would leave in derivative maps.
        return avg_pool2d(pad(shuffled, (0, 1, 0, 1)), 2, 1)


class Encoder(nn.Module):
    """A small U-Net that describes the ground at half resolution. This is what sees strike."""

    def __init__(self, width: int, coarse: int) -> None:
        super().__init__()
        self.down = nn.Sequential(_Conv(4 * features.CHANNELS, width, 3), _Residual(width))
        self.coarse = nn.Sequential(
            nn.PixelUnshuffle(2),
            _Conv(4 * width, coarse, 1),
            *(_Residual(coarse) for _ in range(4)),
            _Conv(coarse, 4 * width, 1, 0.5),
            nn.PixelShuffle(2),
        )
        self.up = _Residual(width)

    def forward(self, channels: Tensor) -> Tensor:
        fine = self.down(pixel_unshuffle(channels, 2).contiguous(memory_format=torch.channels_last))
        ground: Tensor = self.up(self.coarse(fine).add_(fine))
        return ground


class Denoiser(nn.Module):
    """Cross-attention from each target to its nearest readings, then an MLP."""

    def __init__(self, settings: PdgSettings) -> None:
        super().__init__()
        self.context = _ToNodes(settings.width, _CONTEXT, 1.0)
        self.filters = nn.Parameter(first_filters())
        self.step = nn.Sequential(
            nn.Linear(_EMBEDDING, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN)
        )
        self.target = nn.Linear(_CONTEXT + 1 + FILTERS, _HIDDEN)
        self.query = nn.Linear(_HIDDEN, _HEADS * _READING_FEATURES)
        self.value = nn.Linear(_HEADS * _READING_FEATURES, _HIDDEN)
        self.mix = nn.Linear(_HIDDEN, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, 2 * (not settings.head) + 1 + FILTERS)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def filtered(self, noisy: Tensor) -> Tensor:
        """(nodes, 1 + FILTERS): planes (batch, rows, columns), and each filter's response."""
        with exact_convolutions():
            responses = conv2d(noisy[:, None], self.filters, padding=_FILTER_REACH)
        return torch.cat([noisy[..., None], responses.permute(0, 2, 3, 1)], -1).flatten(0, 2)

    def embedded(self, steps: Tensor) -> Tensor:
        embedded: Tensor = self.step(step_embedding(steps, _EMBEDDING))
        return embedded

    def forward(
        self, own: Tensor, step: Tensor, neighbours: Tensor, presence: Tensor | None
    ) -> Tensor:
        """Per target, gains on what `filtered` gives. `own` is its context, and then that.

        Without a head, the mean and the log of its 90 % half-width come first.
        """
        hidden = self.target(own) + step
        if presence is not None:
            query = self.query(hidden).T.contiguous().view(_HEADS, _READING_FEATURES, -1)
            hidden = hidden + self.value(attend(query, neighbours, presence).flatten(0, 1).T)
        outputs: Tensor = self.out(hidden + silu(self.mix(hidden)))
        return outputs


def first_filters() -> Tensor:
    """(FILTERS, 1, side, side): what three blurs change, then curvatures in four directions."""
    y, x = torch.meshgrid(*[torch.arange(-_FILTER_REACH, _FILTER_REACH + 1.0)] * 2, indexing="ij")

    def bell(sigma: float) -> Tensor:
        inside = torch.maximum(x.abs(), y.abs()) <= math.ceil(2.5 * sigma)
        weights = torch.exp(-(x**2 + y**2) / (2 * sigma**2)) * inside
        return weights / weights.sum()

    filters = [bell(sigma) - ((x == 0) & (y == 0)).float() for sigma in _BANDS]
    for sigma in _BANDS[:2]:
        for across in (x, y, (x + y) / math.sqrt(2), (x - y) / math.sqrt(2)):
            filters.append(bell(sigma) * ((across / sigma) ** 2 - 1))
    return torch.stack(filters)[:, None]


class PdgNetwork(nn.Module):
    adam_only = ("denoiser.", "head.")

    def __init__(self, settings: PdgSettings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder(settings.width, settings.coarse_width)
        # The mean, and the logs of its 90 % half-width and of the ground's spread about it.
        self.head = _ToNodes(settings.width, 3, 0.0) if settings.head else None
        self.denoiser = Denoiser(settings)

    @property
    def device(self) -> torch.device:
        return self.denoiser.filters.device

    def encode(self, channels: Tensor, *, half: bool = False) -> Tensor:
        with torch.autocast(channels.device.type, torch.bfloat16, enabled=half):
            ground: Tensor = self.encoder(channels)
        return ground

    @torch.no_grad()
    def grow_from(self, other: "PdgNetwork") -> None:
        """Start the encoder as another one, which may be narrower. Nothing reads new channels."""
        for own, old in zip(self.encoder.modules(), other.encoder.modules(), strict=True):
            if isinstance(own, _Conv) and isinstance(old, _Conv):
                taps, outputs = old.size**2, len(old.bias)
                matrix, known = (
                    own.matrix.unflatten(1, (taps, -1)),
                    old.matrix.view(outputs, taps, -1),
                )
                matrix[:outputs] = pad(known, (0, matrix.shape[2] - known.shape[2]))
                own.bias[:outputs] = old.bias


def from_settings(settings: dict[str, Any]) -> PdgNetwork:
    return PdgNetwork(PdgSettings(**settings))
