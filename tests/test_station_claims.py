"""When a station map is made, what ground it claims, and how it meets monitors and raster edges."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer

import geointerp
from geointerp.errors import InputError, NoDataError
from geointerp.simulation.plumes import Plumes
from geointerp.stations.covariates import Layer, RasterSampler
from tests.files import band, kriged, mapped, same_map, save, station_table

COARSE = {"cell": 4000}
HOUR = pd.Timedelta("1h")


def live(ahead="0h", **settings):
    """A feed whose last hour is the one that has just ended, or `ahead` of that."""
    table, now = station_table(**settings), pd.Timestamp.now("UTC").floor("h")
    return table.assign(time=table["time"] - table["time"].max() + now - HOUR + pd.Timedelta(ahead))


def stopped(table, who, hours):
    return table[~who | (table["time"] <= table["time"].max() - hours * HOUR)]


def tags(folder):
    with rasterio.open(folder / "map.tif") as raster:
        return raster.tags()


def cells(folder, places):
    with rasterio.open(folder / "map.tif") as raster:
        to_map = Transformer.from_crs(4326, raster.crs, always_xy=True)
        x, y = to_map.transform(places["lon"], places["lat"])
        return np.ravel(list(raster.sample(zip(x, y, strict=True))))


@pytest.fixture(params=["grid", "krig"])
def latest(request, tmp_path):
    """The time that a command takes for the latest."""

    def time(table, **options):
        if request.param == "grid":
            mapped(table, tmp_path, **COARSE, **options)
            return pd.Timestamp(tags(tmp_path)["TIME"])
        place = table[["lon", "lat"]][:1]
        return kriged(table, place, tmp_path, time="latest", **options)["time"][0]

    return time


def test_an_outage_is_stale_although_a_few_stations_go_on(latest):
    table = live(hours=500)
    end, most = table["time"].max(), table["station"] > "S01"
    assert latest(table, max_age="2h") == end
    assert latest(stopped(table, most, 9)) == end - 9 * HOUR
    with pytest.raises(NoDataError, match="older than --max-age"):
        latest(stopped(table, most, 9), max_age="3h")
    with pytest.raises(NoDataError, match="no step .* is ready"):
        latest(stopped(table, most, 200))


def test_readiness_weighs_the_ground_as_well_as_the_count(latest):
    country, city = station_table(count=12, gaps=0), station_table(count=40, seed=1, gaps=0)
    country = country.assign(lon=3 * country["lon"] - 18, lat=3 * country["lat"] - 100)
    city = city.assign(
        station="C" + city["station"], lon=8 + city["lon"] / 9, lat=45 + city["lat"] / 9
    )
    table = pd.concat([country, city], ignore_index=True)
    late = stopped(table, table["station"].str.startswith("S"), 1)
    assert latest(late) == table["time"].max() - HOUR


def test_a_few_late_or_intermittent_stations_hold_nothing_up(latest):
    table = station_table(count=40, hours=100)
    every_third = (table["station"] < "S15") | (table["time"].dt.hour % 3 == 1)
    assert latest(stopped(table, table["station"] < "S06", 1)) == table["time"].max()
    assert latest(table[every_third]) == table["time"].max()


def test_the_future_is_never_fresh(latest):
    forecast = live(ahead="300D")
    assert latest(forecast) == forecast["time"].max()
    with pytest.raises(NoDataError, match="future"):
        latest(forecast, max_age="3h")
    table = live()
    stray = pd.concat([table, forecast[-1:]])
    assert latest(stray, max_age="3h") == table["time"].max()
    tokyo = table.assign(time=table["time"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None))
    with pytest.raises(InputError, match="--timezone"):
        latest(tokyo, max_age="3h")


def test_max_age_judges_the_feed_and_not_the_hour_asked_for(tmp_path):
    table = live(hours=400)
    options = {"time": (table["time"].max() - 300 * HOUR).isoformat(), "max_age": "3h", **COARSE}
    mapped(save(table, tmp_path / "s.parquet"), tmp_path, **options)
    with pytest.raises(NoDataError, match="--max-age"):
        mapped(table.assign(time=table["time"] - 6 * HOUR), tmp_path, **options)


def test_an_unready_hour_that_is_asked_for_says_so_and_claims_less(tmp_path, caplog):
    table = station_table(gaps=0)
    whole = mapped(table, tmp_path, **COARSE)
    assert np.isfinite(whole).all()
    assert {"STATIONS": "24", "READY": "yes", "SCREENED": "0"}.items() <= tags(tmp_path).items()
    west = table["lon"] < 9.5
    part = mapped(stopped(table, ~west, 1), tmp_path, time="2024-01-03T23:00Z", **COARSE)
    assert part.shape == whole.shape and np.isnan(part[:, -12:]).all()
    assert np.isfinite(cells(tmp_path, table[west])).all() and "not ready" in caplog.text
    counts = {"STATIONS": str(table["station"][west].nunique()), "STATIONS_EXPECTED": "24"}
    assert (counts | {"READY": "no"}).items() <= tags(tmp_path).items()


def test_clean_stations_do_not_speak_for_a_dirty_one_that_is_late(tmp_path):
    table = station_table(gaps=0).assign(pm25=lambda each: each["pm25"] / 5)
    dirty = table["station"].isin(["S02", "S09"])
    table.loc[dirty, "pm25"] *= np.linspace(1, 14, dirty.sum()) ** 4 / 2000 + 1
    late, places = stopped(table, dirty, 1), table[["station", "lon", "lat"]][:24]
    mapped(late, tmp_path, screen="off", **COARSE)
    assert tags(tmp_path)["TIME"] == "2024-01-03T23:00:00Z"
    points = kriged(late, places, tmp_path, time="latest", screen="off")["prediction"]
    for values in (cells(tmp_path, places), points):
        assert list(places["station"][np.isnan(values)]) == ["S02", "S09"]


def test_ground_far_from_every_station_is_blank_unless_asked_for(tmp_path, caplog):
    west = station_table()
    table = pd.concat([west, west.assign(station="E" + west["station"], lon=west["lon"] + 6)])
    between = pd.DataFrame({"lon": [12.8], "lat": [50.5]})
    mapped(table, tmp_path, cell=10_000)
    assert np.isnan(cells(tmp_path, between)) and np.isfinite(cells(tmp_path, table)).all()
    assert np.isfinite(mapped(table, tmp_path, cell=10_000, blank=400e3)).all()
    assert np.isnan(mapped(west, tmp_path, blank=5000, **COARSE)).mean() > 0.8
    assert kriged(table, between, tmp_path)["prediction"].notna().all()
    assert "over 100 km from any station" in caplog.text


def test_each_hour_of_a_range_is_blanked_by_its_own_stations(tmp_path):
    table = station_table(gaps=0.3)
    table = table[(table["lon"] < 9.8) | (table["time"] != "2024-01-03T11:00Z")]
    data = save(table, tmp_path / "s.csv")
    hours = "2024-01-03T10:00Z/2024-01-03T12:00Z"
    result = geointerp.grid(data, tmp_path / "{time}.tif", time=hours, **COARSE)
    for path, time in zip(result.outputs, result.details["times"], strict=True):
        same_map(band(path), mapped(data, tmp_path, time=time, method="spin", **COARSE))
    assert np.isnan(band(result.outputs[1])).mean() > 0.3


@pytest.mark.parametrize("cell", [300, 2000])
def test_the_map_passes_through_monitors_without_bulls_eyes(cell, tmp_path, monkeypatch):
    table = station_table(count=40, gaps=0)
    table["pm25"] = 60 * np.random.default_rng(0).lognormal(0, 0.25, len(table))
    hour = table[-40:]
    values = mapped(table, tmp_path, cell=cell)
    points = kriged(table, hour, tmp_path)
    np.testing.assert_allclose(points["prediction"], hour["pm25"], rtol=0.1)
    assert points["prediction"].between(points["lower"], points["upper"]).all()
    close = np.isclose(cells(tmp_path, hour), hour["pm25"], rtol=0.1)
    assert close.all() if cell == 300 else close.mean() > 0.9  # a large cell may hold two
    monkeypatch.setattr("geointerp.methods.monitors._AMOUNT", 1e6)  # so that nothing is moved
    moved = np.abs(mapped(table, tmp_path, cell=cell) - values) > 0.01
    assert not np.isclose(cells(tmp_path, hour), hour["pm25"], rtol=0.1).all()
    assert 0 < moved.sum() < 13 * len(hour)  # no more than two cells from a monitor


def test_the_map_does_not_pass_through_a_low_cost_sensor(tmp_path):
    table = station_table(gaps=0)
    table["low_cost"] = table["station"] == "S05"
    table.loc[table.index[table["low_cost"]][-1], "pm25"] += 60
    sensor = table[table["low_cost"]][-1:]
    assert kriged(table, sensor, tmp_path)["prediction"][0] < 0.88 * sensor["pm25"].item()


def test_a_raster_has_no_step_at_its_edge_or_at_a_hole():
    axis = np.arange(60.0)
    values = (10 + 0.2 * axis + np.sin(axis / 6)[:, None]).astype(np.float32)[None]
    values[:, 20:40, 20:35] = np.nan
    fine = Layer("a", values, axis, axis, None, None)
    coarse = Layer(
        "a", np.full((1, 2, 2), 30, np.float32), *[np.array([-99.0, 199])] * 2, None, None
    )
    line, times = np.column_stack([np.arange(-40, 120, 0.1), np.full(1600, 30.0)]), np.zeros(1)
    for layers in ([fine], [fine, coarse]):
        sampler = RasterSampler(layers, ["a"], None, 3600.0)
        value, share = (each[0, :, 0] for each in sampler.fading(line, times))
        assert np.abs(np.diff(value)).max() < 0.5 and np.abs(np.diff(share)).max() < 0.02
        clear = (line[:, 0] > 0) & (line[:, 0] < 19)
        same_map(value[clear], sampler(line, times)[0, clear, 0])
    assert value[[0, -1]] == pytest.approx(30, abs=1e-3)


def test_a_map_has_no_seam_where_its_covariates_end_and_says_where_that_is(tmp_path, caplog):
    import xarray

    plumes, weather, model = Plumes(hours=100), tmp_path / "w.nc", tmp_path / "m.safetensors"
    plumes.write_rasters(weather, tmp_path / "aod.nc")
    data = save(plumes.readings(), tmp_path / "s.parquet")
    geointerp.fit(data, model, covariates=weather, steps=20, without="masking")
    with xarray.open_dataset(weather) as whole:
        whole.isel(longitude=slice(40)).to_netcdf(tmp_path / "west.nc")
    edge, latitudes = (plumes.lon[39] + plumes.lon[40]) / 2, np.linspace(37.3, 39.2, 20)
    sides = pd.DataFrame(
        {"lon": np.repeat([edge - 1e-4, edge + 1e-4], 20), "lat": [*latitudes] * 2}
    )
    options = {"model": model, "covariates": tmp_path / "west.nc", "time": "latest"}
    same_map(
        *kriged(data, sides, tmp_path, **options)["prediction"].to_numpy().reshape(2, 20), 0.03
    )
    mapped(data, tmp_path, cell=8000, **options)
    assert tags(tmp_path)["PARTIAL_COVARIATES"] == "emissions, wind_u, wind_v"
    assert "the raster of emissions, wind_u, wind_v does not cover 3" in caplog.text


def test_a_backfill_redoes_an_hour_once_its_late_rows_arrive(tmp_path):
    table = station_table(gaps=0)

    def backfill(rows):
        hours = "2024-01-03T22:00Z/2024-01-03T23:00Z"
        data = save(rows, tmp_path / "s.csv")
        result = geointerp.grid(
            data, tmp_path / "{time}.tif", time=hours, skip_existing=True, **COARSE
        )
        return result.details["stations"]

    early = stopped(table, table["station"] > "S03", 1)
    assert [backfill(each) for each in (early, early, table, table)] == [[24, 4], [], [24], []]


@pytest.mark.parametrize(("unit", "empty"), [("D", 0), ("h", 30 * 24)])
def test_an_archive_is_read_far_enough_back(unit, empty, tmp_path):
    table = station_table(count=8, hours=200 if unit == "D" else 2400)
    step = (table["time"] - table["time"].min()) / HOUR
    table["time"] = table["time"].min() + pd.to_timedelta(step, unit)
    table.loc[step > step.max() - empty, "pm25"] = np.nan
    result = geointerp.grid(save(table, tmp_path / "s.parquet"), tmp_path / "m.tif", **COARSE)
    assert result.counts["readings"] > 7 * (140 if unit == "D" else 58 * 24)
    same_map(band(tmp_path / "m.tif"), mapped(table, tmp_path, method="spin", **COARSE))


def test_points_without_a_position_are_blank(stations, tmp_path):
    points = pd.DataFrame({"name": ["a", "b"], "lon": [9.5, np.nan], "lat": [50.5, np.nan]})
    for time in ("latest", "2024-01-02T00:00Z"):
        assert kriged(stations, points, tmp_path, time=time)["prediction"].isna().tolist() == [
            False,
            True,
        ]
