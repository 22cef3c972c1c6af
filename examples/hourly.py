"""Hourly PM2.5 maps and a virtual sensor, from a fitted SPIN model.

Run `geointerp demo FOLDER` for simulated stations and a model, then `python hourly.py FOLDER`.
"""

import sys
from pathlib import Path

import geointerp

folder = Path(sys.argv[1])
stations = folder / "simulated-stations.parquet"
shared = {
    "model": folder / "spin.safetensors",
    "covariates": folder / "simulated-weather.nc",
    "time": "2024-01-20T06:00Z/2024-01-20T08:00Z",
}

maps = geointerp.grid(stations, folder / "maps/{time}.tif", cell=2000, skip_existing=True, **shared)
print(len(maps.outputs), "new maps")

(folder / "school.csv").write_text("name,lon,lat\nschool,-3.5,38.2\n")
geointerp.krig(
    stations, folder / "school.csv", folder / "school-pm25.csv", overwrite=True, **shared
)
print((folder / "school-pm25.csv").read_text())
