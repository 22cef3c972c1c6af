"""Giving a network its covariate rasters, and telling what they lack."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from geointerp.core.arrays import Floats, Ints, box_points, evenly, extent
from geointerp.core.projection import transform
from geointerp.errors import InputError
from geointerp.methods.contract import WIND, Sampler
from geointerp.methods.registry import Method
from geointerp.stations.covariates import Layer, RasterSampler, neighbouring_pixels
from geointerp.stations.model import Network
from geointerp.workflows.result import Result

log = logging.getLogger(__name__)


def add_rasters(
    network: Network,
    paths: Sequence[Path],
    method: Method,
    result: Result,
    times: Floats | None = None,
) -> Network:
    """A new model takes every layer as a covariate; a fitted one takes those that it knows.

    The prior knows only the wind.
    """
    if not paths:
        return network
    if not method.recipe.covariates:
        log.warning("%s uses no covariates; only a SPIN model does", method.name)
        return network
    with result.timing("read"):
        layers = read_rasters(paths, network, times)
    if method.from_prior and not method.learning:
        if unknown := sorted({layer.name for layer in layers} - set(WIND)):
            log.warning("only a fitted model can use %s; see fit", ", ".join(unknown))
        if not (layers := [layer for layer in layers if layer.name in WIND]):
            return network
    series, names = network.series, network.covariates
    region = np.vstack([series.xy, box_points(*extent(network.extent))])
    near = [layer.share(transform(region, network.crs, layer.crs)).any() for layer in layers]
    if elsewhere := {each.name for each in layers} - {each.name for each in compress(layers, near)}:
        log.warning("the raster of %s lies away from the stations", ", ".join(sorted(elsewhere)))
    layers = list(compress(layers, near))
    if method.fitted is None:
        names += tuple(sorted({layer.name for layer in layers} - set(names)))
        extra = ((0, 0), (0, 0), (0, len(names) - len(network.covariates)))
        series = replace(
            series, covariates=np.pad(series.covariates, extra, constant_values=np.nan)
        )
    rasters = RasterSampler(layers, names, network.crs, series.step)
    result.details["covariates"] = list(names)
    series = replace(series, sampler=rasters.fading, names=names)
    network = replace(network, series=series, rasters=rasters)
    if times is None:
        report_uncovered(network, series.xy, "the stations", series.time, result)
    return network


def read_rasters(
    paths: Sequence[Path], network: Network, times: Floats | None = None
) -> list[Layer]:
    """The part of each raster that lies within reach of the stations, for `times` or for all."""
    from geointerp.reading.rasters import join_layers, read_layers
    from geointerp.reading.window import Window

    series = network.series
    low, high = extent(network.extent)
    margin = 0.25 * (high - low).max() + 20e3
    outline = box_points(low - margin, high + margin)
    first, last = (series.time if times is None else times)[[0, -1]]
    window = Window(outline, network.crs, first - 16 * series.step, last + series.step)
    return join_layers([layer for path in paths for layer in read_layers(path, window)])


def read_aod(paths: Sequence[Path], network: Network) -> tuple[Floats, Sampler] | None:
    """Pairs of neighbouring clear pixels (p, 2, 2) near the stations, and their sampler."""
    layers = read_rasters(paths, network)
    names = {layer.name for layer in layers}
    likely = [
        name
        for name in names
        if len(names) == 1 or any(word in name for word in ("aod", "aot", "optical"))
    ]
    if len(likely) != 1:
        raise InputError(f"--aod must hold one AOD variable, and has {', '.join(sorted(names))}")
    layers = [layer for layer in layers if layer.name == likely[0]]
    pairs = np.concatenate([neighbouring_pixels(layer, network.crs) for layer in layers])
    low, high = network.extent.min(axis=0), network.extent.max(axis=0)
    pairs = pairs[(np.abs(pairs - (low + high) / 2) < 0.6 * (high - low).max()).all(axis=(1, 2))]
    if not len(pairs):
        log.warning("the AOD has no clear pixels near the stations in this period, and is not used")
        return None
    log.info("AOD: %s pairs of neighbouring pixels", f"{len(pairs):,}")
    return (pairs, RasterSampler(layers, likely, network.crs, network.series.step, nearest=True))


def report_lacking(network: Network, rows: Ints, result: Result) -> list[list[str]]:
    """For each row, the covariates that neither the stations nor a raster give."""
    series = network.series
    known = np.asarray(np.isfinite(series.covariates[rows]).any(axis=1))
    if series.sampler and not known.all():
        known |= np.isfinite(series.sampler(series.xy[:1], series.time[rows])[0][:, 0])
    missing = [list(compress(network.covariates, ~row)) for row in known]
    if names := sorted({name for row in missing for name in row}):
        log.warning(
            "the model lacked %s at %d of %d time steps, and did without",
            ", ".join(names),
            sum(map(bool, missing)),
            len(rows),
        )
    result.details["missing_covariates"] = names
    return missing


def report_uncovered(
    network: Network, places: Floats, what: str, times: Floats, result: Result
) -> list[str]:
    """The covariates whose rasters cover only some of `places` (m, 2), which are `what`."""
    if network.rasters is None or not len(places):
        return []
    places, times = evenly(places, 5000), evenly(times, 12)
    covered = np.isfinite(network.rasters(places, times)).any(axis=0).mean(axis=0)
    given = np.asarray(np.isfinite(network.rasters.fading(places[:1], times)[0]).any(axis=(0, 1)))
    uncovered = {
        name: round(float(1 - share), 4)
        for name, share, found in zip(network.covariates, covered, given, strict=True)
        if found and share < 1
    }
    for share in sorted(set(uncovered.values())):
        names = ", ".join(name for name in uncovered if uncovered[name] == share)
        log.warning(
            "the raster of %s does not cover %.3g %% of %s; there it is carried on smoothly "
            "from its edge",
            *(names, 100 * share, what),
        )
    result.details["uncovered_by_covariates"] = uncovered
    return list(uncovered)
