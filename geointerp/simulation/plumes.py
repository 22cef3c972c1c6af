"""Simulated PM2.5: plumes that the wind carries from towns, seen by stations and by a satellite."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from geointerp.core.arrays import Floats

_CELLS = 64
_DEGREES = (0.05, 0.04)  # a cell's width and height, about 4.4 km each at this latitude
_CORNER = (-5.0, 37.0)
KILOMETRES = 4.4
_LIFETIME = 9.0  # hours


class Plumes:
    """`truth` is (hours, rows, columns) in µg/m³, with rows from south to north.

    `fires` of the sources flare up now and then, to many times a town's strength.
    """

    def __init__(self, seed: int = 0, hours: int = 720, stations: int = 40, fires: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.times = pd.date_range("2024-01-08", periods=hours, freq="h", tz="UTC")
        self.lon, self.lat = (
            start + size * np.arange(_CELLS) for start, size in zip(_CORNER, _DEGREES, strict=True)
        )
        towns = rng.uniform(4, _CELLS - 4, (22, 2))
        cells = np.moveaxis(np.indices((_CELLS, _CELLS)), 0, -1)
        sources = np.exp(
            -np.square(cells - towns[:, None, None]).sum(-1) / (2 * 1.6**2)
        ) * rng.lognormal(3.2, 0.5, (22, 1, 1))
        self.emissions = sources.sum(axis=0)
        self.wind = 3.0 * _wander(rng, hours, 2, 14)  # m/s
        activity = np.exp(0.8 * _wander(rng, hours, 22, 5))
        if fires:
            activity[:, :fires] = np.exp(2 * _wander(rng, hours, fires, 20)).clip(0, 60)
        self.truth = (
            self._disperse(sources, activity)
            + 8 * np.exp(0.4 * _wander(rng, hours, 1, 40))[..., None]
        )
        # Some stations are in towns, and the rest anywhere.
        urban = towns[rng.integers(22, size=stations // 3)] + rng.normal(0, 1, (stations // 3, 2))
        sites = np.vstack([urban, rng.uniform(1, _CELLS - 2, (stations - len(urban), 2))])
        self.sites = np.unique(np.rint(sites).clip(0, _CELLS - 1).astype(int), axis=0)

    def _disperse(self, sources: Floats, activity: Floats) -> Floats:
        """Advection, diffusion and decay, exactly in the wavenumber domain, twice an hour."""
        size = 2 * _CELLS  # the margin lets a plume fade before it wraps round
        ky, kx = 2 * np.pi * np.fft.fftfreq(size)[:, None], 2 * np.pi * np.fft.rfftfreq(size)
        spectra = np.fft.rfft2(sources, (size, size))
        state, frames = np.zeros_like(spectra[0]), []
        for (east, north), strengths in zip(self.wind * 3.6 / KILOMETRES, activity, strict=True):
            change = np.exp(
                (-1j * (kx * east + ky * north) - 0.5 * (kx**2 + ky**2) - 1 / _LIFETIME) / 2
            )
            emitted = np.tensordot(strengths, spectra, 1) / 2
            state = (state * change + emitted) * change + emitted
            frames.append(np.fft.irfft2(state, (size, size))[:_CELLS, :_CELLS])
        return np.array(frames, np.float32).clip(0)

    def table(self, cells: np.ndarray, every: int = 1) -> pd.DataFrame:
        """The truth at cells (n, 2), given as row and column, as a long table."""
        hour, site = np.indices((len(self.times[::every]), len(cells))).reshape(2, -1)
        row, column = cells[site].T
        columns = {
            "station": pd.Series(site).map("S{:03d}".format),
            "time": self.times[hour * every],
        }
        return pd.DataFrame(
            columns
            | {
                "lon": self.lon[column],
                "lat": self.lat[row],
                "pm25": self.truth[hour * every, row, column],
            }
        )

    def readings(self) -> pd.DataFrame:
        """With 5 % noise, and 3 % of the hours missing."""
        table, rng = self.table(self.sites), np.random.default_rng(1)
        table["pm25"] = (table["pm25"] * rng.lognormal(0, 0.05, len(table))).round(1)
        return table[rng.random(len(table)) > 0.03]

    def write_rasters(self, covariates: Path, aod: Path) -> None:
        """Wind and an emission inventory; and AOD by day, with a drifting scale and under cloud."""
        import xarray

        rng, time = np.random.default_rng(2), self.times.tz_localize(None)
        space = {"latitude": self.lat, "longitude": self.lon}
        u10, v10 = np.broadcast_to(
            self.wind.T[..., None, None].astype(np.float32), (2, *self.truth.shape)
        )
        axes = ("time", *space)
        weather = xarray.Dataset(
            {"u10": (axes, u10), "v10": (axes, v10), "emissions": (axes[1:], self.emissions)},
            {"time": time, **space},
        )
        weather.to_netcdf(covariates, encoding={name: {"zlib": True} for name in weather})
        day = (time.hour >= 9) & (time.hour <= 16)
        seen = (
            self.truth[day]
            * rng.lognormal(-5, 0.4, (day.sum(), 1, 1))
            * rng.lognormal(0, 0.03, self.truth[day].shape)
        )
        cloud = (
            (rng.random((day.sum(), 8, 8)) < rng.random((day.sum(), 1, 1)))
            .repeat(8, 1)
            .repeat(8, 2)
        )
        xarray.Dataset(
            {"aod": (axes, np.where(cloud, np.nan, seen).astype(np.float32))},
            {"time": time[day], **space},
        ).to_netcdf(aod)


def _wander(rng: Generator, hours: int, count: int, memory: float) -> Floats:
    """(hours, count) of smooth noise with unit variance, that changes over about `memory` hours."""
    taps = np.hanning(int(3 * memory))
    noise = rng.standard_normal((count, hours + len(taps) - 1))
    return np.array([np.convolve(each, taps / np.linalg.norm(taps), "valid") for each in noise]).T
