import json

import numpy as np
import pytest
import torch
from scipy import ndimage

from gliofuse.brats import SEQUENCES
from gliofuse.bundle import CONFIGS
from gliofuse.training.crops import tumour_spots
from gliofuse.training.dealers import SYNTHETIC_CASES, Dealer, SyntheticDealer
from gliofuse.training.synthesis import Synthesis, anatomy, scanner
from gliofuse.training.synthesis.head import Head

SHAPE = (60, 72, 50)
DEFAULTS = json.loads((CONFIGS / "train.json").read_text())["synthesis"]


def ball(centre, radii):
    return (((np.moveaxis(np.indices(SHAPE), 0, -1) - centre) / radii) ** 2).sum(axis=-1) < 1


def case_with(centre, tissue, name="case"):
    """A brain of -1 with a ball of one tissue, which is 3 in T1c and 1 in the other sequences."""
    brain, tumour = ball((np.array(SHAPE) - 1) / 2, np.array(SHAPE) / 2), ball(centre, 8)
    image = np.where(tumour[..., None], [1, 3, 1, 1], -1) * brain[..., None]
    tissues = torch.from_numpy((tumour * tissue).astype(np.uint8))
    return {"id": name, "image": torch.from_numpy(image).half(), "tissues": tissues, "spots": tumour_spots(tissues)}


def made(seed, classes=4, **settings):
    host, donor = case_with((16, 30, 25), 3), case_with((42, 44, 22), 2, "donor")
    return Synthesis(**settings)(host, donor, SEQUENCES, classes, np.random.default_rng(seed))


def dice(one, other):
    return float(2 * (one & other).sum() / (one.sum() + other.sum()))


def test_a_warp_is_scipys_affine_transform():
    random = np.random.default_rng(0)
    head = Head(torch.from_numpy(random.normal(size=(2, 20, 26, 17))).float(), 1)
    matrix, source, target = anatomy.random_matrix(90, np.array([0.8, 1, 1.3]), random), [9, 12, 7], [5, 8, 11]
    found = anatomy.warped(head, matrix, np.array(source), np.array(target), np.array([14, 18, 23]), 0, random)
    offset = source - matrix @ target
    expected = ndimage.affine_transform(head.layers[0], matrix, offset, (14, 18, 23), order=1, mode="grid-constant")
    np.testing.assert_allclose(found.layers[0], expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_labels_follow_the_image_through_grafts_and_warps(seed):
    case = made(seed, graft_probability=1, warp_probability=1, rotation=180, scale=0.25, deformation=2)
    flair = case["image"][..., 3].float()
    assert dice(flair > (flair.min() + flair.max()) / 2, case["tissues"] > 0) > 0.95
    assert (case["tissues"] == 2).any()
    assert case["id"] == "case with the tumour of donor"


def test_healing_leaves_a_brain_without_its_tumour():
    head = Head.of(case_with((16, 30, 25), 3), 4)
    healed = anatomy.healed(head)
    assert not healed.tissues().any()
    torch.testing.assert_close(healed.image, -head.brain.expand(4, -1, -1, -1))


@pytest.mark.parametrize(("classes", "core"), [(4, 1), (5, 4)])
def test_a_tumour_that_no_longer_enhances_is_relabelled(classes, core):
    case = made(0, classes, unenhanced_probability=1)
    assert torch.equal(case["tissues"], torch.from_numpy(ball((16, 30, 25), 8)) * torch.tensor(core).byte())
    assert case["image"][16, 30, 25, 1] < made(0)["image"][16, 30, 25, 1]


def test_thick_slices_average_along_one_axis_only():
    stripes = (torch.arange(20.0) % 2)[None, :, None].expand(6, 20, 8)
    torch.testing.assert_close(scanner.in_thick_slices(stripes, 1, 4), torch.full((6, 20, 8), 0.5))
    torch.testing.assert_close(scanner.in_thick_slices(stripes, 2, 4), stripes)


def test_misregistration_leaves_the_t1c_with_the_labels():
    still, moved = made(1), made(1, fault_probability=1, misregistration=4)
    centres = [ndimage.center_of_mass(each > 0.8 * each.max()) for each in moved["image"].movedim(-1, 0).numpy()]
    assert torch.equal(moved["tissues"], still["tissues"])
    assert centres[1] == pytest.approx((16, 30, 25), abs=0.01)
    assert 1 < np.abs(np.subtract(centres, (16, 30, 25))).max() < 4.5


@pytest.mark.parametrize("seed", range(8))
def test_any_synthetic_case_is_z_scored_in_its_brain(seed):
    case = made(seed, **DEFAULTS | {"fault_probability": 0.7})
    brain = case["image"][case["image"].any(dim=-1)].float()
    assert case["image"].shape[:3] == case["tissues"].shape
    torch.testing.assert_close(brain.mean(dim=0), torch.zeros(4), atol=1e-2, rtol=0)
    torch.testing.assert_close(brain.std(dim=0), torch.ones(4), atol=1e-2, rtol=0)
    assert case["tissues"][tuple(case["spots"].flatten(0, 1).T)].all()


def test_a_step_gets_the_same_synthetic_cases_whatever_came_before():
    recipe = {"seed": 0, "steps_per_epoch": 5, "synthesis_interval": 3, "synthesis": DEFAULTS}
    cases = [case_with((16, 30, 25), 3), case_with((42, 44, 22), 2, "donor")]
    running, resumed = (
        SyntheticDealer(Dealer(cases, recipe, torch.device("cpu")), {"sequences": SEQUENCES, "classes": 4})
        for _ in range(2)
    )
    before = running.cases(2, range(2))
    after, anew = (dealer.cases(3, range(SYNTHETIC_CASES, SYNTHETIC_CASES + 2)) for dealer in (running, resumed))
    assert all(torch.equal(one["image"], other["image"]) for one, other in zip(after, anew, strict=True))
    assert after[1] is before[1]
    assert not torch.equal(after[0]["tissues"], before[0]["tissues"])
