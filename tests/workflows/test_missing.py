"""Cases that lack a sequence, through every door."""

import csv
import shutil

import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse import CasesFailedError, GliofuseError
from gliofuse.brats import SEQUENCES
from gliofuse.cli import main
from gliofuse.pipelines import config_parser, run_config
from gliofuse.transforms import UndividedCored

LACKS = {"p0": [], "p1": ["t1"], "p2": ["t1c"], "p3": ["t2", "flair"]}


def voxels_of(path):
    return np.asarray(nib.load(path).dataobj)


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def copy_without(phantoms, case, folder, lacking):
    patterns = [f"*_{sequence}.nii.gz" for sequence in lacking]
    return shutil.copytree(phantoms / case, folder / case, ignore=shutil.ignore_patterns(*patterns))


@pytest.fixture(scope="module")
def model(with_dropout):
    return with_dropout(0.1)


@pytest.fixture(scope="module")
def cohort(phantoms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("incomplete")
    for case, lacking in LACKS.items():
        copy_without(phantoms, case, folder, lacking)
    return folder


@pytest.fixture(scope="module")
def masks(cohort, model, tmp_path_factory):
    out = tmp_path_factory.mktemp("masks")
    extras = {"save_probabilities": True, "save_uncertainty": True, "save_aligned": True}
    gliofuse.segment(cohort, out, model=model, allow_missing=SEQUENCES, **extras)
    return out


def test_a_complete_case_gets_the_same_mask_as_without_the_setting(masks, cohort, model, tmp_path):
    gliofuse.segment(cohort / "p0", tmp_path, model=model)
    assert (tmp_path / "p0.nii.gz").read_bytes() == (masks / "p0.nii.gz").read_bytes()


def test_every_output_says_what_was_missing(masks, cohort, model, capsys):
    results = gliofuse.segment(cohort, masks, model=model, allow_missing=SEQUENCES)
    assert {result["case"]: result["missing"] for result in results} == LACKS
    assert [row["missing"] for row in table(masks / "volumes.csv")] == ["", "t1", "t1c", "t2; flair"]
    said, report = capsys.readouterr().err, (masks / "report.html").read_text()
    assert "ET n/a, without t1c" in said and "mL, without t2 and flair" in said
    assert "Without t2 and flair" in report and report.count("<td>n/a</td>") == 2 and report.count("<img") == 4
    assert sorted(path.name for path in masks.glob("aligned/p3_*")) == ["p3_t1.nii.gz", "p3_t1c.nii.gz"]


def test_without_a_t1c_nothing_claims_enhancement(masks):
    row, probabilities = table(masks / "volumes.csv")[2], voxels_of(masks / "probabilities/p2.nii.gz")
    assert (row["et_ml"], row["necrosis_ml"]) == ("", "") and float(row["wt_ml"]) > 0
    assert "Without a T1c" in row["warnings"]
    assert voxels_of(masks / "p2.nii.gz").max() < 3 and not probabilities[..., 3].any()
    assert np.allclose(probabilities.sum(axis=-1), 1, atol=0.02)


def test_enhancement_becomes_core_only_without_a_t1c():
    pred = torch.tensor([0.1, 0.25, 0.4, 0.25]).reshape(4, 1, 1, 1)
    merged = UndividedCored()({"pred": pred, "views": torch.stack([pred] * 3), "missing": ["t1c"]})
    for probabilities in (merged["pred"], *merged["views"]):
        assert probabilities.flatten().tolist() == pytest.approx([0.1, 0.5, 0.4, 0])
    assert UndividedCored()({"pred": pred, "missing": ["t1"]})["pred"][3] == 0.25


def test_the_clean_up_that_reads_the_t1c_is_skipped_without_one(cohort, masks, model, tmp_path):
    gliofuse.segment(cohort / "p2", tmp_path, model=model, allow_missing="t1c", low_enhancement_share=0.5)
    assert np.array_equal(voxels_of(tmp_path / "p2.nii.gz"), voxels_of(masks / "p2.nii.gz"))


def test_a_path_from_monai_label_reaches_the_network_with_a_channel_of_zeros(cohort, phantoms, model):
    parser = config_parser(["inference.json"], {"model": model, "allow_missing": "t1"})
    preprocessing = parser.get_parsed_content("preprocessing")
    lacking, whole = (preprocessing({"image": root / "p1/p1_t1c.nii.gz"})["image"] for root in (cohort, phantoms))
    assert not lacking[0].any() and whole[0].any() and torch.equal(lacking[1:], whole[1:])


def test_all_doors_give_one_mask(masks, cohort, model, bundle_run, tmp_path):
    files = {name: cohort / f"p1/p1_{name}.nii.gz" for name in ("flair", "t1c", "t2")}
    options = [f"--{name}={path}" for name, path in files.items()]
    assert main(["segment", *options, "-o", str(tmp_path / "files"), f"--model={model}", "--allow_missing", "t1"]) == 0

    stack = np.stack([voxels_of(path) for path in files.values()], axis=-1)
    nib.Nifti1Image(stack, nib.load(files["t2"]).affine).to_filename(tmp_path / "p1.nii")
    options = [str(tmp_path / "p1.nii"), "--channels", "flair,t1c,t2", "--allow_missing", "t1,t2"]
    assert main(["segment", *options, "-o", str(tmp_path / "stack"), f"--model={model}"]) == 0

    settings = {"dataset_dir": cohort / "p1", "output_dir": tmp_path / "monai", "model": model}
    run = bundle_run("inference", ["inference.json"], **settings, allow_missing="t1,t2")
    assert run.returncode == 0, run.stderr
    for door in ("files", "stack", "monai"):
        assert np.array_equal(voxels_of(tmp_path / door / "p1.nii.gz"), voxels_of(masks / "p1.nii.gz"))


@pytest.mark.parametrize(
    ("lacking", "allowed", "message"),
    [
        (["t1"], None, "The t1 is missing.*give --allow_missing t1\\."),
        (["t1c"], "t1", "The t1c is missing.*give --allow_missing t1,t1c\\."),
        (["t1", "t1c", "t2"], SEQUENCES, "2 sequences must remain"),
    ],
)
def test_only_what_is_allowed_may_be_missing(lacking, allowed, message, phantoms, model, tmp_path):
    case = copy_without(phantoms, "p0", tmp_path, lacking)
    with pytest.raises(CasesFailedError, match=message):
        gliofuse.segment(case, tmp_path / "out", model=model, allow_missing=allowed)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t1: t1.write_text("broken"), "p0_t1.nii.gz"),
        (lambda t1: (t1.unlink(), t1.symlink_to("gone")), "p0_t1.nii.gz"),
        (lambda t1: shutil.copy(t1, t1.with_name("p0_t1n.nii.gz")), "Several files could be the t1"),
        (lambda t1: shutil.copy(t1.with_name("p0_t1c.nii.gz"), t1), "the same image"),
    ],
)
def test_a_faulty_file_is_not_a_missing_one(spoil, message, phantoms, model, tmp_path):
    case = copy_without(phantoms, "p0", tmp_path, ["t2"])
    spoil(case / "p0_t1.nii.gz")
    with pytest.raises(CasesFailedError, match=message):
        gliofuse.segment(case, tmp_path / "out", model=model, allow_missing=["t1", "t2"])


def test_another_patients_file_is_noticed_among_three(phantoms, model, tmp_path):
    files = {
        name: phantoms / f"{case}/{case}_{name}.nii.gz" for name, case in [("t1c", "p0"), ("t2", "p0"), ("flair", "p1")]
    }
    with pytest.raises(GliofuseError, match="named after another case"):
        gliofuse.segment(files, tmp_path, model=model, allow_missing="t1")


def test_training_neither_takes_nor_suggests_the_setting(cohort, tmp_path):
    with pytest.raises(GliofuseError, match="'allow_missing' has no effect on training"):
        gliofuse.train(cohort, tmp_path, allow_missing="t1")
    with pytest.raises(GliofuseError, match="The t1 is missing") as refusal:
        gliofuse.train(cohort, tmp_path, epochs=1, steps_per_epoch=1)
    assert "allow_missing" not in str(refusal.value)


@pytest.mark.parametrize("dropout", [None, 0, "0.1"])
def test_weights_without_sequence_dropout_are_refused_also_in_an_ensemble(
    dropout, with_dropout, model, cohort, tmp_path
):
    unfit = with_dropout(dropout)
    for weights in (unfit, [model, unfit]):
        with pytest.raises(GliofuseError, match=f"{unfit.name}/model.pt: was not trained with sequence dropout"):
            gliofuse.segment(cohort, tmp_path / "out", model=weights, allow_missing="t1")
    assert not (tmp_path / "out").exists()


def test_a_file_that_arrives_is_used_and_one_that_leaves_costs_no_mask(phantoms, masks, model, tmp_path):
    case, out = copy_without(phantoms, "p0", tmp_path, ["t1c"]), tmp_path / "out"

    def segment():
        return gliofuse.segment(case, out, model=model, allow_missing="t1c")[0]

    assert segment()["missing"] == ["t1c"] and segment()["kept"]
    shutil.copy(phantoms / "p0/p0_t1c.nii.gz", case)
    assert segment()["missing"] == []
    (case / "p0_t1c.nii.gz").unlink()
    with pytest.raises(CasesFailedError, match="--overwrite"):
        segment()
    assert (out / "p0.nii.gz").read_bytes() == (masks / "p0.nii.gz").read_bytes()


def evaluating(data, out, model):
    settings = {"dataset_dir": data, "output_dir": out, "model": model, "allow_missing": SEQUENCES}
    run_config(["train.json", "evaluate.json"], settings)


def test_a_case_without_a_t1c_has_no_et_scores_and_the_summary_says_so(cohort, masks, model, tmp_path, capsys):
    evaluating(cohort, tmp_path / "run", model)
    assert "left out for lack of a T1c 0 0 1" in " ".join(capsys.readouterr().out.split())
    scores, summary = table(tmp_path / "run/scores.csv"), table(tmp_path / "run/summary.csv")
    assert [row["missing"] for row in scores] == ["", "t1", "t1c", "t2; flair"]
    assert {value for name, value in scores[2].items() if name.endswith("_et")} == {""} and scores[2]["dice_tc"]
    assert [row["cases"] for row in summary[:3]] == ["4", "4", "3"]

    gliofuse.evaluate(masks, cohort, tmp_path / "files")
    ignored = {"trained_on": "", "warnings": ""}
    assert [row | ignored for row in scores] == [row | ignored for row in table(tmp_path / "files/scores.csv")]


def test_without_any_t1c_there_is_no_mean_for_et(cohort, model, tmp_path):
    evaluating(cohort / "p2", tmp_path, model)
    assert [bool(row["mean"]) for row in table(tmp_path / "summary.csv")[:3]] == [True, True, False]
    assert {(row["dice_et"], row["mean_dice"]) for row in table(tmp_path / "view_fusion.csv")} == {("", "")}
