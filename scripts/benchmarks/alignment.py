"""How well the clinical stage brings moved sequences back into line, and what is left of the Dice."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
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
from ..clinical.volumes import UNMOVED, Volume, read_source
from ..metrics import dice_scores
from .scanner import in_another_contrast, write_exam
from .second_opinion import motion_by_gradients

COLUMNS = (
    "Case",
    *("From release", "Largest from release", "Release's own", "From second opinion", "From rest", "Exact pairs"),
    *("Dice at rest", "Dice after motion"),
)
Motions = dict[str, np.ndarray]


class Recovery(NamedTuple):
    """One case's result. A distance is the mean over the brain, unless it says otherwise, in the worst sequence."""

    case: str
    from_release_mm: float
    """From the registered exam to the case as released, which may be misaligned itself."""
    largest_from_release_mm: float
    releases_own_mm: float
    """From the case as released to the second opinion on it."""
    from_second_opinion_mm: float
    from_rest_mm: float
    """From the registered exam to the registration of the exam at rest."""
    exact_mm: float
    """The error where all sequences are made from the T1c, so that the truth is exact."""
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
    return [name, *(f"{mm:.2f} mm" for mm in figures[:-2]), *(f"{dice:.3f}" for dice in figures[-2:])]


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

    registered = _left_over(motions, result["motions"])
    released = dict.fromkeys(registered, UNMOVED)
    second = {name: motion_by_gradients(volumes["t1c"], volumes[name]) for name in registered}
    copies = {name: in_another_contrast(volumes["t1c"], index) for index, name in enumerate(registered)}
    exact_motions = write_exam(scratch / "exact", volumes | copies, centre, seed)
    exact = _left_over(exact_motions, _registration_of(scratch / "exact"))
    brain = affines.apply_affine(volumes["t1c"].affine, np.argwhere(volumes["t1c"].voxels)[::50])

    def apart(one: Motions, other: Motions, summary: Callable[[np.ndarray], float] = np.mean) -> float:
        offsets = (affines.apply_affine(one[name], brain) - affines.apply_affine(other[name], brain) for name in one)
        return max(summary(np.linalg.norm(each, axis=1)) for each in offsets)

    return Recovery(
        case.id,
        from_release_mm=apart(registered, released),
        largest_from_release_mm=apart(registered, released, np.max),
        releases_own_mm=apart(released, second),
        from_second_opinion_mm=apart(registered, second),
        from_rest_mm=apart(registered, _registration_of(scratch / "unmoved")),
        exact_mm=apart(exact, released),
        unmoved_dice=dice["unmoved"],
        moved_dice=dice["moved"],
    )


def _registration_of(exam: Path) -> Motions:
    [case] = find_cases([exam], find_dicom=DicomFinder().in_folder).cases
    return prepare_exam(case, list(case.images), "auto", strip_skull=False).motions


def _left_over(made: Motions, found: Motions) -> Motions:
    """What remains of the motions that were `made` after those that were `found`, in the space of the released case."""
    return {name: np.linalg.inv(made["t1c"]) @ motion @ made[name] for name, motion in found.items()}
