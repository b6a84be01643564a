"""Dice on degraded copies of labelled cases. The copies are shared, and each set of weights has its own scores."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from nibabel.processing import resample_from_to

from .. import api
from ..benchmarks.measuring import print_table
from ..brats import DEFAULT_SCHEME, REGIONS
from ..cases import Case
from ..messages import counted
from . import degradations
from .cells import CHANGE_COLUMN, DICE_COLUMNS, change_cell, dice_cells
from .cohort import claim_folder, labelled_cases, warn_if_trained_on
from .copies import write_copy
from .degradations import BIAS, DEGREES, NOISE, SHIFT_MM, SLICE_MM, Degradation
from .jobs import Job, run_jobs
from .models import model_setting
from .scores import read_scores


class Condition(NamedTuple):
    """A row of the table, with the sequence that it lacks, if any."""

    title: str
    degrade: Degradation
    missing: str | None = None

    @property
    def regions(self) -> list[str]:
        """Without the T1c a mask has no enhancing label."""
        return [region for region in REGIONS if (region, self.missing) != ("et", "t1c")]


CLEAN = "clean"
CONDITIONS = {
    CLEAN: Condition("Clean", degradations.unchanged),
    "thick_slices": Condition(f"{SLICE_MM} mm axial slices", degradations.with_thick_slices),
    "bias_field": Condition(f"Bias field of up to {100 * BIAS:g} %", degradations.with_bias_field),
    "noise": Condition(f"Rician noise of {100 * NOISE:g} %", degradations.with_noise),
    "rotation": Condition(f"Head turned by {DEGREES} degrees", degradations.with_rotation),
    "misregistration": Condition(f"Sequences {SHIFT_MM} mm off the T1c", degradations.with_misregistration),
    **{
        f"no_{sequence}": Condition(f"No {title}", partial(degradations.without, sequence), sequence)
        for sequence, title in {"t1": "T1", "t1c": "T1c", "t2": "T2", "flair": "FLAIR"}.items()
    },
}


def measure_robustness(
    data: Path,
    output_dir: Path,
    model: Sequence[str],
    jobs: int,
    device: str,
    only: Collection[str] = CONDITIONS,
    correct_bias: bool = False,
) -> list[str]:
    """Score `model`, an ensemble if it names several, under the conditions in `only`. Returns those that failed."""
    from ..runs import open_model

    settings = {"model": model_setting(model), "device": device, "correct_bias": correct_bias}
    weights, cases = open_model(settings["model"]), labelled_cases(data)
    claim_folder(output_dir, test=cases)
    warn_if_trained_on(cases, weights.trained_on)
    folder = output_dir / "scores" / (f"{weights.digest}_n4" if correct_bias else weights.digest)
    names = [name for name in CONDITIONS if name == CLEAN or name in only]
    work: dict[str, Job] = {
        name: partial(_score, CONDITIONS[name], cases, output_dir / "copies" / name, folder / name, settings)
        for name in names
        if not read_scores(folder / name)
    }
    failed = run_jobs(work, jobs, output_dir / "logs")
    print(f"\nDice of {weights.label} on {counted(len(cases), 'case')}{', after N4' if correct_bias else ''}")
    print_table(["", *DICE_COLUMNS, CHANGE_COLUMN], _table_rows(names, folder))
    return failed


def _score(condition: Condition, cases: list[Case], copies: Path, folder: Path, settings: dict[str, Any]) -> None:
    scans, truths = copies / "scans", copies / "truths"
    for case in cases:
        write_copy(case, condition.degrade, scans, truths)
    allowance = {"allow_missing": [condition.missing]} if condition.missing else {}
    with tempfile.TemporaryDirectory() as scratch:
        masks = Path(scratch)
        api.segment(scans, masks, **settings, **allowance)
        for truth in truths.glob("*.nii.gz"):
            _onto_grid_of(truth, masks / truth.name)
        api.evaluate(masks, truths, folder, prediction_scheme=DEFAULT_SCHEME)


def _onto_grid_of(truth: Path, mask: Path) -> None:
    """A thick slice's labels stand for each of the truth's slices in it."""
    target: Any = nib.load(truth)
    found: Any = nib.load(mask)
    if not np.allclose(found.affine, target.affine):
        nib.save(resample_from_to(found, target, order=0, mode="nearest"), mask)


def _table_rows(names: list[str], folder: Path) -> Iterator[list[str]]:
    scored = {name: read_scores(folder / name) for name in names}
    for name, scores in scored.items():
        regions = CONDITIONS[name].regions
        yield [CONDITIONS[name].title, *dice_cells(scores, regions), change_cell(scores, scored[CLEAN], regions)]
