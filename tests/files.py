"""Small input files, and outputs reopened from disk."""

import numpy as np
import pandas as pd
import rasterio
from pyproj import Proj
from typer.testing import CliRunner

import geointerp
from geointerp.cli.app import app
from geointerp.cli.flags import spread_file_lists
from tests import fields


def to_degrees(xy, lon=15.0, lat=52.0):
    return Proj(proj="aeqd", lon_0=lon, lat_0=lat, datum="WGS84")(*xy.T, inverse=True)


def survey_table(lon=15.0, lat=52.0, **layout):
    xy, line = fields.lines(**{"step": 2.0} | layout)
    longitude, latitude = to_degrees(xy, lon, lat)
    value = fields.SOURCES.anomaly(xy, fields.HEIGHT).round(3)
    return pd.DataFrame(
        {
            "line": line + 1,
            "longitude": longitude.round(9),
            "latitude": latitude.round(9),
            "anomaly": value,
        }
    )


def planar_table(value, origin=(500_000, 5_500_000), **layout):
    """Easting and northing, with a value that is a function of metres from the origin."""
    xy, _ = fields.lines(**layout)
    return pd.DataFrame({"x": xy[:, 0] + origin[0], "y": xy[:, 1] + origin[1], "mag": value(*xy.T)})


def station_table(**settings):
    series = fields.network(**settings)
    hour, site = np.nonzero(np.isfinite(series.value))
    lon, lat = to_degrees(series.xy, 9.0, 50.0)
    return pd.DataFrame(
        {
            "station": [f"S{n:02d}" for n in site],
            "time": pd.to_datetime(series.time[hour], unit="s", utc=True),
            "lon": lon[site].round(6),
            "lat": lat[site].round(6),
            "pm25": series.value[hour, site].round(1),
        }
    )


def save(table, path):
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False)
    return path


def band(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def mapped(data, folder, **options):
    """The map of a table or of files, by kriging unless told otherwise."""
    if isinstance(data, pd.DataFrame):
        data = save(data, folder / "data.csv")
    method = None if "model" in options else "kriging"
    geointerp.grid(data, folder / "map.tif", **{"method": method, "overwrite": True} | options)
    return band(folder / "map.tif")


def kriged(data, points, folder, **options):
    if isinstance(data, pd.DataFrame):
        data = save(data, folder / "data.csv")
    output = folder / "kriged.parquet"
    geointerp.krig(data, save(points, folder / "points.csv"), output, overwrite=True, **options)
    return pd.read_parquet(output)


def same_map(a, b, within=1e-3):
    np.testing.assert_allclose(a, b, rtol=0, atol=within)


def run(*arguments):
    return CliRunner().invoke(
        app, spread_file_lists(list(map(str, arguments))), catch_exceptions=False
    )
