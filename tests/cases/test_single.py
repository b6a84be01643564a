import pytest

from gliofuse.cases import case_from_files, case_of
from gliofuse.errors import GliofuseError

from .examples import (
    DECATHLON_ORDER,
    IMAGES,
    SUFFIXES,
    assert_is_example,
    save,
    save_case,
    save_decathlon,
    save_stack,
)


@pytest.mark.parametrize(
    ("pattern", "case_id"), [("a_7_{}.nii", "a_7"), ("{}.nii", "exam"), ("a_7_x{}.nii", "a_7"), ("x{}.nii", "exam")]
)
def test_named_files_make_a_case(tmp_path, pattern, case_id):
    case = case_from_files({name: save(tmp_path / "exam" / pattern.format(name), IMAGES[name]) for name in IMAGES})
    assert case.id == case_id
    assert_is_example(case)


def test_missing_repeated_and_swapped_files_are_refused(tmp_path):
    files = {name: save_case(tmp_path / "a") / f"a_{suffix}.nii.gz" for name, suffix in SUFFIXES.items()}
    for images, fault in [
        ({"t1": files["t1"], "t1c": files["t1c"], "t2": files["t2"]}, "flair is missing"),
        (files | {"t2": files["t1"]}, "given twice"),
        (files | {"t2": tmp_path / "typo.nii"}, "no such file"),
        (files | {"t1": files["t1c"], "t1c": files["t1"]}, "its name says t1c"),
    ]:
        with pytest.raises(GliofuseError, match=fault):
            case_from_files(images)


def test_a_link_finds_the_siblings_of_its_target(tmp_path):
    for name in ("a", "a2"):
        save_case(tmp_path / "flat", f"{name}_{{}}.nii.gz")
    (tmp_path / "study.nii.gz").symlink_to("flat/a_t1ce.nii.gz")
    case = case_of(tmp_path / "study.nii.gz")
    assert (case.id, case.label) == ("a", None)
    assert case == case_of(tmp_path / "flat/a_flair.nii.gz")
    assert_is_example(case)


def test_a_link_finds_the_description_above_its_target(tmp_path):
    root = save_decathlon(tmp_path / "task")
    (tmp_path / "study.nii.gz").symlink_to(root / "imagesTr/BRATS_001.nii.gz")
    assert_is_example(case_of(tmp_path / "study.nii.gz"))


def test_an_upload_must_hold_every_sequence(tmp_path):
    save_case(tmp_path, "other_{}.nii.gz")
    for name, fault in [("tmpk3_x9.nii.gz", "one 3D volume"), ("tmpk3_t1c.nii.gz", "are missing")]:
        with pytest.raises(GliofuseError, match=fault):
            case_of(save(tmp_path / name, IMAGES["t1c"]))
    upload = save_stack(tmp_path / "tmp_t2.nii.gz")
    assert_is_example(case_of(upload, channels=DECATHLON_ORDER))
    with pytest.raises(GliofuseError, match="--channels"):
        case_of(upload)
