import numpy as np
import pytest
import torch

from gliofuse.brats import region_mask
from gliofuse.transforms import ChooseTissuesd
from gliofuse.transforms.labelling import disagreement, uncertainty


def random_probabilities(classes):
    return torch.randn(classes, 9, 8, 7, generator=torch.Generator().manual_seed(0)).mul(2).softmax(dim=0)


def chosen(probabilities, threshold):
    return ChooseTissuesd(threshold)({"pred": probabilities})["pred"]


def test_without_a_threshold_each_voxel_takes_its_most_likely_tissue():
    probabilities = random_probabilities(5)
    np.testing.assert_array_equal(chosen(probabilities, None), probabilities.argmax(dim=0))


@pytest.mark.parametrize(
    ("probabilities", "tissue"),
    [
        ([0.62, 0.0, 0.38, 0.0], 0),
        ([0.55, 0.0, 0.45, 0.0], 2),
        ([0.55, 0.15, 0.15, 0.15], 2),
        ([0.0, 0.2, 0.55, 0.25], 3),
        ([0.0, 0.25, 0.55, 0.2], 1),
        ([0.0, 0.1, 0.55, 0.15, 0.2], 4),
    ],
)
def test_tissues_that_share_a_region_pool_their_probabilities(probabilities, tissue):
    assert chosen(torch.tensor(probabilities).view(-1, 1, 1, 1), 0.4).item() == tissue


@pytest.mark.parametrize("classes", [4, 5])
@pytest.mark.parametrize("threshold", [0.05, 0.4, 0.8])
def test_the_tumour_and_its_core_are_where_their_probabilities_pass_the_threshold(classes, threshold):
    probabilities = random_probabilities(classes)
    tissues, tumour = chosen(probabilities, threshold), probabilities[1:].sum(dim=0)
    np.testing.assert_array_equal(region_mask(tissues, "wt"), tumour > threshold)
    np.testing.assert_array_equal(region_mask(tissues, "tc"), tumour - probabilities[2] > threshold)


def test_disagreement_and_uncertainty_of_known_views():
    labels = torch.tensor([[3, 3, 0, 0], [3, 3, 0, 0], [3, 0, 0, 0]]).view(3, 4, 1, 1)
    views = torch.nn.functional.one_hot(labels, 4).movedim(-1, 1).float()
    assert disagreement(views) == pytest.approx(1 - (1 + 2 / 3 + 2 / 3) / 3, abs=1e-4)
    assert uncertainty(views).flatten().tolist() == pytest.approx([0, 2 / 3, 0, 0])
    assert disagreement(views[:, :, 2:]) == 0
    assert disagreement(views[:1]) is None
