"""The vocabulary: sequences, views, tissues, regions and label schemes.

Inside gliofuse a label map is a *tissue map*: a uint8 array of `Tissue` values. Schemes exist only in files.
"""

from enum import IntEnum

import numpy as np

SEQUENCES = ("t1", "t1c", "t2", "flair")

VIEW_AXES = {"axial": 2, "coronal": 1, "sagittal": 0}
"""The axis of an RAS volume that each view slices."""

FRAME = (240, 240, 160)
"""BraTS's grid as the multi-view paper pads it. Supplementary patches lie at fixed places in it."""


class Tissue(IntEnum):
    """A network's classes, in order. With four classes, `NECROSIS` includes the non-enhancing core."""

    BACKGROUND = 0
    NECROSIS = 1
    OEDEMA = 2
    ENHANCING = 3
    NON_ENHANCING = 4


REGIONS = {
    "wt": (Tissue.NECROSIS, Tissue.OEDEMA, Tissue.ENHANCING, Tissue.NON_ENHANCING),
    "tc": (Tissue.NECROSIS, Tissue.ENHANCING, Tissue.NON_ENHANCING),
    "et": (Tissue.ENHANCING,),
}
"""Whole tumour, tumour core and enhancing tumour."""

SCHEMES = {
    "brats2015": {1: Tissue.NECROSIS, 2: Tissue.OEDEMA, 3: Tissue.NON_ENHANCING, 4: Tissue.ENHANCING},
    "brats2021": {1: Tissue.NECROSIS, 2: Tissue.OEDEMA, 4: Tissue.ENHANCING},
    "brats2023": {1: Tissue.NECROSIS, 2: Tissue.OEDEMA, 3: Tissue.ENHANCING},
    # 4 is the resection cavity, which lies outside every region.
    "brats2024": {1: Tissue.NECROSIS, 2: Tissue.OEDEMA, 3: Tissue.ENHANCING, 4: Tissue.BACKGROUND},
    "decathlon": {1: Tissue.OEDEMA, 2: Tissue.NECROSIS, 3: Tissue.ENHANCING},
}
"""What each non-zero value of a label file means."""

DEFAULT_SCHEME = "brats2023"


def region_classes(region: str, classes: int) -> list[int]:
    """Which of a network's `classes` output channels make up `region`."""
    return [int(tissue) for tissue in REGIONS[region] if tissue < classes]


def to_tissues(values: np.ndarray, scheme: str) -> np.ndarray:
    """The tissue map of integer label `values` (any shape), all of which belong to `scheme`."""
    return _relabelled(values, SCHEMES[scheme])


def from_tissues(tissues: np.ndarray, scheme: str) -> np.ndarray:
    """A tissue map (any shape) as the uint8 values of `scheme`."""
    values = {int(tissue): value for value, tissue in SCHEMES[scheme].items() if tissue}
    values.setdefault(Tissue.NON_ENHANCING, values[Tissue.NECROSIS])
    return _relabelled(tissues, values)


def region_mask(tissues: np.ndarray, region: str) -> np.ndarray:
    """Where a tissue map (any shape) lies in `region`, one of `REGIONS`."""
    mask = np.zeros_like(tissues, bool)
    for tissue in REGIONS[region]:
        mask |= tissues == tissue.value
    return mask


def _relabelled(labels: np.ndarray, new_values: dict) -> np.ndarray:
    result = np.zeros_like(labels, np.uint8)
    for old, new in new_values.items():
        result[labels == int(old)] = new
    return result
