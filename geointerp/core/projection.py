"""Coordinate reference systems. None stands for local metres that are tied to nothing."""

from functools import lru_cache
from typing import Any

import numpy as np
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import ProjError

from geointerp.core.arrays import Floats, chunks, evenly
from geointerp.core.threads import in_threads
from geointerp.errors import InputError, UsageError

WGS84 = CRS.from_epsg(4326)
_METRES_PER_DEGREE = 111_200
_POINTS_AT_ONCE = 250_000
_UTM_REACH = 7.5  # degrees of arc from the central meridian, where the scale error is under 1 %


def parse_crs(text: str, flag: str) -> CRS | None:
    if text.lower() == "local":
        return None
    try:
        crs = CRS.from_user_input(text)
    except ProjError:
        raise UsageError(
            f"{flag} {text!r} is not a known CRS; try a code such as EPSG:32633"
        ) from None
    if not (crs.is_geographic or crs.is_projected):
        raise UsageError(f"{flag} {text!r} is neither a geographic nor a projected CRS")
    return crs


def crs_name(crs: CRS | None) -> str:
    if crs is None:
        return "local metres"
    code = crs.to_json_dict().get("id")
    return f"{code['authority']}:{code['code']}" if code else str(crs.name)


@lru_cache(maxsize=16)
def _transformer(source: CRS, target: CRS) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def transform(xy: Floats, source: CRS | None, target: CRS | None) -> Floats:
    """Points (n, 2), easting or longitude first. Those that cannot be converted become NaN."""
    if source == target:
        return xy
    if source is None or target is None:
        raise InputError("local metres cannot be related to a CRS; give the true --input-crs")
    transformer, converted = _transformer(source, target), np.empty(xy.shape)

    def convert(part: slice) -> None:
        found = np.column_stack(transformer.transform(*np.ascontiguousarray(xy[part].T)))
        converted[part] = np.where(np.isfinite(found), found, np.nan)

    in_threads(convert, chunks(len(xy), _POINTS_AT_ONCE))
    return converted


def metric_crs(xy: Floats, crs: CRS | None) -> CRS | None:
    """The UTM zone of these points, or a stereographic projection centred on them if none fits."""
    if crs is None or (crs.utm_zone and crs.axis_info[0].unit_name == "metre"):
        return crs
    lon, lat = transform(evenly(xy, 20_000), crs, WGS84).T
    lon, lat = lon[np.isfinite(lon)], lat[np.isfinite(lon)]
    if not len(lon):
        raise InputError(f"the positions lie outside {crs_name(crs)}; check --input-crs")
    rough = np.degrees(np.angle(np.exp(1j * np.radians(lon)).mean()))
    lon = wrapped(lon, rough)
    middle, latitude = (lon.min() + lon.max()) / 2, (lat.min() + lat.max()) / 2
    zone = int((middle + 180) % 360 // 6) + 1
    off_meridian = np.abs(wrapped(lon - (6 * zone - 183))) * np.cos(np.radians(lat))
    astride = (lon.min() + 180) // 360 != (lon.max() + 180) // 360
    if lat.min() > -80 and lat.max() < 84 and off_meridian.max() < _UTM_REACH and not astride:
        return CRS.from_epsg((32600 if latitude >= 0 else 32700) + zone)
    centre = {"lat_0": round(latitude, 1), "lon_0": round(wrapped(middle), 1)}
    definition: dict[str, Any] = CRS.from_dict(
        {"proj": "stere", "datum": "WGS84", **centre}
    ).to_json_dict()
    return CRS.from_json_dict(
        definition | {"name": "Stereographic at {lat_0}, {lon_0}".format(**centre)}
    )


def convergence(xy: Floats, crs: CRS) -> Floats:
    """Degrees to subtract from a true azimuth to get the azimuth on the grid."""
    if crs.is_geographic:
        return np.zeros(len(xy))
    return np.asarray(Proj(crs).get_factors(*transform(xy, crs, WGS84).T).meridian_convergence)


def ground_steps(place: Floats, cell: tuple[float, float], crs: CRS | None) -> Floats:
    """True metres (2, 2): east and north of a step of one cell in x, then of one in y.

    It holds the scale, the units and the turn of any CRS at a place (2,), and any mirroring.
    """
    if crs is None:
        return np.diag(cell)
    ends = place + np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]) * cell / 2
    lon, lat = transform(ends, crs, WGS84).T
    if np.isnan(lon).any():
        raise InputError(f"the map lies outside {crs_name(crs)}")
    local = Proj(proj="aeqd", lon_0=lon[0], lat_0=lat[0], ellps="WGS84")
    metres = np.column_stack(local(lon, lat))
    return np.array([metres[2] - metres[1], metres[4] - metres[3]])


def cell_in_units(metres: float, crs: CRS | None, latitude: float) -> tuple[float, float]:
    """Width and height of a cell in the units of a CRS."""
    if crs is not None and crs.is_geographic:
        return metres / (111_320 * max(np.cos(np.radians(latitude)), 0.01)), metres / 111_132
    size = metres / (crs.axis_info[0].unit_conversion_factor if crs else 1.0)
    return size, size


def wrapped(lon: Any, centre: Any = 0.0) -> Any:
    """The same longitudes, within half a turn of `centre`."""
    return lon - 360 * np.floor((lon - centre + 180) / 360)


def roughly_metres(xy: Floats, crs: CRS | None) -> Floats:
    """Points (n, 2) on a plane that is near enough to judge distances by. NaN stays NaN."""
    if crs is None or not crs.is_geographic:
        return xy * crs.axis_info[0].unit_conversion_factor if crs else xy
    some = evenly(xy, 1001)
    some = some[np.isfinite(some).all(axis=1)]
    lon, lat = np.quantile(some, 0.5, axis=0, method="lower") if len(some) else (0.0, 0.0)
    east = wrapped(xy[:, 0] - lon) * np.cos(np.radians(lat))
    return np.column_stack([east, xy[:, 1] - lat]) * _METRES_PER_DEGREE
