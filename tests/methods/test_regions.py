"""Large networks, which are worked on by regions."""

from dataclasses import replace

import numpy as np
import pytest

from geointerp.methods import regions
from geointerp.methods.contract import Series
from geointerp.methods.kriging.pooled import PooledKriging
from geointerp.methods.spin.method import Spin
from tests import fields

ROWS = np.arange(3, 6)


def national():
    """A dense town among 500 stations of the countryside, astride the axes of the CRS."""
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.uniform(-3e5, 3e5, (500, 2)), rng.normal(5e4, 2e3, (300, 2))])
    value = fields.smog(xy / 2, np.arange(6)) + rng.normal(0, 1, (6, len(xy)))
    value[rng.random(value.shape) < 0.05] = np.nan
    return Series(xy, value, fields.START + 3600.0 * np.arange(6), 3600.0, np.zeros((6, 800, 0)))


@pytest.fixture(params=["kriging", "spin"])
def build(request, spin_prior, device):
    if request.param == "spin":
        return lambda series, rows: Spin(series, rows, spin_prior, device)
    return lambda series, rows: PooledKriging(series, rows, device)


def test_regions_agree_with_the_whole_network_and_leave_no_seam(build, monkeypatch):
    line = np.linspace([-2.9e5, -1e5], [2.9e5, 1.5e5], 3000)
    divided = (method := build(national(), ROWS)).predict(line)
    monkeypatch.setattr(regions, "WHOLE_NETWORK", 10_000)
    whole = build(national(), ROWS).predict(line)
    gap = divided.mean - whole.mean
    assert 0 < np.abs(gap).mean() < 0.05 * whole.mean.std()
    # Where the gap is steepest, a step would stay as large however closely it was looked at.
    steepest = np.abs(np.diff(gap[0])).argmax()
    close = method.predict(np.linspace(line[steepest], line[steepest + 1], 101)).mean[0]
    assert np.abs(np.diff(close)).max() < 0.05 * np.abs(np.diff(gap[0])).max()
    assert np.median(divided.sigma / whole.sigma) == pytest.approx(1, abs=0.35)  # it is more local


def test_regions_ignore_later_hours_later_stations_and_other_targets(build):
    series, places = national(), fields.scatter(40, -3e5, 3e5)
    series.value[:5, :60] = np.nan
    then = replace(series, value=series.value[:5], covariates=series.covariates[:5])
    early = build(then.select(np.arange(60, 800)), np.array([4])).predict(places)
    late = build(series, ROWS).predict(np.vstack([places, [[9e6, -9e6]]]))
    assert np.isfinite(late.mean).all()
    np.testing.assert_allclose(
        [late.mean[1, :40], late.sigma[1, :40]], [early.mean[0], early.sigma[0]], atol=2e-3
    )


def test_no_region_grows_with_the_network(device):
    xy, sizes = np.random.default_rng(0).uniform(0, 1e6, (20_000, 2)), []
    series = Series(xy, np.ones((1, len(xy))), np.zeros(1), 3600.0, np.zeros((1, len(xy), 0)))

    class Count:
        def __init__(self, part, steps):
            sizes.append(len(part.xy))

        def layers(self, targets, covariates):
            return np.full((1, 1, len(targets)), 7.0)

    blended = regions.Regions(series, np.arange(1), Count, device).layers(xy, None, 1)
    np.testing.assert_allclose(blended, 7, rtol=1e-5)
    assert max(sizes) < 250 and sum(sizes) < 8 * len(xy)
