import os
import pickle
import subprocess
import sys

import pytest

from gliofuse.cases import Grid, find_cases, read_truth, write_map, write_mask
from gliofuse.errors import GliofuseError

from .examples import (
    IMAGES,
    LFS_POINTER,
    OBLIQUE,
    SHAPE,
    TISSUES,
    assert_is_example,
    label_values,
    only_case,
    only_problem,
    save,
    save_case,
    save_stack,
)

GRID = Grid(SHAPE, OBLIQUE)


def ids(findings):
    return [case.id for case in findings.cases]


def test_cases_are_found_at_any_depth(tmp_path):
    save_case(tmp_path / "HGG/site/c")
    save_case(tmp_path / "LGG/a", "{}.nii")
    save_case(tmp_path, "b_{}.nii.gz")
    save_case(tmp_path, "b2_{}.nii.gz")
    findings = find_cases([tmp_path])
    assert (ids(findings), findings.problems, findings.notes) == (["a", "b", "b2", "c"], [], [])
    assert [case.label.name for case in findings.cases] == ["seg.nii", "b_seg.nii.gz", "b2_seg.nii.gz", "c_seg.nii.gz"]
    assert pickle.loads(pickle.dumps(findings)) == findings


@pytest.mark.parametrize(
    ("pattern", "suffixes", "label", "case_id"),
    [
        ("BraTS-GLI-00012-000-{}.nii.gz", "t1n t1c t2w t2f", "seg", "BraTS-GLI-00012-000"),
        ("UPENN-GBM-00003_11_{}.nii.gz", "T1 T1GD T2 FLAIR", "segm", "UPENN-GBM-00003_11"),
        ("Zoë Müller {}.nii", "T1 T1CE T2 Flair", "Segmentation", "Zoë Müller"),
        ("{}.nii.gz", "t1 t1ce t2 flair", "gt", "exam"),
        ("{}_brain.nii.gz", "T1_pre T1_post T2w T2_FLAIR", "tumour_mask", "exam"),
        ("sub-01_ses-2_{}.nii.gz", "run-1_T1w ce-gd_run-1_T1w acq-tse_T2w FLAIR", "dseg", "sub-01_ses-2"),
        ("T2_study_7_{}.nii.gz", "t1 t1+c t2 fla", "label", "T2_study_7"),
        ("VSD.Brain.XX.O.{}.nii", "MR_T1.13 MR_T1c.14 MR_T2.15 MR_Flair.12", "OT.17", "exam"),
        ("VSD.Brain.XX.O.{0}/VSD.Brain.XX.O.{0}.nii", "MR_T1.13 MR_T1c.14 MR_T2.15 MR_Flair.12", "OT.17", "exam"),
        ("{0}/{0}.nii.gz", "t1 t1c t2 flair", "seg", "exam"),
        ("=1+1_{}.nii.gz", "t1 t1c t2 flair", "seg", "=1+1"),
        ("<b>x_{}.nii.gz", "t1 t1c t2 flair", "seg", "<b>x"),
    ],
)
def test_every_spelling_gives_the_same_case_from_every_input(tmp_path, pattern, suffixes, label, case_id):
    suffixes = dict(zip(IMAGES, suffixes.split(), strict=True))
    folder = save_case(tmp_path / "données 1/exam", pattern, label=label, suffixes=suffixes)
    case = only_case(tmp_path)
    assert (case.id, case.label) == (case_id, folder / pattern.format(label))
    assert_is_example(case)
    assert only_case(folder) == only_case(folder / pattern.format(suffixes["t2"])) == case


def test_relative_inputs_keep_the_id(tmp_path, monkeypatch):
    (save_case(tmp_path / "anna", "{}.nii.gz") / "notes").mkdir()
    monkeypatch.chdir(tmp_path / "anna")
    assert {only_case(type(tmp_path)(text)).id for text in (".", "t1.nii.gz", "notes/..", "../anna")} == {"anna"}


def test_names_that_start_with_the_sequence_are_told_apart(tmp_path):
    for name in ("anna", "ben"):
        save_case(tmp_path / "study", f"{{}}_{name}.nii.gz")
    cases = find_cases([tmp_path]).cases
    assert [(case.id, case.label.name) for case in cases] == [
        ("study_anna", "seg_anna.nii.gz"),
        ("study_ben", "seg_ben.nii.gz"),
    ]


def test_ucsf_loads_as_downloaded(tmp_path):
    folder = save_case(tmp_path / "UCSF-PDGM-0004_nifti", "UCSF-PDGM-0004_{}.nii.gz", label="tumor_segmentation")
    save_case(folder, "UCSF-PDGM-0004_{}_bias.nii.gz", label=None)
    for extra in ("ADC", "DWI_bias", "brain_segmentation", "brain_parenchyma_segmentation"):
        save(folder / f"UCSF-PDGM-0004_{extra}.nii.gz", label_values())
    save_stack(folder / "UCSF-PDGM-0004_DTI_eddy_noreg.nii.gz", ["t1"] * 9)
    case = only_case(tmp_path)
    assert case.images["t1"].path.name == "UCSF-PDGM-0004_t1.nii.gz"
    assert case.label.name == "UCSF-PDGM-0004_tumor_segmentation.nii.gz"


def test_upenn_loads_as_downloaded(tmp_path):
    name = "UPENN-GBM-00003_11"
    save_case(tmp_path / "images_structural" / name, label=None)
    save_case(tmp_path / "images_structural_unstripped" / name, f"{name}_{{}}_unstripped.nii.gz", label=None)
    save(tmp_path / f"automated_segm/{name}_automated_approx_segm.nii.gz", label_values())
    label = save(tmp_path / f"images_segm/{name}_segm.nii.gz", label_values())
    case = only_case(tmp_path)
    assert (case.label, case.files[0].parent.parent.name) == (label, "images_structural")


def test_litter_is_passed_over_also_when_a_wildcard_names_it(tmp_path):
    folder = save_case(tmp_path / "a")
    clean = only_case(tmp_path)
    for name in ("._a_t1.nii.gz", ".DS_Store", "survival.csv"):
        (folder / name).write_text("litter")
    save_case(tmp_path / ".cache/b")
    save_case(tmp_path / "__MACOSX/c")
    write_mask(folder / "a.nii.gz", TISSUES, GRID, "brats2023")
    assert only_case(tmp_path) == only_case(*folder.glob("[!.]*")) == clean


def test_other_series_in_a_case_folder_are_named_but_no_cases(tmp_path):
    save_stack(save_case(tmp_path / "a") / "dwi.nii.gz")
    findings = find_cases([tmp_path])
    assert (ids(findings), findings.problems) == (["a"], [])
    assert "dwi.nii.gz" in findings.notes[0]


@pytest.mark.parametrize("name", ["a", "a_0001", "a_seg", "seg_study", "a_t1"])
@pytest.mark.parametrize("out", [".", "out", "segmentations", "case"])
def test_our_outputs_are_neither_cases_nor_labels(tmp_path, name, out):
    save_case(tmp_path / "case", f"{name}_{{}}.nii.gz", label=None)
    write_mask(tmp_path / out / f"{name}.nii.gz", TISSUES, GRID, "brats2023")
    write_map(tmp_path / out / f"probabilities/{name}.nii.gz", TISSUES[..., None].repeat(4, -1) / 3, GRID)
    write_map(tmp_path / out / f"uncertainty/{name}.nii.gz", TISSUES / 3, GRID)
    case = only_case(tmp_path)
    assert (case.id, case.label, case.rival_labels) == (name, None, ())


@pytest.mark.parametrize("place", ["a/a_seg.nii.gz", "labels/a.nii.gz"])
def test_our_mask_filed_as_a_label_is_one(tmp_path, place):
    save_case(tmp_path / "a", label=None)
    write_mask(tmp_path / place, TISSUES, GRID, "decathlon")
    assert (read_truth(only_case(tmp_path), GRID).tissues == TISSUES).all()


def test_an_oddly_named_label_is_used_and_announced(tmp_path):
    label = save(save_case(tmp_path / "BraTS20_Training_355", label=None) / "W39_1998.09.19_Segm.nii", label_values())
    findings = find_cases([tmp_path])
    assert findings.cases[0].label == label
    assert label.name in findings.notes[0]


@pytest.mark.parametrize(
    "name", ["case_8_seg", "case_7_brain_mask", "case_7_t1_mask", "case_7_pred", "case_7_seg_pred"]
)
def test_other_masks_are_no_labels(tmp_path, name):
    save(save_case(tmp_path / "case_7", label=None) / f"{name}.nii.gz", label_values())
    assert only_case(tmp_path).label is None


def test_a_mask_yields_to_a_segmentation(tmp_path):
    save(save_case(tmp_path / "a") / "a_mask.nii.gz", label_values())
    assert only_case(tmp_path).label.name == "a_seg.nii.gz"


def test_two_labels_stop_scoring_but_not_segmenting(tmp_path):
    save(save_case(tmp_path / "a") / "a_seg_old.nii.gz", label_values())
    case = only_case(tmp_path)
    assert_is_example(case)
    with pytest.raises(GliofuseError, match=r"a_seg\.nii\.gz and .*a_seg_old\.nii\.gz"):
        read_truth(case, GRID)


@pytest.mark.parametrize("rival", ["a_t1gd.nii.gz", "a_t1ce.nii", "a_t1ce (1).nii.gz"])
def test_two_candidates_are_both_named(tmp_path, rival):
    save(save_case(tmp_path / "a") / rival, IMAGES["t1c"])
    message = only_problem(tmp_path).message
    assert rival in message and "a_t1ce.nii.gz" in message


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_one_file_as_two_sequences_is_refused(tmp_path, link):
    folder = save_case(tmp_path / "a")
    (folder / "a_t2.nii.gz").unlink()
    link(folder / "a_t1.nii.gz", folder / "a_t2.nii.gz")
    message = only_problem(tmp_path).message
    assert "a_t1.nii.gz" in message and "a_t2.nii.gz" in message


def test_two_cases_with_one_id_are_both_refused(tmp_path):
    save_case(tmp_path / "HGG/a")
    save_case(tmp_path / "LGG/A")
    findings = find_cases([tmp_path])
    assert findings.cases == []
    assert "HGG" in findings.problems[0].message and "LGG" in findings.problems[0].message


def test_a_missing_sequence_matters_only_if_required(tmp_path):
    (save_case(tmp_path / "a") / "a_t1.nii.gz").unlink()
    assert "The t1 is missing" in only_problem(tmp_path).message
    assert set(only_case(tmp_path, sequences=("t1c", "flair")).images) == {"t1c", "t2", "flair"}


def test_links_are_followed_and_loops_survived(tmp_path):
    store = save_case(tmp_path / "store/a", "{}.nii.gz")
    data = save_case(tmp_path / "data/b").parent
    for name, target in {"x": store, "y": store, "b/up": data, "b/self": data / "b", "top": tmp_path}.items():
        (data / name).symlink_to(target)
    findings = find_cases([data, data / "b"])
    assert (ids(findings), findings.problems) == (["b", "x", "y"], [])


def test_every_bad_case_is_listed_beside_the_good(tmp_path):
    save_case(tmp_path / "good")
    for name in ("empty", "out", "x.nii", "dicom"):
        (tmp_path / name).mkdir()
    (tmp_path / "dicom/1.dcm").touch()
    (tmp_path / "pointer.nii.gz").write_text(LFS_POINTER)
    (tmp_path / "gone").symlink_to(tmp_path / "unmounted")
    save_case(tmp_path / "label_only", images={})
    save_case(tmp_path / "odd", label=None, suffixes={sequence: f"series{n}" for n, sequence in enumerate(IMAGES)})
    folder = save_case(tmp_path / "nested")
    (folder / "nested_t2.nii.gz").unlink()
    (folder / "nested_t2.nii").mkdir()

    findings = find_cases([tmp_path], output_dir=tmp_path / "out")
    causes = {
        **{"dicom": "DICOM", "empty": "is empty", "gone": "missing", "label_only": "no scans"},
        **{"nested": "is a folder", "odd": "no sequence", "pointer": "git lfs pull", "x": "is a folder"},
    }
    assert ids(findings) == ["good"]
    assert [problem.case for problem in findings.problems] == list(causes)
    assert all(causes[problem.case] in problem.message for problem in findings.problems)


def test_an_empty_input_among_others_is_a_problem(tmp_path):
    (tmp_path / "b").mkdir()
    assert only_problem(save_case(tmp_path / "a"), tmp_path / "b").case == "b"


def test_no_cases_is_an_error_with_what_was_seen_and_expected(tmp_path):
    with pytest.raises(GliofuseError, match="holds no files"):
        find_cases([tmp_path])
    save(tmp_path / "head.nii.gz", IMAGES["t1"])
    with pytest.raises(GliofuseError, match=r"Seen: head\.nii\.gz.*Expected.*case_t1ce"):
        find_cases([tmp_path])
    with pytest.raises(GliofuseError, match="no such file"):
        find_cases([tmp_path / "typo"])


def test_nifti_needs_neither_itk_nor_torch(tmp_path):
    code = (
        "import sys, pathlib; from gliofuse.cases import *;"
        "read_scan(find_cases([pathlib.Path(sys.argv[1])]).cases[0]);"
        "assert not {'itk', 'torch', 'monai'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, save_case(tmp_path / "a")], check=True)
