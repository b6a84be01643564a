import pytest

from gliofuse.cases import Grid, pair_masks, read_truth, write_map, write_mask
from gliofuse.errors import GliofuseError

from .examples import OBLIQUE, SHAPE, TISSUES, label_values, save, save_case, save_decathlon, save_json

GRID = Grid(SHAPE, OBLIQUE)


def paths(pairing):
    return [(case, prediction, truth.label) for case, prediction, truth in pairing.pairs]


@pytest.mark.parametrize("case", ["a", "case_0001"])
@pytest.mark.parametrize(
    "name", ["{0}", "{0}_seg", "{0}-pred", "pred_{0}", "{0}/{0}_seg", "{0}/seg", "{0}_t1c/{0}_t1c_seg"]
)
def test_other_tools_names(tmp_path, name, case):
    label = save_case(tmp_path / "truth" / case) / f"{case}_seg.nii.gz"
    mask = save(tmp_path / f"masks/{name.format(case)}.nii.gz", TISSUES)
    pairing = pair_masks(tmp_path / "masks", tmp_path / "truth")
    assert (paths(pairing), pairing.problems, pairing.notes) == ([(case, mask, label)], [], [])


@pytest.mark.parametrize("name", ["x/{0}", "x/{0}_seg", "x/{0}/gt", "x/HGG/{0}/{0}_seg", "labelsTr/{0}"])
def test_truths_need_no_scans_and_none_is_left_out(tmp_path, name):
    labels = [save(tmp_path / f"{name.format(case)}.nii.gz", label_values()) for case in ("c_0001", "c_0002")]
    mask, stray = (save(tmp_path / f"masks/{case}.nii.gz", TISSUES) for case in ("c_0002", "c_0003"))
    pairing = pair_masks(tmp_path / "masks", tmp_path / name.split("/")[0], "brats2021")
    assert paths(pairing) == [("c_0001", None, labels[0]), ("c_0002", mask, labels[1])]
    assert pairing.notes == ["No prediction, so scored as a miss: c_0001.", f"No truth, so not scored: {stray}."]
    assert (read_truth(pairing.pairs[0].truth).tissues == TISSUES).all()


@pytest.mark.parametrize("out", [".", "out", "a", "masks"])
def test_predictions_may_lie_among_the_truths(tmp_path, out):
    labels = [save_case(tmp_path / case) / f"{case}_seg.nii.gz" for case in "ab"]
    write_mask(tmp_path / out / "a.nii.gz", TISSUES, GRID, "brats2023")
    write_map(tmp_path / out / "uncertainty/a.nii.gz", TISSUES / 3, GRID)
    pairing = pair_masks(tmp_path / out, tmp_path)
    assert paths(pairing) == [("a", tmp_path / out / "a.nii.gz", labels[0]), ("b", None, labels[1])]


def test_predictions_named_like_labels_are_not_taken_for_truths(tmp_path):
    label = save(tmp_path / "a_seg.nii.gz", label_values())
    mask = save(tmp_path / "other tool/a_seg.nii.gz", label_values())
    assert paths(pair_masks(mask.parent, tmp_path)) == [("a", mask, label)]


def test_a_truth_is_never_scored_against_itself(tmp_path):
    label = save_case(tmp_path / "data/a") / "a_seg.nii.gz"
    with pytest.raises(GliofuseError, match="against itself"):
        pair_masks(tmp_path / "data", tmp_path / "data")
    (tmp_path / "a.nii.gz").symlink_to(label)
    for prediction in (label, tmp_path / "a.nii.gz"):
        pairing = pair_masks(prediction, label)
        assert pairing.pairs == [] and "itself" in pairing.problems[0].message


def test_two_files_are_paired_whatever_their_names(tmp_path):
    mask, label = save(tmp_path / "x.nii", TISSUES), save(tmp_path / "a_seg.nii", label_values())
    pairing = pair_masks(mask, label)
    assert paths(pairing) == [("a", mask, label)]
    assert "names differ" in pairing.notes[0]


def test_faulty_scans_do_not_matter_but_doubtful_masks_do(tmp_path):
    for case in ("no_t1", "twice", "rivals", "unlabelled"):
        save_case(tmp_path / "data" / case, label=None if case == "unlabelled" else "seg")
        save(tmp_path / f"out/{case}.nii.gz", TISSUES)
    (tmp_path / "data/no_t1/no_t1_t1.nii.gz").unlink()
    save(tmp_path / "data/rivals/rivals_gt.nii.gz", label_values())
    save(tmp_path / "out/twice_pred.nii.gz", TISSUES)
    pairing = pair_masks(tmp_path / "out", tmp_path / "data")
    assert [pair.case for pair in pairing.pairs] == ["no_t1"]
    assert [problem.case for problem in pairing.problems] == ["rivals", "twice", "unlabelled"]


def test_the_decathlon_as_folder_labels_or_list(tmp_path):
    root = save_decathlon(tmp_path / "task")
    save_json(root / "list.json", [{"image": "imagesTr/BRATS_001.nii.gz", "label": "labelsTr/BRATS_001.nii.gz"}])
    mask = save(tmp_path / "out/BRATS_001.nii.gz", TISSUES)
    for truth in (root, root / "labelsTr", root / "list.json"):
        (pair,) = pair_masks(mask.parent, truth).pairs
        assert pair.prediction == mask and (read_truth(pair.truth).tissues == TISSUES).all()


def test_no_labels_or_no_matching_predictions_is_an_error(tmp_path):
    save(tmp_path / "out/b.nii.gz", TISSUES)
    with pytest.raises(GliofuseError, match="holds no label files"):
        pair_masks(tmp_path / "out", save_case(tmp_path / "a", label=None))
    with pytest.raises(GliofuseError, match=r"no prediction for any case.*b\.nii\.gz.*a\.nii\.gz"):
        pair_masks(tmp_path / "out", save_case(tmp_path / "a"))
