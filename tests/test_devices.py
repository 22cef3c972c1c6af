import pickle

import numpy as np
import pytest
import torch

import geointerp
from geointerp.errors import UsageError
from geointerp.methods.devices import BatchSize, choose_device, exact_convolutions
from geointerp.methods.parcel import Parcel
from geointerp.methods.registry import Method
from tests import fields
from tests.files import band
from tests.pretend_gpu import PretendGpu


@pytest.fixture
def gpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("tests/methods runs on the real GPU")
    monkeypatch.setattr("geointerp.methods.devices._gpu_obstacle", lambda: "")
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(BatchSize, "on", lambda size, device: size.cpu)  # it is no faster
    with PretendGpu() as pretended:
        yield pretended


def test_the_pretend_gpu_refuses_what_a_real_one_would(gpu):
    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    for mistake in (
        lambda: there[:2] + here[:2],
        lambda: here[there > 0],
        lambda: (2 * there).numpy(),
        lambda: torch.nn.Linear(3, 1)(there),
        lambda: torch.randn(3, device="cuda", generator=torch.Generator()),
    ):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()
    assert (there[here > 0] + here.to("cuda") + here.sum()).cpu().numpy().tolist() == [5, 5, 5]


@pytest.mark.parametrize(
    ("kind", "method"),
    [("survey", "pdg"), ("survey", "kriging"), ("stations", "kriging"), ("stations", "spin")],
)
def test_tensors_stay_on_their_device_from_fit_to_map(kind, method, gpu, request, tmp_path):
    data, options = request.getfixturevalue(kind), {"method": method}
    if method != "kriging":
        options["model"] = tmp_path / "m.safetensors"
        fitted = geointerp.fit(data, options["model"], steps=2, device="cuda")
        assert fitted.details["device"] == "cuda" and gpu.operations > 1000
    options["cell"] = 20 if kind == "survey" else 10_000
    options["realisations"] = 1 if method == "pdg" else None
    found = {}
    for device in ("cpu", "cuda"):
        before, paths = gpu.operations, (tmp_path / f"{device}.tif", tmp_path / f"{device}_s.tif")
        geointerp.grid(data, paths[0], sigma=paths[1], device=device, **options)
        assert (gpu.operations > before) == (device == "cuda")
        found[device] = np.stack([band(path) for path in paths])
    np.testing.assert_allclose(found["cuda"], found["cpu"], rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("kind", ["survey", "stations"])
def test_no_training_step_waits_for_the_device(kind, gpu, request, tmp_path):
    waits = []
    geointerp.fit(
        request.getfixturevalue(kind),
        tmp_path / "m.safetensors",
        steps=7,
        device="cuda",
        progress=lambda step, _: waits.append(gpu.waits),
    )
    # Validation does wait, and comes after every second step.
    assert waits[3] == waits[2] > waits[1] > 0


def test_a_worker_chooses_its_own_device(gpu, monkeypatch):
    method, targets = Method.choose("survey", "pdg", None, "cpu"), fields.scatter(5)
    sent = method.build(fields.dipole_readings())
    expected, before = sent.predict(targets).mean, gpu.operations
    on_gpu = pickle.loads(pickle.dumps(Parcel(sent, "auto"))).content
    np.testing.assert_allclose(on_gpu.predict(targets).mean, expected, atol=1e-2)
    assert gpu.operations > before + 100
    parcel = Parcel(on_gpu, "auto")
    monkeypatch.setattr("geointerp.methods.devices._gpu_obstacle", lambda: "sees no GPU here")
    received, before = parcel.content, gpu.operations
    np.testing.assert_allclose(received.predict(targets).mean, expected, atol=1e-2)
    assert gpu.operations == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where no kernel runs")
def test_a_gpu_that_runs_no_kernel_is_not_taken(monkeypatch, caplog):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert choose_device("auto").type == "cpu" and "cannot run on this GPU" in caplog.text
    with pytest.raises(UsageError, match="cannot run on this GPU"):
        choose_device("cuda")


def test_the_callers_choice_of_precision_is_put_back():
    torch.backends.cudnn.conv.fp32_precision = "tf32"
    with exact_convolutions():
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"
