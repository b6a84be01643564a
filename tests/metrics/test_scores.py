"""Known values of the challenges' scorers, and the rules for regions and empty masks."""

import json
import subprocess
import sys

import numpy as np
import pytest

from gliofuse.metrics import SCORE_NAMES, dice_and_hd95, dice_scores, score_case

ISOTROPIC = (1, 1, 1)
K = (10, (8, 8, 8))
MOVED_K = (10, (8, 8, 10))


def cubes(*sides_and_corners, shape=(48, 48, 48), tissue=3):
    tissues = np.zeros(shape, np.uint8)
    for side, corner in sides_and_corners:
        tissues[tuple(slice(start, start + side) for start in corner)] = tissue
    return tissues


@pytest.mark.parametrize(
    ("prediction", "truth", "spacing", "expected"),
    [
        ([MOVED_K], [K], ISOTROPIC, (0.8, 2, 2, 0.8, 2)),
        ([MOVED_K], [K], (1, 1, 3), (0.8, 6, 6, 0.8, 6)),
        ([K, (1, (40, 40, 40))], [K], ISOTROPIC, (0.9995, 0, 0, 0.5, 187)),
        ([K, (4, (36, 36, 36))], [K], ISOTROPIC, (0.9690, 33.7560, 35.2846, 0.5, 187)),
        ([K], [K, (3, (36, 36, 36))], ISOTROPIC, (0.9867, 0, 32.9393, 1, 0)),
        ([K], [K, (4, (36, 36, 36))], ISOTROPIC, (0.9690, 33.7560, 35.2846, 0.5, 187)),
        ([K], [K, (5, (24, 8, 8))], ISOTROPIC, (0.9412, 9, 10, 0.9412, 10)),
        ([K], [K, (5, (25, 8, 8))], ISOTROPIC, (0.9412, 10, 11, 0.5, 187)),
    ],
)
def test_values_of_the_brats_scorers(prediction, truth, spacing, expected):
    scores = score_case(cubes(*prediction), cubes(*truth), spacing)
    for region in ("wt", "tc", "et"):
        found = [scores[f"{name}_{region}"] for name in ("dice", "hd95", "hd95_area", "lesion_dice", "lesion_hd95")]
        assert found == pytest.approx(expected, abs=5e-5)


def test_scores_are_plain_numbers_in_the_order_of_their_names():
    scores = score_case(cubes(MOVED_K), cubes(K), np.ones(3, np.float32))
    assert tuple(json.loads(json.dumps(scores))) == SCORE_NAMES
    assert SCORE_NAMES[:6] == ("dice_wt", "dice_tc", "dice_et", "hd95_wt", "hd95_tc", "hd95_et")


def test_two_empty_masks_are_perfect():
    scores = score_case(cubes(), cubes(), ISOTROPIC)
    assert scores == {name: 0 if "hd95" in name or "penalised" in name else 1 for name in SCORE_NAMES}


@pytest.mark.parametrize("order", [1, -1], ids=["empty prediction", "empty truth"])
def test_one_empty_mask_costs_the_diagonal_of_the_uncropped_grid(order):
    shape = (240, 240, 155)
    scores = score_case(*[cubes(shape=shape), cubes(K, shape=shape)][::order], ISOTROPIC)
    costs = {"hd95": 373.1287, "hd95_area": 373.1287, "lesion_hd95": 374, "penalised": 1}
    assert scores == pytest.approx({name: costs.get(name[:-3], 0) for name in SCORE_NAMES}, abs=5e-5)


def test_only_the_region_with_one_empty_mask_is_penalised_and_in_millimetres():
    shape = (20, 30, 24)
    scores = score_case(cubes(K, shape=shape, tissue=1), cubes(K, shape=shape), (1.5, 4 / 3, 5))
    assert [scores[f"penalised_{region}"] for region in ("wt", "tc", "et")] == [0, 0, 1]
    assert [scores[f"hd95_{region}"] for region in ("wt", "tc", "et")] == pytest.approx([0, 0, 130])


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_match_sets_of_voxels(seed):
    prediction, truth = np.random.default_rng(seed).integers(0, 5, (2, 5, 6, 7), np.uint8)
    scores = score_case(prediction, truth, ISOTROPIC)
    for region, values in {"wt": {1, 2, 3, 4}, "tc": {1, 3, 4}, "et": {3}}.items():
        found, true = (
            {at for at, value in np.ndenumerate(labels) if value in values} for labels in (prediction, truth)
        )
        assert scores[f"dice_{region}"] == pytest.approx(2 * len(found & true) / (len(found) + len(true)))
        assert scores[f"sensitivity_{region}"] == pytest.approx(len(found & true) / len(true))
        assert scores[f"precision_{region}"] == pytest.approx(len(found & true) / len(found))
    assert list(dice_scores(prediction, truth).items()) == list(scores.items())[:3]
    assert list(dice_and_hd95(prediction, truth, ISOTROPIC).items()) == list(scores.items())[:6]


@pytest.mark.parametrize("seed", range(5))
def test_scores_ignore_orientation_memory_order_and_margins(seed):
    random = np.random.default_rng(seed)
    maps = random.integers(0, 5, (2, 9, 12, 15), np.uint8) * (random.random((2, 9, 12, 15)) < 0.3)
    spacing, axes = random.uniform(0.5, 3, 3), random.permutation(3)
    prediction, truth = (np.pad(tissues, ((0, 7), (3, 1), (5, 0))).transpose(axes)[::-1] for tissues in maps)
    moved = score_case(np.asfortranarray(prediction), truth, spacing[axes])
    assert moved == pytest.approx(score_case(*maps, spacing))


def test_maps_of_different_shapes_are_refused():
    with pytest.raises(ValueError, match=r"\(48, 48, 48\).*\(48, 48, 40\)"):
        dice_scores(cubes(K), cubes(K, shape=(48, 48, 40)))


def test_scoring_needs_no_torch():
    code = """
import sys, numpy, gliofuse.metrics
tissues = numpy.full((4, 5, 6), 3, "uint8")
gliofuse.metrics.score_case(tissues, tissues, (1, 1, 1))
assert not {"torch", "monai"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
