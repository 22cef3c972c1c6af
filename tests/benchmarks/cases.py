"""The folder of benchmark cases, and printing."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import geointerp

SURVEYS = {"osborne": 32754, "scotland": 32630}
NETWORKS = ("north-china", "north-china-cities", "beijing", "hebei-daily", "aqi36", "georgia-aod")


def files(data: Path, case: str):
    return tuple(next((data / case).glob(f"{part}.*")) for part in ("train", "test"))


def rasters(data: Path, case: str):
    """The options for a case's covariates, and for its AOD."""
    return tuple(
        {name: path} if (path := data / case / f"{name}.nc").exists() else {}
        for name in ("covariates", "aod")
    )


def recorded_peers(data: Path, case: str):
    """The peers' figures that the folder's own README records for a case."""
    head = []
    for line in (data / "README.md").read_text().splitlines():
        cells = [re.sub("[*`]", "", cell).strip() for cell in line.split("|")[1:-1]]
        if cells[:1] == ["Case"]:
            head = cells
        if cells[:1] == [case]:
            return dict(list(zip(head, cells, strict=True))[3:])
    return {}


def predictions(train, test, scratch: Path, **options):
    geointerp.krig(train, test, scratch / "at.parquet", overwrite=True, **options)
    table = pd.read_parquet(scratch / "at.parquet")
    truth = next(
        name for name in table if re.search("pm25$|anomaly", name.lower()) and "cmaq" not in name
    )
    table = table.assign(truth=table[truth], error=table["prediction"] - table[truth])
    return table.dropna(subset="truth").assign(
        inside=lambda each: each["truth"].between(each["lower"], each["upper"])
    )


def errors(error):
    return f"{np.sqrt(np.mean(np.square(error))):.2f} / {np.mean(np.abs(error)):.2f}"


def spread_of(figures, digits=2):
    """The mean over seeds, and half their range."""
    return f"{np.mean(figures):.{digits}f} ± {np.ptp(figures) / 2:.{digits}f}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
