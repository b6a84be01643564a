"""Scoring any tool's masks against their truths. No network runs, so PyTorch is not loaded."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from nibabel import orientations

from .boxes import bounding_box
from .cases import Labels, Pair, pair_masks, read_prediction, read_scan, read_truth
from .enhancement import enhancement_warnings, measurable
from .errors import GliofuseError, explained
from .files import hold_folder
from .label_survey import label_facts, survey_labels
from .ledger import Ledger
from .messages import counted, say
from .metrics import region_volumes, score_case, score_miss
from .progress import Progress
from .report import draw_planes, tumour_centre
from .results import Entry, finished, outcome_line, require_free, write_scores

MARGIN = 20
"""Voxels shown around the tumours where there is no scan to show."""


def score_masks(
    predictions: Path, truth: Path, folder: Path, label_scheme: str | None, prediction_scheme: str | None
) -> list[Entry]:
    """Write scores.csv, summary.csv and the report into `folder`, and return an entry for each truth."""
    pairs, problems, notes = pair_masks(predictions, truth, label_scheme)
    for note in notes:
        say(note)
    if (methods := Ledger(predictions, {}, overwrite=False).count_methods()) > 1:
        say(f"Warning: the masks in {predictions} come from {methods} different weights or settings.")
    say(f"Found {counted(len(pairs) + len(problems), 'case')} to score.")
    entries: list[Entry] = [{"case": problem.case, "failure": problem.message} for problem in problems]
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(hold_folder(folder).release)
        require_free(folder, "scores.csv", "summary.csv")
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        cleanup.callback(pool.shutdown, cancel_futures=True)
        progress = Progress("Scoring")
        cleanup.callback(progress.close)
        for done, entry in enumerate(pool.map(partial(_entry, scheme=prediction_scheme), pairs), start=1):
            entries.append(entry)
            progress.advance(done / len(pairs))
            progress.note(outcome_line(entry))
        progress.close()
        entries.sort(key=lambda entry: entry["case"])
        survey_labels((entry["label_facts"] for entry in entries if "scores" in entry), label_scheme is not None)
        write_scores(folder, entries, weights=None)
    return finished(entries)


def _entry(pair: Pair, scheme: str | None) -> Entry:
    try:
        truth = read_truth(pair.truth)
        found, remarks = _prediction(pair, scheme, truth)
        predicted, spacing = np.zeros_like(truth.tissues) if found is None else found, truth.grid.spacing
        scores = score_miss(predicted.shape, spacing) if found is None else score_case(found, truth.tissues, spacing)
        missing = remarks.setdefault("missing", [])
        return {
            "case": pair.case,
            "scores": measurable(scores, missing),
            "volumes": measurable(region_volumes(predicted, truth.grid.affine), missing),
            **remarks,
            "label_facts": label_facts(truth),
            **_pictures(pair, predicted, truth),
        }
    except Exception as error:
        return {"case": pair.case, "failure": explained(error)}


def _prediction(pair: Pair, scheme: str | None, truth: Labels) -> tuple[np.ndarray | None, Entry]:
    """A prediction that is absent or unusable is a miss, so that no case drops out of a mean."""
    if pair.prediction is None:
        return None, {"warnings": ["There is no prediction, so this counts as a miss."]}
    try:
        tissues = read_prediction(pair.prediction, scheme, truth.grid).tissues
    except GliofuseError as error:
        return None, {"warnings": [], "failure": f"{error} It counts as a miss."}
    missing = Ledger(pair.prediction.parent, {}, overwrite=False).missing_from(pair.prediction)
    return tissues, {"missing": missing, "warnings": enhancement_warnings(missing)}


def _pictures(pair: Pair, predicted: np.ndarray, truth: Labels) -> dict[str, str]:
    orientation = orientations.io_orientation(truth.grid.affine)
    box, background = bounding_box(predicted | truth.tissues, MARGIN), None
    # Scores need no scan, so one that is absent or unfit only leaves the pictures without a background.
    with contextlib.suppress(GliofuseError):
        scan = read_scan(pair.truth, ["flair"])
        if scan.grid.shape == truth.grid.shape and np.allclose(scan.grid.affine, truth.grid.affine, atol=0.01):
            box, background = scan.box, orientations.apply_orientation(scan.images["flair"], orientation)
    maps = [orientations.apply_orientation(tissues[box], orientation) for tissues in (predicted, truth.tissues)]
    if not maps[0].size:
        return {}
    spacing = np.take(truth.grid.spacing, np.argsort(orientation[:, 0]))
    centre = tumour_centre(maps[1] if maps[1].any() else maps[0])
    pictures = [draw_planes(background, tissues, spacing, centre) for tissues in maps]
    return {"picture": pictures[0], "truth_picture": pictures[1]}
