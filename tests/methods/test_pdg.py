import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from geointerp.methods.contract import Readings
from geointerp.methods.frame import Blocks
from geointerp.methods.kriging.survey import SurveyKriging
from geointerp.methods.pdg import diffusion
from geointerp.methods.pdg.examples import simulate_example, simulate_examples
from geointerp.methods.pdg.loss import Batch
from geointerp.methods.pdg.method import Pdg
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.scoring import error_ratio
from geointerp.methods.pdg.settings import PdgSettings
from geointerp.simulation.anomaly import simulate_anomaly
from tests import fields, shapes


def test_forward_process_and_its_inverse():
    clean, noise = torch.tensor([2.0]), torch.tensor([-1.0])
    noisy = diffusion.add_noise(clean, noise, 0.36)
    assert float(noisy) == pytest.approx(0.6 * 2 - 0.8)
    assert float(diffusion.implied_noise(noisy, clean, 0.36)) == pytest.approx(-1)
    assert diffusion.signal_share(np.array([0, 25, 50]), 50) == pytest.approx([1, 0.5, 0])


def test_step_embedding():
    angles = [2, 200, 20_000]
    assert diffusion.step_embedding(torch.tensor([2]), 6)[0].tolist() == pytest.approx(
        [*map(math.sin, angles), *map(math.cos, angles)], abs=1e-6
    )


def test_the_neighbourhood_shrinks():
    assert [diffusion.neighbour_count(step, 50, 32, 1000) for step in (50, 25, 0)] == [
        1000,
        516,
        32,
    ]


def test_attention_gives_a_masked_reading_no_weight():
    neighbours = torch.tensor([0.0, math.log(3), 9.0]).view(1, 3, 1)
    attended = diffusion.attend(
        torch.ones(1, 1, 1), neighbours, torch.tensor([[1.0], [1.0], [0.0]])
    )
    assert float(attended) == pytest.approx(0.75 * math.log(3), rel=1e-4)


def test_the_variogram_loss_takes_as_many_neighbours_as_the_step():
    # A ramp down the rows: half squared differences of 0.5 one row off, and 0 along the row.
    true, flat = torch.arange(9.0)[None, :, None].expand(1, 9, 9), torch.zeros(1, 9, 9)

    def loss(predicted, step, true=true):
        return float(diffusion.variogram_loss(predicted, true, torch.tensor([step]), flat + 0.25))

    assert loss(flat, 4) == pytest.approx((2 * 0.5**2 / 4) / (0.25 + 0.25) ** 2)
    assert loss(flat, 8) == pytest.approx((6 * 0.5**2 / 8) / (0.375 + 0.25) ** 2)
    assert loss(true + 5, 49) == 0
    one_line = torch.where(true == 4, true, torch.nan)
    assert loss(flat, 49, one_line) == 0


def test_the_reverse_steps_keep_the_variance_of_a_normal_distribution():
    def exact(noisy, step):
        share = float(diffusion.signal_share(step, 50))
        return noisy * 0.25 * math.sqrt(share) / (0.25 * share + 1 - share)

    assert float(diffusion.reverse(exact, torch.ones(1), 50, 20)) == pytest.approx(0.5, rel=0.02)


def test_each_part_of_the_diffusion_can_be_switched_off(prior, device):
    examples, settings = [simulate_example((5, 1))], prior.settings

    def loss(**changes):
        prior.settings = replace(settings, **changes)
        batch = Batch(prior.to(device), examples, np.random.default_rng(0), half=False)
        return batch.diffusion_loss().item()

    assert loss(variogram_weight=0) < loss()
    assert all(loss(**{part: False}) != loss() for part in ("mask", "attention", "step_embedding"))


def test_the_diffusion_learns_from_every_example_even_if_known_on_lines_only(prior, device):
    whole, lines = (simulate_example((5, number)) for number in (1, 2))
    on_lines = np.where(np.arange(80)[:, None] % 10 == 0, lines.residual, np.nan)

    def gradient(scale):
        prior.zero_grad()
        examples = [whole, replace(lines, residual=scale * on_lines)]
        batch = Batch(prior.to(device), examples, np.random.default_rng(0), half=False)
        batch.diffusion_loss().backward()
        return prior.denoiser.out.weight.grad.clone()

    usual, rougher = gradient(1), gradient(3)
    assert usual.isfinite().all() and (rougher - usual).norm() > 0.01 * usual.norm()


def test_worker_processes_make_the_same_examples(monkeypatch):
    monkeypatch.setattr("geointerp.methods.pdg.examples._LEAST_FOR_A_PROCESS", 1)
    monkeypatch.setattr("geointerp.methods.pdg.examples.usable_cores", lambda: 2)
    made = simulate_examples((5,), 2)[1].residual
    np.testing.assert_allclose(made, simulate_example((5, 1)).residual, atol=1e-5)


def test_the_blocks_keep_the_detail_along_the_line():
    x = np.arange(0.005, 0.4, 0.01)
    value = np.where(x < 0.2, 5 * x, (-1.0) ** np.arange(40))
    fullness, tilt, scatter = Blocks.average(np.column_stack([x, 0 * x]), value).within
    assert fullness == pytest.approx([1, 1], abs=0.01)
    assert [tilt[0], scatter[0], scatter[1]] == pytest.approx([1, 0, 1.05], abs=0.01)


def test_a_new_network_is_its_anchor_and_the_prior_beats_it(prior, device):
    examples = [simulate_example((2**31, number)) for number in range(12)]
    with torch.no_grad():
        assert error_ratio(PdgNetwork(PdgSettings()).to(device), examples) == pytest.approx(
            1, abs=1e-4
        )
        assert error_ratio(prior.to(device), examples) < 0.92


def test_the_mean_of_a_small_surveys_views_beats_a_single_one(prior, device, monkeypatch):
    xy, _ = fields.lines(14, 1.0, 14.0, 0.05)
    between = xy[(xy[:, 1] < xy[:, 1].max() - 0.5)][::5] + [0, 0.5]
    grounds = [simulate_anomaly(np.random.default_rng(seed), 16) for seed in range(5)]

    def errors():
        for ground in grounds:
            method = Pdg(Readings(xy, ground.at(xy), 1.0, 0.0), prior, device)
            yield np.abs(method.predict(between).mean - ground.at(between)).mean()

    averaged = np.array(list(errors()))
    monkeypatch.setattr("geointerp.methods.pdg.method._VIEWED", 0)
    assert (averaged / list(errors())).mean() < 1


def test_distant_windows_agree_with_one_large_window(prior, device):
    xy, _ = fields.lines(45, length=900, step=2)
    method = Pdg(
        Readings(xy, simulate_anomaly(np.random.default_rng(3), 45).at(xy / 20), 20.0),
        prior,
        device,
    )
    targets = fields.scatter(500, 0, 880)
    whole = method.predict(targets).mean
    np.testing.assert_allclose(
        [method.predict(targets[n : n + 1]).mean[0] for n in range(3)], whole[:3], atol=2e-4
    )


def test_realisations_honour_the_readings_and_restore_the_roughness(prior, device):
    xy, _ = fields.lines(17, length=320)
    rng, targets = np.random.default_rng(1), fields.scatter(3000, 20, 300)
    waves, phases = rng.normal(0, 0.11, (2, 300)), rng.uniform(0, 7, 300)

    def field(points):
        return np.cos(points @ waves + phases) @ np.hypot(*waves) ** -0.7

    method = Pdg(Readings(xy, field(xy), 20.0), prior, device)
    places = np.vstack([targets, targets + [0, 8], xy])
    sample, other = (method.sample(places, (0, number), 20) for number in (0, 1))
    true, drawn, mean = (
        np.mean((each[:3000] - each[3000:6000]) ** 2)
        for each in (field(places), sample, method.predict(places).mean)
    )
    assert abs(drawn - true) < abs(mean - true)
    assert np.std((sample - field(places))[6000:]) < 0.3 * np.std((sample - other)[:3000])
    np.testing.assert_array_equal(sample, method.sample(places, (0, 0), 20))


def test_an_oblique_dyke_has_fewer_beads(prior, device):
    readings, crest = shapes.dyke()
    pdg, kriging = (
        method.predict(crest).mean
        for method in (Pdg(readings, prior, device), SurveyKriging(readings, device))
    )
    assert shapes.ripple(pdg) < 0.5 * shapes.ripple(shapes.minimum_curvature(readings, crest))
    assert shapes.ripple(pdg) < shapes.ripple(kriging)


def test_a_round_anomaly_stays_round(prior, device):
    readings, ring, peak = shapes.pipe()
    assert np.ptp(Pdg(readings, prior, device).predict(ring).mean) < 0.08 * peak


def test_a_smooth_field_gains_no_lineaments(prior, device):
    xy, _ = fields.lines()
    targets = fields.scatter(3000, 20, 200)

    def field(points):
        return 100 * np.sin(points[:, 0] / 70) * np.cos(points[:, 1] / 90) + 0.3 * points[:, 0]

    miss = Pdg(Readings(xy, field(xy), 20.0), prior, device).predict(targets).mean - field(targets)
    assert np.abs(miss).max() < 0.003 * np.ptp(field(targets))


def test_short_memory_takes_smaller_windows_and_gives_the_same_values(prior, device, monkeypatch):
    method, targets = Pdg(fields.dipole_readings(), prior, device), fields.scatter(200)
    expected, forward, failures = method.predict(targets).mean, prior.encoder.forward, [1, 2]

    def short_of_memory(channels):
        if failures and failures.pop():
            raise torch.OutOfMemoryError
        return forward(channels)

    monkeypatch.setattr(prior.encoder, "forward", short_of_memory)
    monkeypatch.setattr("geointerp.methods.pdg.method._WINDOW", 60)
    np.testing.assert_allclose(method.predict(targets).mean, expected, atol=1e-3)
    assert not failures


def test_the_map_meets_the_readings_as_closely_as_kriging_does(prior, device):
    readings = fields.dipole_readings()
    pdg, kriging = (
        np.std(method.predict(readings.xy).mean - readings.value)
        for method in (Pdg(readings, prior, device), SurveyKriging(readings, device))
    )
    assert pdg < 1.3 * kriging
