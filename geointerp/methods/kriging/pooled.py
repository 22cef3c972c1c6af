"""Kriging as a method for stations: one covariance for many time steps."""

from functools import partial
from itertools import product

import numpy as np
import torch

from geointerp.core.arrays import Floats, Ints, chunks, members
from geointerp.methods.contract import Z90, Estimate, Series
from geointerp.methods.distances import distances
from geointerp.methods.kriging.choice import CANDIDATES, Solved, daily_choices
from geointerp.methods.kriging.roots import above_median, to_estimate, with_concentrations
from geointerp.methods.regions import Regions

_TARGETS_AT_ONCE = 2048
_RECENT_STEPS = 3  # the size of the errors is taken from a step and the two before it
_SIGMA_OVER_MEAN_MISS = 1.3


class PooledKriging:
    """Estimates the time steps `rows`, each with the covariance that served best of late.

    Without `errors`, sigma and the interval are left as NaN, which saves most of the time.
    """

    def __init__(
        self, series: Series, rows: Ints, device: torch.device, *, errors: bool = True
    ) -> None:
        self._layers = 4 if errors else 2
        build = partial(_Local, rows, daily_choices(series, rows, device), device, errors)
        self._regions = Regions(series, rows, build, device)

    def predict(self, targets: Floats, covariates: Floats | None = None) -> Estimate:
        return to_estimate(self._regions.layers(targets, None, self._layers))


class _Local:
    def __init__(
        self,
        rows: Ints,
        choices: Ints,
        device: torch.device,
        errors: bool,
        series: Series,
        steps: Ints,
    ) -> None:
        rows, choices = rows[steps], choices[steps]
        self._shape, self._groups = (4 if errors else 2, len(rows)), []
        for alike in members(choices):
            solve = partial(
                Solved.of, series, covariance=CANDIDATES[choices[alike[0]]], device=device
            )
            kriging, roots, _ = solve(rows[alike])
            filled, size = kriging.fill(with_concentrations(roots)), None
            if errors:
                recent = rows[alike, None] - np.arange(_RECENT_STEPS)
                needed, index = np.unique(recent.clip(0), return_inverse=True)
                sizes = np.where(recent >= 0, _mean_misses(solve(needed))[index], np.nan)
                size = torch.as_tensor(sizes, device=device).nanmean(1)
                # A lone station has no errors to measure, so it is given wide ones.
                size = torch.where(size.isnan(), filled[:, 0].mean(1) / 5, size)[:, None]
            self._groups.append((alike, kriging, filled, size))

    def layers(self, targets: Floats, covariates: Floats | None) -> Floats:
        layers = np.empty((*self._shape, len(targets)), np.float32)
        for (steps, kriging, filled, size), part in product(
            self._groups, chunks(len(targets), _TARGETS_AT_ONCE)
        ):
            distance = distances(filled.new_tensor(targets[part]), kriging.xy)
            middle, mean = kriging.mean(filled, distance).unbind(1)
            found = [above_median(mean, middle), middle]
            if size is not None:
                half = Z90 * _SIGMA_OVER_MEAN_MISS * size * kriging.weights(distance)[1].sqrt()
                found += [middle - half, middle + half]
            for layer, values in zip(layers, found, strict=True):
                layer[steps, part] = values.float().cpu().numpy()
        return layers


def _mean_misses(solved: Solved) -> Floats:
    """Each step's mean leave-one-out error, over what its geometry implies."""
    error, variance = solved.kriging.leave_one_out(solved.roots)
    sizes = (error.abs() / variance.sqrt()).masked_fill(~solved.judges, torch.nan)
    return sizes.nanmean(1).cpu().numpy()
