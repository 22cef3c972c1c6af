"""Station rows as read, and the network that they are assembled into."""

from dataclasses import dataclass

import pandas as pd
from pyproj import CRS

from geointerp.arrays import Floats
from geointerp.methods.contract import Series

FAULTS = ("", "no value", "sentinel", "flagged", "no position", "no time", "other pollutant")


@dataclass(frozen=True)
class Feed:
    """One file: columns station, instrument, x, y, time, value, revised, fault, then covariates."""

    rows: pd.DataFrame
    crs: CRS | None
    covariates: tuple[str, ...]
    sites: Floats  # every position in the file, even where only some of its times were read


@dataclass(frozen=True)
class Network:
    series: Series
    names: tuple[str, ...]  # of the sites
    covariates: tuple[str, ...]
    crs: CRS | None
    extent: Floats  # positions that a default map covers
    rows_read: int
    dropped: dict[str, int]
