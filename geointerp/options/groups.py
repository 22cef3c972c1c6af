"""Options, in the groups that they belong to. A group's docstring is its title in --help."""

from dataclasses import dataclass
from pathlib import Path

from geointerp.errors import UsageError
from geointerp.methods.registry import RECIPES
from geointerp.options.parsing import (
    Group,
    Setting,
    as_paths,
    box,
    choice,
    count,
    duration,
    names,
    natural,
    number,
    option,
    positive,
    setting,
    toggle,
)
from geointerp.stations.pollutants import POLLUTANTS

SURVEY, STATIONS = "survey", "stations"


@dataclass(frozen=True, kw_only=True)
class GeneralOptions(Group):
    """General"""

    overwrite: bool = toggle("Replace outputs that exist.")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Group):
    """Reading"""

    kind: str | None = choice(f"{SURVEY}|{STATIONS}", "What the data is. Default: recognised.")
    x: str | None = option("COLUMN", "Longitude or easting.")
    y: str | None = option("COLUMN", "Latitude or northing.")
    value: str | None = option("COLUMN", "The reading to map.")
    units: str | None = option("UNIT", "Unit of the readings, if the file does not give it.")
    input_crs: str | None = option("CRS", "CRS of x and y, or 'local' for metres with none.")
    time_column: str | None = option("COLUMN", "Time stamp or time of day, or 'none'.")
    timezone: str | None = option("ZONE", "Zone of stamps that carry none, such as Europe/Berlin.")
    date_order: str | None = choice("dmy|mdy|ymd", "How to read a date such as 01/02/2024.")
    decimal: str | None = choice("point|comma", "The decimal mark, where 1,234 could be either.")
    valid: str | None = option(
        "COLUMN=GOOD,GOOD", "A quality flag and its good values, or 'none' to heed no flag."
    )
    instrument: str | None = option("COLUMN", "Tells apart probes, or instruments at one station.")
    line: str | None = option("COLUMN", "Survey line name.", only=SURVEY)
    altitude: str | None = option("COLUMN", "Sensor altitude.", only=SURVEY)
    pollutant: str | None = choice(
        "|".join(POLLUTANTS), "What to map. Default: pm25.", only=STATIONS
    )
    station: str | None = option("COLUMN", "Station id.", only=STATIONS)
    stations: Path | None = option(
        "FILE", "Ids and positions, for data that lacks them.", Path, only=STATIONS, reads=True
    )
    where: str | None = option(
        "COLUMN=VALUE,VALUE", "Read only the rows with these values.", only=STATIONS
    )
    hour_ending: bool = toggle("Stamps mark the end of each reading, not its start.", only=STATIONS)


@dataclass(frozen=True, kw_only=True)
class CorrectionOptions(Group):
    """Survey corrections"""

    only = SURVEY
    spacing: float | None = option("METRES", "Line spacing. Default: measured.", positive)
    base: tuple[Path, ...] = option(
        "FILE", "Base-station record; may be repeated.", as_paths, (), reads=True
    )
    raw: bool = toggle("Apply no correction that is left at auto.")
    despike: Setting = setting("NT", "Drop spikes, or those larger than this.")
    lowpass: Setting = setting("HZ", "Low-pass fast logs and decimate them to this rate.")
    trim: Setting = setting("METRES", "Keep only survey lines, or those longer than this.")
    lag: Setting = setting("SECONDS", "How far the sensor trails the GPS.", number)
    heading: Setting = setting(
        "NT", "Heading error: the more northward lines less the opposite ones.", number
    )
    igrf: str = setting("DATE", "Remove the core field; a date serves a log that has none.", str)
    level: str = choice("auto|off|ties|neighbours", "What to level the lines from.", "auto")
    microlevel: float | None = option("NT", "Filter out stripes up to this size.", positive)


@dataclass(frozen=True, kw_only=True)
class ScreeningOptions(Group):
    """Screening"""

    only = STATIONS
    screen: str = choice(
        "auto|off", "Leave out stuck, dead, drifting and spiking sensors, and bad channels.", "auto"
    )
    exclude: tuple[str, ...] = option(
        "ID,ID", "Stations, or STATION/INSTRUMENT, to leave out.", names, ()
    )
    keep: tuple[str, ...] = option("ID,ID", "Stations or instruments never to screen.", names, ())
    calibrate: str = choice("auto|off", "Scale low-cost sensors to the monitors near them.", "auto")
    screened: Path | None = option("TABLE", "What was left out, when and why.", Path)


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Group):
    """Method"""

    method: str | None = choice(
        "|".join(dict.fromkeys(each.name for each in RECIPES)),
        "Default: pdg for a survey, spin for hours or days of PM2.5, and else kriging.",
    )
    model: Path | None = option("FILE", "A model written by fit.", Path, reads=True)
    covariates: tuple[Path, ...] = option(
        "FILE...",
        "Weather or emissions, as NetCDF or GeoTIFF.",
        as_paths,
        (),
        only=STATIONS,
        reads=True,
    )


@dataclass(frozen=True, kw_only=True)
class ComputeOptions(Group):
    """Computing"""

    device: str = choice("auto|cpu|cuda", "Where to compute.", "auto")
    seed: int = option("N", "Seed of everything random.", natural, 0)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Group):
    """Prediction"""

    time: str | None = option(
        "latest|T|START/END", "Which station time steps; ends included.", only=STATIONS
    )
    max_age: str | None = option(
        "AGE", "Exit 4 if the latest ready step is older.", duration, only=STATIONS
    )
    height: float | None = option(
        "METRES",
        "Predict at this altitude. Default: the surface that was flown.",
        number,
        only=SURVEY,
    )
    scheduler: str | None = option("ADDRESS", "Spread the work over a dask.distributed cluster.")


@dataclass(frozen=True, kw_only=True)
class LayoutOptions(Group):
    """Map"""

    cell: float | None = option("METRES", "Default: a quarter of the line spacing.", positive)
    crs: str | None = option("CRS", "CRS of the map. Default: the UTM zone.")
    bounds: tuple[float, ...] | None = option("W S E N", "Extent, in the map's CRS.", box)
    like: Path | None = option("RASTER", "Take the grid and CRS of this raster.", Path, reads=True)
    clip: Path | None = option(
        "POLYGONS", "Blank what lies outside these polygons.", Path, reads=True
    )
    blank: float | None = option(
        "METRES",
        "Blank cells this far from any reading. Default: one line spacing, or the stations' reach.",
        positive,
    )

    def __post_init__(self) -> None:
        for name in ("bounds", "cell", "crs"):
            self.exclusive("like", name)


@dataclass(frozen=True, kw_only=True)
class PointOptions(Group):
    """Points"""

    at_crs: str | None = option("CRS", "CRS of x and y in POINTS. Default: that of DATA.")


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Group):
    """Targets"""

    inclination: float | None = option(
        "DEGREES", "Of the Earth's field. Default: the IGRF's, or else fitted.", number
    )
    declination: float | None = option("DEGREES", "East of true north, or of a local y.", number)
    min_amplitude: float | None = option(
        "NT", "From peak to trough. Default: all that stand out from the noise.", positive
    )
    crs: str | None = option("CRS", "CRS of x and y. Default: the UTM zone, as for a map.")

    def __post_init__(self) -> None:
        if (self.inclination is None) != (self.declination is None):
            raise UsageError("give --inclination and --declination together")
        if abs(self.inclination or 0) > 90:
            raise UsageError(f"--inclination is from -90 to 90, not {self.inclination:g}")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Group):
    """Training"""

    steps: int | None = option("N", "Training steps. Default: a few minutes' worth.", count)
    aod: tuple[Path, ...] = option(
        "FILE...", "Satellite AOD, NetCDF or GeoTIFF.", as_paths, (), only=STATIONS, reads=True
    )


@dataclass(frozen=True, kw_only=True)
class AblationOptions(Group):
    """Training"""

    without: tuple[str, ...] = option(
        "PART,PART", "Parts of the model or its loss to switch off.", names, ()
    )


@dataclass(frozen=True, kw_only=True)
class HoldoutOptions(Group):
    """Evaluation"""

    holdout: str | None = choice(
        "lines|stations|blocks|random", "What to hide. Default: whole lines or stations."
    )
    test: Path | None = option("FILE", "Score on this file instead.", Path, reads=True)

    def __post_init__(self) -> None:
        self.exclusive("holdout", "test")
