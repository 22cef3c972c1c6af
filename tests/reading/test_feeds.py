"""A network in each ordinary spelling reads as the clean one does, or is refused with the cause."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio

import geointerp
from geointerp.errors import InputError, UsageError
from tests.reading.samples import assert_network, network, network_of, seconds, written

CLEAN = network()
HOUR = pd.Timedelta("1h")


def timed(**layouts):
    return lambda rows: rows.drop(columns="time").assign(
        **{name: rows["time"].dt.strftime(layout) for name, layout in layouts.items()}
    )


def moved(hours, name, **more):
    return lambda rows: rows.assign(time=rows["time"] + hours * HOUR, **more).rename(
        columns={"time": name}
    )


def long(heading, own, other):
    def spelling(rows):
        rows = rows.rename(columns={"pm25": "value"})
        return pd.concat(
            [rows.assign(**{heading: own}), rows.assign(**{heading: other, "value": 400})]
        ).sort_index(kind="stable")

    return spelling


def intervals(rows):
    ends = (rows["time"] + HOUR).dt.strftime("-%H:%M")
    return timed(date="%Y-%m-%d", time="%H:%M")(rows).assign(time=lambda new: new["time"] + ends)


TIMES = {
    "hour in its own column": timed(date="%d/%m/%Y", hour="%-H"),
    "hhmm": timed(Date="%Y%m%d", Time="%H%M"),
    "hhmm without its zeros": timed(Date="%Y%m%d", Time="%-H00"),
    "year to minute": timed(year="%Y", month="%m", day="%d", hour="%H", minute="%M"),
    "hour alone after the date": timed(time="%Y-%m-%d %H"),
    "am and pm": timed(time="%b %d, %Y %I%p"),
    "packed": timed(time="%Y%m%d%H"),
    "in Chinese": timed(time="%Y年%m月%d日 %H:%M"),
    "intervals": intervals,
    "start and end": lambda rows: moved(1, "end_time")(rows).assign(start_time=rows["time"]),
    "ends only": moved(1, "Period End Time"),
    "local beside UTC": lambda rows: moved(9, "datetime_local")(rows).assign(time_utc=rows["time"]),
    "zone in the heading": moved(5.5, "Time UTC+05:30"),
    "a column of zones": moved(1, "local_time", timezone="Europe/Madrid"),
    "a column of offsets": moved(-3.5, "time", utc_offset=-3.5),
    "a spreadsheet's drift": lambda rows: rows.assign(time=rows["time"] - pd.Timedelta("5ms")),
}
VALUES = {
    "a named parameter": long("parameter", "PM2.5", "PM2.5_24h"),
    "an unnamed one": long("what", "pm2_5", "so2"),
    "beside its index": long("pollutant", "PM2.5", "PM2.5 AQI"),
    "beside other pollutants": lambda rows: rows.assign(pm10=90, NO2=33, pm25_aqi=140),
    "milligrams": lambda rows: rows.assign(pm25=rows["pm25"] / 1e3).rename(
        columns={"pm25": "PM2,5 [mg m-3]"}
    ),
    "a unit on each row": lambda rows: rows.assign(pm25=rows["pm25"] * 1e3, unit="ng/m³"),
    "no station and no name": lambda rows: rows.drop(columns="station").rename(
        columns={"pm25": "value"}
    ),
    "with daily means": lambda rows: pd.concat(
        [rows.assign(duration="1 HOUR"), rows[:6].assign(duration="24-HR BLK AVG", pm25=77)]
    ),
    "two channels": lambda rows: rows.drop(columns="pm25").assign(
        pm25_a=rows["pm25"] - 0.5, pm25_b=rows["pm25"] + 0.5
    ),
    "a status in words": lambda rows: pd.concat(
        [rows.assign(status="Active"), rows[:1].assign(status="Maintenance", station="x", lat=40.5)]
    ),
    "flagged rows": lambda rows: pd.concat(
        [rows.assign(qc="valid"), rows[:1].assign(qc="invalid", station="x", lat=40.5)]
    ),
}
SPELLINGS = TIMES | VALUES


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling(name, tmp_path):
    assert_network(network_of(written(SPELLINGS[name](CLEAN), tmp_path)), CLEAN)


def test_an_hour_24_ends_its_hour(tmp_path):
    rows = timed(date="%Y-%m-%d")(CLEAN).assign(
        time=(CLEAN["time"].dt.hour + 1).map("{}:00".format)
    )
    assert_network(network_of(written(rows, tmp_path), hour_ending=True), CLEAN)
    with pytest.raises(InputError, match="--hour-ending"):
        network_of(tmp_path / "data.csv")


def test_an_ending_stamp_goes_back_by_its_own_length(tmp_path):
    quarters = [CLEAN.assign(time=CLEAN["time"] + n * HOUR / 4) for n in range(1, 5)]
    assert_network(network_of(written(pd.concat(quarters), tmp_path), hour_ending=True), CLEAN)


def test_a_wide_table_counts_the_columns_and_rows_that_it_leaves(tmp_path):
    wide = CLEAN.pivot(index="time", columns="station", values="pm25").assign(gone=5.0)
    table = pd.concat([(3 * wide).assign(item="AQI"), wide.assign(item="PM2.5")]).reset_index()
    # A spreadsheet has taken the zeros off the ids.
    sites = CLEAN[:6].assign(name="a", code=range(1, 7), E=CLEAN["lon"], N=CLEAN["lat"])
    listed = written(sites[["name", "code", "E", "N"]].add_prefix("s_"), tmp_path, "sites.csv")
    found = network_of(written(table, tmp_path), stations=listed, x="s_E", y="s_N")
    assert_network(found, CLEAN, {"other pollutant": 30, "no position": 30})


def test_sheets_that_are_named_after_pollutants(tmp_path):
    rows = CLEAN.rename(columns={"pm25": "value"})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        rows.assign(value=300).to_excel(book, sheet_name="PM10", index=False)
        rows.to_excel(book, sheet_name="PM2.5", index=False)
    assert_network(network_of(tmp_path / "a.xlsx"), CLEAN)


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        (long("Messart", "a", "b"), "'Messart' tells apart"),
        (timed(date="%Y-%m-%d", Stunde="%H"), "'Stunde' tells apart"),
        (timed(date="%Y-%m-%d"), "no time of day"),
        (lambda rows: long("parameter", "co", "so2")(rows), "no PM2.5 rows, only co, so2"),
        (lambda rows: rows.rename(columns={"pm25": "NO2"}), "--pollutant no2"),
        (lambda rows: rows.rename(columns={"pm25": "pm25 (AQI)"}), "cannot be converted"),
        (lambda rows: rows.assign(unit="ppb"), "cannot convert PM2.5 from 'ppb'"),
        (moved(1, "time (local)"), "--timezone"),
        (moved(8, "time (CST)"), "which zone is 'CST'"),
        (timed(time="%Y-%m-%d %H:%M IST"), "IST.*cannot be read"),
        (lambda rows: rows.assign(flag=np.where(rows.index % 50, "", "M")), "--valid"),
        (lambda rows: rows.assign(x=rows["lon"] * 20, y=rows["lat"]).drop(columns="lon"), "crs"),
        (lambda rows: rows.assign(quality=rows.index % 2), "--valid"),
        (lambda rows: rows.drop(columns="time"), "time column.*several values"),
    ],
)
def test_what_is_unclear_is_refused(spelling, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        network_of(written(spelling(CLEAN), tmp_path))


def test_rows_can_be_chosen_or_taken_as_instruments(tmp_path):
    path = written(long("Messart", "a", "b")(CLEAN), tmp_path)
    assert_network(network_of(path, where="Messart=a"), CLEAN, {"ruled out by Messart": 180})
    assert_network(
        network_of(path, instrument="Messart"), CLEAN.assign(pm25=CLEAN["pm25"] / 2 + 200)
    )


def test_a_revision_is_not_taken_for_another_kind_of_row(tmp_path):
    stale = CLEAN[:20].assign(pm25=99.0)
    rows = pd.concat([stale, CLEAN]).assign(row=range(200), temperature=range(200), owner="city")
    assert_network(network_of(written(rows, tmp_path)), CLEAN, {"revised or duplicate": 20})


def test_a_daily_sampler_is_not_an_hourly_reading(tmp_path):
    hourly = network(72)
    daily = network(3, freq="D", stations=1).assign(station="filter", lon=-3.5)
    found = network_of(written(pd.concat([hourly, daily]), tmp_path))
    assert_network(found, hourly, {"other averaging time": 3})


def test_a_feed_without_values_is_refused_for_that(tmp_path):
    with pytest.raises(InputError, match=f"no row is usable: {len(CLEAN)} .*value"):
        network_of(written(CLEAN.assign(pm25=np.nan), tmp_path))


def test_stamps_in_the_future(tmp_path):
    now = pd.Timestamp.now("UTC").floor("h").tz_localize(None)
    rows = network(start=now - 30 * HOUR)
    stray = rows[:1].assign(time=now + 9000 * HOUR)
    assert_network(
        network_of(written(pd.concat([rows, stray]), tmp_path)), rows, {"in the future": 1}
    )
    with pytest.raises(InputError, match="from the future.*--timezone"):
        network_of(written(moved(6, "time")(rows), tmp_path))


def test_a_change_of_the_clocks(tmp_path):
    def local(rows):
        wall = rows["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/Madrid")
        return written(rows.assign(time=wall.dt.tz_localize(None)), tmp_path)

    autumn = network(120, "2023-10-28")
    given = {"timezone": "Europe/Madrid", "method": "idw", "cell": 9000, "overwrite": True}
    result = geointerp.grid(local(autumn), tmp_path / "m.tif", **given)
    assert result.details["times"] == ["2023-11-01T23:00:00Z"]
    assert result.counts["dropped"]["clock change"] > 0
    with pytest.raises(InputError, match="2023-10-29 02:00:00 is ambiguous"):
        geointerp.grid(
            local(autumn), tmp_path / "{time}.tif", time="2023-10-28/2023-11-01", **given
        )
    # Readings in the hour that spring skips show that the stamps keep standard time.
    with pytest.raises(InputError, match="does not exist"):
        network_of(written(network(120, "2023-03-25"), tmp_path), timezone="Europe/Madrid")


@pytest.mark.parametrize(
    ("heading", "given", "name", "factor"),
    [
        ("PM10", {"pollutant": "pm10"}, "PM10", 1),
        ("Ozone (ppb)", {"pollutant": "o3"}, "O3", 1.963),
        ("no2_ppb", {"value": "no2_ppb"}, "NO2", 1.882),
    ],
)
def test_a_map_is_labelled_as_what_it_is(heading, given, name, factor, tmp_path):
    path = written(CLEAN.assign(**{heading: 20}), tmp_path)
    geointerp.grid(path, tmp_path / "m.tif", method="idw", cell=9000, **given)
    with rasterio.open(tmp_path / "m.tif") as raster:
        assert (raster.descriptions[0], raster.units[0]) == (name, "µg/m³")
        assert np.nanmean(raster.read(1)) == pytest.approx(20 * factor, rel=1e-3)


def test_one_pollutant_is_never_mapped_as_another(tmp_path):
    path = written(CLEAN.assign(CO=300, pm10=50), tmp_path)
    with pytest.raises(InputError, match="'CO' is not a concentration of one of"):
        network_of(path, value="CO")
    with pytest.raises(UsageError, match="is PM10, not"):
        network_of(path, value="pm10", pollutant="pm25")
    with pytest.raises(InputError, match="seems to hold NO2"):
        network_of(written(CLEAN.rename(columns={"pm25": "value"}), tmp_path, "2024_NO2.csv"))


def test_an_archive_as_it_grows(tmp_path):
    clean = CLEAN.assign(pm25=CLEAN["pm25"].round())
    (archive := tmp_path / "archive").mkdir()
    written(clean[:60].astype({"pm25": int}), archive, "a.parquet")
    written(clean[60:120].assign(pm25=1.5), archive, "b.parquet")
    aware = clean[60:].assign(time=clean["time"].dt.tz_localize("UTC"), valid=True)
    written(aware.rename(columns={"pm25": "PM2.5"}), archive, "c.parquet")
    written(clean[:6].drop(columns=["time", "pm25"]), archive, "stations.parquet")
    (archive / "d.parquet").write_bytes((archive / "a.parquet").read_bytes()[:300])
    (archive / "notes.txt").write_text("moved in May")
    dropped = {"revised or duplicate": 60, "unreadable part": 1, "stray file": 2}
    assert_network(network_of(archive), clean, dropped)


@pytest.mark.parametrize("suffix", [".parquet", ".csv.gz"])
def test_partitioned_folders(suffix, tmp_path):
    for station, rows in CLEAN.groupby("station"):
        (folder := tmp_path / "archive" / f"station={station}").mkdir(parents=True)
        written(rows.drop(columns="station"), folder, "part" + suffix)
    assert_network(network_of(tmp_path / "archive"), CLEAN, {})


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_geoparquet(encoding, tmp_path):
    points = geopandas.points_from_xy(CLEAN["lon"], CLEAN["lat"], crs=4326)
    layer = geopandas.GeoDataFrame(CLEAN.drop(columns=["lon", "lat"]), geometry=points)
    layer.to_crs(25830).to_parquet(tmp_path / "a.parquet", geometry_encoding=encoding)
    found = network_of(tmp_path / "a.parquet")
    assert_network(found, CLEAN)
    assert found.series.time[0] == seconds(CLEAN["time"])[0] and found.crs.to_epsg() == 25830


def test_points_keep_a_first_row_that_has_no_numbers(tmp_path):
    text = "name,lon,lat\nPlanned,,\n" + "Square,-3.5,40.5\n" * 9000 + "Peñón,-3.4,40.4\n"
    (tmp_path / "at.csv").write_bytes(text.encode("cp1252"))
    data, output = written(CLEAN, tmp_path), tmp_path / "out.csv"
    geointerp.krig(data, tmp_path / "at.csv", output, time="latest", method="idw")
    assert pd.read_csv(output)["name"].iloc[[0, -1]].tolist() == ["Planned", "Peñón"]
