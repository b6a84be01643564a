import nibabel as nib
import numpy as np
import pytest

from gliofuse.brats import Tissue
from gliofuse.cases import Grid, outer_tissue, read_labels, read_prediction, read_truth, write_mask
from gliofuse.errors import GliofuseError

from .examples import DECATHLON, OBLIQUE, SHAPE, TISSUES, label_values, only_case, save, save_case, save_json

GRID = Grid(SHAPE, OBLIQUE)


def row(values, shape=(4, 3, 2)):
    voxels = np.zeros(shape, np.uint8)
    voxels[: len(values), 1, 1] = values
    return voxels


@pytest.mark.parametrize(
    ("name", "shape", "values", "scheme", "tissues"),
    [
        ("VSD.Brain_3more.XX.O.OT.54517.nii", (4, 3, 2), [1, 2, 3, 4], "brats2015", [1, 2, 4, 3]),
        ("BraTS-SSA-00002-000-seg.nii", (4, 3, 2), [1, 2, 3], "brats2023", [1, 2, 3]),
        ("BraTS-GLI-00002-000/seg.nii", (4, 3, 2), [1, 2], "brats2023", [1, 2]),
        ("BraTS-GLI-02063-105-seg.nii", (182, 218, 182), [1, 2, 3, 4], "brats2024", [1, 2, 3, 0]),
        ("BraTS2021_00002_seg.nii", (4, 3, 2), [1, 2, 4], "brats2021", [1, 2, 3]),
        ("gt.nii.gz", (4, 3, 2), [1, 2], "brats2021", [1, 2]),
        ("gt.nii.gz", (4, 3, 2), [], "brats2021", []),
    ],
)
def test_names_decide_the_scheme(tmp_path, name, shape, values, scheme, tissues):
    labels = read_labels(save(tmp_path / name, row(values, shape)))
    assert (labels.scheme, labels.tissues.dtype) == (scheme, np.uint8)
    assert np.array_equal(labels.tissues, row(tissues, shape))


def test_the_user_comes_before_the_tag_before_dataset_json_before_names(tmp_path):
    path = save(tmp_path / "labelsTr/BraTS-GLI-00002-000.nii.gz", label_values(enhancing=2))
    assert read_labels(path).scheme == "brats2023"
    save_json(tmp_path / "dataset.json", DECATHLON)
    assert read_labels(path).scheme == "decathlon" and "dataset.json" in read_labels(path).reason
    write_mask(path, TISSUES, GRID, "brats2021")
    assert read_labels(path).scheme == "brats2021"
    assert read_labels(path, "brats2015").scheme == "brats2015"


@pytest.mark.parametrize(
    ("labels", "scheme"),
    [
        ({"background": 0, "Oedema": 1, "non-enhancing tumor": 2, "enhancing tumour": 3}, "decathlon"),
        ({"background": 0, "enhancing tumor": [3], "whole tumor": [1, 2, 3], "tumor core": [2, 3]}, "decathlon"),
        ({"background": 0, "whole_tumor": [1, 2, 3], "tumor_core": [1, 3], "enhancing_tumor": 3}, "brats2023"),
        ({"0": "background", "1": "NCR", "2": "ED", "3": "empty", "4": "ET"}, "brats2021"),
        ({"NETC": 1, "surrounding non-enhancing FLAIR hyperintensity": 2, "ET": 3, "RC": 4}, "brats2024"),
        (["background", "necrosis", "edema", "non-enhancing", "enhancing"], "brats2015"),
    ],
)
def test_dataset_json_is_read_by_meaning(tmp_path, labels, scheme):
    save_json(tmp_path / "dataset.json", {"labels": labels})
    assert read_labels(save(tmp_path / "labelsTr/a.nii", row([1, 2]))).scheme == scheme


def test_a_description_of_no_known_scheme_is_refused(tmp_path):
    save_json(tmp_path / "dataset.json", {"labels": {"enhancing": 1, "edema": 2, "necrosis": 3}})
    with pytest.raises(GliofuseError, match="match none of the schemes"):
        read_labels(save(tmp_path / "a_seg.nii", row([1, 2])))


@pytest.mark.parametrize(("name", "values"), [("a_seg", [1, 2, 3]), ("BRATS_001", [1, 2]), ("a_mask", [1])])
def test_anything_else_is_a_question(tmp_path, name, values):
    listed = ", ".join(map(str, [0, *values]))
    with pytest.raises(GliofuseError, match=f"values {listed},.*--label_scheme.*brats2023.*decathlon"):
        read_labels(save(tmp_path / f"{name}.nii", row(values)))


def test_values_outside_the_scheme_are_named(tmp_path):
    with pytest.raises(GliofuseError, match=r"000-seg\.nii: holds the value 4, but its scheme brats2023"):
        read_labels(save(tmp_path / "BraTS-GLI-00002-000-seg.nii", row([1, 4])))
    for value in (257, -1, 1.5, np.nan, np.inf):
        with pytest.raises(GliofuseError, match=f"holds the value {value}"):
            read_labels(save(tmp_path / "a.nii", np.where(row([1]), float(value), 0)), "brats2021")
    with pytest.raises(GliofuseError, match="'2021', which is no label scheme"):
        read_labels(save(tmp_path / "a.nii", row([1])), "2021")


@pytest.mark.parametrize("stored", [np.float32, np.int16])
def test_floats_and_scaled_integers_are_accepted(tmp_path, stored):
    nib.save(nib.Nifti1Image(label_values().astype(float), OBLIQUE, dtype=stored), tmp_path / "a_seg.nii")
    assert np.array_equal(read_labels(tmp_path / "a_seg.nii").tissues, TISSUES)


def test_a_missing_shifted_or_one_hot_truth_is_explained(tmp_path):
    folder = save_case(tmp_path / "a", label=None)
    with pytest.raises(GliofuseError, match=r"a has no label file.*a_seg\.nii\.gz"):
        read_truth(only_case(folder), GRID)
    save(folder / "a_seg.nii", label_values(), nib.affines.from_matvec(np.eye(3), [0, 0, 5]) @ OBLIQUE)
    with pytest.raises(GliofuseError, match=r"a_seg.*-47.5, 17\).*a_t1ce.*-47.5, 12\)"):
        read_truth(only_case(folder), GRID)
    save(folder / "a_seg.nii", np.eye(4, dtype=np.uint8)[TISSUES])
    with pytest.raises(GliofuseError, match="4 volumes"):
        read_truth(only_case(folder), GRID)


def test_a_predictions_scheme_never_comes_from_its_name(tmp_path):
    save_json(tmp_path / "dataset.json", DECATHLON)
    path = save(tmp_path / "BraTS-GLI-00002-000-seg.nii.gz", label_values(enhancing=3))
    with pytest.raises(GliofuseError, match="--prediction_scheme"):
        read_prediction(path, None, GRID)
    assert np.array_equal(read_prediction(path, "brats2023", GRID).tissues, TISSUES)


def test_the_tag_holds_for_a_prediction_until_its_values_are_converted(tmp_path):
    path = tmp_path / "a.nii.gz"
    write_mask(path, TISSUES, GRID, "decathlon")
    for scheme in (None, "brats2023"):
        assert np.array_equal(read_prediction(path, scheme, GRID).tissues, TISSUES)
    nib.save(nib.Nifti1Image(label_values(enhancing=3), OBLIQUE, nib.load(path).header), path)
    assert np.array_equal(read_prediction(path, "brats2023", GRID).tissues, TISSUES)


def test_the_outer_tissue_shows_swapped_labels():
    tissues = np.zeros((12, 14, 16), np.uint8)
    assert outer_tissue(tissues) is None
    tissues[1:, 1:13, 1:15] = Tissue.OEDEMA
    tissues[2:11, 2:12, 2:14] = Tissue.NECROSIS
    assert outer_tissue(tissues) == Tissue.OEDEMA
    assert outer_tissue(np.array([0, 2, 1], np.uint8)[tissues]) == Tissue.NECROSIS
