"""What screening keeps and catches: python -m tests.benchmarks.screening DATA [MODEL]

Real networks show what it takes from good data. north-china, with simulated faults in a twentieth
of its training stations, shows what it leaves in bad data. MODEL is a SPIN fitted on north-china.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from pyproj import Transformer

import geointerp
from tests.benchmarks.cases import files, head, predictions, row
from tests.faulty import FAULTS, spoil

_SMOKE = 150  # µg/m³


def left_out(path, scratch):
    """The readings, with `out` true for those that a run over all of them leaves out."""
    table = pd.read_parquet(path).dropna(subset="pm25")
    table[["lon", "lat"]][:1].to_csv(scratch / "at.csv", index=False)
    listed = scratch / "screened.parquet"
    options = {"method": "idw", "screened": listed, "overwrite": True}
    geointerp.krig(path, scratch / "at.csv", scratch / "out.parquet", **options)
    table["station"] = table["station"].astype(str)
    pairs = table[["station", "time"]].reset_index().merge(pd.read_parquet(listed), on="station")
    inside = pairs["time"].between(pairs["start"], pairs["end"])
    return table.assign(out=table.index.isin(pairs["index"][inside]))


def map_and_monitors(path, time, scratch):
    """A default map, and the readings of its time with the value of the cell that each is in."""
    result = geointerp.grid(path, scratch / "m.tif", time=time.isoformat(), overwrite=True)
    table = pd.read_parquet(path, filters=[("time", "==", time)]).dropna(subset="pm25")
    table = table[~table["station"].isin([each["station"] for each in result.details["screened"]])]
    with rasterio.open(scratch / "m.tif") as raster:
        places = Transformer.from_crs(4326, raster.crs, always_xy=True).transform(
            table["lon"], table["lat"]
        )
        cells = [each[0] for each in raster.sample(zip(*places, strict=True))]
        return raster.read(1), table.assign(cell=cells)


def real_networks(data, scratch):
    paths = {path.stem: path for path in sorted((data / "networks").glob("*.parquet"))}
    paths["north-china"] = files(data, "north-china")[0]
    head("Network", "Left out, %", f"Kept over {_SMOKE}, %", "Monitors that the map passes, %")
    for name in ("north-china", "korea", "poland", "camp-fire", "northwest-fires"):
        table = left_out(paths[name], scratch)
        smoke = table["out"][table["pm25"] > _SMOKE]
        worst = table.groupby("time")["pm25"].sum().idxmax()
        monitors = map_and_monitors(paths[name], worst, scratch)[1]
        miss = (monitors["cell"] - monitors["pm25"]).abs()
        row(
            name,
            f"{100 * table['out'].mean():.2f}",
            f"{100 * (1 - smoke.mean()):.1f} of {len(smoke):,}",
            f"{100 * (miss <= np.maximum(0.1 * monitors['pm25'], 3)).mean():.1f}",
        )
    day = pd.Timestamp("2020-08-05", tz="UTC")
    highest = np.nanmax(map_and_monitors(paths["california-daily"], day, scratch)[0])
    print(f"\ncalifornia-daily, {day:%F}: the highest cell is {highest:.0f}")
    saturated = pd.read_parquet(paths["camp-fire"]).query("pm25 == 995")
    for station, time in zip(saturated["station"], saturated["time"], strict=True):
        cells = map_and_monitors(paths["camp-fire"], time, scratch)[1].set_index("station")["cell"]
        print(f"camp-fire, {time}: the monitor at 995 maps as {cells.get(station, np.nan):.0f}")


def with_faults(table, faults, seed):
    """A different twentieth of the stations for each fault, from some time in the first half."""
    rng, table = np.random.default_rng(seed), table.assign(instrument="A", pm25=table["pm25"] * 1.0)
    stations = rng.permutation(table["station"].unique())
    count, channels = round(len(stations) / 20), []
    for number, fault in enumerate(faults):
        for station in stations[number * count : (number + 1) * count]:
            rows = table[table["station"] == station].sort_values("time")
            spoilt = spoil(rows["pm25"].to_numpy(), fault, rng.integers(len(rows) // 2), rng)
            if fault == "bad_channel":
                channels.append(rows.assign(instrument="B", pm25=spoilt))
            else:
                table.loc[rows.index, "pm25"] = spoilt.astype(table["pm25"].dtype)
    return pd.concat([table, *channels])


def simulated_faults(data, scratch, seeds=(11, 12, 13), **method):
    train, test = files(data, "north-china")

    def error(path, **options):
        return predictions(path, test, scratch, **method, **options)["error"].abs().mean()

    clean, table = error(train), pd.read_parquet(train)
    print(f"\nnorth-china without faults: MAE {clean:.3f}")
    head("Fault", "MAE over that for each seed, %: --screen off", "Screened", "Perfectly screened")
    for name, faults in (*((each, [each]) for each in FAULTS), ("all five at once", list(FAULTS))):
        errors = []
        for seed in seeds:
            faulty = with_faults(table, faults, seed)
            faulty.to_parquet(path := scratch / "faulty.parquet")
            faulty.merge(table).to_parquet(unchanged := scratch / "unchanged.parquet")
            errors.append([error(path, screen="off"), error(path), error(unchanged, screen="off")])
        excess = 100 * (np.transpose(errors) / clean - 1)
        row(name, *(", ".join(f"{each:.1f}" for each in column) for column in excess))


def main(data, model=None):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        real_networks(Path(data), Path(name))
        simulated_faults(Path(data), Path(name), model=model, method=None if model else "kriging")


if __name__ == "__main__":
    main(*sys.argv[1:])
