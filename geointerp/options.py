"""Every option, defined once for the command line, `--config` files and the Python functions."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from geointerp.errors import UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Setting = float | str  # a number, "auto" or "off"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_paths(value: Paths) -> tuple[Path, ...]:
    return tuple(map(Path, [value] if isinstance(value, str | os.PathLike) else value))


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _positive(value: Any) -> float:
    if (number := _number(value)) <= 0:
        raise ValueError
    return number


def _natural(value: Any) -> int:
    if (number := int(str(value))) < 0:
        raise ValueError
    return number


def _count(value: Any) -> int:
    return int(_positive(_natural(value)))


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError
    return value


def _numbers(value: Any) -> tuple[float, ...]:
    return tuple(map(_number, value.split(",") if isinstance(value, str) else value))


def _box(value: Any) -> tuple[float, ...]:
    _, south, _, north = box = _numbers(value)
    if south >= north:
        raise ValueError
    return box


def _duration(value: Any) -> str:
    if _positive(value[:-1]) and value[-1] not in "mhd":
        raise ValueError
    return str(value)


_EXPECTED: dict[Callable[[Any], Any], str] = {
    _number: "a number",
    _positive: "a number above 0",
    _natural: "a whole number, 0 or more",
    _count: "a whole number above 0",
    _switch: "true or false",
    _numbers: "numbers separated by commas",
    _box: "west, south, east and north",
    _duration: "a duration such as 90m, 3h or 2d",
    Path: "a path",
    as_paths: "one or more paths",
}


def option(
    metavar: str,
    text: str,
    parse: Callable[[Any], Any] | None = str,
    default: Any = None,
    words: str = "",
) -> Any:
    """A field whose value is one of `words` (separated by |), or else what `parse` accepts."""
    details = {"metavar": metavar, "help": text, "parse": parse, "words": words.split("|")}
    return field(default=default, metadata=details)


def _choice(words: str, text: str, default: str | None = None) -> Any:
    return option(words, text, None, default, words)


def _setting(unit: str, text: str, parse: Callable[[Any], Any] = _positive) -> Any:
    return option(f"auto|off|{unit}", text, parse, "auto", "auto|off")


def _toggle(text: str) -> Any:
    return option("", text, _switch, False)


@dataclass(frozen=True, kw_only=True)
class Options:
    """General"""

    overwrite: bool = _toggle("Replace outputs that exist.")

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """Check and convert options by name. None means the default."""
        known = {each.name: each.metadata for each in fields(cls)}
        parsed = {}
        for name, value in given.items():
            if name not in known:
                raise UsageError(f"no such option: {name}")
            if value is not None:
                parsed[name] = _convert(name, value, known[name]["words"], known[name]["parse"])
        return cls(**parsed)

    def exclusive(self, *names: str) -> None:
        given = [flag(name) for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise UsageError(f"{' and '.join(given)} cannot be used together")


def _convert(name: str, value: Any, words: list[str], parse: Callable[[Any], Any] | None) -> Any:
    if isinstance(value, str) and value and value in words:
        return value
    expected = [*filter(None, words), *([_EXPECTED.get(parse, "text")] if parse else [])]
    problem = UsageError(f"{flag(name)} takes {' or '.join(expected)}, not {value!r}")
    if parse is None:
        raise problem
    try:
        return parse(value)
    except (TypeError, ValueError):
        raise problem from None


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """Reading"""

    kind: str | None = _choice("survey|stations", "What the data is. Default: recognised.")
    x: str | None = option("COLUMN", "Longitude or easting.")
    y: str | None = option("COLUMN", "Latitude or northing.")
    value: str | None = option("COLUMN", "The reading to map.")
    units: str | None = option("UNIT", "Unit of the readings, if the file does not give it.")
    input_crs: str | None = option("CRS", "CRS of x and y, or 'local' for metres with none.")
    time_column: str | None = option("COLUMN", "Time stamp or time of day.")
    timezone: str | None = option("ZONE", "Zone of stamps that carry none, such as Europe/Berlin.")
    date_order: str | None = _choice("dmy|mdy", "How to read a date such as 01/02/2024.")
    line: str | None = option("COLUMN", "Survey line name.")
    altitude: str | None = option("COLUMN", "Sensor altitude in metres.")
    spacing: float | None = option("METRES", "Line spacing. Default: measured.", _positive)


@dataclass(frozen=True, kw_only=True)
class CorrectionOptions(ReadOptions):
    """Survey corrections"""

    base: tuple[Path, ...] = option("FILE", "Base-station record; may be repeated.", as_paths, ())
    raw: bool = _toggle("Apply no correction that is left at auto.")
    despike: Setting = _setting("NT", "Drop spikes, or those larger than this.")
    lowpass: Setting = _setting("HZ", "Low-pass fast logs and decimate them to this rate.")
    trim: Setting = _setting("METRES", "Keep only survey lines, or those longer than this.")
    lag: Setting = _setting("SECONDS", "How far the sensor trails the GPS.", _number)
    heading: Setting = _setting(
        "NT", "Heading error: the more northward lines less the opposite ones.", _number
    )
    igrf: str = _setting("DATE", "Remove the core field; a date serves a log that has none.", str)
    level: str = _choice("auto|off|ties|neighbours", "What to level the lines from.", "auto")
    microlevel: float | None = option("NT", "Filter out stripes up to this size.", _positive)


@dataclass(frozen=True, kw_only=True)
class StationOptions(ReadOptions):
    """Stations"""

    station: str | None = option("COLUMN", "Station id.")
    stations: Path | None = option("FILE", "Ids and positions, for data that lacks them.", Path)
    hour_ending: bool = _toggle("Stamps mark the end of each hour, not its start.")
    covariates: tuple[Path, ...] = option(
        "FILE...", "Weather or emissions, as NetCDF or GeoTIFF.", as_paths, ()
    )


@dataclass(frozen=True, kw_only=True)
class ComputeOptions(CorrectionOptions, StationOptions):
    """Method"""

    method: str | None = _choice(
        "pdg|spin|kriging|idw", "Default: pdg for a survey, kriging for stations."
    )
    model: Path | None = option("FILE", "A model written by fit.", Path)
    device: str = _choice("auto|cpu|cuda", "Where to compute.", "auto")
    seed: int = option("N", "Seed of everything random.", _natural, 0)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(ComputeOptions):
    """Prediction"""

    time: str | None = option("latest|T|START/END", "Which station time steps; ends included.")
    max_age: str | None = option("AGE", "Exit 4 if the newest reading is older.", _duration)
    height: float | None = option(
        "METRES", "Predict at this altitude. Default: the surface that was flown.", _number
    )
    scheduler: str | None = option("ADDRESS", "Spread the work over a dask.distributed cluster.")


@dataclass(frozen=True, kw_only=True)
class GridOptions(PredictOptions):
    """Map"""

    contours: Path | None = option("FILE", "Contour lines, .shp or .gpkg.", Path)
    classes: Path | None = option("FILE", "Filled polygons between levels, .shp or .gpkg.", Path)
    sigma: Path | None = option("FILE", "GeoTIFF of the standard error.", Path)
    preview: Path | None = option("FILE", "PNG picture with a legend.", Path)
    report: Path | None = option("FILE", "HTML quality report of a survey.", Path)
    cell: float | None = option("METRES", "Default: a quarter of the line spacing.", _positive)
    crs: str | None = option("CRS", "CRS of the map. Default: the UTM zone.")
    bounds: tuple[float, ...] | None = option("W S E N", "Extent, in the map's CRS.", _box)
    like: Path | None = option("RASTER", "Take the grid and CRS of this raster.", Path)
    clip: Path | None = option("POLYGONS", "Blank what lies outside these polygons.", Path)
    blank: float | None = option(
        "METRES", "Blank cells this far from any reading. Default: one line spacing.", _positive
    )
    interval: float | None = option("STEP", "Contour interval.", _positive)
    levels: tuple[float, ...] | None = option("A,B,C", "Contour levels.", _numbers)
    realisations: int | None = option("N", "Also write N diffusion samples (PDG).", _count)
    sampling_steps: int = option("N", "Reverse steps of each sample.", _count, 20)
    skip_existing: bool = _toggle("Skip time steps whose outputs all exist; redo the rest.")

    def __post_init__(self) -> None:
        self.exclusive("interval", "levels")
        for name in ("bounds", "cell", "crs"):
            self.exclusive("like", name)

    @property
    def replaces(self) -> bool:
        return self.overwrite or self.skip_existing


@dataclass(frozen=True, kw_only=True)
class KrigOptions(PredictOptions):
    """Points"""

    at_crs: str | None = option("CRS", "CRS of x and y in POINTS. Default: that of DATA.")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(ComputeOptions):
    """Training"""

    steps: int | None = option("N", "Training steps. Default: a few minutes' worth.", _count)
    aod: tuple[Path, ...] = option("FILE...", "Satellite AOD, NetCDF or GeoTIFF.", as_paths, ())


@dataclass(frozen=True, kw_only=True)
class FitOptions(TrainingOptions):
    """Training"""

    without: str | None = option("PART,PART", "Parts of the model or its loss to switch off.")


@dataclass(frozen=True, kw_only=True)
class EvalOptions(TrainingOptions):
    """Evaluation"""

    holdout: str | None = _choice(
        "lines|stations|blocks|random", "What to hide. Default: whole lines or stations."
    )
    test: Path | None = option("FILE", "Score on this file instead.", Path)

    def __post_init__(self) -> None:
        self.exclusive("holdout", "test")


@dataclass(frozen=True, kw_only=True)
class PrepOptions(CorrectionOptions):
    """Report"""

    report: Path | None = option("FILE", "HTML quality report.", Path)


@dataclass(frozen=True, kw_only=True)
class FilterOptions(Options):
    """Transform"""

    op: str | None = _choice(
        "rtp|vd|as|tilt|up",
        "Required: reduction to the pole, vertical derivative, analytic signal, tilt or upward.",
    )
    height: float | None = option("METRES", "How far to continue upward.", _positive)
    inclination: float | None = option("DEGREES", "Default: from the map's tags.", _number)
    declination: float | None = option("DEGREES", "East of true north.", _number)

    def __post_init__(self) -> None:
        if self.op is None:
            raise UsageError("give --op rtp, vd, as, tilt or up")
        if (self.op == "up") != (self.height is not None):
            raise UsageError("--op up needs --height, and no other transform takes it")
        if abs(self.inclination or 0) > 90:
            raise UsageError(f"--inclination is from -90 to 90, not {self.inclination:g}")


@dataclass(frozen=True, kw_only=True)
class DemoOptions(Options):
    """Simulation"""

    seed: int = option("N", "Seed of the simulations.", _natural, 0)
    device: str = _choice("auto|cpu|cuda", "Where to compute.", "auto")
