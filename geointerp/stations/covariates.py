"""Weather, emissions and AOD on rasters, sampled wherever they are needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from geointerp.arrays import Floats, Ints
from geointerp.clock import DAY
from geointerp.projection import convergence, transform

# Columns of a station table that are taken as covariates.
WEATHER = re.compile(
    r"^(wind_|temperature|humidity|pressure|boundary_layer|precipitation|dew|d2m|cov_)|emis|cmaq|cams"
    r"|model|elevation|road|traffic|population|radiation"
)


def wind_from_speed(values: dict[str, Floats]) -> dict[str, Floats]:
    """Speed, and the direction that the wind comes from, become where the air goes."""
    if "wind_direction" not in values:
        return values
    values = dict(values)
    direction = np.radians(values.pop("wind_direction"))
    if "wind_speed" in values and "wind_u" not in values:
        speed = values.pop("wind_speed")
        values |= {"wind_u": -speed * np.sin(direction), "wind_v": -speed * np.cos(direction)}
    return values


def wind_to_grid(values: Floats, names: Sequence[str], xy: Floats, crs: CRS | None) -> Floats:
    """Turn the wind among covariates (..., n, c) from true north to the north of the grid."""
    if crs is None or not {"wind_u", "wind_v"} <= set(names):
        return values
    u, v = names.index("wind_u"), names.index("wind_v")
    angle = np.radians(convergence(xy, crs))
    east, north, turned = values[..., u], values[..., v], values.copy()
    turned[..., u] = east * np.cos(angle) - north * np.sin(angle)
    turned[..., v] = east * np.sin(angle) + north * np.cos(angle)
    return turned


@dataclass(frozen=True)
class Layer:
    """Values (times, rows, columns) on ascending axes. A static layer has no `time`."""

    name: str
    values: Floats
    x: Floats
    y: Floats
    time: Floats | None
    crs: CRS | None

    def sample(self, xy: Floats, times: Floats, step: float, *, nearest: bool = False) -> Floats:
        """(t, m) at positions in the layer's CRS. NaN off its edges, and where it is late."""
        x = xy[:, 0]
        if self.crs is not None and self.crs.is_geographic:
            x = (x - self.x.mean() + 180) % 360 - 180 + self.x.mean()
        (column, right), (row, up) = _bracket(self.x, x), _bracket(self.y, xy[:, 1])
        if nearest:
            right, up = right.round(), up.round()
        first, last = self._frames(times, step)
        if not (found := last > first).any():
            return np.full((len(times), len(xy)), np.nan, np.float32)
        frames = np.unique(
            np.concatenate(
                [np.arange(*span) for span in set(zip(first[found], last[found], strict=True))]
            )
        )
        total, weight = np.zeros((2, len(frames), len(xy)), np.float32)
        for dy, dx in np.ndindex(2, 2):
            corner = self.values[
                frames[:, None],
                np.minimum(row + dy, len(self.y) - 1),
                np.minimum(column + dx, len(self.x) - 1),
            ]
            share = ((up if dy else 1 - up) * (right if dx else 1 - right)).astype(
                np.float32
            ) * np.isfinite(corner)
            total, weight = total + share * np.nan_to_num(corner), weight + share
        # A day takes the mean of its hours.
        members = ((frames >= first[:, None]) & (frames < last[:, None])).astype(np.float32)
        with np.errstate(invalid="ignore"):
            return np.asarray(members @ total / (members @ weight))

    def _frames(self, times: Floats, step: float) -> tuple[Ints, Ints]:
        """The frames within each step, or else the latest one before it that still applies."""
        if self.time is None:
            return np.zeros(len(times), int), np.ones(len(times), int)
        lasts = float(np.median(np.diff(self.time))) if len(self.time) > 1 else step
        lasts = 31 * DAY if 27 * DAY < lasts < 31 * DAY else lasts
        first, last = np.searchsorted(self.time, times), np.searchsorted(self.time, times + step)
        held = (first == last) & (first > 0) & (times - self.time[first - 1] < lasts)
        return first - held, last


def _bracket(axis: Floats, values: Floats) -> tuple[Ints, Floats]:
    """The node below each value and the share of the next; NaN beyond the outer cells' edges."""
    position = np.interp(np.nan_to_num(values), axis, np.arange(len(axis)))
    half = np.diff(axis).max() / 2 if len(axis) > 1 else np.inf
    inside = (values >= axis[0] - half) & (values <= axis[-1] + half)
    return position.astype(np.int64), np.where(inside, position % 1, np.nan)


@dataclass(frozen=True)
class RasterSampler:
    """The covariates `names` at positions in `crs`. Several layers may share a name."""

    layers: Sequence[Layer]
    names: Sequence[str]
    crs: CRS | None
    step: float
    nearest: bool = False

    def __call__(self, xy: Floats, times: Floats) -> Floats:
        values = np.full((len(times), len(xy), len(self.names)), np.nan, np.float32)
        places = {crs: transform(xy, self.crs, crs) for crs in {layer.crs for layer in self.layers}}
        for layer in self.layers:
            if layer.name in self.names:
                slot = values[..., self.names.index(layer.name)]
                np.copyto(
                    slot,
                    layer.sample(places[layer.crs], times, self.step, nearest=self.nearest),
                    where=np.isnan(slot),
                )
        return wind_to_grid(values, self.names, xy, self.crs)


def neighbouring_pixels(layer: Layer, crs: CRS | None) -> Floats:
    """Centres (p, 2, 2) in `crs` of side-by-side pixels that are both clear at some time."""
    seen = np.asarray(np.isfinite(layer.values).any(axis=0))
    centres = np.stack(np.meshgrid(layer.x, layer.y), axis=-1)
    pairs = np.concatenate(
        [
            np.stack([centres[:-1], centres[1:]], axis=2)[seen[:-1] & seen[1:]],
            np.stack([centres[:, :-1], centres[:, 1:]], axis=2)[seen[:, :-1] & seen[:, 1:]],
        ]
    )
    return transform(pairs.reshape(-1, 2), layer.crs, crs).reshape(-1, 2, 2)
