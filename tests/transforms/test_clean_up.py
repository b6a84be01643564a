import numpy as np
import pytest
import torch

from gliofuse.transforms import CleanUpd


def cleaned(tissues, t1c=None, classes=4, confidence=1, **settings):
    image = torch.zeros(4, *tissues.shape)
    image[1] = 0 if t1c is None else torch.from_numpy(t1c)
    probabilities = torch.from_numpy(np.moveaxis(np.eye(classes)[tissues], -1, 0) * confidence)
    return CleanUpd(**settings)({"pred": tissues, "image": image, "probabilities": probabilities})


@pytest.fixture
def tissues():
    tissues = np.zeros((20, 30, 40), np.uint8)
    tissues[2:12, 2:12, 2:12] = 2
    tissues[14:18, 20:24, 30:34] = 3
    return tissues


def test_with_every_step_off_a_second_focus_and_a_hole_stay(tissues):
    tissues[5, 5, 5] = 0
    result = cleaned(tissues)
    np.testing.assert_array_equal(result["pred"], tissues)
    assert result["clean_up"] == []


def test_only_small_doubtful_components_are_specks(tissues):
    tissues[3:8, 3:8, 3:8] = 3
    tissues[10, 10, 10] = tissues[10, 10, 3] = 1
    tissues[2, 25, 35] = tissues[18, 2, 35] = 2
    confidence = np.full(tissues.shape, 0.8)
    confidence[15, 21, 31] = confidence[10, 10, 3] = confidence[18, 2, 35] = 0.95
    expected = tissues.copy()
    expected[2, 25, 35], expected[10, 10, 10] = 0, 2
    result = cleaned(tissues, confidence=confidence, speck_ml=0.25)
    np.testing.assert_array_equal(result["pred"], expected)
    assert result["clean_up"] == ["0.001 mL of specks removed", "0.001 mL of specks of core relabelled as oedema"]
    assert cleaned(tissues, confidence=0.8, speck_ml=0.064)["pred"][15, 21, 31] == 3
    assert cleaned(tissues, confidence=0.8, speck_ml=0.065)["pred"][15, 21, 31] == 0


@pytest.mark.parametrize(("share", "enhancing"), [(0.1, 0), (0.064, 64)])
def test_step_3_drops_components_that_are_small_beside_the_largest(tissues, share, enhancing):
    result = cleaned(tissues, min_component_share=share)
    assert np.bincount(result["pred"].ravel(), minlength=4)[2:].tolist() == [1000, enhancing]
    assert result["clean_up"] == ([] if enhancing else ["0.064 mL of small foci removed"])


def test_step_4_fills_enclosed_holes_with_necrosis(tissues):
    tissues[5:7, 5:7, 5:7] = 0
    tissues[9, 9, 8:] = 0
    np.testing.assert_array_equal(np.argwhere(cleaned(tissues, fill_holes=True)["pred"] == 1).mean(axis=0), [5.5] * 3)


@pytest.mark.parametrize(("share", "classes", "core"), [(0.1, 4, 1), (0.1, 5, 4), (0.05, 4, 2)])
def test_step_6_relabels_dark_oedema_only_when_little_enhances(tissues, share, classes, core):
    t1c = np.random.default_rng(0).normal(0.3, 1, tissues.shape).astype(np.float32)
    t1c[2:12, 2:12, 2:12] = 0.3
    t1c[4:6, 4:6, 4:6] = -1
    expected = tissues.copy()
    expected[4:6, 4:6, 4:6] = core
    np.testing.assert_array_equal(cleaned(tissues, t1c, classes, low_enhancement_share=share)["pred"], expected)
