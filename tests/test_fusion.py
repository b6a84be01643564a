from collections import Counter

import pytest
import torch

from gliofuse.fusion import view_weights, vote, weighted_average


def voxel(*views):
    return torch.tensor(views)[None, :, :, None]


def certain(tissue):
    return [float(each == tissue) for each in range(5)]


# The paper's text gives the first view's probabilities in full, and of the others their argmax and class 1.
FIRST_VOXEL = voxel([0.1, 0.2, 0.2, 0.3, 0.2], [0.1, 0.3, 0.2, 0.2, 0.2], [0.2, 0.3, 0.1, 0.2, 0.2])


def test_the_papers_vote_of_02010_is_class_1_against_the_reference():
    assert vote(FIRST_VOXEL, reference=0)[0, :, 0].tolist() == certain(1)


@pytest.mark.parametrize(("reference", "winner"), [(0, 2), (1, 1), (2, 3)])
def test_the_papers_vote_of_01110_follows_the_reference(reference, winner):
    assert vote(voxel(certain(2), certain(1), certain(3)), reference)[0, :, 0].tolist() == certain(winner)


def test_the_papers_average_gives_class_1_a_probability_of_026():
    average = weighted_average(FIRST_VOXEL, view_weights(["axial", "coronal", "sagittal"]))[0, :, 0]
    assert average[1].item() == pytest.approx(0.26)
    assert average.argmax() == 1


def test_weights_follow_the_views_names_and_number():
    assert view_weights(["sagittal", "axial", "coronal"]) == [0.3, 0.4, 0.3]
    assert view_weights(["axial", "coronal"]) == [0.5, 0.5]
    assert view_weights(["coronal"]) == [1]


@pytest.mark.parametrize("reference", range(3))
def test_voting_equals_counting_hands(reference):
    views = torch.rand(2, 3, 5, 200, generator=torch.Generator().manual_seed(reference))
    fused = vote(views, reference)
    for sample in range(2):
        for index in range(200):
            choices = views[sample, :, :, index].argmax(dim=1).tolist()
            favourite, hands = Counter(choices).most_common(1)[0]
            assert fused[sample, :, index].tolist() == certain(favourite if hands > 1 else choices[reference])
