"""PDG's training losses."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from geointerp.methods.devices import upload
from geointerp.methods.pdg.anchor import Symmetry
from geointerp.methods.pdg.diffusion import add_noise, implied_noise, signal_share, variogram_loss
from geointerp.methods.pdg.examples import Example
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.scene import Scene

# Beside the mean's loss, these are small, so that the encoder serves the map first.
_INTERVAL_WEIGHT, _SPREAD_WEIGHT, _DIFFUSION_WEIGHT = 0.05, 0.015, 0.03
_SPREAD_OVER_MEAN_MISS = 1.25  # of a normal distribution
_LARGEST_SURPRISE = 12
_FILLING_STEPS = 5
_SPARSE = 0.4  # an example whose truth is known over less than this share has it on lines only


class Batch:
    """Examples under random symmetries, as the network sees them."""

    def __init__(
        self, network: PdgNetwork, examples: Sequence[Example], rng: Generator, *, half: bool
    ) -> None:
        examples = [each.under(Symmetry(*(rng.random(3) < 0.5).tolist())) for each in examples]
        self._settings, self._rng, self._device = network.settings, rng, network.device
        self._scene = Scene(network, [each.anchor for each in examples], half=half)
        truth = np.stack([(each.residual, each.scatter) for each in examples], 1)
        self._gappy = bool((np.isfinite(truth[0]).mean((1, 2)) < _SPARSE).any())
        residual, self._scatter = upload(truth, self._device) / self._scene.features.scale
        self._known, self._residual = residual.isfinite(), residual.nan_to_num()

    def loss(self) -> Tensor:
        return self.map_loss() + _DIFFUSION_WEIGHT * self.diffusion_loss()

    def _mean(self, planes: Tensor) -> Tensor:
        return (planes * self._known).sum() / self._known.sum().clamp_min(1)

    def map_loss(self) -> Tensor:
        """Huber's loss for the mean, a pinball loss for the interval, Laplace's for the spread."""
        features, (mean, half_width, spread) = self._scene.features, self._scene.expected
        amplitude, miss = features.amplitude, mean - self._residual
        # Users count errors in nT, so strong anomalies matter more than their share of the area.
        emphasis = (amplitude / amplitude.mean((1, 2), keepdim=True)).pow(0.6)
        huber = ((miss * features.scale / amplitude).square() + 0.25).sqrt() - 0.5
        excess = ((miss.detach() - self._scatter).abs() + 1e-3).log() - half_width.log()
        pinball = torch.maximum(0.9 * excess, -0.1 * excess)
        surprise = (miss.detach().abs() / spread).clamp_max(_LARGEST_SURPRISE)
        laplace = _SPREAD_OVER_MEAN_MISS * surprise + spread.log()
        return self._mean(emphasis * huber + _INTERVAL_WEIGHT * pinball + _SPREAD_WEIGHT * laplace)

    def diffusion_loss(self) -> Tensor:
        """Equation 9 on every example, each at a step of its own.

        Where the truth is known only on lines, the ground between them is first drawn by the
        diffusion itself, so that the denoiser sees whole planes. Only the known nodes are scored.
        """
        scene, features, settings = self._scene, self._scene.features, self._settings
        mean, _, spread = (each.detach() for each in scene.expected)
        clean = ((self._residual - mean) / spread).clamp(-_LARGEST_SURPRISE, _LARGEST_SURPRISE)
        true = clean.masked_fill(~self._known, torch.nan)
        first, noise = upload(self._rng.standard_normal((2, *clean.shape)), self._device)
        steps = self._rng.integers(1, settings.steps, len(clean))
        if self._gappy:
            with torch.no_grad():
                clean = scene.sample(first, _FILLING_STEPS, true)
        else:
            clean = true.nan_to_num()
        share = upload(signal_share(steps, settings.steps), self._device)[:, None, None]
        noisy = add_noise(clean, noise, share)
        denoised = scene.denoise(noisy, steps)
        # Over the share of signal, or the noisy steps, which draw broad shapes, would not count.
        loss = self._mean((implied_noise(noisy, denoised, share) - noise).square() / share)
        if settings.variogram_weight:
            drawn, ground = (
                features.mean + features.scale * (mean + spread * each) for each in (denoised, true)
            )
            step = upload(steps, self._device)
            variogram = variogram_loss(drawn, ground, step, features.amplitude.square())
            loss = loss + settings.variogram_weight * variogram
        return loss
