"""From the rows of several feeds to one value for each site and time step."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals
from pyproj import CRS

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours, chunks, far_from_the_rest
from geointerp.core.clock import DAY
from geointerp.core.projection import WGS84, metric_crs, roughly_metres, transform
from geointerp.core.reasons import Reason, count_reasons
from geointerp.errors import InputError, NoDataError, describe_counts
from geointerp.methods.contract import Series
from geointerp.stations.covariates import wind_to_grid
from geointerp.stations.feed import Feed
from geointerp.stations.model import Instruments, Network
from geointerp.stations.revisions import latest_revisions
from geointerp.stations.steps import long_means, time_steps

MOST_SITES = 30_000
_MOST_VALUES = 300_000_000
_CELLS_AT_ONCE = 20_000_000  # each takes 24 bytes while its mean is found
_FEWEST_TO_JUDGE = 6  # sites, before one can be a stray
_STRAY = (80, 6, 500e3)  # beyond 6 times the distance of 80 % of the sites, and beyond 500 km
_IDS = ("station", "instrument")
_SITE = 2.0  # metres; instruments this close are one site


def assemble(
    feeds: Sequence[Feed],
    covariates: Sequence[str],
    crs: CRS | None = None,
    step: float | None = None,
) -> Network:
    """`crs` and `step` are chosen from the data unless they are given."""
    source = feeds[0].crs if all(feed.crs == feeds[0].crs for feed in feeds) else WGS84
    rows = _join(feeds, source)
    dropped = sum((Counter(feed.left_out) for feed in feeds), Counter[str]())
    rows_read = len(rows) + dropped.total()
    sites = np.unique(
        np.vstack([transform(_distinct(feed.sites)[1], feed.crs, source) for feed in feeds]), axis=0
    )
    sites = sites[np.isfinite(sites).all(axis=1) & (sites.any(axis=1) | (source is None))]
    if rows.empty:
        raise NoDataError("there are no readings for the time asked")

    rows = latest_revisions(rows, dropped)
    fault = rows["fault"].to_numpy()
    dropped.update(count_reasons(fault))
    if not (fault == 0).any():
        raise InputError(f"no row is usable: {describe_counts(dropped)}")
    # A row without a reading may still carry weather.
    rows = rows[
        np.isfinite(rows[["x", "y", "time"]].to_numpy()).all(axis=1) & (fault != Reason.NO_POSITION)
    ]
    rows = rows.assign(value=rows["value"].where(rows["fault"] == 0))

    stray = _strays(sites, source)
    if source is not None and source.is_geographic:
        stray = stray | (np.abs(sites) > [360, 90]).any(axis=1)
    if stray.all():
        raise InputError("no row has a possible position")
    crs = crs if crs is not None and source is not None else metric_crs(sites[~stray], source)
    stray = stray | np.isnan(transform(sites, source, crs)).any(axis=1)
    place, places = _distinct(rows[["x", "y"]].to_numpy())
    lost = np.isin(places @ [1, 1j], sites[stray] @ [1, 1j])
    if lost.all():
        raise InputError("no row has a possible position")
    if lost.any():
        dropped["stray position"] = int(lost[place].sum())
        rows = rows[~lost[place]]
        place, places = _distinct(rows[["x", "y"]].to_numpy())
    spot, spots = _merge_places(transform(places, source, crs))
    # A low-cost sensor beside a monitor is a site of its own, so that it can weigh less.
    site, sites_found = pd.factorize(2 * spot[place] + rows["low_cost"].to_numpy(), sort=True)
    xy, low_cost = spots[sites_found // 2], sites_found % 2 == 1
    means_of = long_means(rows["time"].to_numpy(), rows["period"].to_numpy())
    step = step or (DAY if means_of or (rows["period"] == DAY).all() else None)
    slot, time, step = time_steps(rows["time"].to_numpy(), site, step)
    instruments = _instruments(rows, site, slot, len(time), len(covariates))
    measured = np.full((len(time), len(xy), len(covariates)), np.nan, np.float32)
    for number, name in enumerate(covariates):
        if name in rows:
            _tabulate(rows[name].to_numpy(), slot, site, measured[..., number])
    series = Series(
        xy,
        instruments.site_means(),
        time,
        step,
        wind_to_grid(measured, covariates, xy, crs),
        low_cost=low_cost if low_cost.any() else None,
        names=tuple(covariates),
    )
    names = dict(zip(instruments.site, instruments.station, strict=True))
    return Network(
        series,
        instruments,
        tuple(names.values()),
        crs,
        transform(sites[~stray], source, crs),
        rows_read,
        dict(dropped),
        feeds[0].pollutant,
        means_of=means_of,
    )


def _instruments(
    rows: pd.DataFrame, site: Ints, slot: Ints, steps: int, covariates: int
) -> Instruments:
    """One column of readings for each combination of site, station name and channel."""
    stations, channels = (["", *map(str, rows[name].cat.categories)] for name in _IDS)
    shape = (int(site.max()) + 1, len(stations), len(channels))
    codes = (rows[name].cat.codes.to_numpy(np.int32) + 1 for name in _IDS)
    column, keys = pd.factorize(np.ravel_multi_index((site, *codes), shape), sort=True)
    if steps * (len(keys) + shape[0] * covariates) > _MOST_VALUES:
        raise InputError(
            f"{len(keys):,} instruments over {steps:,} time steps pass the limit of "
            f"{_MOST_VALUES:,} values"
        )
    value = np.full((steps, len(keys)), np.nan, np.float32)
    _tabulate(rows["value"].to_numpy(), slot, column, value)
    site, station, channel = np.unravel_index(keys, shape)
    return Instruments(
        value,
        site,
        tuple(stations[code] or f"site {n + 1}" for n, code in zip(site, station, strict=True)),
        tuple(channels[code] for code in channel),
    )


def _tabulate(values: Floats, slot: Ints, column: Ints, table: Floats) -> None:
    """Put the mean of the values that share a slot and a column into `table` (slots, columns)."""
    known, width = np.isfinite(values), table.shape[1]
    for part in chunks(len(table), _CELLS_AT_ONCE // width):
        inside = known & (slot >= part.start) & (slot < part.stop)
        cell, size = (slot[inside] - part.start) * width + column[inside], table[part].size
        with np.errstate(invalid="ignore"):
            means = np.bincount(cell, values[inside], size) / np.bincount(cell, minlength=size)
        table[part] = means.reshape(-1, width)


def _join(feeds: Sequence[Feed], crs: CRS | None) -> pd.DataFrame:
    frames = []
    for feed in feeds:
        x, y = transform(feed.rows[["x", "y"]].to_numpy(), feed.crs, crs).T
        frames.append(feed.rows.assign(x=x, y=y))
    ids = {
        name: union_categoricals([frame.pop(name) for frame in frames], sort_categories=True)
        for name in _IDS
    }
    return pd.concat(frames, ignore_index=True).assign(**ids)


def _distinct(xy: Floats) -> tuple[Ints, Floats]:
    """Each row's number among the distinct positions, and those positions."""
    (column, x), (row, y) = (pd.factorize(each, use_na_sentinel=False) for each in xy.T)
    number, pairs = pd.factorize(column * len(y) + row)
    return number, np.column_stack([x[pairs // max(len(y), 1)], y[pairs % max(len(y), 1)]])


def _strays(sites: Floats, crs: CRS | None) -> Mask:
    """A site or two, hundreds of kilometres from a network that is much smaller than that."""
    if len(sites) < _FEWEST_TO_JUDGE:
        return np.zeros(len(sites), bool)
    far = far_from_the_rest(roughly_metres(sites, crs), *_STRAY)
    return np.asarray(far & (far.sum() <= 2))


def _merge_places(places: Floats) -> tuple[Ints, Floats]:
    """Each place's site number, and the sites' positions, in an order that ignores the rows'."""
    order = np.lexsort(places.T)
    distance, index = Neighbours(places[order]).nearest(places, 8)
    leader, site = np.unique(
        np.where(distance < _SITE, index, len(places)).min(axis=1), return_inverse=True
    )
    if len(leader) > MOST_SITES:
        raise InputError(
            f"the data has {len(leader):,} different positions, and the limit is {MOST_SITES:,} "
            "sites"
        )
    return site, places[order[leader]]
