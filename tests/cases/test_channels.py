"""4D files, numbered files, dataset.json and data lists."""

import json

import pytest

from gliofuse.cases import find_cases, read_truth
from gliofuse.errors import GliofuseError

from .examples import (
    DECATHLON,
    DECATHLON_ORDER,
    IMAGES,
    TISSUES,
    assert_is_example,
    label_values,
    only_case,
    only_problem,
    save,
    save_case,
    save_decathlon,
    save_json,
    save_stack,
)


@pytest.mark.parametrize("given", [".", "imagesTr", "imagesTr/BRATS_001.nii.gz"])
def test_the_decathlon_loads_as_downloaded(tmp_path, given):
    save_decathlon(tmp_path)
    (tmp_path / "imagesTr/._BRATS_001.nii.gz").write_text("litter")
    (tmp_path / "imagesTs").mkdir()
    case = only_case(tmp_path / given)
    assert case.id == "BRATS_001"
    assert_is_example(case)
    assert (read_truth(case).tissues == TISSUES).all()


def test_numbered_files_take_the_described_order(tmp_path):
    for number, voxels in enumerate(IMAGES.values()):
        save(tmp_path / f"imagesTr/BraTS_0002_000{number}.nii.gz", voxels)
    label = save(tmp_path / "labelsTr/BraTS_0002.nii.gz", label_values())
    assert "--channels" in only_problem(tmp_path).message
    save_json(tmp_path / "dataset.json", {"channel_names": {"3": "Flair", "0": "T1", "1": "T1ce", "2": "T2"}})
    case = only_case(tmp_path)
    assert (case.id, case.label) == ("BraTS_0002", label)
    assert_is_example(case)
    (tmp_path / "imagesTr/BraTS_0002_0001.nii.gz").unlink()
    assert "t1c is missing" in only_problem(tmp_path).message


@pytest.mark.parametrize(
    ("path", "case_id"), [("a_0001.nii.gz", "a_0001"), ("gt_study_1.nii", "gt_study_1"), ("a/image.nii.gz", "a")]
)
def test_the_order_of_a_4d_file_is_never_guessed(tmp_path, path, case_id):
    save_stack(tmp_path / path, ("t2", "flair", "t1c", "t1"))
    assert "--channels" in only_problem(tmp_path).message
    case = only_case(tmp_path, channels=["T2w", "FLAIR", "t1gd", "T1"])
    assert case.id == case_id
    assert_is_example(case)


def test_the_user_overrules_dataset_json(tmp_path):
    save_stack(save_decathlon(tmp_path) / "imagesTr/BRATS_001.nii.gz", ("t1", "t1", "t1c", "t2", "flair"))
    assert "5 channels" in only_problem(tmp_path).message
    assert_is_example(only_case(tmp_path, channels="other, t1,t1c,t2,flair"))


@pytest.mark.parametrize(("channels", "fault"), [(["t1", "t1n", "t2", "flair"], "twice"), (["t1", "t3"], "'t3'")])
def test_bad_channels_are_refused(tmp_path, channels, fault):
    with pytest.raises(GliofuseError, match=fault):
        find_cases([save_decathlon(tmp_path)], channels=channels)


@pytest.mark.parametrize("modality", [{"0": "zscore", "1": "zscore"}, {"1": "T1", "2": "T2"}, ["T1", "T1"], "MRI"])
def test_an_unclear_description_is_refused(tmp_path, modality):
    save_json(save_decathlon(tmp_path) / "dataset.json", {"modality": modality})
    assert "dataset.json: gives the channels as" in only_problem(tmp_path).message


def test_an_unknown_word_for_a_channel_is_traced_to_its_file(tmp_path):
    save_json(save_decathlon(tmp_path) / "dataset.json", {"modality": ["FLIAR", "T1", "T1c", "T2"]})
    assert "dataset.json gives the channels as other, t1, t1c, t2" in only_problem(tmp_path).message


def test_a_3d_file_among_the_decathlons_images_is_a_problem(tmp_path):
    save(save_decathlon(tmp_path) / "imagesTr/BRATS_002.nii.gz", IMAGES["t1"])
    assert only_problem(tmp_path).case == "BRATS_002"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_saved_on_windows(tmp_path, encoding):
    entry = {"image": ".\\imagesTr\\BRATS_001.nii.gz", "label": "labelsTr\\BRATS_001.nii.gz"}
    text = json.dumps({"name": "Zoë", **DECATHLON, "training": [entry]}, indent=2, ensure_ascii=False)
    (save_decathlon(tmp_path) / "dataset.json").unlink()
    (tmp_path / "list.json").write_text(text, encoding, newline="\r\n")
    case = only_case(tmp_path / "list.json")
    assert_is_example(case)
    assert (read_truth(case).tissues == TISSUES).all()


def test_a_list_binds_by_name_and_else_by_order(tmp_path):
    save_case(tmp_path / "a")
    save_stack(tmp_path / "c.nii.gz")
    unnamed = [str(save(tmp_path / f"b/b_s{n}.nii.gz", IMAGES[s])) for n, s in enumerate(DECATHLON_ORDER)]
    content = {
        "training": [{"image": [f"../a/a_{s}.nii.gz" for s in ("t1ce", "t1", "t2", "flair")], "label": "../any.nii"}],
        "validation": [{"image": unnamed, "label": ""}],
        "test": ["../c.nii.gz", "../d.nii.gz"],
    }
    findings = find_cases([save_json(tmp_path / "lists/all.json", content)], channels=DECATHLON_ORDER)
    assert [(case.id, case.label) for case in findings.cases] == [("a", tmp_path / "any.nii"), ("b", None), ("c", None)]
    assert [problem.case for problem in findings.problems] == ["d"]
    for case in findings.cases:
        assert_is_example(case)


def test_a_name_that_contradicts_its_place_in_the_list_is_refused(tmp_path):
    data_list = save_json(tmp_path / "list.json", [{"image": ["a_t1.nii", "a_x.nii", "a_y.nii", "a_z.nii"]}])
    assert "its name says t1" in only_problem(data_list, channels=DECATHLON_ORDER).message


@pytest.mark.parametrize(
    ("text", "fault"),
    [('{"training": [],}', "line 1"), ('{"name": "x"}', "lists no cases"), ('{"test": [{"img": "a"}]}', "no image")],
)
def test_a_bad_list_is_explained(tmp_path, text, fault):
    (tmp_path / "list.json").write_text(text)
    with pytest.raises(GliofuseError, match=fault):
        find_cases([tmp_path / "list.json"])
