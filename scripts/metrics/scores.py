"""A case's scores in each region, from two (X, Y, Z) tissue maps on one grid, in any memory order."""

from collections.abc import Callable, Iterator

import numpy as np

from ..brats import REGIONS, region_mask
from .cropping import crop_together
from .hausdorff import area_hd95, pooled_hd95
from .lesions import UNMATCHED, lesion_scores
from .overlap import dice, precision, sensitivity
from .surfaces import Spacing

METRICS = {
    "dice": "Dice",
    "hd95": "HD95, pooled (mm)",
    "hd95_area": "HD95, area-weighted (mm)",
    "lesion_dice": "Lesion-wise Dice",
    "lesion_hd95": "Lesion-wise HD95, area-weighted (mm)",
    "sensitivity": "Sensitivity",
    "precision": "Precision",
}
"""Each metric's key, and its name for readers."""

SCORE_NAMES = tuple(f"{metric}_{region}" for metric in (*METRICS, "penalised") for region in REGIONS)


def dice_scores(prediction: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`dice_wt`, `dice_tc` and `dice_et`."""
    prediction, truth = crop_together(prediction, truth)
    return {f"dice_{region}": dice(region_mask(prediction, region), region_mask(truth, region)) for region in REGIONS}


def dice_and_hd95(prediction: np.ndarray, truth: np.ndarray, spacing: Spacing) -> dict[str, float]:
    """The first six of `score_case`'s scores: Dice and pooled HD95."""
    diagonal = _diagonal(truth.shape, spacing)
    scores = {}
    for region, masks in _region_masks(prediction, truth):
        scores[f"dice_{region}"] = dice(*masks)
        scores[f"hd95_{region}"] = _distance_or_penalty(pooled_hd95, masks, spacing, diagonal)
    return _in_order(scores)


def score_case(prediction: np.ndarray, truth: np.ndarray, spacing: Spacing) -> dict[str, float]:
    """Every score of `SCORE_NAMES`, in that order, with distances in mm.

    `spacing` is in mm along the arrays' axes. Pass the maps uncropped: where exactly one of a region's masks is empty,
    `penalised_<region>` is 1 and HD95 is the diagonal of the grid.
    """
    diagonal = _diagonal(truth.shape, spacing)
    scores = {}
    for region, masks in _region_masks(prediction, truth):
        scores[f"dice_{region}"] = dice(*masks)
        scores[f"hd95_{region}"] = _distance_or_penalty(pooled_hd95, masks, spacing, diagonal)
        scores[f"hd95_area_{region}"] = _distance_or_penalty(area_hd95, masks, spacing, diagonal)
        scores[f"lesion_dice_{region}"], scores[f"lesion_hd95_{region}"] = lesion_scores(*masks, spacing)
        scores[f"sensitivity_{region}"] = sensitivity(*masks)
        scores[f"precision_{region}"] = precision(*masks)
        scores[f"penalised_{region}"] = int(masks[0].any() != masks[1].any())
    return _in_order(scores)


def score_miss(shape: tuple[int, ...], spacing: Spacing) -> dict[str, float]:
    """The scores of a case without a prediction: the worst in every region, even one that its truth lacks."""
    diagonal = _diagonal(shape, spacing)
    worst = dict.fromkeys(METRICS, 0.0) | {"hd95": diagonal, "hd95_area": diagonal, "lesion_hd95": UNMATCHED[1]}
    return {f"{metric}_{region}": score for metric, score in (worst | {"penalised": 1}).items() for region in REGIONS}


def _region_masks(prediction: np.ndarray, truth: np.ndarray) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    prediction, truth = crop_together(prediction, truth)
    for region in REGIONS:
        yield region, crop_together(region_mask(prediction, region), region_mask(truth, region))


def _distance_or_penalty(
    hd95: Callable[..., float], masks: tuple[np.ndarray, np.ndarray], spacing: Spacing, penalty: float
) -> float:
    filled = [mask.any() for mask in masks]
    if all(filled):
        return hd95(*masks, spacing)
    return penalty if any(filled) else 0.0


def _diagonal(shape: tuple[int, ...], spacing: Spacing) -> float:
    return float(np.linalg.norm(np.multiply(shape, spacing)))


def _in_order(scores: dict[str, float]) -> dict[str, float]:
    return {name: scores[name] for name in SCORE_NAMES if name in scores}
