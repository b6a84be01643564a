"""Finding, checking, reading and writing cases. `docs/data.md` describes the same from the user's side."""

from .case import Case, Findings, Problem, Source
from .find import find_cases
from .grid import Grid, require_same_grid
from .labels import Labels, outer_tissue, read_labels, read_prediction, read_truth
from .missing import MayLack
from .outputs import is_untouched_output, write_map, write_mask
from .pairs import Pair, Pairing, pair_masks
from .patients import of_same_patients, patient_of
from .scan import Scan, read_scan
from .single import case_from_files, case_of

__all__ = [
    "Case",
    "Findings",
    "Grid",
    "Labels",
    "MayLack",
    "Pair",
    "Pairing",
    "Problem",
    "Scan",
    "Source",
    "case_from_files",
    "case_of",
    "find_cases",
    "is_untouched_output",
    "of_same_patients",
    "outer_tissue",
    "pair_masks",
    "patient_of",
    "read_labels",
    "read_prediction",
    "read_scan",
    "read_truth",
    "require_same_grid",
    "write_map",
    "write_mask",
]
