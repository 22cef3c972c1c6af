"""Inverse-distance weighting, the baseline."""

from functools import partial

import numpy as np
import torch

from geointerp.core.arrays import Floats, Ints, chunks
from geointerp.errors import UsageError
from geointerp.methods.contract import Z90, Estimate, Readings, Series
from geointerp.methods.distances import LOW_COST_WEIGHT, by_inverse_distance, distances
from geointerp.methods.frame import Frame
from geointerp.methods.regions import Regions

_NEIGHBOURS = 24


class SurveyIdw:
    """Shepard's weights over the nearest block means. Sigma is the spread of those."""

    def __init__(self, readings: Readings, device: torch.device, *, errors: bool = True) -> None:
        self._frame, self._device = Frame(readings), device

    def predict(self, targets: Floats, heights: Floats | None = None) -> Estimate:
        if heights is not None:
            raise UsageError("idw knows nothing of height; --height needs kriging or pdg")
        blocks, places = self._frame.blocks, self._frame.place(targets)
        results = np.empty((2, len(targets)))
        for part in chunks(len(targets), 32_768):
            found, index = blocks.places.nearest(places[part], _NEIGHBOURS)
            distance = torch.as_tensor(found + 1e-3, device=self._device)
            values = torch.as_tensor(blocks.value[index], device=self._device)
            # The farthest neighbour has almost no weight, so the map is continuous.
            weights = (1 / distance - 0.999 / distance[:, -1:]).square()
            weights /= weights.sum(1, keepdim=True)
            mean = (weights * values).sum(1)
            variance = (weights * (values - mean[:, None]).square()).sum(1)
            results[:, part] = torch.stack([mean, variance.sqrt()]).cpu().numpy()
        return self._frame.restore(Estimate(results[0], results[1]))


class StationIdw:
    """At the time steps `rows`. Sigma is the weighted spread of the stations."""

    def __init__(
        self, series: Series, rows: Ints, device: torch.device, *, errors: bool = True
    ) -> None:
        self._regions = Regions(series, rows, partial(_Moments, rows, device), device)

    def predict(self, targets: Floats, covariates: Floats | None = None) -> Estimate:
        mean, sigma = self._regions.layers(targets, None, 2)
        mean = mean.clip(0)
        return Estimate(mean, sigma, ((mean - Z90 * sigma).clip(0), mean + Z90 * sigma))


class _Moments:
    def __init__(self, rows: Ints, device: torch.device, series: Series, steps: Ints) -> None:
        self._xy = torch.as_tensor(series.xy, device=device)
        self._value = torch.as_tensor(series.value[rows[steps]], device=device).double()
        self._trust = self._xy.new_tensor(np.where(series.reference, 1, LOW_COST_WEIGHT))

    def layers(self, targets: Floats, covariates: Floats | None) -> Floats:
        results = np.empty((2, len(self._value), len(targets)))
        powers = torch.stack([self._value, self._value.square()])
        for part in chunks(len(targets), 4096):
            distance = distances(self._xy.new_tensor(targets[part]), self._xy)
            results[..., part] = by_inverse_distance(powers, distance, self._trust).cpu().numpy()
        results[1] = np.sqrt((results[1] - results[0] ** 2).clip(0))
        return results
