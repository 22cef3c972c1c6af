"""SPIN as a method: pooled kriging, plus the network's correction."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from geointerp.core.arrays import Floats, Ints, chunks, group_cells, runs
from geointerp.methods.contract import Estimate, Series
from geointerp.methods.devices import BatchSize, within_memory
from geointerp.methods.kriging.choice import CANDIDATES, daily_choices
from geointerp.methods.kriging.gaps import StationCovariance
from geointerp.methods.kriging.roots import to_estimate
from geointerp.methods.regions import Regions
from geointerp.methods.spans import HISTORY
from geointerp.methods.spin.graph_state import GraphState
from geointerp.methods.spin.inputs import Windows
from geointerp.methods.spin.network import SpinNetwork
from geointerp.methods.threads import map_pieces

_TARGET_STEPS = BatchSize(cpu=16_384, gpu=1_048_576)
_FIXED_STEPS = 8  # what is worked out for each target, whatever the steps, is as large as this many
_STATION_EDGES = 30_000_000
_LAYERS = 4


class Spin:
    """Estimates the time steps `rows`, which are in order."""

    def __init__(
        self,
        series: Series,
        rows: Ints,
        network: SpinNetwork,
        device: torch.device,
        *,
        errors: bool = True,
    ) -> None:
        settings = network.settings
        if settings.range_metres and settings.noise_metres:
            covariances = [StationCovariance(settings.range_metres, settings.noise_metres)] * len(
                rows
            )
        else:
            covariances = [CANDIDATES[each] for each in daily_choices(series, rows, device)]
        build = partial(_Local, rows, np.array(covariances), network.to(device))
        self._regions = Regions(series, rows, build, device)

    def predict(self, targets: Floats, covariates: Floats | None = None) -> Estimate:
        estimate = to_estimate(self._regions.layers(targets, covariates, _LAYERS))
        return replace(estimate, local_interval=True)


class _Local:
    @torch.no_grad()
    def __init__(
        self, rows: Ints, covariances: np.ndarray, network: SpinNetwork, series: Series, steps: Ints
    ) -> None:
        rows, covariances = rows[steps], covariances[steps]
        self._count, self._network, self._spans = len(rows), network, []
        longest = int(np.clip(_STATION_EDGES // len(series.xy) ** 2, 8, 256))
        changes = np.append(0, np.cumsum(covariances[1:] != covariances[:-1]))
        for start, end in zip(*runs(changes + (rows - rows[0]) // longest), strict=True):
            first, last = rows[start], rows[end]
            windows = Windows(np.array([first]), int(last - first + 1), series.time, series.step)
            recent = np.s_[max(0, first - HISTORY) : last + 1]
            active = np.asarray(np.isfinite(series.value[recent]).any(axis=0))
            active |= np.isfinite(series.covariates[recent]).any(axis=(0, 2))
            active[0] |= not active.any()
            state = GraphState(network, series.select(active), windows, covariances[start])
            self._spans.append((slice(start, end + 1), rows[start : end + 1] - first, state))

    @torch.no_grad()
    def layers(self, targets: Floats, covariates: Floats | None) -> Floats:
        # Targets that are close together share a short list of neighbours.
        square, device = self._network.settings.cut_metres / 4, self._network.device
        order, _ = group_cells(np.floor(targets / square).astype(np.int64))
        layers = np.empty((_LAYERS, self._count, len(targets)), np.float32)

        def receive(piece: tuple[slice, Ints, GraphState, slice]) -> None:
            among, steps, state, part = piece
            known = None if covariates is None else covariates[:, order[part]]
            found = state.predict(targets[order[part]], known)
            expected = found.expected(corrected=not self._network.settings.cautious)
            stacked = torch.cat([expected[None], found.roots])
            layers[:, among, part] = stacked.cpu().numpy()[:, steps]

        def receive_all(share: float) -> None:
            size = int(share * _TARGET_STEPS.on(device))
            pieces = [
                (*span, part)
                for span in self._spans
                for part in chunks(len(order), size // (span[1][-1] + _FIXED_STEPS))
            ]
            map_pieces(receive, pieces, device)

        within_memory(receive_all)
        return layers.take(np.argsort(order), axis=2)
