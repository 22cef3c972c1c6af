from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geointerp
from geointerp.errors import InputError
from geointerp.methods import modelfile
from geointerp.methods.registry import PDG_PRIOR, SPIN_PRIOR
from tests.files import kriged, mapped, save, survey_table

MODELS = Path(__file__).parent / "models"
POINTS = {
    "pdg": {"lon": [15.0016], "lat": [52.0008]},
    "spin": {"lon": [9.8], "lat": [50.5], "time": ["2024-01-03T05:00Z"]},
}


@pytest.mark.parametrize(
    ("version", "name", "expected"),
    [
        (1, "pdg", [67.696, 15.55]),
        (1, "spin", [32.53, 6.41]),
        (2, "pdg", [72.074, 4.985]),
        (2, "spin", [32.565, 4.413]),
    ],
)
def test_every_format_opens_and_predicts_what_it_did(
    version, name, expected, survey, stations, tmp_path, monkeypatch
):
    monkeypatch.setattr("geointerp.methods.pdg.method._VIEWED", 0)  # one view, as when written
    data, model = (
        survey if name == "pdg" else stations,
        MODELS / f"format-{version}-{name}.safetensors",
    )
    row = kriged(data, pd.DataFrame(POINTS[name]), tmp_path, model=model).iloc[0]
    assert [row["prediction"], row["sigma"]] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("name", ["pdg", "spin"])
def test_format_1_can_be_trained_on_and_sampled(name, stations, tmp_path):
    data = save(survey_table(count=14), tmp_path / "s.csv") if name == "pdg" else stations
    old, new = MODELS / f"format-1-{name}.safetensors", tmp_path / "m.safetensors"
    geointerp.fit(data, new, model=old, steps=1, without="mask" if name == "pdg" else "masking")
    options = {"cell": 10, "realisations": 1} if name == "pdg" else {"cell": 9000}
    before, after = (mapped(data, tmp_path, model=each, **options) for each in (old, new))
    assert 0 < np.nanmean(np.abs(after - before)) < 0.05 * np.nanstd(before)


def test_the_priors_are_small():
    assert PDG_PRIOR.stat().st_size < 5e6 and SPIN_PRIOR.stat().st_size < 2e6


def test_any_changed_or_missing_byte_is_noticed(tmp_path):
    whole, path, rng = (
        (MODELS / "format-1-spin.safetensors").read_bytes(),
        tmp_path / "m.safetensors",
        np.random.default_rng(0),
    )
    for place in [*range(12), *rng.integers(5000, size=150), *rng.integers(len(whole), size=50)]:
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ (1 << rng.integers(8))]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match="damaged|newer"):
                modelfile.load_model(path)


def test_a_newer_format_says_so(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(modelfile, "FORMAT", 3)
        modelfile.save_model(tmp_path / "m.safetensors", modelfile.Model("pdg", {}, {}))
    with pytest.raises(InputError, match="format 3, newer"):
        modelfile.load_model(tmp_path / "m.safetensors")


def test_a_model_for_the_other_kind_says_so(survey, tmp_path):
    with pytest.raises(InputError, match="SPIN model, for PM2.5 stations"):
        mapped(survey, tmp_path, model=MODELS / "format-1-spin.safetensors")


def test_a_pickle_is_not_run(tmp_path):
    (tmp_path / "m.safetensors").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode())
    with pytest.raises(InputError, match="not a model"):
        modelfile.load_model(tmp_path / "m.safetensors")
    assert not (tmp_path / "ran").exists()
