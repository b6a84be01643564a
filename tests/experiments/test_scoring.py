"""The robustness and models tables, with their jobs run in this process to save the imports."""

import json
import shutil

import nibabel as nib
import pytest

import gliofuse
from gliofuse.experiments import models, papers, robustness
from gliofuse.experiments.__main__ import main


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    names = []

    def run_here(jobs, *rest):
        for name, job in jobs.items():
            job()
            names.append(name)
        return []

    for module in (models, robustness):
        monkeypatch.setattr(module, "run_jobs", run_here)
    return names


@pytest.fixture
def no_jobs(ran, monkeypatch):
    for module in (models, papers, robustness):
        monkeypatch.setattr(module, "run_jobs", lambda *arguments: [])


def table(capsys):
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    return {title: cells for title, *cells in (line[2:-2].split(" | ") for line in lines[1:])}


def test_robustness_scores_thick_slices_on_the_fine_truth_and_keeps_its_copies(phantoms, tmp_path, capsys, ran):
    out = tmp_path / "out"
    command = ["robustness", str(phantoms / "p0"), "-o", str(out), "--only", "thick_slices"]
    main(command)
    clean, thick = table(capsys).values()
    assert float(clean[3]) > float(thick[3]) > 0.4
    assert float(thick[4]) == pytest.approx(float(thick[3]) - float(clean[3]), abs=0.0011)
    copy = out / "copies/thick_slices/scans/p0/p0_t2.nii.gz"
    assert nib.load(copy).header.get_zooms() == (1, 1, 5)
    assert nib.load(out / "copies/thick_slices/truths/p0.nii.gz").header.get_zooms() == (1, 1, 1)

    written = copy.stat().st_mtime_ns
    main(command)
    main([*command, "--model", "dualtrans"])
    assert ran == ["clean", "thick_slices"] * 2
    assert copy.stat().st_mtime_ns == written


def test_models_are_scored_as_the_command_scores_them(phantoms, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(gliofuse.api, "demo", lambda *arguments, **settings: None)
    case = shutil.copytree(phantoms / "p0", tmp_path / "p0")
    main(["models", str(case), "-o", str(tmp_path / "out"), "--model", "multiview", "dualtrans"])
    rows = table(capsys)
    assert list(rows) == ["multiview", "dualtrans", "Their ensemble"]
    gliofuse.segment(case, tmp_path / "masks", model="ensemble")
    [result] = gliofuse.evaluate(tmp_path / "masks", case, tmp_path / "scores")
    expected = [result["scores"][f"dice_{region}"] for region in ("wt", "tc", "et")]
    assert list(map(float, rows["Their ensemble"][:3])) == pytest.approx(expected, abs=0.001)
    assert rows["multiview"][6] == "reference"
    assert float(rows["dualtrans"][7]) > 0


def test_without_t1c_only_wt_and_tc_are_compared(phantoms, trained, tmp_path, capsys):
    main(["robustness", str(phantoms / "p0"), "-o", str(tmp_path), "--only", "no_t1c", "--model", str(trained)])
    clean, lacking = table(capsys).values()
    assert len(list((tmp_path / "copies/no_t1c/scans/p0").iterdir())) == 3
    assert lacking[2] == ""
    assert float(lacking[4]) == pytest.approx(float(lacking[3]) - (float(clean[0]) + float(clean[1])) / 2, abs=0.002)


@pytest.mark.parametrize("changed", ["seg", "flair"])
@pytest.mark.parametrize("experiment", ["robustness", "models", "papers"])
def test_results_are_not_reused_after_a_file_has_changed(experiment, changed, phantoms, tmp_path, no_jobs):
    case = shutil.copytree(phantoms / "p0", tmp_path / "first" / "p0")
    train = [str(phantoms / "p2")] if experiment == "papers" else []
    command = [experiment, *train, "-o", str(tmp_path / "out")]
    main([*command, str(case)])
    moved = shutil.copytree(case, tmp_path / "second" / "p0")
    main([*command, str(moved)])
    shutil.copy(*(phantoms / "p1").glob(f"*{changed}.nii.gz"), *moved.glob(f"*{changed}.nii.gz"))
    with pytest.raises(SystemExit, match="test/p0 is new, gone or changed"):
        main([*command, str(moved)])


@pytest.mark.parametrize("experiment", ["robustness", "models", "papers"])
def test_scoring_a_patient_of_the_training_is_warned_of(experiment, phantoms, with_dropout, tmp_path, capsys, no_jobs):
    run = with_dropout(None)
    (run / "cases.json").write_text(json.dumps({"train": ["p0"]}))
    for case, is_known in (("p0", True), ("p1", False)):
        scored = str(phantoms / case)
        inputs = [str(phantoms / "p0"), scored] if experiment == "papers" else [scored, "--model", str(run)]
        main([experiment, *inputs, "-o", str(tmp_path / case)])
        assert ("the scores flatter" in capsys.readouterr().err) == is_known
