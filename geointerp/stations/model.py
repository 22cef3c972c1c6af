"""The network that feeds are assembled into."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from pyproj import CRS

from geointerp.core.arrays import Floats, Ints, Mask, chunks, runs
from geointerp.methods.contract import Series
from geointerp.stations.covariates import RasterSampler
from geointerp.stations.pollutants import Pollutant

CELLS_AT_ONCE = 1_000_000  # of a table of steps by sites, so that working copies stay small


@dataclass(frozen=True)
class Instruments:
    """What each of m instruments read, before screening. They are in order of their sites."""

    value: Floats  # (t, m) in µg/m³, NaN where there is no reading
    site: Ints  # (m,)
    station: tuple[str, ...]
    channel: tuple[str, ...]  # empty where the data names none

    @property
    def first_at_site(self) -> Ints:
        return runs(self.site)[0]

    def site_means(self, left_out: Ints | None = None) -> Floats:
        """(t, n) over each site's instruments, without those where `left_out` (t, m) is not 0."""
        first = self.first_at_site
        if left_out is None and len(first) == len(self.site):
            return self.value
        means = np.empty((len(self.value), len(first)), np.float32)
        for rows in chunks(len(means), CELLS_AT_ONCE // len(self.site)):
            value = self.value[rows]
            if left_out is not None:
                value = np.where(left_out[rows], np.nan, value)
            if len(first) < len(self.site):
                known = np.isfinite(value)
                total = np.add.reduceat(np.where(known, value, 0), first, axis=1)
                with np.errstate(invalid="ignore"):
                    value = total / np.add.reduceat(known, first, axis=1, dtype=np.float32)
            means[rows] = value
        return means


@dataclass(frozen=True)
class Network:
    series: Series  # one value for each site and step
    instruments: Instruments
    names: tuple[str, ...]  # of the sites
    crs: CRS | None
    extent: Floats  # positions that a default map covers
    rows_read: int
    dropped: dict[str, int]
    pollutant: Pollutant
    rasters: RasterSampler | None = None
    means_of: str | None = None  # month, year or UNDATED, each then held as one daily step

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.series.names

    @property
    def newest(self) -> float:
        """The start of the last step that has a reading."""
        return float(self.series.time[np.isfinite(self.series.value).any(axis=1)].max(initial=0))

    def between(self, start: float, end: float) -> "Network":
        """Only the steps that start from `start` to `end`."""
        series = self.series
        rows = slice(*np.searchsorted(series.time, [start, end + 1]))
        return replace(
            self,
            series=replace(
                series,
                value=series.value[rows],
                time=series.time[rows],
                covariates=series.covariates[rows],
            ),
            instruments=replace(self.instruments, value=self.instruments.value[rows]),
        )

    def without(self, hidden: Mask) -> "Network":
        """As if the sites' readings `hidden` (t, n) had never been made."""
        sites, old = np.asarray(~hidden.all(axis=0)), self.instruments
        kept = sites[old.site]
        site = old.site[kept]
        instruments = Instruments(
            np.where(hidden[:, site], np.nan, old.value[:, kept]),
            np.cumsum(sites)[site] - 1,
            tuple(compress(old.station, kept)),
            tuple(compress(old.channel, kept)),
        )
        return replace(
            self,
            series=replace(self.series.select(sites), value=instruments.site_means()),
            instruments=instruments,
            names=tuple(compress(self.names, sites)),
        )
