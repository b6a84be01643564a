"""Deciding which label file belongs to which exam."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .case import id_key
from .entries import Entry, Kind
from .exams import Exam
from .names import is_labels_folder, stem_of

_MASKS_FOLDER = re.compile(r"masks?|segs?|segmentations?", re.I)


def attach_labels(exams: Sequence[Exam], entries: Sequence[Entry]) -> None:
    """Give each exam the files that may be its label.

    Those under the case's name count, beside the scans or in a folder of labels. Failing these, a label under any
    name counts if the case has its folder to itself.
    """
    beside: dict[tuple[Path, str], list[Entry]] = defaultdict(list)
    apart: dict[str, list[Entry]] = defaultdict(list)
    in_folder: dict[Path, list[Entry]] = defaultdict(list)
    exams_in: dict[Path, list[Exam]] = defaultdict(list)
    for exam in exams:
        exams_in[exam.folder].append(exam)
    ids = {id_key(exam.id) for exam in exams}
    for entry in entries:
        if entry.kind is Kind.LABEL and not _is_output_for(entry, ids):
            with_tail = id_key(f"{entry.case_id}_{entry.name.tail}")
            beside[entry.folder, with_tail if with_tail in ids else id_key(entry.case_id)].append(entry)
            in_folder[entry.folder].append(entry)
        if _is_filed_as_label(entry):
            stem = id_key(stem_of(entry.path))
            apart[stem if stem in ids else id_key(entry.case_id)].append(entry)

    for exam in exams:
        candidates = beside[exam.folder, id_key(exam.id)] + apart[id_key(exam.id)]
        if all(entry.name.role == "mask" for entry in candidates) and len(exams_in[exam.folder]) == 1:
            odd = [entry for entry in in_folder[exam.folder] if _may_be_misnamed(entry, exam)]
            candidates = odd or candidates
            if len(odd) == 1:
                exam.notes.append(f"{odd[0].path}: taken as the label of {exam.id}, the only case in its folder.")
        certain = [entry for entry in candidates if entry.name.role != "mask"]
        exam.labels = list({entry.path.resolve(): entry.path for entry in certain or candidates}.values())


def _is_output_for(entry: Entry, ids: set[str]) -> bool:
    """The mask that we wrote for a case called `x_seg` only looks like a label."""
    return entry.ours and id_key(stem_of(entry.path)) in ids


def _is_filed_as_label(entry: Entry) -> bool:
    folder = entry.path.parent
    if entry.kind is Kind.LABEL and (is_labels_folder(folder) or _is_bids_derivative(entry)):
        return True
    return entry.kind in (Kind.LABEL, Kind.UNKNOWN) and _is_in_masks_folder(entry)


def _is_in_masks_folder(entry: Entry) -> bool:
    expected = entry.name.role in (None, "label", "mask")
    return expected and not entry.ours and bool(_MASKS_FOLDER.fullmatch(entry.path.parent.name))


def _is_bids_derivative(entry: Entry) -> bool:
    return entry.name.role == "label" and entry.case_id.startswith("sub-") and "derivatives" in entry.path.parts


def _may_be_misnamed(entry: Entry, exam: Exam) -> bool:
    """`case_8_seg` beside the scans of `case_7` is another case's label, and not an oddly named one."""
    alike = re.sub(r"\d+", "0", id_key(entry.case_id)) == re.sub(r"\d+", "0", id_key(exam.id))
    return entry.name.role == "label" and not entry.ours and not (alike and entry.name.prefix)
