"""The paper's denoiser: at each node, cross-attention to the nearest readings, and an MLP."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from geointerp.methods.pdg.diffusion import attend, step_embedding
from geointerp.methods.pdg.encoder import ToNodes
from geointerp.methods.pdg.features import blur
from geointerp.methods.pdg.settings import PdgSettings

_CONTEXT, _HIDDEN, _HEADS, _READING_FEATURES, _EMBEDDING = 16, 32, 2, 4, 32
# The spectra that training starts from: lengths in nodes, and for the drawn-out ones a direction.
_ROUND = (0.8, 1.4, 2.2, 3.5, 6.0, 10.0)
_DRAWN_OUT = [(short, angle) for short in (1.2, 2.8) for angle in (0, 45, 90, 135)]
_ELONGATION = 2.5
_LOG_FLOOR = -7.0  # of white noise, under each spectrum


class WienerBank(nn.Module):
    """Clean estimates under several learnt spectra, which the MLP chooses among node by node.

    Each is the best linear estimate at every step, so that no mixture of them leaves speckle.
    """

    size = len(_ROUND) + len(_DRAWN_OUT)
    inputs, outputs = size + 2, size

    def __init__(self) -> None:
        super().__init__()
        shapes = [(length, length, 0) for length in _ROUND]
        shapes += [(_ELONGATION * short, short, angle) for short, angle in _DRAWN_OUT]
        long, short, angle = torch.tensor(shapes).T
        rest = [angle.deg2rad(), torch.zeros(self.size), torch.full((self.size,), _LOG_FLOOR)]
        self.spectra = nn.Parameter(torch.stack([long.log(), short.log(), *rest]))

    def terms(self, noisy: Tensor, share: Tensor) -> Tensor:
        """(batch, inputs, rows, columns): the noisy planes, their signal's share, each estimate."""
        (rows, columns), device = noisy.shape[1:], noisy.device
        down = 2 * math.pi * torch.fft.fftfreq(rows, device=device)[:, None]
        across = 2 * math.pi * torch.fft.rfftfreq(columns, device=device)
        long, short, angle, variance, floor = self.spectra[..., None, None]
        along = (across * angle.cos() + down * angle.sin()) * long.exp()
        aside = (down * angle.cos() - across * angle.sin()) * short.exp()
        # As a potential field's, it falls exponentially. The factor makes its variance about 1.
        power = math.pi * (long + short + 1 - (1 + along.square() + aside.square()).sqrt()).exp()
        power, share = (power + floor.exp()) * variance.exp(), share[:, None]
        gain = share.sqrt() * power / (share * power + 1 - share)
        estimates = torch.fft.irfft2(torch.fft.rfft2(noisy)[:, None] * gain, (rows, columns))
        return torch.cat([noisy[:, None], share.expand_as(noisy[:, None]), estimates], 1)

    def clean(self, terms: Tensor, outputs: Tensor, share: Tensor) -> Tensor:
        return (outputs.softmax(1) * terms[:, 2:]).sum(1)


class Blurs(nn.Module):
    """What a model of format 1 has instead. Its first two outputs are the map's."""

    inputs, outputs = 1, 6
    _SIGMAS = (0.7, 1.4, 2.8)

    def terms(self, noisy: Tensor, share: Tensor) -> Tensor:
        return noisy[:, None]

    def clean(self, terms: Tensor, outputs: Tensor, share: Tensor) -> Tensor:
        noisy = terms[:, 0]
        changes = [
            (1 - share).sqrt() * noisy,
            *(blur(noisy, each) - noisy for each in self._SIGMAS),
        ]
        return share.sqrt() * (noisy + (outputs[:, 2:] * torch.stack(changes, 1)).sum(1))


class Denoiser(nn.Module):
    def __init__(self, settings: PdgSettings) -> None:
        super().__init__()
        self.context = ToNodes(settings.width, _CONTEXT, 0.3)
        self.filters = WienerBank() if settings.head else Blurs()
        self.step = nn.Sequential(
            nn.Linear(_EMBEDDING, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN)
        )
        self.target = nn.Linear(_CONTEXT + self.filters.inputs, _HIDDEN)
        self.query = nn.Linear(_HIDDEN, _HEADS * _READING_FEATURES)
        self.value = nn.Linear(_HEADS * _READING_FEATURES, _HIDDEN)
        self.mix = nn.Linear(_HIDDEN, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, self.filters.outputs)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def embedded(self, steps: Tensor) -> Tensor:
        return self.step(step_embedding(steps, _EMBEDDING))

    def forward(
        self, own: Tensor, step: Tensor, neighbours: Tensor, presence: Tensor | None
    ) -> Tensor:
        """Per target, what the filters are mixed by. `own` is its context, then their terms."""
        hidden = self.target(own) + step
        if presence is not None:
            query = self.query(hidden).T.contiguous().view(_HEADS, _READING_FEATURES, -1)
            hidden = hidden + self.value(attend(query, neighbours, presence).flatten(0, 1).T)
        return self.out(hidden + silu(self.mix(hidden)))
