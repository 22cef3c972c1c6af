import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from geointerp.methods.contract import WIND, Series
from geointerp.methods.kriging.pooled import PooledKriging
from geointerp.methods.spin import graphs
from geointerp.methods.spin.fitting import fit_spin, fitted_settings
from geointerp.methods.spin.loss import Aod, draw_mask, gradient_loss
from geointerp.methods.spin.method import Spin
from geointerp.methods.spin.network import LOOK_BACK, Tcn
from geointerp.methods.training import Monitor, Schedule
from scripts import check_devices
from tests import fields


def test_the_geospatial_graph_is_a_gaussian_that_ends_at_the_cut():
    weights = graphs.geospatial(torch.tensor([0, 50e3, 200e3, 300e3]), 200e3)
    assert weights.tolist() == pytest.approx([1, math.exp(-0.5) * (15 / 16) ** 2, 0, 0])


def test_diffusion_is_normalised_by_both_degrees():
    received = graphs.diffuse(
        torch.tensor([[1.0, 2.0, 5.0]]),
        torch.tensor([[1.0, 1.0, 0.0]]),
        torch.tensor([[4.0, 16.0, 1.0]]),
        torch.tensor([[[6.0, 8.0, 99.0]]]),
    )
    assert float(received) == pytest.approx((1 * 6 / 2 + 2 * 8 / 4) / math.sqrt(1 + 3))


def test_advection_runs_downwind_and_keeps_the_winds_strength():
    offsets = torch.tensor([[30e3, 0], [-30e3, 0], [0, 30e3], [90e3, 0]])[:, None]
    breeze, gale = graphs.advection(offsets, torch.tensor([[[2.0, 0]], [[20.0, 0]]]), 200e3)[:, 0]
    assert breeze[0] > breeze[3] > 0 and breeze[1] == breeze[2] == 0
    torch.testing.assert_close(gale, 10 * breeze)


def test_the_tcn_is_causal_and_sees_its_whole_past():
    torch.manual_seed(0)
    inputs = torch.randn(1, LOOK_BACK + 5, 1, 3, requires_grad=True)
    Tcn(3, 16)(inputs)[2].sum().backward()
    assert inputs.grad[0].abs().sum((1, 2)).nonzero().flatten().tolist() == list(
        range(2, LOOK_BACK + 3)
    )


def test_the_aod_loss_compares_shapes_where_both_pixels_are_clear():
    predicted = torch.tensor([[[0.0, 2.0], [2.0, 0.0], [50.0, 9.0]]])
    aod = torch.tensor([[[0.1, 0.3], [0.3, 0.1], [math.nan, 0.7]]])
    assert float(gradient_loss(predicted, aod)) == pytest.approx(0, abs=1e-3)
    assert float(gradient_loss(-predicted, aod)) == pytest.approx(4, abs=1e-3)


def test_masks_change_and_hide_whole_clusters():
    rng = np.random.default_rng(0)
    xy = (rng.uniform(0, 400e3, (12, 1, 2)) + rng.normal(0, 2e3, (12, 5, 2))).reshape(-1, 2)
    eligible = np.arange(60) > 2
    masks = [draw_mask(xy, eligible, rng, 200e3) for _ in range(30)]
    assert len({tuple(hidden) for _, hidden in masks}) == 30
    assert all(eligible[hidden].all() and not set(shown) & set(hidden) for shown, hidden in masks)
    assert sum(np.bincount(hidden // 5).max() == 5 for _, hidden in masks) > 5


def fitted(series, device, steps, aod=None, monitor=None, **changes):
    prior = check_devices.prior("stations", device)
    network = prior.with_settings(replace(fitted_settings(prior.settings, series), **changes))
    schedule = Schedule(steps, 8e-3, checks=3)
    return network, *fit_spin(network, series, aod, schedule, monitor or Monitor())


def test_fit_starts_as_the_prior_whatever_covariates_it_adds(spin_prior, device):
    series, places = puffs(0, hours=30), fields.scatter(20, 0, 120e3)
    settings = replace(fitted_settings(spin_prior.settings, series), cautious=True)
    grown = spin_prior.with_settings(settings)
    before, after = (
        Spin(series, np.arange(30), each, device).predict(places).mean
        for each in (spin_prior, grown)
    )
    assert grown.settings.covariates == WIND
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_the_prior_discounts_a_noisy_station_and_serves_from_the_first_hour(spin_prior, device):
    series, places = fields.network(count=40, hours=200), fields.scatter(300, 0, 120e3)
    series.value[:, :4] *= np.random.default_rng(0).lognormal(0, 0.6, (200, 4))

    def misses(rows):
        methods = Spin(series, rows, spin_prior, device), PooledKriging(series, rows, device)
        truth = fields.smog(places, rows)
        return [np.abs(each.predict(places).mean - truth).mean() for each in methods]

    (spin, kriging), (first, first_kriged) = misses(np.arange(100, 200)), misses(np.arange(1))
    assert spin < 0.9 * kriging and first < 1.1 * first_kriged


@pytest.mark.parametrize("count", [2, 3, 5, 40])
def test_the_prior_stays_near_the_range_of_its_readings(count, spin_prior, device):
    series, places = fields.network(count=count, gaps=0), fields.scatter(500, -1e5, 2e5)
    series.value[-1], series.value[-1, 0] = 20, 2000
    spin, kriging = (
        each.predict(places)
        for each in (
            Spin(series, np.array([71]), spin_prior, device),
            PooledKriging(series, np.array([71]), device),
        )
    )
    assert (spin.mean > np.minimum(17, kriging.mean - 0.01)).all() and spin.mean.max() < 2130
    np.testing.assert_allclose(spin.expected, kriging.expected, rtol=1e-3, atol=1e-2)


def test_fully_clouded_aod_changes_nothing_and_clear_aod_does(device):
    pairs = fields.scatter(40, 0, 120e3)[:, None] + [[0, 0], [3e3, 0]]

    def scores(sampler):
        return list(
            fitted(fields.network(), device, 3, aod=sampler and Aod(pairs, sampler))[
                1
            ].scores.values()
        )

    plain = scores(None)
    assert scores(lambda xy, times: np.full((len(times), len(xy), 1), np.nan)) == pytest.approx(
        plain, rel=1e-6
    )
    assert scores(lambda xy, times: np.tile(xy[:, :1], (len(times), 1, 1))) != pytest.approx(
        plain, rel=1e-6
    )


def puffs(seed, hours=500):
    """Smoke that trails 50 km downwind of random stations, under a wind that changes hourly."""
    rng = np.random.default_rng(seed)
    xy, angle = rng.uniform(0, 120e3, (40, 2)), rng.uniform(0, 2 * np.pi, hours)
    source = xy[rng.integers(40, size=(hours, 2))]
    offset = ((xy - source[:, :, None]) @ [1, 1j]) * np.exp(-1j * angle)[:, None, None] / 1e3
    plume = (offset.real >= 0) * np.exp(
        -np.abs(offset.real) / 50 - (offset.imag / (4 + 0.5 * np.abs(offset.real))) ** 2
    )
    wind = np.broadcast_to(
        5 * np.stack([np.cos(angle), np.sin(angle)], -1)[:, None], (hours, 40, 2)
    ).copy()
    return Series(
        xy,
        10 + 100 * plume.sum(axis=1),
        fields.START + 3600.0 * np.arange(hours),
        3600.0,
        wind,
        names=WIND,
    )


def test_a_plume_goes_downwind_at_stations_that_the_model_never_saw(device):
    network, history, _ = fitted(puffs(0), device, 150)
    assert history.scores[history.best_step] < 0.95 * history.scores[0]
    other = puffs(1, hours=2)
    other.xy[0], other.value[:] = 60e3, 10
    other.value[:, 0] = 110
    other.covariates[0], other.covariates[1] = [5, 0], [-5, 0]
    sides = 60e3 + np.array(
        [[[side * km, 0] for km in (8e3, 12e3, 16e3)] for side in (1, -1)]
    ).reshape(-1, 2)
    east, west = (
        Spin(other, np.arange(2), network, device)
        .predict(sides)
        .mean.reshape(2, 2, 3)
        .mean(axis=2)
        .T
    )
    assert east[0] + west[1] > east[1] + west[0] + 2  # downwind of the peak, against upwind


def test_training_resumes_to_the_same_weights(device):
    saved = []
    monitor = Monitor(
        save=lambda state: saved.append(
            replace(
                state,
                tensors={k: v.clone() for k, v in state.tensors.items()},
                scores=dict(state.scores),
            )
        )
    )
    whole = fitted(fields.network(), device, 6, monitor=monitor)[1]
    assert fitted(fields.network(), device, 6, monitor=Monitor(resume=saved[1]))[
        1
    ].scores == pytest.approx(whole.scores)


def test_the_device_check_passes_only_with_a_gpu(capsys):
    assert check_devices.main(side=40, steps=1) == (0 if torch.cuda.is_available() else 2)
    assert capsys.readouterr().out.count("cpu ") == 6


def test_the_interval_is_calibrated_on_held_out_stations(device):
    series = fields.network(hours=200)
    series.value[:] += np.random.default_rng(2).standard_t(2, series.value.shape) * 4
    shown, rows = series.select(np.arange(18)), np.arange(200)
    network = fitted(shown, device, 2, level=15.0, miss=0.05)[0]  # which starts far too narrow
    lower, upper = Spin(shown, rows, network, device).predict(series.xy[18:]).interval()
    truth = series.value[:, 18:]
    assert 0.8 < ((lower < truth) & (truth < upper))[np.isfinite(truth)].mean() < 0.98
