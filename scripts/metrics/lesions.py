"""Lesion-wise scores, as in BraTS 2023: each lesion and each false positive counts once, whatever its size."""

import numpy as np
import scipy

from ..boxes import bounding_box
from .cropping import crop_together
from .hausdorff import area_hd95
from .overlap import dice
from .surfaces import Spacing

ZONE_DILATIONS = 3
LARGEST_UNSCORED_MM3 = 50
UNMATCHED = (0.0, 374.0)
"""The Dice and HD95 of a missed lesion or a false positive, on any grid."""


def lesion_scores(prediction: np.ndarray, truth: np.ndarray, spacing: Spacing) -> tuple[float, float]:
    """The mean Dice and area-weighted HD95 (mm) over lesions and false positives, of two boolean (X, Y, Z) masks."""
    if not prediction.any() and not truth.any():
        return 1.0, 0.0
    components, component_count = _connected_pieces(prediction)
    component_ids = np.arange(component_count + 1)
    false_positive = component_ids > 0
    scores = []
    zones = _zones(truth)
    for zone, box in enumerate(scipy.ndimage.find_objects(zones), start=1):
        in_zone = zones[box] == zone
        touching = np.unique(components[box][in_zone & prediction[box]])
        false_positive[touching] = False
        if np.count_nonzero(in_zone & truth[box]) * np.prod(spacing) <= LARGEST_UNSCORED_MM3:
            continue
        if touching.size:
            pair = crop_together(np.isin(component_ids, touching)[components], truth & (zones == zone))
            scores.append((dice(*pair), area_hd95(*pair, spacing)))
        else:
            scores.append(UNMATCHED)
    scores += [UNMATCHED] * np.count_nonzero(false_positive)
    mean_dice, mean_hd95 = np.mean(scores or [(1, 0)], axis=0)
    return float(mean_dice), float(mean_hd95)


def _zones(truth: np.ndarray) -> np.ndarray:
    """Each lesion's zone, numbered from 1: the connected pieces of the truth dilated with the 18-neighbourhood."""
    zones = np.zeros(truth.shape, np.int32)
    if truth.any():
        box = bounding_box(truth, ZONE_DILATIONS)
        neighbourhood = scipy.ndimage.generate_binary_structure(3, 2)
        zones[box], _ = _connected_pieces(scipy.ndimage.binary_dilation(truth[box], neighbourhood, ZONE_DILATIONS))
    return zones


def _connected_pieces(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return scipy.ndimage.label(mask, np.ones((3, 3, 3)))
