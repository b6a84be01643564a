import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial.transform import Rotation

from gliofuse.experiments import degradations
from gliofuse.experiments.degradations import LabelledScan

SHAPE = (44, 33, 28)
# The file's first axis runs upwards, and its second in steps of 2 mm.
AFFINE = np.array([[0, -2, 0, 5], [0, 0, 1, -7], [1, 0, 0, 3], [0, 0, 0, 1.0]])
SPOTS = {1: (12, 9, 8), 2: (32, 22, 9), 3: (14, 23, 19)}


@pytest.fixture
def scan():
    image, tissues = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.uint8)
    image[4:-4, 4:-4, 4:-4] = 100
    for tissue, spot in SPOTS.items():
        tissues[tuple(slice(at - 3, at + 4) for at in spot)] = tissue
    return LabelledScan(
        {"t1": image, "t1c": image * 2, "t2": image + 50 * (tissues > 0).astype("f")}, AFFINE, tissues, AFFINE
    )


def degraded(degrade, scan, seed=0):
    return degrade(scan, np.random.default_rng(seed))


def centre(volume, affine):
    return apply_affine(affine, ndimage.center_of_mass(volume))


def test_thick_slices_are_axial_means_at_their_true_places():
    heights = np.broadcast_to(np.arange(44, dtype=np.float32)[:, None, None] + 3, SHAPE)
    thick = degraded(degradations.with_thick_slices, LabelledScan({"t1": heights}, AFFINE, np.zeros(SHAPE), AFFINE))
    assert (thick.images["t1"].shape, thick.tissues.shape) == ((9, 33, 28), SHAPE)
    places = apply_affine(thick.affine, [(index, 0, 0) for index in range(8)])
    np.testing.assert_allclose(places, [(5, -7, height) for height in range(5, 45, 5)])
    np.testing.assert_allclose(thick.images["t1"][:8, 0, 0], places[:, 2])
    np.testing.assert_array_equal(thick.truth_affine, AFFINE)


def test_bias_fields_are_smooth_reach_30_per_cent_and_differ(scan):
    images = degraded(degradations.with_bias_field, scan).images
    fields = [images[name][4:-4, 4:-4, 4:-4] / level for name, level in [("t1", 100), ("t1c", 200)]]
    for field in fields:
        assert (field.mean(), np.abs(field - 1).max()) == pytest.approx((1, 0.3), abs=1e-4)
        assert np.abs(np.gradient(field)).max() < 0.05
    assert np.abs(fields[0] - fields[1]).max() > 0.1


def test_noise_is_rician_with_a_tenth_of_the_brains_mean(scan):
    noisy = degraded(degradations.with_noise, scan).images["t1c"]
    brain = scan.images["t1c"] > 0
    assert noisy[brain].std() == pytest.approx(20, rel=0.02)
    assert noisy[brain].mean() == pytest.approx(200 + 20**2 / (2 * 200), abs=0.4)
    assert not noisy[~brain].any()


@pytest.mark.parametrize("seed", range(3))
def test_the_head_and_its_truth_turn_by_15_degrees_and_lose_nothing(scan, seed):
    turned = degraded(degradations.with_rotation, scan, seed)
    before, after = (
        np.array([centre(each.tissues == tissue, each.truth_affine) for tissue in SPOTS]) for each in (scan, turned)
    )
    rotation, misfit = Rotation.align_vectors(after - after.mean(axis=0), before - before.mean(axis=0))
    assert np.degrees(rotation.magnitude()) == pytest.approx(15, abs=0.7)
    assert misfit < 0.5
    assert turned.images["t1"].sum() == pytest.approx(scan.images["t1"].sum(), rel=0.01)
    np.testing.assert_allclose(turned.images["t1"][turned.images["t1"] > 0], 100, rtol=1e-5)
    bright = centre(turned.images["t2"] > 125, turned.affine)
    np.testing.assert_allclose(bright, centre(turned.tissues > 0, turned.truth_affine), atol=0.5)


def test_all_but_the_t1c_shift_by_2_mm_in_their_own_directions(scan):
    spots = 100 + 50 * (scan.tissues > 0).astype(np.float32)
    flat = LabelledScan(dict.fromkeys(["t1", "t1c", "t2"], spots), AFFINE, scan.tissues, AFFINE)
    images = degraded(degradations.with_misregistration, flat).images
    shifts = [centre((image - 100).clip(0), AFFINE) - centre(spots - 100, AFFINE) for image in images.values()]
    np.testing.assert_allclose(np.linalg.norm(shifts, axis=1), [2, 0, 2], atol=0.01)
    assert np.linalg.norm(shifts[0] - shifts[2]) > 0.5
