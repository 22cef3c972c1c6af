"""Means and chances at held-out stations: python -m tests.benchmarks.station_means DATA [--fit]

Each network's stations are dealt into four folds, and each fold is predicted from the
other three. With --fit it finds the constants of geointerp/analysis/exceedance.py instead, on other
networks.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import geointerp
from geointerp.analysis.exceedance import (
    DAY_OF_HOURS,
    ONE_STEP,
    Shape,
    chance_above,
    chance_in_interval,
)

SCORED = ("poland", "korea", "camp-fire", "northwest-fires")
FOLDS, SEEDS = 4, (0, 1, 2, 3, 4, None)  # None deals them in turn, by name
LEVELS = (15, 25, 35, 55)  # µg/m³
CHANCES, NEAR = (0.1, 0.5, 0.9), 0.05
INGREDIENTS = ["mean", "prediction", "upper"]


def held_out(table, seed, scratch, method="kriging"):
    """Every reading, with what krig makes of it from the stations of the other folds."""
    table = table.dropna(subset="pm25")[["station", "time", "lon", "lat", "pm25"]]
    names = np.sort(table["station"].astype(str).unique())
    order = np.arange(len(names))
    folds = (order if seed is None else np.random.default_rng(seed).permutation(order)) % FOLDS
    fold = table["station"].astype(str).map(dict(zip(names, folds, strict=True)))
    shown, asked, found = (scratch / f"{name}.parquet" for name in ("shown", "asked", "found"))
    parts = []
    for number in range(FOLDS):
        table[fold != number].to_parquet(shown, index=False)
        table[fold == number].drop(columns="pm25").to_parquet(asked, index=False)
        geointerp.krig(shown, asked, found, method=method, overwrite=True)
        parts.append(pd.read_parquet(found).assign(pm25=table["pm25"][fold == number].to_numpy()))
    return pd.concat(parts).drop(columns=["lon", "lat"]).dropna(subset=INGREDIENTS)


def days_of(hours):
    groups = hours.groupby(["station", hours["time"].dt.floor("D")], observed=True)
    return groups[[*INGREDIENTS, "pm25"]].mean()[groups.size() >= 18]


def chances(table, levels, shape):
    """The chance given and whether it came true, for every row and level. SPIN has no shape."""
    values = table[INGREDIENTS if shape else ["prediction", "lower", "upper"]].to_numpy().T.copy()
    given = [
        chance_above(level, values, shape) if shape else chance_in_interval(level, *values)
        for level in levels
    ]
    return np.concatenate(given), np.concatenate([table["pm25"] > level for level in levels])


def came_true(table, levels, shape):
    given, over = chances(table, levels, shape)
    bins = (over[np.abs(given - each) < NEAR] for each in CHANCES)
    return " / ".join(f"{100 * each.mean():.0f}" if len(each) >= 50 else "-" for each in bins)


def _bias(table, column):
    return 100 * (table[column].mean() / table["pm25"].mean() - 1)


def score(data, scratch):
    print("Bias is for each deal. Chances are over all of them: % over at 10 / 50 / 90 %.")
    for name in SCORED:
        table = pd.read_parquet(data / "networks" / f"{name}.parquet")
        deals = [held_out(table, seed, scratch) for seed in SEEDS]
        spin = [held_out(table, seed, scratch, "spin") for seed in SEEDS[:2]]
        print(name)
        print(
            "  bias of SPIN's prediction, %:",
            *(f"{_bias(each, 'prediction'):+.1f}" for each in spin),
        )
        for column in ("prediction", "mean"):
            bias = (_bias(each, column) for each in deals)
            print(f"  bias of {column}, %:", *(f"{each:+.1f}" for each in bias))
        for what, rows, shape in [
            ("hours", pd.concat(deals), ONE_STEP),
            ("SPIN's hours", pd.concat(spin), None),
            ("days", pd.concat(map(days_of, deals)), DAY_OF_HOURS),
        ]:
            by_level = (f"{each}: {came_true(rows, [each], shape)}" for each in LEVELS)
            print(f"  {what}: {came_true(rows, LEVELS, shape)}; by level", *by_level, sep="  ")


def other_networks(data):
    """Hourly ones, and then daily ones in smoke."""

    def read(name, start="1900-01-01", end="2100-01-01"):
        table = pd.read_parquet(data / f"{name}.parquet")
        return table[table["time"].between(*pd.to_datetime([start, end], utc=True))]

    china = read("networks/china-2019", "2019-01-01", "2019-04-30")
    lon, lat, month = china["lon"], china["lat"], china["time"].dt.month
    hourly = [
        china[(lat > 41) & (lon > 120) & (month > 2)],
        china[(lat > 34) & (lon < 105) & (month > 2)],
        china[(lat < 26) & (lon > 108) & (month == 1)],
        read("networks/taiwan"),
        read("networks/osaka", "2025-02-01", "2025-04-30"),
        read("beijing/train", "2014-11-15", "2015-02-15"),
        read("north-china/train", end="2019-02-20"),
    ]
    california = read("networks/california-daily").query("pm25 < 900")
    # One sensor to a quarter of a degree, so that they are spread as monitors are.
    sites = california.groupby("station", observed=True)[["network", "lon", "lat"]].first()
    sites[["lon", "lat"]] = (4 * sites[["lon", "lat"]]).round()
    california = california[california["station"].isin(sites.drop_duplicates().index)]
    return hourly, [each for _, each in california.groupby("network", observed=True)]


def likeliest(tables, start):
    tables = [each[:: 1 + len(each) // 25_000] for each in tables]
    levels = [each["pm25"].quantile([0.3, 0.5, 0.75, 0.9, 0.97]).round() + 0.4 for each in tables]

    def loss(shape):
        pairs = (chances(*each, Shape(*shape)) for each in zip(tables, levels, strict=True))
        return sum(-np.log(np.where(over, given, 1 - given) + 1e-4).mean() for given, over in pairs)

    return minimize(loss, start, method="Nelder-Mead", options={"xatol": 2e-3}).x.round(3)


def fit(data, scratch):
    hourly, daily = ([held_out(each, 0, scratch) for each in kind] for kind in other_networks(data))
    print("one step", likeliest(hourly + daily, ONE_STEP))
    print("a day of hours", likeliest(list(map(days_of, hourly)), DAY_OF_HOURS))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        (fit if "--fit" in sys.argv else score)(Path(sys.argv[1]), Path(folder))
