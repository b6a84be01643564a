"""Dice and HD95 of the three regions, against MedPy. MedPy is GPL, so it is a peer only where the user installed it."""

import importlib.util
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from ..brats import REGIONS, region_mask
from ..cases import read_labels
from ..metrics import dice_and_hd95
from .inputs import file_of
from .measuring import seconds_of
from .segmenting import speed_row

WORK = "Dice and HD95 of three regions, against MedPy"


def rows(cases: list[Path]) -> Iterator[list[str]]:
    """Each truth is scored against itself, moved by two voxels along each axis."""
    truths = [read_labels(file_of(case, "seg")).tissues for case in cases]
    pairs = [(np.roll(truth, 2, axis=(0, 1, 2)), truth) for truth in truths]
    ours = fmean(seconds_of(partial(dice_and_hd95, *pair, (1, 1, 1))) for pair in pairs)
    if importlib.util.find_spec("medpy"):
        yield speed_row(WORK, fmean(seconds_of(partial(_with_medpy, *pair)) for pair in pairs), ours)
    else:
        yield [WORK, "not installed: pip install --no-deps medpy", f"{ours:.3g} s", ""]


def _with_medpy(prediction: np.ndarray, truth: np.ndarray) -> None:
    from medpy.metric import binary

    for region in REGIONS:
        masks = region_mask(prediction, region), region_mask(truth, region)
        binary.dc(*masks)
        if masks[1].any():
            binary.hd95(*masks)
