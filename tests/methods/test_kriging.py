from dataclasses import replace

import numpy as np
import pytest
import torch

from geointerp.core.lattice import sample_cubic
from geointerp.methods.contract import Readings
from geointerp.methods.devices import BatchSize
from geointerp.methods.frame import Frame
from geointerp.methods.kriging import tiles
from geointerp.methods.kriging.covariance import Covariance, fit_covariance
from geointerp.methods.kriging.gaps import GappyKriging, StationCovariance
from geointerp.methods.kriging.survey import SurveyKriging
from geointerp.methods.pdg.method import Pdg
from tests import fields


def textbook(variogram, nugget, xy, value, targets):
    """Ordinary kriging as one bordered system. Gives the mean, and the error variance."""

    def between(a, b):
        return variogram(np.linalg.norm(a[:, None] - b, axis=2))

    matrix = np.pad(between(xy, xy) - nugget * np.eye(len(xy)), (0, 1), constant_values=1)
    matrix[-1, -1] = 0
    right = np.pad(between(xy, targets), ((0, 1), (0, 0)), constant_values=1)
    weights = np.linalg.solve(matrix, right)
    return value @ weights[:-1], (weights * right).sum(axis=0)


def potential(distance):
    def shape(r):
        s = np.hypot(1, r / 0.8)
        return s - 0.5 * np.log(1 + s)

    return (shape(distance) - shape(0)) / (shape(1) - shape(0))


def test_tiles_agree_with_one_dense_system(device):
    frame = Frame(fields.dipole_readings())
    targets = frame.place(fields.scatter(500))
    tiled = tiles.krige(frame.blocks, Covariance(0.4, 0.5, 1e-4), targets, device, errors=True)
    mean, error = textbook(potential, 1e-4, frame.blocks.xy, frame.blocks.value, targets)
    assert np.std(tiled.mean - mean) < 0.02 * mean.std()
    assert np.abs(tiled.mean - mean).max() < 0.02 * np.ptp(mean)
    assert (tiled.error > 0.999 * error).all() and np.median(tiled.error / error) < 1.02


def test_no_batch_size_changes_the_result(device, monkeypatch):
    method, targets = SurveyKriging(fields.dipole_readings(), device), fields.scatter(3000)
    expected = method.predict(targets)
    monkeypatch.setattr(tiles, "_BATCH_ELEMENTS", BatchSize(1, 1))
    np.testing.assert_allclose(method.predict(targets).mean, expected.mean, atol=1e-4)


def test_the_surface_has_no_step_at_a_tile_edge(device):
    across = np.column_stack([np.linspace(10, 210, 4001), np.full(4001, 110.0)])
    bend = np.diff(SurveyKriging(fields.dipole_readings(), device).predict(across).mean, 2)
    assert (
        np.abs(bend).max()
        < 1.5 * np.abs(np.diff(fields.SOURCES.anomaly(across, fields.HEIGHT), 2)).max()
    )


def test_the_fit_finds_noise_and_an_oblique_strike(device):
    xy, _ = fields.lines(16, length=300)
    rng = np.random.default_rng(0)
    ridges = np.sin(np.outer(xy[:, 0] - xy[:, 1], rng.uniform(0.01, 0.1, 8)) + np.arange(8)).sum(
        axis=1
    )
    clean, noisy = (
        fit_covariance(
            Frame(Readings(xy, ridges + rng.normal(0, noise, len(xy)), 20.0)).blocks,
            device,
            anisotropic=True,
        )
        for noise in (0.01, 0.5)
    )
    assert clean.stretch > 1.5 and clean.strike == pytest.approx(np.pi / 4)
    assert noisy.nugget > 10 * clean.nugget


@pytest.mark.parametrize("name", ["kriging", "pdg"])
def test_altitude_halves_the_stripes_of_uneven_flight_height(name, device, request):
    xy, line = fields.lines()
    height = fields.HEIGHT * (1 + 0.2 * (-1.0) ** line)
    readings = Readings(xy, fields.SOURCES.anomaly(xy, height), 20.0, height=height + 300)
    targets = fields.scatter(2000, 30, 190)

    def stripes(given):
        method = (
            Pdg(given, request.getfixturevalue("prior"), device)
            if name == "pdg"
            else SurveyKriging(given, device)
        )
        return np.std(method.predict(targets).mean - fields.SOURCES.anomaly(targets, fields.HEIGHT))

    assert stripes(readings) < 0.5 * stripes(replace(readings, height=None))


@pytest.mark.parametrize("name", ["kriging", "pdg"])
def test_the_field_is_continued_to_a_chosen_height(name, device, request):
    readings = fields.dipole_readings()
    readings = replace(readings, height=np.full(len(readings.xy), 320.0))
    method = (
        Pdg(readings, request.getfixturevalue("prior"), device)
        if name == "pdg"
        else SurveyKriging(readings, device)
    )
    targets = fields.scatter(500, 40, 180)
    higher, flown = (fields.SOURCES.anomaly(targets, height) for height in (30, 20))
    assert np.std(method.predict(targets, np.full(500, 330.0)).mean - higher) < 0.15 * np.std(
        flown - higher
    )


def test_one_factorisation_serves_every_pattern_of_gaps(device):
    series, targets = fields.network(hours=12, gaps=0.3), fields.scatter(7, 0, 120e3)
    covariance = StationCovariance(80e3, 4e3)
    xy, value = (torch.as_tensor(each, device=device) for each in (series.xy, series.value))
    kriging = GappyKriging(xy, np.isfinite(series.value), covariance)
    weights, variance = kriging.weights(torch.cdist(xy.new_tensor(targets), xy))
    mean, left_out = kriging.fill(value[:, None])[:, 0] @ weights, kriging.leave_one_out(value)[0]
    for hour, row in enumerate(series.value):
        seen = np.flatnonzero(np.isfinite(row))

        def solve(stations, places, row=row):
            return textbook(
                lambda r: 1 - np.exp(-r / 80e3), 0.05, series.xy[stations], row[stations], places
            )

        expected, error = solve(seen, targets)
        np.testing.assert_allclose(mean[hour].cpu(), expected, rtol=1e-6)
        np.testing.assert_allclose(variance[hour].cpu(), error + 0.05, rtol=1e-5)
        assert float(left_out[hour, seen[0]]) == pytest.approx(
            row[seen[0]] - solve(seen[1:], series.xy[seen[:1]])[0][0]
        )


def test_lattice_sampling_is_exact_for_a_quadratic():
    row, column = np.indices((9, 12))
    x, y = fields.scatter(50, 1, 7).T
    np.testing.assert_allclose(
        sample_cubic(2.0 * column**2 - row * column + 3 * row, np.column_stack([x, y])),
        2 * x**2 - x * y + 3 * y,
    )
