"""One pass of SPIN: stations exchange messages, then targets receive them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, silu

from geointerp.core.arrays import Floats, extent
from geointerp.methods.contract import WIND, Z90, Series
from geointerp.methods.devices import upload
from geointerp.methods.distances import LOW_COST_WEIGHT, by_inverse_distance, distances
from geointerp.methods.kriging.gaps import StationCovariance
from geointerp.methods.kriging.roots import above_median, expand, with_concentrations
from geointerp.methods.spin import graphs
from geointerp.methods.spin.inputs import Windows, calendar, describe_stations, softened
from geointerp.methods.spin.network import LOOK_BACK, SpinNetwork

# With this weight on the 5th and 95th percentiles, and the rest on the median, the three points
# have a normal distribution's variance, and so come close to the mean of one that is skewed.
_TAIL_WEIGHT = 1 / (2 * Z90**2)
_BEYOND_THE_READINGS = 0.03  # of a root: how far past its stations' range a correction may lead
_LARGEST_COVARIATE = 8  # standard deviations


class Prediction(NamedTuple):
    """At targets, each (times, m). All but `kriged` are compressed."""

    roots: Tensor  # (3, times, m): middle, lower and upper
    first_guess: Tensor
    anchor: Tensor
    kriged: Tensor  # the anchor's weights on the concentrations

    def expected(self, *, corrected: bool) -> Tensor:
        """The expected concentrations: kriging's, or those moved by the network's correction.

        The network gives a median. Its interval's skew leads from there to the roots' mean, and
        kriging shows how much is lost by averaging roots and not concentrations.
        """
        if not corrected:
            return above_median(self.kriged, self.anchor)
        middle, lower, upper = self.roots
        mean_root = middle + _TAIL_WEIGHT * (lower + upper - 2 * middle)
        return above_median(expand(mean_root) + self.kriged - expand(self.anchor), middle)


class GraphState:
    """The stations' side, computed once for any number of targets.

    Readings are compressed, and differences between them are in units of each step's `miss`.
    """

    def __init__(
        self,
        network: SpinNetwork,
        series: Series,
        windows: Windows,
        covariance: StationCovariance,
        *,
        blind: bool = False,
    ) -> None:
        """`blind` withholds the covariates, as when the weather is late."""
        self._network, self._series, self._windows, self._blind = network, series, windows, blind
        self._settings, self._device = settings, device = network.settings, network.device
        self._nugget = covariance.nugget
        self._xy = upload(series.xy, device, torch.float64)
        stations = describe_stations(series, self._xy, windows, covariance, settings)
        self._kriging, self.level, self.miss = stations.kriging, stations.level, stations.miss
        self._present = present = self._kriging.present.float()
        roots = stations.roots[:, None]
        reading = ((roots - self.level) / self.miss).nan_to_num()

        lowest = roots.nan_to_num(torch.inf).amin(2, keepdim=True) * (1 - _BEYOND_THE_READINGS)
        highest = roots.nan_to_num(0).amax(2, keepdim=True) * (1 + _BEYOND_THE_READINGS)
        self._lowest, self._highest = (
            (each - self.level) / self.miss for each in (lowest, highest)
        )

        # Where the stations all agree there is nothing to correct.
        spread = (roots - roots.nanmean(2, keepdim=True)).abs().nanmean(2, keepdim=True) / self.miss
        self._gain = 0.3 * (5 * spread).nan_to_num().tanh()

        self._calendar = upload(calendar(windows.times(LOOK_BACK), series.step), device)
        self._measured = upload(windows.take(series.covariates, LOOK_BACK), device)
        self._conditions = network.conditions(stations.conditions)
        apart = distances(self._xy, self._xy)
        covariates = self._covariates(series.xy, apart, self._measured) if series.names else None
        context, guess = (each.expand(-1, -1, len(series.xy)) for each in self._encode(covariates))
        self._wind, speed = None, torch.zeros_like(reading)
        if covariates is not None and settings.advection and set(WIND) <= set(series.names):
            wind = self._named(covariates[:, LOOK_BACK:], WIND).flatten(0, 1) / settings.wind_scale
            wind = wind.clamp(-_LARGEST_COVARIATE, _LARGEST_COVARIATE).nan_to_num()
            self._wind = wind * present[..., None]
            speed = torch.linalg.vector_norm(self._wind, dim=-1).log1p()[:, None]

        state = network.station(torch.cat([stations.features, speed, context], 1))
        adjacency = graphs.geospatial(apart.float(), settings.cut_metres)
        self._degree = 1 + present @ adjacency
        layer = network.between_stations
        received, _ = self._receive(
            layer.own(state), *layer.send(state), self._xy, adjacency, slice(None)
        )
        state = state + silu(received)

        learnt, trust, local, carried = network.offer(state).split([settings.kriged, 1, 1, 1], 1)
        trust = present[:, None] * (3 * trust.tanh()).exp()
        trust = trust * upload(np.where(series.reference, 1, LOW_COST_WEIGHT), device)
        self._local = torch.cat([trust, trust * (reading + local)], 1)
        concentration = with_concentrations(stations.roots)[:, 1:]
        self._kriged = self._kriging.fill(torch.cat([reading, learnt, guess, concentration], 1))
        self._diffused, advected = network.to_targets.send(state)
        self._advected = torch.cat([advected, reading + carried], 1)

    def _covariates(self, xy: Floats, distance: Tensor, known: Tensor | None) -> Tensor:
        """(windows, steps, nodes, c): as known, or from rasters, or from the stations."""
        values = by_inverse_distance(self._measured.mT, distance).mT
        if sampler := self._series.sampler:
            sampled, share = (
                upload(each, self._device).view_as(values)
                for each in sampler(xy, self._windows.times(LOOK_BACK).ravel())
            )
            mixed = torch.where(values.isnan(), sampled, values.lerp(sampled, share))
            values = torch.where(sampled.isnan(), values, mixed)
        if known is not None:
            values = torch.where(known.isnan(), values, known)
        return values * np.nan if self._blind else values

    def _named(self, covariates: Tensor, names: tuple[str, ...]) -> Tensor:
        return torch.stack([covariates[..., self._series.names.index(each)] for each in names], -1)

    def _encode(self, covariates: Tensor | None) -> tuple[Tensor, Tensor]:
        """Context and first guess. Without covariates, one node stands for all."""
        settings, tcn, inputs = self._settings, self._network.tcn, self._calendar[:, :, None]
        if covariates is not None and settings.covariates:
            centres, scales = upload([settings.centres, settings.scales], self._device)
            values = (self._named(covariates, tuple(settings.covariates)) - centres) / scales
            values = values.clamp(-_LARGEST_COVARIATE, _LARGEST_COVARIATE)
            dates = inputs.expand(*values.shape[:3], -1)
            inputs = torch.cat([dates, values.nan_to_num(), values.isnan()], -1)
        context = tcn(inputs * settings.tcn)
        return context + self._conditions, tcn.guess(context)

    def _receive(
        self,
        own: Tensor,
        diffused: Tensor,
        advected: Tensor,
        xy: Tensor,
        adjacency: Tensor,
        near: Tensor | slice,
    ) -> tuple[Tensor, Tensor | None]:
        """Add both graphs' messages from the stations `near`; also give the spare channels."""
        settings, width = self._settings, own.shape[1]
        if settings.diffusion:
            own = own + graphs.diffuse(
                adjacency, self._present[:, near], self._degree[:, near], diffused[..., near]
            )
        if self._wind is None:
            return own, None
        offset = (xy[:, None] - self._xy[near]).float()
        sent = pad(advected[..., near], (0, 0, 0, 1), value=1.0)
        brought = sent @ graphs.advection(offset, self._wind[:, near], settings.cut_metres)
        brought = brought / (1 + brought[:, -1:])
        return own + brought[:, :width], brought[:, width:]

    def _near(self, targets: Floats) -> Tensor:
        """The stations within the cut of the box around the targets."""
        xy = self._series.xy
        beyond = np.hypot(*(xy - xy.clip(*extent(targets))).T)
        return upload(np.flatnonzero(beyond < self._settings.cut_metres), self._device, torch.int64)

    def predict(self, targets: Floats, known: Floats | None = None) -> Prediction:
        """`known` holds the targets' own covariates (times, m, c), NaN where there are none."""
        network, settings, cut = self._network, self._settings, self._settings.cut_metres
        xy = upload(targets, self._device, torch.float64)
        distance = distances(xy, self._xy)
        weights, variance = self._kriging.weights(distance)
        anchor, learnt, expected, kriged = (self._kriged @ weights.float()).split(
            [1, settings.kriged, 1, 1], 1
        )
        error = (variance.float()[:, None] / self._nugget).log() / 2
        covariates = None
        if settings.covariates:
            given = (
                None
                if known is None
                else upload(self._windows.take(known, LOOK_BACK), self._device)
            )
            covariates = self._covariates(targets, distance, given)
        context, guess = self._encode(covariates)

        near = self._near(targets)
        distance = distance.T[near].float().T
        kernels = graphs.local_kernels(distance.T, cut) * settings.geospatial
        mass, total = (
            (self._local[..., near] @ kernels.flatten(1)).unflatten(2, kernels.shape[1:]).unbind(1)
        )
        local = (total - mass * anchor) / (mass + 0.02)
        adjacency = graphs.geospatial(distance, cut)
        state, wind = self._receive(
            network.context(context), self._diffused, self._advected, xy, adjacency, near
        )
        upwind, strength = (
            (wind[:, :1] - wind[:, 1:] * anchor, wind[:, 1:])
            if wind is not None
            else (torch.zeros_like(anchor),) * 2
        )

        level = anchor * (self.miss / self.level)
        candidates = torch.cat([local, learnt, upwind, (guess - expected) * 4, level + 1], 1)
        soft = softened(candidates, 3)
        facts = [
            soft,
            mass / (mass + 0.5),
            level,
            error.nan_to_num(),
            strength,
            soft[:, 1:4].abs().mean(1, True),
        ]
        outputs = network.head(state + network.to_targets.own(torch.cat(facts, 1)))
        gates, shift, widths = outputs.split([candidates.shape[1], 1, 2], 1)
        middle = anchor + self._gain * (shift + (gates * candidates).sum(1, keepdim=True))
        if settings.cautious:
            middle = middle.clamp(anchor.minimum(self._lowest), anchor.maximum(self._highest))
        below, above = (Z90 * (widths.clamp(-5, 5) + error.nan_to_num() - 0.3).exp()).split(1, 1)
        centre = middle.detach()
        found = torch.cat([middle, centre - below, centre + above, anchor], 1)
        found = found.masked_fill(error.isnan(), torch.nan)  # no station reports at that step
        found = (found * self.miss + self.level).transpose(0, 1)
        return Prediction(found[:3], ((guess + 1) * self.level)[:, 0], found[3], kriged[:, 0])
