"""Exit codes, quiet, and outputs that are never half written."""

import json
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

import geointerp
from geointerp.writing.publishing import Publication
from tests.files import band, run

FAST = ("--method", "idw")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("grid survey.csv", 2, "--output"),
        ("grid survey.csv -o m.png", 2, "must end in .tif"),
        ("grid survey.csv -o m.tif --sigma m.tif", 2, "two different outputs"),
        ("grid survey.csv -o m.tif --cell nan", 2, "above 0"),
        ("grid survey.csv -o m.tif --crs EPSG:1", 2, "not a known CRS"),
        ("grid survey.csv -o m.tif --interval 1 --levels -1,2", 2, "together"),
        ("grid survey.csv -o m.tif --method spin", 2, "PM2.5"),
        ("grid survey.csv -o m.tif --time latest", 2, "applies to stations"),
        ("grid survey.csv -o m.tif --height 90", 2, "--altitude"),
        ("fit stations.parquet -o m.safetensors --method idw", 2, "fit trains"),
        ("grid stations.parquet -o m.tif --time noon", 2, "START/END"),
        ("krig survey.csv --at survey.csv -o survey.csv --overwrite", 2, "never overwritten"),
        ("fit stations.parquet -o m.safetensors --without wings", 2, "advection"),
        ("grid missing.csv -o m.tif", 3, "missing.csv"),
        ("grid survey.csv stations.parquet -o m.tif", 3, "--kind"),
        ("grid survey.csv -o m.tif --bounds -9 -9 9 9", 3, "--bounds"),
        ("filter survey.csv --op vd -o m.tif", 3, "survey.csv"),
        ("prep stations.parquet -o l.csv", 3, "station data"),
        ("grid stations.parquet -o m.tif --max-age 3h", 4, "older than"),
        ("grid stations.parquet -o m.tif --time 2020-01-01T00:00", 4, "no readings"),
        ("grid survey.csv -o survey.csv/m.tif", 6, "cannot write"),
    ],
)
def test_a_mistake_gets_its_exit_code_and_leaves_nothing(
    arguments, code, message, survey, stations, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments.split(), "--quiet")
    assert (result.exit_code, result.stdout) == (code, "") and message in result.stderr
    assert names(tmp_path) == ["stations.parquet", "survey.csv"]


def test_cuda_without_a_gpu_is_a_clear_error(survey, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    result = run("grid", survey, "-o", tmp_path / "m.tif", "--device", "cuda")
    assert result.exit_code == 2 and "no GPU" in result.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, geointerp.cli.app; print({'numpy', 'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_quiet_run_is_silent_and_keeps_the_users_permissions(survey, tmp_path):
    command = [
        sys.executable,
        "-m",
        "geointerp",
        "grid",
        survey,
        "-o",
        tmp_path / "new" / "m.tif",
        "--contours",
        tmp_path / "new" / "c.shp",
        "-q",
    ]
    done = subprocess.run(command, capture_output=True, umask=0o027, check=True)
    assert done.stdout + done.stderr == b""
    assert names(tmp_path / "new") == [
        "c.cpg",
        "c.dbf",
        "c.prj",
        "c.qml",
        "c.shp",
        "c.shx",
        "m.qml",
        "m.tif",
    ]
    assert {path.lstat().st_mode for path in (tmp_path / "new").iterdir()} == {0o100640}


def test_overwriting_is_asked_for_and_removes_stale_companions(survey, tmp_path):
    arguments = ("grid", survey, "-o", tmp_path / "m.tif", "--contours", tmp_path / "m.shp", *FAST)
    assert run(*arguments).stdout.split() == [str(tmp_path / "m.tif"), str(tmp_path / "m.shp")]
    before = names(tmp_path)
    for stale in ("m.tif.aux.xml", "m.tif.ovr", "m.qix", "m.sbn"):
        (tmp_path / stale).touch()
    assert run(*arguments).exit_code == 2 and run(*arguments, "--overwrite").exit_code == 0
    assert names(tmp_path) == before


def test_a_style_that_the_user_saved_is_kept(survey, tmp_path):
    arguments = ("grid", survey, "-o", tmp_path / "m.tif", "--contours", tmp_path / "m.shp", *FAST)
    run(*arguments)
    assert all(part in (tmp_path / "m.qml").read_text() for part in ("<pipe>", "<renderer-v2"))
    (tmp_path / "m.qml").write_text("mine")
    assert (
        run(*arguments, "--overwrite").exit_code == 0 and (tmp_path / "m.qml").read_text() == "mine"
    )


def test_the_second_run_on_an_output_exits_5(survey, tmp_path):
    with Publication(tmp_path / "m.tif"):
        assert run("grid", survey, "-o", tmp_path / "m.tif").exit_code == 5
    assert run("grid", survey, "-o", tmp_path / "m.tif", *FAST).exit_code == 0


KILLED = """
import os, sys
from pathlib import Path
from geointerp.writing.publishing import Publication
left = int(sys.argv[2])
def die(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.link", "os.symlink", "os.rmdir"):
        left -= 1
        if not left:
            os._exit(9)
with Publication(path := Path(sys.argv[1])) as publication, publication.draft(path) as draft:
    for suffix in (".shp", ".shx", ".dbf", ".prj", ".cpg"):
        draft.with_suffix(suffix).write_text("new")
    sys.addaudithook(die)
"""


@pytest.mark.parametrize("old", ["old", None])
def test_a_kill_at_any_moment_leaves_all_five_files_old_or_all_new(old, tmp_path):
    parts = [tmp_path / f"c.{suffix}" for suffix in ("cpg", "dbf", "prj", "shp", "shx")]
    seen = set()
    for moment in range(1, 100):
        for part in parts:
            part.write_text(old) if old else part.unlink(missing_ok=True)
        code = subprocess.call(
            [sys.executable, "-S", "-c", KILLED, parts[3], str(moment)],
            env={"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        (state,) = {part.read_text() if part.exists() else None for part in parts}
        with Publication(parts[3]):
            pass
        assert names(tmp_path) == [part.name for part in parts if state]
        assert all(not part.is_symlink() and part.read_text() == state for part in parts if state)
        seen.add((code, state))
        if not code:
            break
    assert seen == {(9, old), (9, "new"), (0, "new")}


@pytest.mark.parametrize("limit", [1000, 30_000])
def test_a_full_disk_is_exit_6_and_keeps_the_old_outputs(limit, survey, tmp_path):
    import resource

    arguments = (
        "grid",
        survey,
        "-o",
        tmp_path / "m.tif",
        "--contours",
        tmp_path / "c.shp",
        "--overwrite",
        *FAST,
    )
    run(*arguments, "--cell", 20)
    before, usual = (
        {path: path.read_bytes() for path in tmp_path.iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        result = run(*arguments, "--interval", 0.5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (
        result.exit_code == 6 and {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    )


def test_a_backfill_goes_past_a_bad_hour_and_then_fills_it(stations, tmp_path):
    maps = tmp_path / "maps"
    arguments = (
        "grid",
        stations,
        "-o",
        maps / "{time}.tif",
        "--time",
        "2024-01-02T00:00/2024-01-02T03:00",
        "--cell",
        8000,
        "--skip-existing",
    )
    with Publication(maps / "20240102T0100Z.tif"):
        assert run(*arguments).exit_code == 5
    assert len(list(maps.glob("*.tif"))) == 3
    assert run(*arguments).stdout.split() == [str(maps / "20240102T0100Z.tif")]
    assert (run(*arguments).exit_code, run(*arguments).stdout) == (0, "")


def test_config_holds_any_option_and_json_records_the_run(survey, tmp_path):
    config = tmp_path / "job.toml"
    config.write_text(
        f'method = "idw"\ncell = 3\nsteps = 5\n[grid]\noutput = "{tmp_path}/m.tif"\nlevels = '
        "[1, 2.5]\nskip-existing = true\n"
    )
    record = json.loads(run("grid", survey, "--config", config, "--cell", 10, "--json").stdout)
    assert {
        "method": "idw",
        "cell": 10,
        "levels": [1, 2.5],
        "skip_existing": True,
    }.items() <= record["settings"].items()
    assert record["inputs"] == [
        {"path": str(survey), "sha256": sha256(survey.read_bytes()).hexdigest()}
    ]
    assert (
        record["counts"]["valid_cells"] == np.isfinite(band(Path(record["outputs"][0]))).sum()
        and record["timings"]["read"] > 0
    )
    config.write_text("sell = 3")
    assert "unknown option, 'sell'" in run("grid", survey, "--config", config).stderr


def test_an_interrupted_fit_resumes(stations, tmp_path):
    def interrupt(done, total):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        geointerp.fit(stations, tmp_path / "a.safetensors", steps=12, progress=interrupt)
    resumed, whole = (
        geointerp.fit(stations, tmp_path / f"{name}.safetensors", steps=12).details for name in "ab"
    )
    assert resumed.pop("resumed_after_step") == 6 and resumed == whole
    assert names(tmp_path) == ["a.safetensors", "b.safetensors", "stations.parquet"]


def test_shell_completion_offers_flags_and_their_words():
    def complete(words):
        environment = {
            "_GEOINTERP_COMPLETE": "complete_bash",
            "COMP_WORDS": words,
            "COMP_CWORD": str(len(words.split()) - 1),
        }
        return subprocess.check_output(
            [sys.executable, "-m", "geointerp"], env=os.environ | environment, text=True
        ).split()

    assert complete("geointerp grid --cont") == ["--contours"] and complete(
        "geointerp grid --method k"
    ) == ["kriging"]


@pytest.mark.parametrize(
    ("redirection", "code", "message"),
    [("| true", 0, ""), (">&- 2>&-", 0, ""), (">/dev/full", 6, "cannot write to stdout")],
)
def test_a_closed_or_full_stdout_is_no_crash(redirection, code, message, survey, tmp_path):
    script = f'set -o pipefail; "$0" -m geointerp prep "$1" -o "$2" --raw --json {redirection}'
    arguments = [sys.executable, survey, tmp_path / "lines.csv"]
    done = subprocess.run(["bash", "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == code and message in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "lines.csv").read_text().startswith('"file"')
