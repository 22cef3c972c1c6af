"""The tools that users have today. As a program: the PyKrige job of the speed benchmark."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import Transformer


def projected(table, epsg, columns=("longitude", "latitude")):
    return np.column_stack(
        Transformer.from_crs(4326, epsg, always_xy=True).transform(
            *table[list(columns)].to_numpy().T
        )
    )


def region(xy, cell):
    low, high = np.floor(xy.min(axis=0) / cell) * cell, np.ceil(xy.max(axis=0) / cell) * cell
    return f"-R{low[0]:.0f}/{high[0]:.0f}/{low[1]:.0f}/{high[1]:.0f} -I{cell}"


def gmt_command(csv, columns, epsg, grid, tension=0.25):
    """From a CSV in degrees to a grid, with binary pipes, which are GMT's fastest."""
    zone = f"{'+' if epsg < 32700 else '-'}{epsg % 100}"
    return (
        f"gmt mapproject {csv} -hi1 -i{columns} -Ju{zone}/1:1 -C -F -R{6 * (epsg % 100) - 186}"
        f"/{6 * (epsg % 100) - 180}/-80/80 -bo3d"
        f" | gmt blockmean -bi3d -bo3d {grid} | gmt surface -bi3d {grid} -T{tension} -Ggmt.nc"
    )


def gmt_surface(xy, value, targets, cell, tension, scratch):
    grid = region(np.vstack([xy, targets]), cell)
    np.column_stack([xy, value]).tofile(scratch / "xyz.bin")
    np.ascontiguousarray(targets).tofile(scratch / "at.bin")
    script = (
        f"gmt blockmean xyz.bin -bi3d -bo3d {grid} | gmt surface -bi3d {grid} -T{tension} -Ggmt.nc"
        " && gmt grdtrack at.bin -bi2d -bo3d -Ggmt.nc"
    )
    return np.frombuffer(
        subprocess.run(script, shell=True, cwd=scratch, check=True, capture_output=True).stdout
    )[2::3]


def scipy_linear(xy, value, targets):
    from scipy.interpolate import griddata

    linear = griddata(xy - xy[0], value, targets - xy[0])
    return np.where(np.isnan(linear), griddata(xy, value, targets, "nearest"), linear)


def pykrige_maps(path, first, last, crs_file, west, south, east, north, cell):
    from pykrige.ok import OrdinaryKriging

    hours = [("time", ">=", pd.Timestamp(first)), ("time", "<=", pd.Timestamp(last))]
    table = pd.read_parquet(path, filters=hours).dropna(subset="pm25")
    x, y = (
        np.arange(float(low) + float(cell) / 2, float(high), float(cell))
        for low, high in ((west, east), (south, north))
    )
    for _, hour in table.groupby("time"):
        model = OrdinaryKriging(
            *projected(hour, Path(crs_file).read_text(), ("lon", "lat")).T,
            hour["pm25"],
            variogram_model="exponential",
        )
        # In bands, or a national map would take over 23 GB.
        bands = np.array_split(y, 1 + len(x) * len(y) * len(hour) // 60_000_000)
        values = np.vstack([model.execute("grid", x, each)[0].data for each in bands])
        np.save("pykrige.npy", values.astype(np.float32))


if __name__ == "__main__":
    pykrige_maps(*sys.argv[1:])
