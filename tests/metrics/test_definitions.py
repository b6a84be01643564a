"""The fast distances and lesion-wise scores against slow, literal transcriptions of their definitions."""

import numpy as np
import pytest
from monai.metrics.utils import create_table_neighbour_code_to_surface_area
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import cdist

from gliofuse.metrics import hausdorff
from gliofuse.metrics.lesions import lesion_scores
from gliofuse.metrics.surfaces import cell_areas


def monai_cell_areas(spacing):
    return create_table_neighbour_code_to_surface_area([float(size) for size in spacing])[0].double().numpy()


def literal_pooled_hd95(prediction, truth, spacing):
    distances = cdist(*(np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in (prediction, truth)))
    return np.percentile([*distances.min(axis=0), *distances.min(axis=1)], 95)


def literal_area_hd95(prediction, truth, spacing):
    def surface(mask):
        cells = sliding_window_view(np.pad(mask, 1), (2, 2, 2))
        areas = monai_cell_areas(spacing)[np.packbits(cells.reshape(*cells.shape[:3], 8), axis=-1)[..., 0]]
        return np.argwhere(areas) * spacing, areas[areas > 0]

    def directed(source, target):
        distances, areas = cdist(source[0], target[0]).min(axis=1), source[1]
        return next(reach for reach in np.unique(distances) if areas[distances <= reach].sum() >= 0.95 * areas.sum())

    return max(directed(surface(prediction), surface(truth)), directed(surface(truth), surface(prediction)))


def literal_lesion_scores(prediction, truth, spacing):
    def pieces(mask):
        labels, count = ndimage.label(mask, np.ones((3, 3, 3)))
        return [labels == piece + 1 for piece in range(count)]

    components = pieces(prediction)
    zones = pieces(ndimage.binary_dilation(truth, ndimage.generate_binary_structure(3, 2), iterations=3))
    scores = [(0, 374) for component in components if not any((component & zone).any() for zone in zones)]
    for zone in zones:
        lesion = truth & zone
        found = np.any([component for component in components if (component & zone).any()], axis=0)
        if lesion.sum() * np.prod(spacing) > 50:
            dice = 2 * (found & lesion).sum() / (found.sum() + lesion.sum())
            scores.append((dice, literal_area_hd95(found, lesion, spacing) if found.any() else 374))
    return np.mean(scores, axis=0) if scores else (1, 0)


def blobs(random, shape, smoothness, share):
    field = ndimage.gaussian_filter(random.random(shape), smoothness, mode="wrap")
    return field > np.quantile(field, 1 - share)


def block(shape, *box):
    mask = np.zeros(shape, bool)
    mask[box] = True
    return mask


@pytest.mark.parametrize("spacing", [(1, 1, 1), (1, 1, 3), (0.5, 1.3, 4), (2.5, 0.9, 0.4)])
def test_cell_areas_match_monais_table(spacing):
    np.testing.assert_allclose(cell_areas(spacing), monai_cell_areas(spacing), rtol=1e-6)


@pytest.mark.parametrize("voxels_per_query", [0, 10**9], ids=["tree", "transform"])
@pytest.mark.parametrize("seed", range(15))
def test_hd95_of_random_masks(seed, voxels_per_query, monkeypatch):
    monkeypatch.setattr(hausdorff, "VOXELS_PER_QUERY", voxels_per_query)
    random = np.random.default_rng(seed)
    shape, spacing = random.permutation([(1, 2, 9)[seed % 3], 11, 14]), random.uniform(0.4, 4, 3)
    masks = [blobs(random, shape, random.uniform(0, 2), random.uniform(0.02, 0.7)) for _ in range(2)]
    assert hausdorff.pooled_hd95(*masks, spacing) == pytest.approx(literal_pooled_hd95(*masks, spacing))
    assert hausdorff.area_hd95(*masks, spacing) == pytest.approx(literal_area_hd95(*masks, spacing))


@pytest.mark.parametrize("seed", range(20))
def test_lesion_scores_of_random_masks(seed):
    random = np.random.default_rng(seed)
    shape, spacing = (20, 34, 42), random.uniform(0.6, 2, 3)
    truth = blobs(random, shape, 2, 0.01)
    prediction = np.roll(truth, 2, seed % 3) & blobs(random, shape, 3, 0.7) | blobs(random, shape, 1, 0.002)
    assert lesion_scores(prediction, truth, spacing) == pytest.approx(literal_lesion_scores(prediction, truth, spacing))


@pytest.mark.parametrize(("thickness", "expected"), [(2, (1, 0)), (2.01, (0, 374))])
def test_a_lesion_of_50_cubic_millimetres_is_not_scored(thickness, expected):
    truth = block((9, 10, 11), slice(5), slice(5), 4)
    assert lesion_scores(np.zeros_like(truth), truth, (1, 1, thickness)) == expected


@pytest.mark.parametrize(("gap", "expected"), [(2, (1, 0)), (3, (0, 374))])
def test_a_component_in_the_zone_of_an_unscored_lesion_is_no_false_positive(gap, expected):
    shape = (9, 10, 11)
    assert lesion_scores(block(shape, 4, 4, 2 + gap), block(shape, 4, 4, 1), (1, 1, 1)) == expected


def test_each_of_thousands_of_specks_is_a_false_positive():
    truth = block((40, 50, 60), slice(5), slice(5), slice(5))
    specks = block(truth.shape, slice(10, None, 2), slice(0, None, 2), slice(0, None, 2))
    count = 15 * 25 * 30
    assert lesion_scores(truth | specks, truth, (1, 1, 1)) == pytest.approx(
        (1 / (count + 1), 374 * count / (count + 1))
    )
