"""The framed map of a picture: its cells, coordinates, contours, track and points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import Stroke
from matplotlib.ticker import MaxNLocator

from geointerp.core.arrays import Floats, evenly
from geointerp.core.projection import ground_steps
from geointerp.core.raster import Grid, Map
from geointerp.survey.model import Survey
from geointerp.writing.colours import Palette
from geointerp.writing.contours import trace
from geointerp.writing.page import INK, POINT, Box, Page, text_width
from geointerp.writing.scene import Markers, Scene, on_grid, thinned
from geointerp.writing.text import one_line

# How each thing is drawn, on the map and in its key.
CONTOUR: dict[str, Any] = {"color": INK, "lw": 0.22, "alpha": 0.6}
TRACK: dict[str, Any] = {"color": "#20242b", "lw": 0.25, "alpha": 0.55, "ls": (0, (6, 4))}
READING: dict[str, Any] = {"color": INK, "ls": "none", "marker": ".", "ms": 1.2, "mew": 0}
BORDER: dict[str, Any] = {"color": "#30353c", "lw": 0.5}
TARGET: dict[str, Any] = {"ls": "none", "marker": "o", "ms": 4, "mfc": "w", "mec": INK, "mew": 0.7}

_NEARLY_TRUE = 0.005  # a projection within this of true scale is drawn at its nominal one
_CLOSEST_CONTOURS = 0.55  # mm; nearer ones would hide the colours
_TANGLED = 6.0  # mm between one level's lines, over the whole map, if it wanders in the noise
_INDEX_EVERY = 5  # contours
_LABELLED_LENGTH, _LABELS_APART = 16, 20  # mm, for a contour's label
_TRACK_STEP = 0.25  # mm between the readings that are drawn
_CLEAR_TRACK = 3.0  # mm between lines; closer ones are drawn fainter
_MOST_LABELLED_STATIONS = 150  # more readings than this bury the map
_MOST_AT_FULL_SIZE = 1000  # stations
_LABEL_SIZE = 5.5


def metres_per_unit(grid: Grid) -> Floats:
    """On the ground, along x and along y, at the middle of a grid."""
    true = np.hypot(*ground_steps(grid.middle, grid.cell, grid.crs).T) / grid.cell
    nominal = grid.crs.axis_info[0].unit_conversion_factor if grid.crs else 1.0
    return np.full(2, nominal) if np.abs(true / nominal - 1).max() < _NEARLY_TRUE else true


def ground_size(grid: Grid) -> Floats:
    """Width and height in metres."""
    return np.asarray(metres_per_unit(grid) * grid.cell * grid.shape[::-1])


@dataclass(frozen=True)
class View:
    """A grid, centred in a box of the page at 1 : `scale`."""

    grid: Grid
    box: Box
    scale: float

    @cached_property
    def mm_per_unit(self) -> Floats:
        return metres_per_unit(self.grid) * 1000 / self.scale

    def in_mm(self, xy: Floats) -> Floats:
        """From the middle of the box, to the right and up."""
        return np.asarray((xy - self.grid.middle) * self.mm_per_unit)

    def shows(self, xy: Floats) -> np.ndarray:
        return np.asarray((2 * np.abs(self.in_mm(xy)) < self.box[2:]).all(axis=1))


class Frame:
    """Draws on a view, and keeps its labels from covering each other."""

    def __init__(self, page: Page, view: View) -> None:
        self.view, self.axes = view, page.axes(view.box)
        self._taken = np.empty((0, 4))  # the middle and half size of each label and marker, in mm
        _coordinates(self.axes, view)

    def cells(self, field: Map, palette: Palette) -> None:
        field = thinned(field)
        west, south, east, north = field.grid.bounds
        self.axes.imshow(
            palette.image(field.values),
            extent=(west, east, south, north),
            aspect="auto",
            interpolation="antialiased" if palette.classed else "hanning",
        )

    def points(self, scene: Scene, palette: Palette) -> None:
        """The borders, stations and targets that a scene has."""
        if scene.borders is not None:
            rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(scene.borders)))
            lines = [shapely.get_coordinates(ring) for ring in rings]
            self.axes.add_collection(LineCollection(lines, zorder=3, **BORDER))
        if scene.stations is not None:
            self._stations(scene.stations[np.isfinite(scene.stations).all(axis=1)], palette)
        if scene.targets:
            self.axes.plot(*scene.targets.xy.T, zorder=5, **TARGET)
            self._label_beside(scene.targets, "bold", always=True)

    def _stations(self, stations: Floats, palette: Palette) -> None:
        """The highest are drawn on top, and are the first to get room for their readings."""
        stations = stations[self.view.shows(stations[:, :2])]
        stations = stations[np.argsort(stations[:, 2])]
        few = len(stations) <= _MOST_LABELLED_STATIONS
        x, y, reading = stations.T
        # In a crowd they shrink, or they would hide the map.
        scale = min(1.0, (_MOST_AT_FULL_SIZE / max(len(stations), 1)) ** 0.5)
        area, fill = (24 if few else 10) * scale**2, palette.colour(reading)
        # First a rim, against dark classes.
        self.axes.scatter(x, y, area, "w", linewidths=1.6 * scale, zorder=4)
        self.axes.scatter(x, y, area, fill, edgecolors=INK, linewidths=0.5 * scale, zorder=5)
        if few:
            labels = [f"{round(each, int(abs(each) < 10)):g}" for each in reading[::-1]]
            self._label_beside(Markers(stations[::-1, :2], labels), "normal", always=False)

    def _label_beside(self, markers: Markers, weight: str, *, always: bool) -> None:
        """On a side that has room. If none has, a label is left out unless it is `always` due."""
        places, radius = self.view.in_mm(markers.xy), 1.0
        self._taken = np.vstack([self._taken, np.hstack([places, np.full_like(places, radius)])])
        sides = np.array([[1, 0.6], [-1, 0.6], [1, -0.6], [-1, -0.6], [0, 1], [0, -1]])
        for number in np.flatnonzero(self.view.shows(markers.xy)):
            text = one_line(markers.labels[number])
            half = np.array([text_width(text, _LABEL_SIZE, weight), _LABEL_SIZE * POINT]) / 2
            choices = places[number] + sides * (half + radius + 0.15)
            free = next((each for each in choices if self._has_room(each, half)), None)
            if free is not None or always:
                place = choices[0] if free is None else free
                self._label(place, half, text, size=_LABEL_SIZE, weight=weight)

    def _has_room(self, place: Floats, half: Floats) -> bool:
        covers = (np.abs(self._taken[:, :2] - place) < self._taken[:, 2:] + half).all(axis=1)
        return bool(not covers.any() and (2 * (np.abs(place) + half) < self.view.box[2:]).all())

    def _label(self, place: Floats, half: Floats, text: str, **style: Any) -> None:
        """The halo is drawn apart, because text with an effect is not text in a PDF."""
        x, y = self.view.grid.middle + place / self.view.mm_per_unit
        halo = [Stroke(linewidth=1.3, foreground="w", alpha=0.85)]
        for effects in (halo, []):
            self.axes.text(
                x, y, text, ha="center", va="center", zorder=6, path_effects=effects, **style
            )
        self._taken = np.vstack([self._taken, [*place, *half]])

    def contours(self, field: Map, levels: Floats) -> str | None:
        """Every fifth is heavier and labelled. They stop where they crowd.

        Returns their description for the key, if any were drawn.
        """
        field = thinned(field)
        if min(field.grid.shape) < 2 or not len(levels):
            return None
        down, across = self.view.mm_per_unit[::-1] * field.grid.cell[::-1]
        slope = replace(field, values=np.hypot(*np.gradient(field.values, down, across)))
        gaps = np.gradient(levels) if len(levels) > 1 else np.array([np.inf])
        even, many = len(levels) > 2 and np.allclose(gaps, gaps[0]), len(levels) > _INDEX_EVERY
        traced = list(trace(field, levels))
        tangled = self._tangled(traced, field.valid.size * down * across) if many else None
        labelled, drawn = [], False
        for number, (level, gap, lines) in enumerate(zip(levels, gaps, traced, strict=True)):
            if number == tangled:
                continue
            heavy = not (even and many) or round(level / gap) % _INDEX_EVERY == 0
            steepest = gap * (_INDEX_EVERY if even and many and heavy else 1) / _CLOSEST_CONTOURS
            pieces = _uncrowded(lines, slope, float(steepest))
            style = CONTOUR | ({"lw": 0.45} if heavy else {})
            self.axes.add_collection(LineCollection(pieces, zorder=2, **style))
            labelled += [(level, piece) for piece in pieces if heavy]
            drawn |= bool(pieces)
        self._label_contours(labelled)
        every = f" every {gaps[0]:.6g} {field.units}" if even else ""
        but = "" if tangled is None else f" but {levels[tangled]:.9g}"
        return f"Contours{every}{but}, thinned where steep" if drawn else None

    def _tangled(self, traced: list[np.ndarray], area: float) -> int | None:
        """Which level lies in the noise of a flat background, if one does. The area is in mm²."""
        lengths = [shapely.length(shapely.transform(x, self.view.in_mm)).sum() for x in traced]
        second, longest = np.sort(lengths)[-2:]
        stands_out = longest * _TANGLED > area and longest > 2 * second
        return int(np.argmax(lengths)) if stands_out else None

    def _label_contours(self, lines: list[tuple[float, Floats]]) -> None:
        placed = np.empty((0, 2))
        shapes = [(level, shapely.LineString(self.view.in_mm(xy))) for level, xy in lines]
        for level, shape in sorted(shapes, key=lambda each: -each[1].length):
            if shape.length < _LABELLED_LENGTH:
                break
            text, half = f"{level:.9g}".replace("-", "−"), np.full(2, 2.5)
            around = shapely.line_interpolate_point(shape, shape.length / 2 + np.array([-2, 0, 2]))
            before, place, after = shapely.get_coordinates(around)
            apart = (np.hypot(*(placed - place).T) > _LABELS_APART).all()
            if apart and self._has_room(place, half):
                upright = (np.degrees(np.arctan2(*(after - before)[::-1])) + 90) % 180 - 90
                self._label(place, half, text, size=4.5, rotation=upright)
                placed = np.vstack([placed, place])

    def track(self, survey: Survey) -> None:
        """The lines that were used; or the readings themselves, if they do not lie on lines."""
        mm_per_metre = 1000 / self.view.scale
        if not survey.line_names:
            xy = on_grid(evenly(survey.xy, 50_000), survey.crs, self.view.grid)
            self.axes.plot(*xy.T, zorder=2, rasterized=len(xy) > 5000, **READING)
            return
        spacing = np.array([each.spacing for each in survey.patterns])[survey["block"][1:]]
        ends = (np.diff(survey["line"]) != 0) | (np.diff(survey["track"]) != 0)
        ends |= survey.steps > np.maximum(2 * spacing, 5 * survey.stride)  # a gap in a line
        along = np.append(0, survey.steps.cumsum()) * mm_per_metre // _TRACK_STEP
        keep = np.append(True, ends | (np.diff(along) > 0)) | np.append(ends, True)
        xy = on_grid(survey.xy[keep], survey.crs, self.view.grid)
        lines = np.split(xy, np.flatnonzero(np.append(False, ends)[keep]))
        room = np.clip(survey.pattern.spacing * mm_per_metre / _CLEAR_TRACK, 0.5, 1)
        style = TRACK | {"alpha": TRACK["alpha"] * room}
        self.axes.add_collection(LineCollection(lines, zorder=2, **style))


def _uncrowded(lines: np.ndarray, slope: Map, steepest: float) -> list[Floats]:
    """The parts of some lines that lie on gentler slopes."""
    xy, line = shapely.get_coordinates(lines, return_index=True)
    kept = np.flatnonzero(~(slope.at(xy) > steepest))
    breaks = np.flatnonzero((np.diff(kept) > 1) | (np.diff(line[kept]) != 0)) + 1
    return [piece for piece in np.split(xy[kept], breaks) if len(piece) > 3]


def _coordinates(axes: Axes, view: View) -> None:
    half = np.array(view.box[2:]) / 2 / view.mm_per_unit
    (west, south), (east, north) = view.grid.middle - half, view.grid.middle + half
    axes.set(xlim=(west, east), ylim=(south, north))
    locator = MaxNLocator(max(2, int(max(view.box[2:]) / 20)), steps=[1, 2, 5, 10])
    step = np.diff(locator.tick_values(0, 2 * half.max()))[0]  # one for both, for square cells
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    unit = "°" if view.grid.crs is not None and view.grid.crs.is_geographic else ""
    for axis, low, high in ((axes.xaxis, west, east), (axes.yaxis, south, north)):
        margin = 0.02 * (high - low)  # a label in a corner would run into its neighbour
        ticks = step * np.arange(np.ceil((low + margin) / step), (high - margin) / step) + 0.0
        axis.set_ticks(ticks, [f"{each:.{decimals}f}{unit}".replace("-", "−") for each in ticks])
    axes.tick_params(labelsize=6, length=3, width=0.5, pad=1.5, top=True, right=True, colors=INK)
    for label in axes.get_yticklabels():
        label.set(rotation=90, va="center")
    axes.grid(color=INK, alpha=0.18, lw=0.3)
    for spine in axes.spines.values():
        spine.set(linewidth=0.7, color=INK)
