"""Peak memory at the limits, on simulated stations: python -m tests.benchmarks.memory [JOB...]"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.cases import head, row

# Sites, hours, the share of those that have a reading, and the command.
JOBS = {
    "values": (5000, 59_000, 0.004, "krig in.parquet --at at.csv --method idw -o o.parquet"),
    "values-eval": (5000, 59_000, 0.004, "eval in.parquet --method idw"),
    "rows": (1500, 16_000, 1, "krig in.parquet --at at.csv --method idw -o o.parquet"),
    "gaps": (30_000, 20, 0.5, "krig in.parquet --at many.csv --time latest -o o.parquet"),
    "points": (20, 3000, 1, "krig in.parquet --at many.csv -o o.csv"),
    "cells": (
        *(6, 3, 1),
        "grid in.parquet --bounds 500000 5500000 700000 5700000 --cell 20 -o m.tif --sigma s.tif "
        "--contours c.gpkg --classes k.gpkg --preview m.png",
    ),
}


def write_inputs(folder, sites, hours, share):
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform([[9], [49.7]], [[11.7], [51.4]], (2, max(sites, 10_000)))
    count = round(sites * hours * share)
    cell = np.arange(count) if share == 1 else np.unique(rng.integers(sites * hours, size=count))
    cell = np.union1d(cell, sites * np.arange(hours))  # one full record, so that it reads as hourly
    hour, site = np.divmod(cell, sites)
    value = 40 + 20 * np.sin(hour / 9 + 3 * lon[site]) + rng.normal(0, 2, len(cell))
    pd.DataFrame(
        {
            "station": pd.Categorical.from_codes(site, [f"S{n}" for n in range(sites)]),
            "time": pd.to_datetime(1_420_070_400 + 3600 * hour, unit="s", utc=True),
            "lon": lon[site],
            "lat": lat[site],
            "pm25": value.round(1),
        }
    ).to_parquet(folder / "in.parquet")
    places = pd.DataFrame({"lon": lon, "lat": lat})
    places[:2].to_csv(folder / "at.csv", index=False)
    places.to_csv(folder / "many.csv", index=False)


def main(*names):
    head("Job", "Exit code", "GB")
    for name in names or JOBS:
        *size, command = JOBS[name]
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, or the command would inherit its peak.
            writer = multiprocessing.Process(target=write_inputs, args=(Path(folder), *size))
            writer.start()
            writer.join()
            run = subprocess.Popen(
                [sys.executable, "-m", "geointerp", *command.split(), "--quiet"], cwd=folder
            )
            _, status, usage = os.wait4(run.pid, 0)
            row(name, os.waitstatus_to_exitcode(status), f"{usage.ru_maxrss / 1e6:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
