"""What every method promises, on every device present."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from geointerp.core.arrays import rotate
from geointerp.methods.idw import StationIdw, SurveyIdw
from geointerp.methods.kriging.pooled import PooledKriging
from geointerp.methods.kriging.survey import SurveyKriging
from geointerp.methods.pdg.method import Pdg
from geointerp.methods.spin.method import Spin
from tests import fields

TARGETS = fields.scatter(400)
PLACES = fields.scatter(60, 20e3, 100e3)
ROWS = np.arange(30, 60)


@pytest.fixture(params=["idw", "kriging", "pdg"])
def survey_method(request, device):
    if request.param == "pdg":
        prior = request.getfixturevalue("prior")
        return lambda readings: Pdg(readings, prior, device)
    return lambda readings: {"idw": SurveyIdw, "kriging": SurveyKriging}[request.param](
        readings, device
    )


@pytest.fixture(params=["idw", "kriging", "spin"])
def station_method(request, device):
    if request.param == "spin":
        network = request.getfixturevalue("spin_prior")
        return lambda series, rows: Spin(series, rows, network, device)
    return lambda series, rows: {"idw": StationIdw, "kriging": PooledKriging}[request.param](
        series, rows, device
    )


def test_a_dipole_field_is_recovered(survey_method):
    method = survey_method(fields.dipole_readings())
    estimate, truth = method.predict(TARGETS), fields.SOURCES.anomaly(TARGETS, fields.HEIGHT)
    assert (
        np.std(estimate.mean - truth)
        < (0.25 if isinstance(method, SurveyIdw) else 0.08) * truth.std()
    )
    lower, upper = estimate.interval()
    assert ((lower < truth) & (truth < upper)).mean() > 0.8


def test_a_value_ignores_the_other_targets(survey_method):
    method = survey_method(fields.dipole_readings())
    together = method.predict(np.vstack([TARGETS, [[9e4, -7e4]]]))
    alone = method.predict(TARGETS[:1])
    assert np.isfinite([together.mean, together.sigma]).all()
    np.testing.assert_allclose(
        [alone.mean[0], alone.sigma[0]], [together.mean[0], together.sigma[0]], atol=2e-3
    )


def test_level_units_size_place_and_direction_do_not_matter(survey_method):
    readings = fields.dipole_readings()

    def move(xy):
        return rotate(xy, 0.7) * 30 + [5e5, 5.5e6]

    moved = replace(
        readings,
        xy=move(readings.xy),
        value=readings.value * 7 + 50_000,
        spacing=600.0,
        direction=0.7,
    )
    expected = survey_method(readings).predict(TARGETS).mean
    np.testing.assert_allclose(
        (survey_method(moved).predict(move(TARGETS)).mean - 50_000) / 7, expected, atol=5e-3
    )


def test_a_flat_field_stays_flat(survey_method):
    readings = fields.dipole_readings()
    estimate = survey_method(replace(readings, value=np.full(len(readings.xy), 48_000.0))).predict(
        TARGETS
    )
    np.testing.assert_allclose(estimate.mean, 48_000)


def test_a_method_can_be_sent_to_a_worker(survey_method):
    method = survey_method(fields.dipole_readings())
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(method)).predict(TARGETS).mean, method.predict(TARGETS).mean
    )


def test_a_smooth_station_field_is_recovered(station_method):
    estimate, truth = (
        station_method(fields.network(), ROWS).predict(PLACES),
        fields.smog(PLACES, ROWS),
    )
    assert (
        np.abs(estimate.mean - truth).mean()
        < 0.5 * np.abs(truth - truth.mean(axis=1, keepdims=True)).mean()
    )
    lower, upper = estimate.interval()
    assert (lower >= 0).all() and (lower <= estimate.mean).all() and (estimate.mean <= upper).all()


def test_an_hour_ignores_later_hours_and_later_stations(station_method):
    series = fields.network()
    series.value[:41, -3:] = np.nan
    then = replace(
        series, value=series.value[:41], time=series.time[:41], covariates=series.covariates[:41]
    )
    early = station_method(then.select(np.arange(21)), np.array([40])).predict(PLACES)
    late = station_method(series, ROWS).predict(PLACES)
    np.testing.assert_allclose(
        [late.mean[10], late.sigma[10]], [early.mean[0], early.sigma[0]], atol=1e-3
    )


def test_a_cell_ignores_the_other_cells(station_method):
    method = station_method(fields.network(), ROWS)
    many = method.predict(np.vstack([PLACES, fields.scatter(3000, -3e5, 4e5)]))
    np.testing.assert_allclose(method.predict(PLACES[:2]).mean, many.mean[:, :2], atol=1e-3)
    assert np.isfinite([many.mean, many.sigma]).all()


def test_an_hour_without_readings_is_blank_and_one_station_is_enough(station_method):
    series = fields.network(gaps=0)
    series.value[35], series.value[36, 1:] = np.nan, np.nan
    mean = station_method(series, ROWS).predict(PLACES).mean
    assert np.isnan(mean[5]).all() and np.isfinite(np.delete(mean, 5, axis=0)).all()
    np.testing.assert_allclose(mean[6], series.value[36, 0], rtol=0.2)


def test_gaps_too_large_to_keep_and_a_map_without_errors_change_no_value(device, monkeypatch):
    series = fields.network(gaps=0.3)
    expected = PooledKriging(series, ROWS, device).predict(PLACES)
    monkeypatch.setattr("geointerp.methods.kriging.gaps._MOST_KEPT", 300)
    found = PooledKriging(series, ROWS, device).predict(PLACES)
    np.testing.assert_allclose(
        [found.mean, found.sigma], [expected.mean, expected.sigma], atol=1e-4
    )
    quick = PooledKriging(series, ROWS, device, errors=False).predict(PLACES)
    np.testing.assert_allclose(quick.mean, expected.mean, atol=1e-4)
    assert np.isnan(quick.sigma).all()
