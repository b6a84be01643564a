import csv
import json
import shutil

import nibabel as nib
import numpy as np
import pytest

import gliofuse
from gliofuse import CasesFailedError
from gliofuse.phantom import write_phantom
from gliofuse.pipelines import run_config


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def evaluated(phantoms, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    run_config(["train.json", "evaluate.json"], {"dataset_dir": phantoms, "model": trained, "output_dir": folder})
    return folder


def test_evaluating_equals_segmenting_and_then_scoring(evaluated, phantoms, trained, tmp_path):
    gliofuse.segment(phantoms, tmp_path, model=trained)
    gliofuse.evaluate(tmp_path, phantoms, tmp_path)
    assert [{**row, "trained_on": ""} for row in rows(evaluated / "scores.csv")] == rows(tmp_path / "scores.csv")
    assert rows(evaluated / "summary.csv") == rows(tmp_path / "summary.csv")


def test_cases_that_the_weights_were_trained_on_are_flagged(evaluated, trained):
    flagged = [row["case"] for row in rows(evaluated / "scores.csv") if row["trained_on"] == "True"]
    assert flagged == json.loads((trained / "cases.json").read_text())["train"]


@pytest.mark.parametrize(("row", "settings"), [(4, {"fusion": "vote", "reference_view": "coronal"}), (9, {})])
def test_one_pass_scores_each_fusion_as_a_run_of_its_own_would(row, settings, evaluated, phantoms, trained, tmp_path):
    variants = rows(evaluated / "view_fusion.csv")
    assert [(each["views"].count("+") + 1, each["fusion"]) for each in variants] == (
        [(1, "none")] * 3 + [(3, "vote")] * 3 + [(2, "average")] * 3 + [(3, "average")]
    )
    gliofuse.segment(phantoms, tmp_path, model=trained, threshold=None, speck_ml=0, **settings)
    scores = [result["scores"] for result in gliofuse.evaluate(tmp_path, phantoms, tmp_path)]
    for name in ("dice_wt", "dice_tc", "dice_et"):
        assert float(variants[row][name]) == pytest.approx(np.mean([each[name] for each in scores]), abs=1e-4)


def test_another_tools_masks_need_their_scheme_and_a_missing_one_is_a_miss(phantoms, tmp_path):
    (tmp_path / "masks").mkdir()
    for case in ("p0", "p1", "p2", "p3"):
        truth = nib.load(phantoms / case / f"{case}_seg.nii.gz")
        values = np.array([0, 2, 1, 0, 3], np.uint8)[truth.dataobj]
        nib.Nifti1Image(values, truth.affine).to_filename(tmp_path / "masks" / f"{case}.nii.gz")
    with pytest.raises(CasesFailedError, match="--prediction_scheme"):
        gliofuse.evaluate(tmp_path / "masks", phantoms, tmp_path / "out")
    results = gliofuse.evaluate(tmp_path / "masks", phantoms, tmp_path / "out", prediction_scheme="decathlon")
    assert [result["scores"]["dice_tc"] for result in results] == [1, 1, 1, 1, 0]
    assert results[4]["scores"]["hd95_wt"] == pytest.approx(np.linalg.norm([48, 56, 40]))
    assert rows(tmp_path / "out/summary.csv")[0] == {
        "metric": "dice", "region": "wt", "mean": "0.8000", "median": "1.0000", "penalised": "1", "cases": "5"
    }  # fmt: skip


def test_a_broken_prediction_does_not_drop_out_of_the_means(phantoms, tmp_path):
    for case in ("p0", "p1"):
        shutil.copy(phantoms / case / f"{case}_seg.nii.gz", tmp_path / f"{case}.nii.gz")
    (tmp_path / "p1.nii.gz").write_text("broken")
    with pytest.raises(CasesFailedError, match="1 of 5 cases failed"):
        gliofuse.evaluate(tmp_path, phantoms, tmp_path / "out", prediction_scheme="brats2021")
    assert rows(tmp_path / "out/summary.csv")[0]["mean"] == "0.2000"


def test_a_missing_prediction_earns_nothing_where_the_truth_is_empty(phantoms, tmp_path):
    shutil.copytree(phantoms / "p0", tmp_path / "truth/p0")
    write_phantom(tmp_path / "truth/healthy", (48, 56, 40), tumour=False)
    (tmp_path / "masks").mkdir()
    shutil.copy(phantoms / "p0/p0_seg.nii.gz", tmp_path / "masks/p0.nii.gz")
    results = gliofuse.evaluate(tmp_path / "masks", tmp_path / "truth", tmp_path, prediction_scheme="brats2021")
    assert [result["scores"]["dice_et"] for result in results] == [0, 1]
    assert list(results[0]["scores"]) == list(results[1]["scores"])


def test_an_ensemble_is_evaluated_and_flags_what_any_member_learnt(phantoms, trained, tmp_path):
    settings = {"dataset_dir": phantoms, "model": ["multiview", trained], "output_dir": tmp_path}
    run_config(["train.json", "evaluate.json"], settings)
    assert [row["trained_on"] for row in rows(tmp_path / "scores.csv")].count("True") == 4
