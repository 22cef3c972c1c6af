import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio

import geointerp
from geointerp.errors import InputError, NoDataError, UsageError
from geointerp.methods.modelfile import load_model
from tests.files import band, kriged, mapped, run, same_map, save, station_table

HOUR = "2024-01-02T12:00Z"
COARSE = {"cell": 4000}


def one_hour(lon, lat, pm25, **columns):
    table = pd.DataFrame({"lon": lon, "lat": lat, "pm25": pm25, **columns})
    return table.assign(station=range(len(table)), time=HOUR)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spin")
    geointerp.fit(
        save(station_table(hours=200), folder / "s.parquet"), folder / "m.safetensors", steps=40
    )
    return folder / "m.safetensors"


@pytest.fixture(params=["kriging", "idw", "spin"])
def method(request):
    return (
        {"model": request.getfixturevalue("model")}
        if request.param == "spin"
        else {"method": request.param}
    )


def test_two_stations_at_one_spot(method, tmp_path):
    table = one_hour([9.5, 9.5, 9.9, 9.1, 9.6], [50.5, 50.5, 50.2, 50.3, 50.9], [10, 14, 15, 9, 13])
    assert np.isfinite(mapped(table, tmp_path, **method, **COARSE)).all()
    assert kriged(table, table[["lon", "lat"]][:1], tmp_path, **method)["prediction"][
        0
    ] == pytest.approx(12, abs=0.6)


def test_equal_readings_give_a_flat_map(method, tmp_path):
    same_map(mapped(station_table().assign(pm25=5), tmp_path, **method, **COARSE), 5, 0.01)


def test_a_ramp_stays_a_ramp(method, tmp_path):
    lon, lat = np.random.default_rng(0).uniform([[9], [50]], [[10], [51]], (2, 30))
    table = one_hour(lon, lat, 10 + 90 * (lon - 9))
    points = pd.DataFrame({"lon": [9.15, 9.5, 9.85], "lat": 50.5})
    same_map(
        kriged(table, points, tmp_path, **method)["prediction"],
        [23.5, 55, 86.5],
        20 if method.get("method") == "idw" else 5,
    )


def test_a_peak_beside_clean_air_never_goes_negative(method, tmp_path):
    table = one_hour(
        [9.5, 9.51, 9.512, 9.514, 9.52, 9.9],
        [50.5, 50.5, 50.502, 50.499, 50.5, 50.8],
        [500, 1, 1, -2, 1, 1],
    )
    method |= {"keep": "0"}
    assert np.nanmin(mapped(table, tmp_path, **method, cell=1000)) >= 0
    points = pd.DataFrame({"lon": np.linspace(9.4, 9.7, 40), "lat": 50.5})
    assert kriged(table, points, tmp_path, **method)["lower"].min() >= 0


def test_layers_have_short_names_and_iso_time(stations, tmp_path):
    mapped(
        stations,
        tmp_path,
        time=HOUR,
        contours=tmp_path / "c.shp",
        classes=tmp_path / "k.shp",
        preview=tmp_path / "p.png",
        **COARSE,
    )
    contours, classes = (geopandas.read_file(tmp_path / name) for name in ("c.shp", "k.shp"))
    assert list(contours) == ["level", "time", "geometry"] and list(classes) == [
        "lower",
        "upper",
        "time",
        "geometry",
    ]
    assert set(contours["time"]) == {"2024-01-02T12:00:00Z"} and set(contours["level"]) <= {
        10,
        15,
        25,
        35,
        50,
        75,
    }
    assert classes.is_valid.all()


def test_sentinels_and_flags_go_but_a_small_negative_stays(tmp_path):
    table = one_hour(
        [9.1, 9.2, 9.3, 9.4], [50.1, 50.4, 50.2, 50.3], [12, -999, 0, -2], valid=[1, 1, 0, 1]
    )
    result = geointerp.grid(save(table, tmp_path / "s.csv"), tmp_path / "m.tif", **COARSE)
    assert (
        result.counts["dropped"] == {"sentinel": 1, "flagged": 1} and result.counts["readings"] == 2
    )


def test_hour_ending_and_local_stamps_give_the_same_map(tmp_path):
    table = station_table()
    expected = mapped(table, tmp_path, time=HOUR, **COARSE)
    same_map(
        mapped(
            table.assign(time=table["time"] + pd.Timedelta("1h")),
            tmp_path,
            time=HOUR,
            hour_ending=True,
            **COARSE,
        ),
        expected,
        0,
    )
    local = table.assign(time=table["time"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None))
    same_map(mapped(local, tmp_path, time=HOUR, timezone="Asia/Tokyo", **COARSE), expected, 0)


def test_the_night_when_the_clocks_go_back(tmp_path):
    hours = pd.date_range("2021-10-31", "2021-10-31 23:00", freq="h", tz="Europe/Berlin")
    table = pd.concat(
        one_hour([9.1, 9.5, 9.3], [50.1, 50.2, 50.5], [5, 9, 20]).assign(time=hour)
        for hour in hours
    )
    assert kriged(table, table[["lon", "lat"]][:1], tmp_path)["time"].nunique() == 25
    local = table.assign(time=table["time"].dt.tz_localize(None))
    with pytest.raises(InputError, match="2021-10-31 02:00:00 is ambiguous"):
        mapped(local, tmp_path, timezone="Europe/Berlin", time="2021-10-31T00:00Z")
    # The repeated hour does not stop the maps of later ones.
    same_map(mapped(local, tmp_path, timezone="Europe/Berlin"), mapped(table, tmp_path), 0)


def test_revisions_replace_and_instruments_are_averaged(tmp_path):
    table = station_table(gaps=0)
    expected = mapped(table, tmp_path, **COARSE)
    same_map(mapped(pd.concat([table.assign(pm25=300.0), table]), tmp_path, **COARSE), expected)
    same_map(
        mapped(
            pd.concat([table.assign(revision=2), table.assign(pm25=300.0, revision=1)]),
            tmp_path,
            **COARSE,
        ),
        expected,
    )
    same_map(
        mapped(
            pd.concat([table.assign(poc=n, pm25=table["pm25"] + 3 - 2 * n) for n in (1, 2)]),
            tmp_path,
            **COARSE,
        ),
        expected,
    )


def test_every_layout_gives_the_same_map(tmp_path):
    table = station_table()
    expected = mapped(table, tmp_path, **COARSE)
    sites = save(table[["station", "lon", "lat"]].drop_duplicates(), tmp_path / "sites.csv")
    same_map(
        mapped(
            table.pivot(index="time", columns="station", values="pm25").reset_index(),
            tmp_path,
            stations=sites,
            **COARSE,
        ),
        expected,
    )
    same_map(
        mapped(table.drop(columns=["lon", "lat"]), tmp_path, stations=sites, **COARSE), expected
    )
    table.assign(day=table["time"].dt.day).to_parquet(tmp_path / "archive", partition_cols=["day"])
    same_map(mapped(tmp_path / "archive", tmp_path, **COARSE), expected)
    points = geopandas.points_from_xy(table["lon"], table["lat"], crs=4326)
    geopandas.GeoDataFrame(table.drop(columns=["lon", "lat"]), geometry=points).to_parquet(
        tmp_path / "geo.parquet"
    )
    same_map(mapped(tmp_path / "geo.parquet", tmp_path, **COARSE), expected)
    openaq = table.rename(
        columns={"station": "location_id", "time": "datetimeUtc", "pm25": "value"}
    ).assign(parameter="pm25", unit="µg/m³")
    same_map(
        mapped(
            pd.concat([openaq, openaq.assign(parameter="o3", unit="ppm", value=0.03)]),
            tmp_path,
            **COARSE,
        ),
        expected,
    )
    same_map(
        mapped(
            table.assign(pm25=table["pm25"] / 1000).rename(columns={"pm25": "PM2.5 [mg/m3]"}),
            tmp_path,
            **COARSE,
        ),
        expected,
    )
    with pytest.raises(InputError, match="--units"):
        mapped(table.assign(pm25=table["pm25"] / 1000), tmp_path)


def test_a_daily_file_with_month_first_dates(tmp_path):
    days = [
        one_hour([9.1, 9.5, 9.3], [50.1, 50.2, 50.5], day).assign(time=f"01/{day:02d}/2023")
        for day in range(5, 15)
    ]
    table = pd.concat(days).rename(
        columns={"time": "Date", "station": "Site ID", "pm25": "Daily Mean PM2.5 Concentration"}
    )
    same_map(mapped(table, tmp_path, time="2023-01-06", **COARSE), 6)
    with pytest.raises(InputError, match="--date-order"):
        mapped(table[:12], tmp_path)


def test_a_range_equals_its_hours_on_one_grid_as_stations_go(model, tmp_path):
    table = station_table(hours=260)
    data = save(table, tmp_path / "all.parquet")
    result = geointerp.grid(
        data,
        tmp_path / "{time}.tif",
        model=model,
        time="2024-01-10T05:00Z/2024-01-10T07:00Z",
        **COARSE,
    )
    assert [path.stem for path in result.outputs] == [f"20240110T0{hour}00Z" for hour in (5, 6, 7)]
    so_far = table[table["time"] <= "2024-01-10T06:00Z"]
    same_map(mapped(so_far, tmp_path, model=model, **COARSE), band(result.outputs[1]))
    mapped(so_far[so_far["lon"] > 9.5], tmp_path, model=model, **COARSE)
    with rasterio.open(tmp_path / "map.tif") as fewer, rasterio.open(result.outputs[0]) as first:
        assert fewer.bounds == first.bounds and fewer.units == ("µg/m³",)
    with pytest.raises(UsageError, match=r"\{time\}"):
        mapped(data, tmp_path, time="2024-01-02/2024-01-03")


def test_latest_reads_only_the_hours_that_it_needs(model, tmp_path):
    table = station_table(hours=5000)
    result = geointerp.grid(
        save(table, tmp_path / "s.parquet"), tmp_path / "m.tif", model=model, **COARSE
    )
    assert result.counts["rows_read"] < 24 * 24 * 70  # stations, hours and days
    same_map(band(tmp_path / "m.tif"), mapped(table, tmp_path, model=model, **COARSE))


def test_a_time_without_readings_is_no_data(stations, tmp_path):
    with pytest.raises(NoDataError):
        mapped(stations, tmp_path, time="2030-01-01T00:00Z")


def test_krig_keeps_the_rows_and_ignores_their_values(stations, model, tmp_path):
    points = pd.DataFrame(
        {
            "name": ["b", "007", "a"],
            "lon": [9.5, 9.9, 9.5],
            "lat": 50.5,
            "time": [HOUR, "2024-01-01T03:00Z", "2031-01-01T00:00Z"],
        }
    )
    plain, told = (
        kriged(stations, each, tmp_path, model=model) for each in (points, points.assign(pm25=900))
    )
    assert plain["name"].tolist() == ["b", "007", "a"] and plain["prediction"].isna().tolist() == [
        False,
        False,
        True,
    ]
    same_map(plain["prediction"], told["prediction"], 0)
    every = kriged(stations, points.drop(columns="time"), tmp_path, model=model)
    assert len(every) == 3 * 72 and every["prediction"][36] == pytest.approx(
        plain["prediction"][0], abs=1e-3
    )


@pytest.mark.parametrize("holdout", ["stations", "blocks", "random"])
def test_eval_scores_seasons_and_peaks(holdout, stations):
    printed = run("eval", stations, "--holdout", holdout, "--steps", 3).stdout
    assert all(
        f"{name}, {part}" in printed
        for name in ("idw", "kriging", "spin")
        for part in ("Dec-Feb", "highest tenth")
    )


def test_eval_scores_what_krig_predicts_from_the_other_stations(tmp_path):
    table = station_table()
    table["time"] += pd.Timedelta(days=58)  # from 28 February, into the next season
    result = geointerp.eval(save(table, tmp_path / "s.csv"), method="kriging")
    hidden = table["station"].isin(result.details["held_out"])
    assert table["station"][hidden].nunique() == 7
    rows = kriged(table[~hidden], table[hidden], tmp_path, method="kriging")
    truth, error = rows["pm25"], rows["prediction"] - rows["pm25"]
    scores = result.scores["kriging"]
    expected = {
        "rmse": np.sqrt((error**2).mean()),
        "mae": error.abs().mean(),
        "mape": 100 * (error / truth).abs().mean(),
        "bias": error.mean(),
        "coverage": truth.between(rows["lower"], rows["upper"]).mean(),
        "readings": hidden.sum(),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=2e-3)
    march = pd.to_datetime(rows["time"]).dt.month == 3
    parts = {"Dec-Feb": ~march, "Mar-May": march, "highest tenth": truth >= truth.quantile(0.9)}
    assert {name: part["mae"] for name, part in scores["subsets"].items()} == pytest.approx(
        {name: error[part].abs().mean() for name, part in parts.items()}, rel=2e-3
    )


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [("pm25", {}, "spin"), ("pm25", {"per": "day"}, "kriging"), ("no2", {}, "kriging")],
)
def test_the_default_is_spin_for_single_steps_of_pm25(column, options, expected, tmp_path):
    data = save(station_table().rename(columns={"pm25": column}), tmp_path / "s.csv")
    result = geointerp.grid(data, tmp_path / "m.tif", pollutant=column, **COARSE, **options)
    assert result.details["method"] == expected
    if column != "pm25":
        with pytest.raises(UsageError, match="run fit first"):
            mapped(data, tmp_path, pollutant=column, method="spin")


def test_the_prior_uses_wind_and_no_other_covariate(tmp_path):
    table = station_table()
    calm = mapped(table, tmp_path, method=None, **COARSE)
    same_map(mapped(table.assign(temperature=table["lon"]), tmp_path, method=None, **COARSE), calm)
    windy = mapped(table.assign(wind_u=6.0, wind_v=0.0), tmp_path, method=None, **COARSE)
    assert 0.01 < np.nanmean(np.abs(windy - calm)) < 0.1 * np.nanmean(calm)


def test_without_reports_only_what_it_changed_and_never_keeps_the_prior(tmp_path, caplog):
    data, path = (
        save(station_table().assign(pm25=20.0), tmp_path / "s.csv"),
        tmp_path / "m.safetensors",
    )
    found = geointerp.fit(data, path, steps=2, without="aod,advection,masking").details
    assert found["without"] == ["masking"] and found["kept_step"] > 0
    assert "switching off aod changes nothing" in caplog.text
    again = geointerp.fit(data, tmp_path / "n.safetensors", model=path, steps=2, without="masking")
    assert again.details["without"] == [] and again.details["kept_step"] == 0


def test_a_seed_repeats_a_fit(stations, tmp_path):
    def weights(seed):
        options = {"steps": 3, "seed": seed, "without": "tcn", "overwrite": True}
        geointerp.fit(stations, tmp_path / "m.safetensors", **options)
        return load_model(tmp_path / "m.safetensors").weights["head.3.weight"].tolist()

    assert weights(1) == weights(1) != weights(2)


def test_fit_keeps_the_prior_where_there_is_nothing_to_learn(tmp_path, caplog):
    result = geointerp.fit(
        save(station_table().assign(pm25=20.0), tmp_path / "s.csv"),
        tmp_path / "m.safetensors",
        steps=3,
    )
    assert result.details["kept_step"] == 0 and "did not beat the prior" in caplog.text


@pytest.mark.parametrize(("count", "latitude"), [(4, 91.0), (24, 41.0)])
def test_an_impossible_or_stray_position_is_dropped(count, latitude, tmp_path):
    table = station_table(count=count)
    stray = table.tail(1).assign(station="lost", lat=latitude, pm25=300.0)
    same_map(
        mapped(pd.concat([table, stray]), tmp_path, **COARSE), mapped(table, tmp_path, **COARSE)
    )
