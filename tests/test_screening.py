"""Faulty sensors are left out, real air is kept, and no verdict looks ahead. All is simulated."""

import json

import numpy as np
import pandas as pd
import pytest

import geointerp
from geointerp.errors import NoDataError, UsageError
from geointerp.simulation.plumes import Plumes
from tests.faulty import FAULTS, spoil
from tests.files import kriged, mapped, run, same_map, save, station_table

COARSE = {"cell": 6000}
BAD = "S03"


def changed(table, change, last=None, station=BAD):
    """With `change` applied to one station's readings, or to its `last` few."""
    rows = table.index[table["station"] == station][-last if last else 0 :]
    table = table.copy()
    table.loc[rows, "pm25"] = change(table.loc[rows, "pm25"].to_numpy())
    return table


def left_out(table, folder, **options):
    """Who is left out of the latest map, and why."""
    data = save(table, folder / "s.parquet")
    result = geointerp.grid(
        data, folder / "m.tif", method="idw", overwrite=True, **COARSE, **options
    )
    return {
        (each["station"] + each["instrument"], each["reason"])
        for each in result.details["screened"]
    }


def episodes(table, folder, **options):
    """All that is left out, at any time."""
    kriged(table, table[["lon", "lat"]][:1], folder, screened=folder / "out.csv", **options)
    return pd.read_csv(folder / "out.csv", parse_dates=["start", "end"])


def ramp(value, end):
    return np.linspace(1, end, len(value)) * value


def noise(value, size):
    return np.random.default_rng(0).normal(0, size, len(value))


@pytest.fixture(scope="module")
def good():
    return station_table(count=60, hours=120, gaps=0)


@pytest.mark.parametrize(
    ("change", "last", "reason"),
    [
        (lambda v: 0 * v + 4321, None, "stuck"),
        (lambda v: 0 * v + v[0], 10, "stuck"),
        (lambda v: 80 + noise(v, 0.05), 30, "stuck"),
        (lambda v: 0 * v + 870, 2, "spiking"),
        (lambda v: 0 * v + 870, 6, "stuck"),
        (lambda v: 0 * v, 3, "dead"),
        (lambda v: noise(v, 0.2), None, "dead"),
        (lambda v: ramp(v, 3.5), 72, "drifting"),
        (lambda v: ramp(v, 0.05), 96, "drifting"),
        (lambda v: 8 * v, None, "drifting"),
        (lambda v: v + 500, 1, "spiking"),
        (lambda v: v + 400 * np.isin(np.arange(40), [0, 9, 20, 37, 39]), 40, "spiking"),
        (lambda v: 4000 + noise(v, 600), 9, "implausible"),
    ],
)
def test_a_fault_is_named(change, last, reason, good, tmp_path):
    assert left_out(changed(good, change, last), tmp_path) == {(BAD, reason)}


def test_the_map_is_the_one_without_the_faulty_sensor(good, tmp_path):
    spoilt = changed(good, lambda v: 0 * v + 2000)
    expected = mapped(changed(good, lambda v: np.nan * v), tmp_path, **COARSE)
    same_map(mapped(spoilt, tmp_path, **COARSE), expected, 0.3)
    assert np.nanmax(mapped(spoilt, tmp_path, screen="off", **COARSE)) > 1800


def test_a_slow_drift_is_found_and_a_mended_sensor_comes_back(tmp_path):
    table = station_table(count=80, hours=24 * 40, gaps=0)
    table = changed(table, lambda v: np.append(ramp(v[:-5], 2.4), v[-5:]))
    found = episodes(table, tmp_path, method="idw")
    assert set(found["station"]) == {BAD} and found["readings"].sum() > 24 * 12
    assert found["end"].max() <= table["time"].max() - pd.Timedelta("4h")


@pytest.mark.parametrize("gain", [0, 0.3, 2.5])
def test_the_bad_channel_of_two_goes_and_the_good_one_stays(gain, good, tmp_path):
    second = changed(good, lambda v: gain * v, 20)
    table = pd.concat([good.assign(instrument="A"), second.assign(instrument="B")])
    assert {name for name, _ in left_out(table, tmp_path)} == {f"{BAD}B"}
    assert kriged(table, good[good["station"] == BAD][-1:], tmp_path)["prediction"][
        0
    ] == pytest.approx(good["pm25"][good["station"] == BAD].iloc[-1], rel=0.1)


@pytest.mark.parametrize(
    ("change", "last"),
    [
        (lambda v: v + [40, 120, 300, 700, 1500, 1800], 6),  # smoke builds
        (lambda v: np.array([150, 400, *[995] * 9]), 11),  # and saturates the monitor
        (lambda v: v + 250 * np.exp(noise(v, 0.7).clip(-0.4, 0.4)) * ramp(v, 2) / v, 1_000),
        (lambda v: 1.4 * v, None),  # a kerb
    ],
    ids=["builds", "saturates", "lingers", "kerb"],
)
def test_real_air_at_one_monitor_is_kept(change, last, tmp_path):
    sparse = station_table(count=8, hours=120, gaps=0)
    assert not left_out(changed(sparse, change, last), tmp_path)


def test_a_leap_is_kept_if_a_neighbour_or_a_second_channel_shares_it(good, tmp_path):
    leap = changed(good, lambda v: v + 400, 1)
    twin = leap[leap["station"] == BAD]
    assert not left_out(pd.concat([leap.assign(poc=1), twin.assign(poc=2)]), tmp_path)
    neighbour = twin.assign(station="near", lon=twin["lon"] + 0.05, pm25=twin["pm25"] * 0.8)
    assert not left_out(pd.concat([leap, neighbour]), tmp_path)


def test_ozone_may_sit_at_zero_for_a_night_but_not_for_days(good, tmp_path):
    def ozone(hours):
        table = changed(good, lambda v: 0 * v + 2, hours).rename(columns={"pm25": "o3"})
        return left_out(table, tmp_path, pollutant="o3", units="ug/m3")

    assert not ozone(12) and ozone(60) == {(BAD, "dead")}


def test_daily_readings_are_screened_too(good, tmp_path):
    hour = (good["time"] - good["time"].min()) / pd.Timedelta("1h")
    daily = good.assign(time=good["time"].min() + pd.to_timedelta(hour, "D"))
    assert not left_out(daily, tmp_path)
    assert left_out(changed(daily, lambda v: 0 * v + 61, 8), tmp_path) == {(BAD, "stuck")}


def test_a_feed_that_repeats_its_last_values_is_not_news(good, tmp_path):
    wide = good.pivot(index="time", columns="station", values="pm25")
    wide.iloc[-30:] = wide.iloc[-31].to_numpy()
    frozen = good.assign(pm25=wide.stack().to_numpy())
    result = geointerp.grid(save(frozen, tmp_path / "s.csv"), tmp_path / "m.tif", **COARSE)
    assert pd.Timestamp(result.details["times"][0]) < wide.index[-15]


def test_a_map_ignores_later_hours_other_steps_and_the_distant_past(tmp_path):
    table, rng = station_table(count=30, hours=24 * 80), np.random.default_rng(0)
    for number, fault in enumerate(FAULTS):
        table = changed(table, lambda v, f=fault: spoil(v, f, 50, rng), station=f"S0{number}")
    table["low_cost"] = table["station"] > "S19"
    hour = table["time"].min() + pd.Timedelta("75D 5h")
    options = {"time": hour.isoformat(), **COARSE}
    expected = mapped(table[table["time"] <= hour], tmp_path, **options)
    same_map(mapped(save(table, tmp_path / "all.parquet"), tmp_path, **options), expected)
    places = pd.DataFrame({"lon": np.linspace(9.1, 10.6, 9), "lat": 50.5})
    every = kriged(table, places, tmp_path)
    alone = kriged(tmp_path / "all.parquet", places, tmp_path, time=options["time"])
    same_map(alone["prediction"], every["prediction"][every["time"] == hour])


def test_stations_are_excluded_and_kept_by_name(good, tmp_path, caplog):
    table = changed(good, lambda v: 0 * v)
    assert left_out(table, tmp_path, keep=BAD, exclude="S07, nobody") == {("S07", "excluded")}
    assert "names nobody" in caplog.text
    both = pd.concat([good.assign(instrument=name) for name in "AB"])
    assert left_out(both, tmp_path, exclude=["S01/B"], screen="off") == {("S01B", "excluded")}
    with pytest.raises(UsageError, match="both name S07"):
        left_out(table, tmp_path, keep="S07", exclude="S07")
    with pytest.raises(NoDataError, match="--exclude"):
        left_out(table, tmp_path, exclude=list(table["station"].unique()))


def test_what_was_left_out_is_told_in_messages_json_and_a_table(good, tmp_path):
    data = save(changed(good, lambda v: 0 * v, 10), tmp_path / "s.csv")
    listed = tmp_path / "{time}.csv"
    done = run(
        "grid", data, "-o", tmp_path / "m.tif", "--cell", 6000, "--json", "--screened", listed
    )
    record = json.loads(done.stdout)
    assert f"{BAD}: dead, 8 from 2024-01-05T16:00:00Z to 2024-01-05T23:00:00Z" in done.stderr
    assert record["counts"]["screened"] == {"dead": 1}
    table = pd.read_csv(tmp_path / "20240105T2300Z.csv", keep_default_na=False)
    assert table.to_dict("records") == record["details"]["screened"]


def test_fit_and_eval_see_screened_data(good, tmp_path):
    data = save(changed(good, lambda v: 0 * v + 5000), tmp_path / "s.parquet")
    scores = [
        geointerp.eval(data, method="kriging", screen=screen).scores["kriging"]["mae"]
        for screen in ("auto", "off")
    ]
    assert scores[0] < 3 and scores[1] > 20
    fitted = geointerp.fit(data, tmp_path / "m.safetensors", steps=1)
    assert sum(fitted.counts["screened"].values()) == 120 and fitted.details["error_before"] < 5


def test_a_held_out_station_does_not_vouch_for_one_that_is_shown(good, tmp_path, monkeypatch):
    leap = changed(good, lambda v: v + 400, 1)
    twin = leap[leap["station"] == BAD].assign(station="near", lon=lambda each: each["lon"] + 0.02)
    shown = []

    def hide_the_twin(self, series, how):
        hidden = series.xy[:, 0] == series.xy[series.value[-1] > 400, 0].max()
        return np.broadcast_to(hidden, series.value.shape)

    def predict(method, series, query, workers):
        shown.append(np.nanmax(series.value))
        return np.ones((4, len(query.rows)))

    monkeypatch.setattr("geointerp.workflows.stations.StationWorkflow._hide", hide_the_twin)
    monkeypatch.setattr("geointerp.workflows.stations.predict_rows", predict)
    result = geointerp.eval(save(pd.concat([leap, twin]), tmp_path / "s.csv"), method="idw")
    assert not result.counts["screened"] and shown[0] < 100


@pytest.fixture(scope="module")
def mixed():
    """Eight monitors among sensors that read 1.8 times the air, less 5; and the air itself."""
    air = station_table(count=70, hours=100, gaps=0)
    sensor = air["station"] > "S07"
    table = air.assign(pm25=air["pm25"].mask(sensor, 1.8 * air["pm25"] - 5), low_cost=sensor)
    return table, air[sensor & (air["time"] == air["time"].max())]


def test_low_cost_sensors_are_calibrated_to_the_monitors(mixed, tmp_path):
    def error(**options):
        found = kriged(*mixed, tmp_path, **options)
        return (found["prediction"] - found["pm25"]).abs().mean()

    assert error(method="kriging") < 3 and error(method="kriging", calibrate="off") > 10
    # SPIN sees for itself that the sensors read high, so it loses less without the calibration.
    assert error() < 1.5 and error(calibrate="off") > 5
    assert not left_out(mixed[0], tmp_path)


def test_good_sensors_are_not_discounted_for_their_label(tmp_path):
    air = station_table(count=90, hours=100, gaps=0)
    hidden, late = air["station"] > "S69", air["time"] > air["time"].max() - pd.Timedelta("24h")
    table = air.assign(low_cost=air["station"] > "S07")[~hidden]
    spin, kriging = (
        kriged(table, air[hidden & late], tmp_path, method=each) for each in ("spin", "kriging")
    )
    errors = [(each["prediction"] - each["pm25"]).abs().mean() for each in (spin, kriging)]
    assert errors[0] < 1.2 * errors[1]


def test_sensors_with_no_monitor_near_are_left_as_they_are(mixed, tmp_path, caplog):
    table = mixed[0].assign(lon=mixed[0]["lon"].where(mixed[0]["low_cost"], lambda lon: lon + 3))
    same_map(*(mapped(table, tmp_path, calibrate=each, **COARSE) for each in ("auto", "off")))
    assert "62 low-cost sensors are not calibrated" in caplog.text


@pytest.mark.parametrize("method", ["kriging", "idw"])
def test_a_low_cost_sensor_weighs_less(method, tmp_path):
    table = pd.DataFrame(
        {
            "station": ["a", "b"],
            "lon": [9.0, 9.04],
            "lat": 50,
            "pm25": [20, 40],
            "time": "2024-01-01",
        }
    )
    middle = pd.DataFrame({"lon": [9.02], "lat": 50})
    equal, unequal = (
        kriged(each, middle, tmp_path, method=method, calibrate="off")["prediction"][0]
        for each in (table, table.assign(low_cost=[False, True]))
    )
    assert equal == pytest.approx(30, abs=1) and unequal < 26


def test_towns_and_countryside_are_not_taken_for_drift(tmp_path):
    table = Plumes(hours=480).readings()
    assert episodes(table, tmp_path, method="idw")["readings"].sum() < 0.005 * len(table)
