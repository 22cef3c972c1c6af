"""Errors on the held-out files: python -m tests.benchmarks.accuracy DATA [PART...]

Parts: surveys, peers (needs GMT), drone, stations or the name of one station case, networks; and
fit, which adds fitted models to the others.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import geointerp
from tests.benchmarks import peers
from tests.benchmarks.cases import (
    NETWORKS,
    SURVEYS,
    errors,
    files,
    head,
    predictions,
    rasters,
    recorded_peers,
    row,
)


def surveys(data, scratch, parts):
    head(
        "Case",
        "Method",
        "RMSE / MAE (nT)",
        "90 % interval covers: all, quietest third, most active tenth",
    )
    for case, epsg in SURVEYS.items():
        train, test = files(data, case)
        runs = {
            "geointerp pdg": {},
            "pdg, corrections off": {"raw": True},
            "geointerp kriging": {"method": "kriging"},
        }
        if "fit" in parts:
            start = time.perf_counter()
            geointerp.fit(train, scratch / "m.safetensors", overwrite=True)
            runs[f"pdg after fit ({time.perf_counter() - start:.0f} s)"] = {
                "model": scratch / "m.safetensors"
            }
        for name, options in runs.items():
            table = predictions(train, test, scratch, **options)
            rank = table["sigma"].rank(pct=True)
            covered = (
                table["inside"][part].mean() for part in (rank > 0, rank < 1 / 3, rank > 0.9)
            )
            row(
                case,
                name,
                errors(table["error"]),
                ", ".join(f"{100 * each:.1f}" for each in covered),
            )
        if "peers" in parts:
            known, hidden = pd.read_csv(train), pd.read_csv(test)
            inputs = (
                peers.projected(known, epsg),
                known.iloc[:, -1].to_numpy(float),
                peers.projected(hidden, epsg),
            )
            row(
                case,
                "SciPy linear, this run",
                errors(peers.scipy_linear(*inputs) - hidden.iloc[:, -1]),
                "",
            )
            for tension in (0, 0.25):
                surface = peers.gmt_surface(
                    *inputs, {"osborne": 50, "scotland": 250}[case], tension, scratch
                )
                row(
                    case,
                    f"GMT surface -T{tension}, this run",
                    errors(surface - hidden.iloc[:, -1]),
                    "",
                )
        for name, figure in recorded_peers(data, case).items():
            row(case, f"{name}, as recorded", figure, "")


def drone(data, scratch):
    folder = data / "drone-simulated"
    sorties = sorted(folder.glob("sortie-*.csv"))
    head("Input", "Standard deviation of prediction less truth (nT)")
    for name, inputs, options in (
        ("raw sorties with --base", sorties, {"base": folder / "base.csv"}),
        ("raw sorties", sorties, {}),
        ("raw sorties with --raw", sorties, {"raw": True}),
        ("the same lines without faults", folder / "clean.csv", {}),
    ):
        row(
            name,
            f"{predictions(inputs, folder / 'truth.csv', scratch, **options)['error'].std():.2f}",
        )


def scored(table):
    return f"{table['error'].abs().mean():.2f} ({100 * table['inside'].mean():.0f} %)"


def stations(data, scratch, cases, fitting):
    head("MAE (interval covers)", "kriging", "spin", "idw", "after fit", "fit (s)", "Peers*")
    for case in cases:
        (train, test), (covariates, aod) = files(data, case), rasters(data, case)
        methods, seconds = [{"method": each} for each in ("kriging", "spin")], []
        if fitting:
            model, start = scratch / f"{case}.safetensors", time.perf_counter()
            kept = geointerp.fit(train, model, overwrite=True, **covariates, **aod).details
            seconds = [f"{time.perf_counter() - start:.0f}, kept step {kept['kept_step']}"]
            methods += [{"method": "idw"}, {"model": model, **covariates}]
        tables = (predictions(train, test, scratch, **options) for options in methods)
        peers = ", ".join(f"{name} {figure}" for name, figure in recorded_peers(data, case).items())
        row(case, *map(scored, tables), *seconds, peers)


def unsplit(data):
    """Networks that the prior never saw, with `eval`'s three tenths of the stations hidden."""
    head("MAE (interval covers), three seeds", "kriging", "spin")
    for name in ("poland", "camp-fire", "california-daily"):
        runs = [
            geointerp.eval(data / "networks" / f"{name}.parquet", seed=n).scores for n in range(3)
        ]
        cells = (
            ", ".join(
                f"{each[method]['mae']:.2f} ({100 * each[method]['coverage']:.0f} %)"
                for each in runs
            )
            for method in ("kriging", "spin")
        )
        row(name, *cells)


def main(data, *parts):
    data, parts = Path(data), parts or ("surveys", "peers", "fit", "drone", "stations", "networks")
    with tempfile.TemporaryDirectory() as name:
        if {"surveys", "peers"} & set(parts):
            surveys(data, Path(name), parts)
        if "drone" in parts:
            drone(data, Path(name))
        if cases := [case for case in NETWORKS if case in parts or "stations" in parts]:
            stations(data, Path(name), cases, "fit" in parts)
        if "networks" in parts:
            unsplit(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
