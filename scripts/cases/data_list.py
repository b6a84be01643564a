"""Decathlon-style data lists: JSON files that name each case's images and label."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import GliofuseError
from ..paths import absolute
from .case import safe_id
from .description import read_json
from .entries import Entry, classify
from .exams import Exam
from .names import case_in, stem_of

_SECTIONS = {"training": None, "validation": "validation", "test": "test", "testing": "test"}
_EXAMPLE = '{"training": [{"image": "imagesTr/case.nii.gz", "label": "labelsTr/case.nii.gz"}]}'


def listed_exams(data_list: Path) -> list[Exam]:
    """The exams of all sections, with paths taken relative to the list."""
    content = read_json(data_list)
    named = content.items() if isinstance(content, dict) else [("training", content)]
    sections = [(_SECTIONS[name], value) for key, value in named if (name := key.strip().lower()) in _SECTIONS]
    items = [(item, section) for section, value in sections if isinstance(value, list) for item in value]
    if not items:
        raise GliofuseError(
            f"{data_list}: lists no cases under {', '.join(_SECTIONS)}. Expected {_EXAMPLE}. "
            "If it only describes a data set, give that set's folder instead."
        )
    return [_exam(data_list, item, section) for item, section in items]


def shared_id(entries: Sequence[Entry]) -> str:
    """An id for files that belong together: the start that their names share, or else their folder's name."""
    ids = {entry.case_id for entry in entries}
    if len(ids) == 1:
        return ids.pop()
    words = [stem_of(entry.path).split("_") for entry in entries]
    shared = next((n for n, column in enumerate(zip(*words, strict=False)) if len(set(column)) > 1), 0)
    return safe_id(case_in("_".join(words[0][:shared])) or entries[0].folder.name)


def _exam(data_list: Path, item: Any, section: str | None) -> Exam:
    fields = {key.strip().lower(): value for key, value in item.items()} if isinstance(item, dict) else {"image": item}
    images, labels = _as_list(fields.get("image")), _as_list(fields.get("label"))
    if not images or not all(isinstance(text, str) and text.strip() for text in images + labels):
        raise GliofuseError(f"{data_list}: the entry {item} names no image, or not by a path. Expected {_EXAMPLE}.")
    entries = [classify(_path(data_list, text)) for text in images]
    label_paths = [_path(data_list, text) for text in labels]
    return Exam(shared_id(entries), entries[0].folder, entries, label_paths, section=section)


def _as_list(value: Any) -> list[Any]:
    if not value:
        return []
    return value if isinstance(value, list) else [value]


def _path(data_list: Path, text: str) -> Path:
    return absolute(data_list.parent / text.strip().replace("\\", "/"))
