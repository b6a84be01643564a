"""Decathlon-style data lists: JSON files that name each case's images and label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import GliofuseError
from .case import safe_id
from .description import read_json
from .entries import Kind, classify
from .exams import Exam
from .names import stem_of
from .walk import absolute

_SECTIONS = ("training", "validation", "test", "testing")
_EXAMPLE = '{"training": [{"image": "imagesTr/case.nii.gz", "label": "labelsTr/case.nii.gz"}]}'


def listed_exams(data_list: Path) -> list[Exam]:
    """The exams of all sections, with paths taken relative to the list."""
    content = read_json(data_list)
    sections = [content]
    if isinstance(content, dict):
        sections = [value for key, value in content.items() if key.strip().lower() in _SECTIONS]
    items = [item for section in sections if isinstance(section, list) for item in section]
    if not items:
        raise GliofuseError(
            f"{data_list}: lists no cases under {', '.join(_SECTIONS)}. Expected {_EXAMPLE}. "
            "If it only describes a data set, give that set's folder instead."
        )
    exams = [_exam(data_list, item) for item in items]
    # Files that are called alike in every case's folder, such as image.nii.gz, take the folder's name.
    folders = Counter(case_id for case_id, _ in {(exam.id, exam.folder) for exam in exams})
    return [replace(e, id=safe_id(e.folder.name)) if folders[e.id] > 1 and _is_generic(e.id) else e for e in exams]


def shared_id(paths: Sequence[Path]) -> str:
    """An id for files that belong together: the start that their names share, or else their folder's name."""
    entries = [classify(path) for path in paths]
    ids = {entry.case_id for entry in entries}
    if len(ids) == 1:
        return ids.pop()
    words = [stem_of(path).split("_") for path in paths]
    shared = next((n for n, column in enumerate(zip(*words, strict=False)) if len(set(column)) > 1), 0)
    return safe_id("_".join(words[0][:shared]) or entries[0].folder.name)


def is_named(exam: Exam) -> bool:
    """Whether the files themselves say which sequence they hold, and not only their order in the list."""
    return len(exam.entries) == 1 or any(entry.kind in (Kind.SEQUENCE, Kind.CHANNEL) for entry in exam.entries)


def _exam(data_list: Path, item: Any) -> Exam:
    fields = {key.strip().lower(): value for key, value in item.items()} if isinstance(item, dict) else {"image": item}
    images, labels = (value if isinstance(value, list) else [value] for value in map(fields.get, ("image", "label")))
    labels = [label for label in labels if label]
    if not images or not all(isinstance(text, str) and text.strip() for text in images + labels):
        raise GliofuseError(f"{data_list}: the entry {item} names no image, or not by a path. Expected {_EXAMPLE}.")
    paths = [_path(data_list, text) for text in images]
    entries = [classify(path) for path in paths]
    return Exam(shared_id(paths), entries[0].folder, entries, [_path(data_list, text) for text in labels])


def _path(data_list: Path, text: str) -> Path:
    return absolute(data_list.parent / text.strip().replace("\\", "/"))


def _is_generic(case_id: str) -> bool:
    return not any(character.isdigit() for character in case_id)
