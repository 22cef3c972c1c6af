"""Time and peak memory beside the peers: python -m tests.benchmarks.speed DATA [PART...]

Parts: osborne and sizes (need GMT), china and national (need PyKrige), long and large.
Run it on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

from geointerp.core.lattice import sample_cubic
from geointerp.simulation.anomaly import simulate_anomaly
from geointerp.simulation.drone import DroneSurvey, Mission
from tests import fields
from tests.benchmarks import peers
from tests.benchmarks.cases import files, head, row
from tests.files import station_table, to_degrees

# A child's peak memory starts at its parent's, so a small process does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1], shell=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(time.perf_counter() - start, peak, code, file=sys.stderr)
"""


def timed(name, command, repeats=1, code=0):
    """Print the quickest run. The function's time is its own stages', without start-up."""
    ours = not command.startswith(("gmt", sys.executable))
    command = (
        f"{sys.executable} -m geointerp {command}"
        + " --json --overwrite" * ("--help" not in command)
        if ours
        else command
    )
    runs = [
        subprocess.run([sys.executable, "-c", MEASURE, command], capture_output=True, text=True)
        for _ in range(repeats)
    ]
    (seconds, megabytes, status), done = min(
        ([*map(float, each.stderr.split()[-3:])], n) for n, each in enumerate(runs)
    )
    if status != code:
        raise RuntimeError(runs[done].stderr)
    record = json.loads(runs[done].stdout) if runs[done].stdout.startswith("{") else {}
    stages = (
        sum(record["timings"].values()) + sum(each["seconds"] for each in record["scores"].values())
        if record
        else None
    )
    row(name, f"{seconds:.2f}", f"{stages:.2f}" if stages else "", f"{megabytes:.0f}")
    return record


def osborne(data):
    table = pd.concat(pd.read_csv(path) for path in files(data, "osborne"))
    table.to_csv("osborne.csv", index=False)
    xy = peers.projected(table, 32754)
    timed(
        "Osborne, 990,987 rows to 50 m: GMT",
        peers.gmt_command("osborne.csv", "1,2,4", 32754, peers.region(xy, 50)),
        3,
    )
    timed("The same: kriging", "grid osborne.csv -o map.tif --method kriging", 3)
    timed("The same: PDG", "grid osborne.csv -o map.tif", 3)
    timed("The same: PDG with contours", "grid osborne.csv -o map.tif --contours map.shp")
    with rasterio.open("map.tif") as raster:
        places = (xy - (raster.bounds.left, raster.bounds.top)) / (
            raster.res[0],
            -raster.res[1],
        ) - 0.5
        misfit = np.nanmedian(np.abs(sample_cubic(raster.read(1), places) - table.iloc[:, -1]))
        row(
            f"(cell {raster.res[0]:g} m; median misfit at the readings {misfit:.2f} nT)", "", "", ""
        )


def pykrige(name, path, when, details):
    """On the grid of map.tif, which `details` describes."""
    with rasterio.open("map.tif") as raster:
        Path("crs.txt").write_text(raster.crs.to_wkt())
    place = " ".join(map(str, ["crs.txt", *details["bounds"], details["cell"][0]]))
    timed(name, f"{sys.executable} {peers.__file__} {path} {when} {place}")


def china(data):
    train = files(data, "north-china")[0]
    day = f"grid {train} -o 'maps/{{time}}.tif' --time 2019-01-12/2019-01-12 --cell 1000"
    timed("north-china, 24 maps at 1 km: SPIN", day, 2)
    timed("The same: kriging", f"{day} --method kriging")
    details = timed("Its latest map", f"grid {train} -o map.tif --cell 1000", 2)["details"]
    pykrige("24 maps: PyKrige", train, "2019-01-12T00:00Z 2019-01-12T23:00Z", details)


def crowded_network(path, count, hours):
    """Seven in ten of the sites are in 150 towns, and a twentieth of the readings are missing."""
    rng, box = np.random.default_rng(0), ([2, 44], [16, 54])
    urban = rng.uniform(*box, (150, 2))[rng.integers(150, size=7 * count // 10)]
    rural = rng.uniform(*box, (count - len(urban), 2))
    lon, lat = np.vstack([urban + rng.normal(0, 0.08, urban.shape), rural]).T
    hour, site = np.divmod(np.flatnonzero(rng.random(hours * count) > 0.05 * (hours > 1)), count)
    smog = 30 + 15 * np.sin(2 * lon[site] + hour / 7) * np.cos(3 * lat[site])
    columns = {
        "station": pd.Categorical.from_codes(site, [f"S{n}" for n in range(count)]),
        "time": pd.to_datetime(fields.START + 3600 * hour, unit="s", utc=True),
        "pm25": (smog + rng.normal(0, 3, len(site))).round(1),
    }
    pd.DataFrame(columns | {"lon": lon[site], "lat": lat[site]}).to_parquet(path)


def national(data):
    path, hour = data / "networks" / "china-2019.parquet", "2019-01-12T06:00Z"
    command = f"grid {path} -o map.tif --time {hour} --cell 5000"
    details = timed("china-2019, one hour at 5 km: SPIN", command, 2)["details"]
    timed("The same: kriging", f"{command} --method kriging")
    pykrige("The same: PyKrige", path, f"{hour} {hour}", details)
    for count, hours in ((20_000, 1), (20_000, 72), (30_000, 1)):
        crowded_network("n.parquet", count, hours)
        timed(f"{count:,} simulated sites, the last of {hours} hours", "grid n.parquet -o map.tif")


def simulated_survey(path, lines, step):
    """Lines 100 m apart over simulated geology, mirrored to fill any area."""
    xy, line = fields.lines(lines, 100.0, 100.0 * lines, step)
    value = 100 * simulate_anomaly(np.random.default_rng(7), 60).at(np.abs(xy / 100 % 120 - 60))
    lon, lat = to_degrees(xy)
    pd.DataFrame(
        {"lon": lon.round(7), "lat": lat.round(7), "anomaly": value.round(2), "line": line}
    ).to_csv(path, index=False)
    return xy + (500_000, 5_761_038)


def sizes(_):
    timed("--help", "--help", 5)
    timed("A usage error", "grid a.csv -o a.tif --cell x", 5, code=2)
    for name, lines in (("small", 20), ("usual", 64), ("tenfold", 200)):
        xy = simulated_survey("s.csv", lines, 4.0)
        label = f"Survey, {name} ({len(xy):,} rows)"
        timed(f"{label}: GMT", peers.gmt_command("s.csv", "0,1,2", 32633, peers.region(xy, 25)))
        for command in (
            "grid s.csv -o map.tif",
            "krig s.csv --at s.csv -o at.csv",
            "eval s.csv",
            "prep s.csv -o lines.csv",
            "filter map.tif --op vd -o vd.tif",
            "grid s.csv -o map.tif --sheet map.pdf --report qc.html --sigma sigma.tif",
        ):
            timed(f"{label}: {command.split()[0]}" + ", with all" * ("sheet" in command), command)
    for name, count in (("small", 10), ("usual", 60), ("tenfold", 600)):
        station_table(count=count, hours=720).to_parquet("n.parquet")
        station_table(count=count // 3, hours=720, seed=1).to_parquet("at.parquet")
        for command in (
            "fit n.parquet --steps 50 -o n.safetensors",
            "grid n.parquet -o map.tif",
            "krig n.parquet --at at.parquet -o at.csv",
            "eval n.parquet",
        ):
            timed(
                f"Stations, {name} ({count} for 30 days): {command.split()[0]}"
                + ", 50 steps" * command.startswith("fit"),
                command,
            )


def long(data):
    for case in ("osborne", "scotland", "north-china"):
        found = timed(f"{case}'s train file: fit", f"fit {files(data, case)[0]} -o m.safetensors")
        row(f"(kept step {found['details']['kept_step']})", "", "", "")
    year = f"grid {data / 'networks' / 'poland.parquet'} -o map.tif --time 2024 --per year"
    for stat in ("mean", "days-over:25"):
        timed(f"poland, a year at 2 km: {stat}", f"{year} --cell 2000 --stat {stat}")


def large(_):
    (log,) = DroneSurvey(Mission(lines=36, ties=0, sorties=1, rate=1000)).logs
    log.to_csv("log.csv", index=False)
    timed(f"A raw log at 1000 Hz ({len(log):,} rows): grid", "grid log.csv -o map.tif")
    xy = simulated_survey("s.csv", 633, 4.0)
    timed(f"{len(xy):,} rows to 25 million cells: grid", "grid s.csv -o map.tif --cell 12.5")
    station_table(count=1500, hours=8760).to_parquet("n.parquet")
    timed("1,500 stations for a year: fit, 100 steps", "fit n.parquet --steps 100 -o n.safetensors")


def main(data, *parts):
    data = Path(data).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        head("Job", "Command (s)", "Function (s)", "Peak (MB)")
        for part in (osborne, china, national, sizes, long, large):
            if part.__name__ in parts or not parts:
                part(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
