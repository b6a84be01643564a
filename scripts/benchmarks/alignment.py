"""How well the clinical stage brings moved sequences back into line, and what is left of the Dice."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from nibabel import affines
from scipy import ndimage

from ..api import segment
from ..cases import Case, find_cases, read_labels, read_truth
from ..clinical import DicomFinder, prepare_exam
from ..clinical.registration import centre_of
from ..clinical.volumes import Volume, read_source
from ..metrics import dice_scores
from .scanner import write_exam

COLUMNS = ("Case", "Mean error", "Largest error", "Mean error from rest", "Dice at rest", "Dice after motion")


class Recovery(NamedTuple):
    """One case's result. The errors are the mean and the largest over the brain, in its worst sequence.

    They include any misalignment that the case had before it was moved. `error_from_rest_mm` does not: it is the mean
    distance from where the registration puts the exam at rest.
    """

    case: str
    mean_error_mm: float
    largest_error_mm: float
    error_from_rest_mm: float
    unmoved_dice: float
    moved_dice: float


def recoveries(data: Path, count: int = 5) -> Iterator[Recovery]:
    """Scan `count` labelled cases, spread through `data`, once at rest and once moving, and segment both exams.

    The exam at rest is segmented without registration, so it stands for a perfect alignment.
    """
    cases = [case for case in find_cases([data]).cases if case.label]
    for seed, case in enumerate(cases[:: max(len(cases) // count, 1)][:count]):
        with tempfile.TemporaryDirectory() as scratch:
            yield _recovery(case, seed, Path(scratch))


def rows(data: Path) -> Iterator[list[str]]:
    """A row for each case, and one for their mean."""
    found = []
    for recovery in recoveries(data):
        found.append(recovery)
        yield _row(recovery.case, recovery[1:])
    yield _row("Mean", np.mean([recovery[1:] for recovery in found], axis=0))


def _row(name: str, figures: Sequence[float]) -> list[str]:
    return [name, *(f"{mm:.2f} mm" for mm in figures[:3]), *(f"{dice:.3f}" for dice in figures[3:])]


def _recovery(case: Case, seed: int, scratch: Path) -> Recovery:
    volumes = {}
    for name, source in case.images.items():
        grid, voxels, _ = read_source(source)
        volumes[name] = Volume(voxels.astype(np.float32), grid.affine)
    truth, centre = read_truth(case), centre_of(volumes["t1c"])

    dice = {}
    for name, register in {"unmoved": "never", "moved": "auto"}.items():
        motions = write_exam(scratch / name, volumes, centre, seed if name == "moved" else None)
        [result] = segment(scratch / name, scratch / register, register=register)
        mask = read_labels(scratch / register / f"{name}.nii.gz")
        to_truth = np.linalg.inv(motions["t1c"] @ truth.grid.affine) @ mask.grid.affine
        expected = ndimage.affine_transform(truth.tissues, to_truth, output_shape=mask.grid.shape, order=0)
        dice[name] = fmean(dice_scores(mask.tissues, expected).values())

    [resting] = find_cases([scratch / "unmoved"], find_dicom=DicomFinder().in_folder).cases
    at_rest = prepare_exam(resting, list(volumes), "auto", strip_skull=False).motions
    brain = affines.apply_affine(volumes["t1c"].affine, np.argwhere(volumes["t1c"].voxels)[::50])
    left = {name: np.linalg.inv(motions["t1c"]) @ found @ motions[name] for name, found in result["motions"].items()}
    errors = [_distances(brain, left[name], np.eye(4)) for name in left]
    from_rest = max(_distances(brain, left[name], at_rest[name]).mean() for name in left)
    mean, largest = max(each.mean() for each in errors), max(each.max() for each in errors)
    return Recovery(case.id, mean, largest, from_rest, dice["unmoved"], dice["moved"])


def _distances(points: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.linalg.norm(affines.apply_affine(one, points) - affines.apply_affine(other, points), axis=1)
