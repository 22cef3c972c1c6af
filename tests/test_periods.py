"""Days, months and years. Where all stations read alike, each cell follows their arithmetic."""

import logging

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray

import geointerp
from geointerp.errors import NoDataError, UsageError
from tests.files import band, kriged, mapped, run, same_map, save, station_table
from tests.uniform import uniform_table

QUICK = {"cell": 10_000, "screen": "off"}


def test_the_mean_is_right_where_the_median_is_low(tmp_path):
    table = station_table(count=120, hours=60, gaps=0)
    table["pm25"] = 40 * np.random.default_rng(0).lognormal(0, 0.9, len(table))
    hidden = table["station"].str[1:].astype(int) % 2 == 0
    found = kriged(table[~hidden], table[hidden].drop(columns="pm25"), tmp_path, screen="off")
    true_mean = 40 * np.exp(0.9**2 / 2)
    assert found["prediction"].mean() < 0.92 * true_mean
    assert found["mean"].mean() == pytest.approx(true_mean, rel=0.04)


def test_the_mean_does_not_dip_behind_smoke(tmp_path):
    table = station_table(count=40, hours=1, gaps=0).assign(pm25=8.0)
    table.loc[0, "pm25"] = 900
    around = station_table(count=400, hours=1, gaps=0)[["lon", "lat"]]
    plain, spin = (
        kriged(table, around, tmp_path, screen="off", method=each) for each in ("kriging", "spin")
    )
    assert (plain["mean"] >= plain["prediction"] - 1e-3).all() and plain["mean"].min() > 0
    np.testing.assert_allclose(spin["mean"], plain["mean"], rtol=1e-3)


def test_a_survey_gets_no_mean_column(survey, tmp_path):
    places = pd.read_csv(survey)[["longitude", "latitude"]][:3]
    found = kriged(survey, places, tmp_path, method="idw")
    assert list(found)[2:] == ["prediction", "sigma", "lower", "upper"]


@pytest.mark.parametrize(
    ("zone", "date", "first_hour", "hours"),
    [
        ("Europe/Warsaw", "2024-03-31", "2024-03-30T23:00Z", 23),
        ("Europe/Warsaw", "2024-10-27", "2024-10-26T22:00Z", 25),
        ("America/Santiago", "2023-09-03", "2023-09-03T04:00Z", 23),  # it has no midnight
        ("Asia/Kolkata", "2024-01-10", "2024-01-09T18:00Z", 24),
    ],
)
def test_a_local_day_has_its_own_hours(zone, date, first_hour, hours, tmp_path):
    inside = 10.0 + np.arange(hours)
    start = pd.Timestamp(first_hour) - pd.Timedelta("3h")
    data = save(uniform_table([500] * 3 + [*inside] + [500] * 3, start), tmp_path / "a.csv")
    options = {"per": "day", "timezone": zone, **QUICK}
    for stat, time, expected in [
        ("mean", date, inside.mean()),
        ("max", f"{date}/{date}", 9 + hours),
    ]:
        result = geointerp.grid(
            data, tmp_path / stat / "{time}.tif", time=time, stat=stat, **options
        )
        assert [each.name for each in result.outputs] == [date.replace("-", "") + ".tif"]
        with rasterio.open(result.outputs[0]) as raster:
            assert raster.tags()["STEPS"] == str(hours)
            assert np.nanmedian(raster.read(1)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("date", "hours", "needed"), [("2024-06-01", 24, 18), ("2024-10-27", 25, 19)]
)
def test_a_day_needs_three_quarters_of_its_hours(date, hours, needed, tmp_path):
    start = pd.Timestamp(date, tz="Europe/Berlin")
    options = {"per": "day", "time": date, "timezone": "Europe/Berlin", **QUICK}
    enough = mapped(uniform_table([20.0] * needed, start), tmp_path, **options)
    assert np.nanmedian(enough) == pytest.approx(20, abs=1e-3)
    with pytest.raises(NoDataError, match=f"{needed - 1} of its {hours} steps"):
        mapped(uniform_table([20.0] * (needed - 1), start), tmp_path, **options)


def test_an_incomplete_day_in_a_range_is_blank_and_redone_later(tmp_path, caplog):
    values = np.repeat([10.0, 20, 30], 24)
    late = np.where(np.isin(np.arange(72), range(30, 37)), np.nan, values)
    data, output = tmp_path / "a.csv", tmp_path / "{time}.tif"
    options = {"per": "day", "time": "2024-01-01/2024-01-03", "skip_existing": True, **QUICK}
    with caplog.at_level(logging.WARNING):
        result = geointerp.grid(save(uniform_table(late), data), output, **options)
    assert "2024-01-02 has 17 of its 24" in caplog.text
    assert result.details["incomplete"] == ["2024-01-02"]
    assert [np.isnan(band(each)).all() for each in result.outputs] == [False, True, False]
    result = geointerp.grid(save(uniform_table(values), data), output, **options)
    assert [np.nanmedian(band(each)).round(2) for each in result.outputs] == [20]


def test_ground_whose_stations_miss_the_day_is_blank(tmp_path):
    table = uniform_table([20.0] * 24)
    east = table["lon"] > table["lon"].median()
    options = {"per": "day", "blank": 15_000, **QUICK}
    whole, short, shorter = (
        np.isfinite(mapped(table[~east | (table["time"].dt.hour < hours)], tmp_path, **options))
        for hours in (24, 18, 17)
    )
    assert (whole == short).all() and 0.3 < shorter.sum() / whole.sum() < 0.8


def test_a_month_counts_whole_days_over_a_level(tmp_path):
    days = np.tile([[5.0, 43.0]], (29, 12))  # a mean of 24, although half the hours are over
    days[[3, 9, 20]], days[11], days[15] = 26, 25, [np.nan] * 7 + [90] * 17
    data = save(uniform_table(days.ravel(), "2024-02-01"), tmp_path / "a.parquet")
    for stat, expected in [("days-over:25", 3), ("mean", np.nanmean(days)), ("max", 90)]:
        found = geointerp.maps(data, per="month", time="2024-02", stat=stat, **QUICK)
        assert float(found["prediction"].median()) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(NoDataError, match="2024 has 689 of its 8,784"):
        geointerp.maps(data, per="year", time="2024", **QUICK)


def test_a_period_is_the_mean_of_its_hours_expected_values(stations, tmp_path):
    times = pd.read_parquet(stations)["time"]
    asked = f"{times.max() - pd.Timedelta('29h'):%FT%H:%M}/{times.max():%FT%H:%M}"
    found = geointerp.maps(
        stations, per="all", time=asked, cell=200, bounds=(5e5, 5539e3, 500400, 5539200)
    )
    places = pd.DataFrame({"x": found["x"], "y": float(found["y"][0])})
    hours = kriged(stations, places, tmp_path, time=asked, at_crs="EPSG:32632")
    assert len(hours) == 60
    same_map(found["prediction"].to_numpy().ravel(), hours.groupby("x")["mean"].mean())


def test_yesterday_and_latest_are_the_last_whole_day(tmp_path):
    zone, now = "Asia/Tokyo", pd.Timestamp.now("Asia/Tokyo")
    start = now.normalize() - pd.Timedelta("2D")
    table = uniform_table([10.0] * 24 + [20.0] * 24 + [30.0] * now.hour, start)
    data, name = save(table, tmp_path / "a.parquet"), f"{start + pd.Timedelta('1D'):%Y%m%d}.tif"
    for time in ("yesterday", "latest"):
        output = tmp_path / time / "{time}.tif"
        done = run(
            "grid",
            data,
            "-o",
            output,
            "--per",
            "day",
            "--time",
            time,
            "--timezone",
            zone,
            "--cell",
            10_000,
            "--screen",
            "off",
        )
        assert done.exit_code == 0
        assert np.nanmedian(band(output.with_name(name))) == pytest.approx(20, abs=1e-3)


def test_daily_readings_make_a_year(tmp_path):
    values = 10.0 + np.arange(365) % 30
    table = uniform_table(values, "2023-01-01", "D")
    table["time"] = table["time"].dt.strftime("%Y-%m-%d")
    options = {"per": "year", "timezone": "America/Denver", **QUICK}
    assert np.nanmedian(mapped(table, tmp_path, **options)) == pytest.approx(values.mean(), 1e-4)
    over = mapped(table, tmp_path, stat="days-over:35", **options)
    assert np.nanmedian(over) == (values > 35).sum()


@pytest.mark.parametrize(
    "times", [{}, {"year": 2023}, {"year": 2023, "month": 5}, {"date": "2023-01-01"}]
)
def test_a_table_of_means_maps_directly(times, tmp_path):
    one = station_table(hours=1, gaps=0)
    plain = mapped(one, tmp_path, **QUICK)
    means = one.drop(columns="time").assign(**times).rename(columns={"pm25": "annual_mean_pm25"})
    same_map(mapped(means, tmp_path, cell=10_000), plain)
    at_stations = kriged(means, one[["lon", "lat"]], tmp_path)
    assert ("time" in at_stations) == bool(times) and at_stations["mean"].notna().all()


@pytest.mark.parametrize("column", ["year", "date"])
def test_each_year_of_a_table_is_a_map(column, tmp_path):
    table = uniform_table([12.0, 17.0, 8.0], "2021-01-01", "YS")
    table[column] = table.pop("time").dt.strftime("%Y" if column == "year" else "%Y-%m-%d")
    data = save(table, tmp_path / "a.csv")
    result = geointerp.grid(
        data, tmp_path / "{time}.tif", time="2021/2022", index="who", cell=10_000
    )
    found = {each.name: np.nanmedian(band(each)).round(2) for each in result.outputs}
    assert found == {"2021.tif": 12, "2022.tif": 17}
    with pytest.raises(UsageError, match="annual means"):
        geointerp.maps(data, per="year", stat="days-over:25")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stat": "max"}, "needs --per"),
        ({"per": "day", "stat": "days-over"}, "days-over:LEVEL"),
        ({"per": "day", "stat": "days-over:nan"}, "days-over:LEVEL"),
        ({"per": "all", "sigma": "s.tif"}, "single steps"),
        ({"exceedance": 25}, "go together"),
        ({"per": "all", "exceedance": 25, "probability": "p.tif"}, "an hour, or"),
        ({"exposure": "e.csv"}, "needs --zones"),
        ({"index": "us", "levels": "1,2"}, "own classes"),
        ({"index": "us", "per": "all"}, "hourly and daily classes"),
        ({"index": "eu", "per": "day", "stat": "mean"}, "highest hour"),
    ],
)
def test_what_has_no_meaning_is_refused(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=cause):
        mapped(uniform_table([20.0] * 24), tmp_path, **QUICK, **options)


@pytest.mark.parametrize("method", ["kriging", "spin"])
def test_chances_come_true_at_held_out_stations(method, tmp_path):
    table = station_table(count=90, hours=96, gaps=0)
    hidden = table["station"].str[1:].astype(int) % 3 == 0
    level = float(table["pm25"].median())
    data, asked = save(table[~hidden], tmp_path / "a.parquet"), "2000/2040"
    chance = geointerp.maps(
        data, time=asked, exceedance=level, method=method, cell=2000, crs="EPSG:4326"
    )
    truth = table[hidden].assign(time=table["time"].dt.tz_localize(None))
    where = {
        axis: xarray.DataArray(truth[name].to_numpy())
        for axis, name in [("x", "lon"), ("y", "lat"), ("time", "time")]
    }
    given, over = (
        chance["probability"].sel(where, method="nearest").to_numpy(),
        truth["pm25"] > level,
    )
    assert over[given < 0.2].mean() < 0.15 and over[given > 0.8].mean() > 0.85
    assert 0.35 < over[abs(given - 0.5) < 0.15].mean() < 0.65


def test_the_chance_for_a_day_is_of_its_mean(tmp_path):
    table = uniform_table([5.0, 43.0] * 12 + [26.0] * 24)
    options = {"exceedance": 25, "probability": tmp_path / "p.nc", "per": "day", **QUICK}
    geointerp.grid(save(table, tmp_path / "a.csv"), tmp_path / "m.nc", time="2024-01", **options)
    found = xarray.load_dataset(tmp_path / "p.nc")["probability"].median(["x", "y"])
    same_map(found, [0, 1])


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_a_range_goes_into_one_netcdf(crs, tmp_path):
    table = station_table(hours=3, gaps=0)
    data, hours = save(table, tmp_path / "a.csv"), table["time"].unique().tz_localize(None)
    options = {"time": f"{hours[0]}/{hours[-1]}", "crs": crs, "skip_existing": True, **QUICK}
    tiffs = geointerp.grid(data, tmp_path / "{time}.tif", **options).outputs
    for _ in range(2):  # the second run knows the file for its own
        geointerp.grid(data, tmp_path / "all.nc", **options)
    found = xarray.load_dataset(tmp_path / "all.nc")
    assert list(found["time"].to_index()) == list(hours)
    assert (found["time_bounds"].diff("bounds") == np.timedelta64(1, "h")).all()
    with rasterio.open(tmp_path / "all.nc") as stack, rasterio.open(tiffs[0]) as first:
        assert stack.crs == first.crs and stack.transform.almost_equals(first.transform)
        assert float(stack.tags(3)["NETCDF_DIM_time"]) == hours[2].timestamp()
        same_map(stack.read(), [band(each) for each in tiffs])


def test_days_in_a_netcdf_bear_their_local_dates(tmp_path):
    table = uniform_table(np.repeat([10.0, np.nan, 30], 24), "2023-12-31T16:00Z")
    options = {"per": "day", "time": "2024-01", "timezone": "Asia/Shanghai", **QUICK}
    geointerp.grid(save(table, tmp_path / "a.csv"), tmp_path / "days.nc", **options)
    found = xarray.load_dataset(tmp_path / "days.nc")
    assert float(found["prediction"].sel(time="2024-01-03").median()) == pytest.approx(30, 1e-4)
    assert found["prediction"].sel(time="2024-01-02").isnull().all()
    assert found["ready"].to_numpy().tolist() == [1, 0, 1] and "period" not in found.attrs
