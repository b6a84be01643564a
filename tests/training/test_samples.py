import numpy as np
import pytest
import torch

from gliofuse.training.crops import sample_crop, tumour_spots
from gliofuse.training.dealers import Dealer
from gliofuse.training.split import split_by_patient
from gliofuse.transforms import Augmentation


@pytest.fixture
def case():
    """Each voxel of the image holds its own indices plus one, and its tissue."""
    tissues = np.zeros((30, 44, 25), np.uint8)
    tissues[20:26, 5:9, 10:20] = 2
    tissues[22, 6, 15] = 3
    image = torch.from_numpy(np.stack([*np.indices(tissues.shape) + 1, tissues], axis=-1)).half()
    return {"image": image, "tissues": torch.from_numpy(tissues), "spots": tumour_spots(torch.from_numpy(tissues))}


@pytest.mark.parametrize("axis", range(3))
def test_a_slice_has_its_own_labels_and_its_true_neighbours(case, axis):
    random = np.random.default_rng(axis)
    for _ in range(20):
        image, tissues = sample_crop(case, (16, 16, 16), 1, 0.5, random, axis, context=1)
        assert (image.shape, tissues.shape) == ((16, 16, 3, 4), (16, 16, 1))
        assert torch.equal(image[:, :, 1:2, 3].byte(), tissues)
        assert tissues.any()
        assert image[8, 8, :, axis].diff().abs().tolist() == [1, 1]


def test_a_crop_larger_than_the_brain_centres_it_as_inference_does(case):
    image, _ = sample_crop(case, (48, 48, 32), 0.5, 0, np.random.default_rng(0))
    assert torch.equal(image[9:39, 2:46, 3:28], case["image"])
    assert image.float().sum() == case["image"].float().sum()


def test_a_tissue_of_one_voxel_is_sought_as_often_as_a_large_one(case):
    random = np.random.default_rng(0)
    hits = sum(bool((sample_crop(case, (16,) * 3, 1, 0, random, 2)[1] == 3).any()) for _ in range(200))
    assert 90 < hits < 130


@pytest.mark.parametrize("depth", [1, 20])
def test_a_warp_moves_image_and_target_together_and_keeps_volumes(depth):
    torch.manual_seed(0)
    tumour = torch.zeros(4, 1, 32, 48, depth)
    tumour[:, :, 10:20, 20:32, depth // 3 : 2 * depth // 3 + 1] = 1
    warp = Augmentation(warp_probability=1, rotation=25)
    image, target = warp(tumour.clone(), torch.cat([1 - tumour, tumour], dim=1))
    assert (image - tumour).abs().sum() > 10
    torch.testing.assert_close(image, target[:, 1:])
    torch.testing.assert_close(target.sum(dim=1), torch.ones(4, 32, 48, depth))
    assert image.sum().item() == pytest.approx(tumour.sum().item(), rel=0.01)


def test_changes_of_intensity_leave_the_background_and_the_target_alone():
    image, target = torch.randn(3, 4, 16, 20, 3), torch.rand(3, 4, 16, 20, 1)
    image[:, :, :5] = 0
    changes = Augmentation(blur_probability=1, gain=0.2, offset=0.2, bias_field=0.2, noise=0.2)
    changed, same = changes(image.clone(), target.clone())
    assert torch.equal(changed == 0, image == 0)
    assert torch.equal(same, target)
    assert torch.equal(Augmentation()(image.clone(), target)[0], image)


def test_dropout_empties_whole_sequences_but_never_all_of_a_crop():
    torch.manual_seed(0)
    image, _ = Augmentation(offset=0.2, sequence_dropout=0.5)(
        torch.ones(2000, 4, 2, 3, 3), torch.ones(2000, 4, 2, 3, 1)
    )
    filled = image.flatten(2).count_nonzero(dim=2)
    assert set(filled.unique().tolist()) == {0, 18}
    assert filled.any(dim=1).all()
    assert (filled == 0).float().mean().item() == pytest.approx(0.5 - 0.5**4 / 4, abs=0.02)


def test_a_few_epochs_draw_on_every_case_of_a_large_cohort(case):
    cohort = [case | {"id": number} for number in range(150)]
    dealer = Dealer(cohort, {"seed": 0, "steps_per_epoch": 10}, torch.device("cpu"))
    epochs = [{each["id"] for each in dealer.cases(epoch, range(200))} for epoch in range(3)]
    assert [len(drawn) for drawn in epochs] == [64, 64, 64]
    assert set.union(*epochs) == set(range(150))


def test_folds_cover_every_patient_once_and_keep_their_exams_together():
    ids = [f"BraTS-GLI-{patient:05d}-{exam:03d}" for patient in range(11) for exam in range(2)] + ["BraTS2021_00004"]
    items = [{"id": each} for each in ids]
    held_out = [[item["id"] for item in split_by_patient(items, fold, 4, seed=1)["validation"]] for fold in range(4)]
    assert sorted(each for fold in held_out for each in fold) == sorted(ids)
    for fold in held_out:
        assert sum("00004" in each for each in fold) in (0, 3)
        assert all(each[:-1] + "1" in fold for each in fold if each.startswith("BraTS-"))
    assert split_by_patient(items[::-1], 0, 4, seed=1)["validation"][::-1] == [{"id": each} for each in held_out[0]]
    assert split_by_patient(items, 0, 4, seed=2)["validation"] != [{"id": each} for each in held_out[0]]
    assert split_by_patient(items, 0, 1, seed=1) == {"train": items, "validation": []}
