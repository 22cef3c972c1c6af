"""The networks at work on a batch of lattice windows. Training and prediction both use it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Ints, Neighbours, chunks
from geointerp.methods.devices import BatchSize, upload
from geointerp.methods.pdg.anchor import Anchor
from geointerp.methods.pdg.diffusion import neighbour_count, reverse, signal_share
from geointerp.methods.pdg.features import describe
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.threads import map_pieces

_UNMASKED_NEIGHBOURS = 64
_CHUNK = BatchSize(cpu=8192, gpu=1_048_576)
_APART = 10_000  # nodes between the windows of a batch, so that one search serves them all
_FARTHEST = 40  # nodes; a reading beyond is as good as absent
_LOG_LIMIT = 6


class Expected(NamedTuple):
    """Planes (batch, rows, columns) of the residual from the anchor, in units of its scale."""

    mean: Tensor
    half_width: Tensor  # of the 90 % interval of a reading
    spread: Tensor  # of the ground about the mean; the diffusion works in this unit


class _Piece(NamedTuple):
    """Some of the nodes, and their nearest readings."""

    nodes: slice
    window: Tensor  # (n, batch), 1 at each node's own
    readings: Tensor  # (4, K, n)
    distance: Tensor  # (K + 1, n)


class Scene:
    """Encoded windows. A surprise is the residual less its mean, over its spread."""

    def __init__(
        self, network: PdgNetwork, anchors: Sequence[Anchor], *, half: bool = False
    ) -> None:
        self._network, self._settings, self._anchors = network, network.settings, anchors
        self._learning = torch.is_grad_enabled()
        channels, self.features = describe(anchors, network.device)
        self._ground = network.encode(channels, half=half)

    @cached_property
    def expected(self) -> Expected:
        """What the diffusion gives in one step from pure noise, which says nothing."""
        if self._network.head:
            mean, *logs = self._network.head(self._ground).unbind(1)
        else:
            nothing = torch.zeros_like(self.features.mean)
            steps = np.full(len(nothing), self._settings.steps)
            mean, *logs = *self._denoiser(nothing[:, None], steps)[:, :2].unbind(1), nothing
        return Expected(mean, *(each.clamp(-_LOG_LIMIT, _LOG_LIMIT).exp() for each in logs))

    def denoise(self, noisy: Tensor, steps: Ints) -> Tensor:
        """The clean surprise (batch, rows, columns) from a noisy one, at each window's step."""
        filters = self._network.denoiser.filters
        share = upload(signal_share(steps, self._settings.steps), noisy.device)[:, None, None]
        terms = filters.terms(noisy, share)
        return filters.clean(terms, self._denoiser(terms, steps), share)

    def sample(self, noise: Tensor, steps: int, known: Tensor | None = None) -> Tensor:
        """One surprise from `noise`, in `steps` steps. It meets `known` where that is not NaN."""

        def denoise(noisy: Tensor, step: int) -> Tensor:
            clean = torch.zeros_like(noisy)
            if step < self._settings.steps:
                clean = self.denoise(noisy, np.full(len(noisy), step))
            return clean if known is None else torch.where(known.isnan(), clean, known)

        return reverse(denoise, noise, self._settings.steps, steps)

    def _denoiser(self, terms: Tensor, steps: Ints) -> Tensor:
        """Its outputs, from the filters' terms. Both are (batch, channels, rows, columns)."""
        filtered = terms.permute(0, 2, 3, 1).flatten(0, 2)
        settings, denoiser, device = self._settings, self._network.denoiser, filtered.device
        context = self._context
        step = denoiser.embedded(upload(steps * settings.step_embedding, device))
        counts = neighbour_count(steps, settings.steps, settings.k_min, settings.k_max)
        most = len(self._pieces[0].distance) - 1
        # (K + 1, batch), 1 at the first reading that each window leaves out.
        left_out = upload(
            np.eye(most + 1)[:, counts.clip(0, most) if settings.mask else [most]], device
        )

        def run(piece: _Piece) -> Tensor:
            # A reading fades out as it leaves the K nearest, so the map has no steps.
            edge = (left_out.expand(-1, len(steps)) @ piece.window.T * piece.distance).sum(0)
            presence = 1 - (piece.distance[:-1] / (edge + 1e-3)).square()
            outputs: Tensor = denoiser(
                torch.cat([context[piece.nodes], filtered[piece.nodes]], 1),
                piece.window @ step,
                piece.readings,
                presence * (piece.distance[:-1] < edge) if settings.attention else None,
            )
            return outputs

        outputs = torch.cat(map_pieces(run, self._pieces, device))
        return outputs.view(len(terms), *terms.shape[2:], -1).permute(0, 3, 1, 2)

    @cached_property
    def _context(self) -> Tensor:
        # Its first use may be without gradients, and a later one with them.
        with torch.set_grad_enabled(self._learning):
            context: Tensor = self._network.denoiser.context(self._ground)
            return context.permute(0, 2, 3, 1).flatten(0, 2)

    @cached_property
    def _pieces(self) -> list[_Piece]:
        settings, features, device = self._settings, self.features, self._network.device
        readings = np.concatenate([anchor.readings for anchor in self._anchors])
        owner = np.repeat(range(len(self._anchors)), [len(each.readings) for each in self._anchors])
        places = Neighbours(readings[:, :2] + np.outer(owner, [_APART, 0]))
        count = max(settings.k_max, settings.k_min) if settings.mask else _UNMASKED_NEIGHBOURS
        table = upload(readings.T, device)

        def gather(part: slice) -> _Piece:
            window, row, column = np.unravel_index(
                np.arange(part.start, part.stop), features.mean.shape
            )
            found, index = places.nearest(
                np.column_stack([column + _APART * window, row]), count + 1
            )
            distance = upload(found.T, device).clamp_max(_FARTHEST)
            index_of = upload(index.T[:-1], device, torch.int64)
            x, y, value = (each.take(index_of) for each in table)
            rise = (value - features.mean.flatten()[part]) / features.amplitude.flatten()[part]
            offsets = [x - upload(column, device), y - upload(row, device), distance[:-1]]
            seen = [rise * (1 + rise.square() / 16).rsqrt(), *(each / 3 for each in offsets)]
            one_hot = upload(np.eye(len(self._anchors))[window], device)
            return _Piece(part, one_hot, torch.stack(seen), distance)

        return map_pieces(gather, chunks(features.mean.numel(), _CHUNK.on(device)), device)
