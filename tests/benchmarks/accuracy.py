"""Errors on the held-out files: python -m tests.benchmarks.accuracy DATA [PART...]

Parts: surveys, peers (needs GMT), fit, drone, stations, or the name of one station case.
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


def stations(data, scratch, cases):
    head(
        "Case", "idw", "kriging", "spin", "spin's interval covers", "fit (s)", "Peers, as recorded"
    )
    for case in cases:
        (train, test), (covariates, aod) = files(data, case), rasters(data, case)
        start = time.perf_counter()
        geointerp.fit(train, scratch / f"{case}.safetensors", overwrite=True, **covariates, **aod)
        seconds = time.perf_counter() - start
        methods = (
            {"method": "idw"},
            {"method": "kriging"},
            {"model": scratch / f"{case}.safetensors", **covariates},
        )
        tables = [predictions(train, test, scratch, **options) for options in methods]
        recorded = ", ".join(
            f"{name} {figure}" for name, figure in recorded_peers(data, case).items()
        )
        row(
            case,
            *(f"{each['error'].abs().mean():.2f}" for each in tables),
            f"{100 * tables[2]['inside'].mean():.1f}",
            f"{seconds:.0f}",
            recorded,
        )


def main(data, *parts):
    data, parts = Path(data), parts or ("surveys", "peers", "fit", "drone", "stations")
    with tempfile.TemporaryDirectory() as name:
        if {"surveys", "peers", "fit"} & set(parts):
            surveys(data, Path(name), parts)
        if "drone" in parts:
            drone(data, Path(name))
        if cases := [case for case in NETWORKS if case in parts or "stations" in parts]:
            stations(data, Path(name), cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
