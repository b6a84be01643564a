"""What each image file is, judged by its name, its folder and its header."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ..brats import SEQUENCES
from ..errors import GliofuseError
from .case import safe_id
from .formats import MAX_VOLUMES, read_header
from .header import MAP, Header
from .names import Name, case_folder, case_in, is_labels_folder, is_nifti, parse, parse_numbered, stem_of


class Kind(Enum):
    SEQUENCE = auto()
    CHANNEL = auto()
    """One of nnU-Net's numbered files."""
    STACK = auto()
    """A 4D file."""
    LABEL = auto()
    OUR_MASK = auto()
    OUR_MAP = auto()
    UNREADABLE = auto()
    """A file that could be anything: its name says nothing, and it does not open."""
    UNKNOWN = auto()


@dataclass(frozen=True)
class Entry:
    """One image file. `folder` is its case's, and `ours` says that it bears our header tag."""

    path: Path
    kind: Kind
    name: Name
    folder: Path
    ours: bool = False

    @property
    def case_id(self) -> str:
        return safe_id(self.name.prefix or self.folder.name)


def classify(path: Path) -> Entry:
    stem = stem_of(path)
    name, whole, numbered = parse(stem), Name(case_in(stem), None), parse_numbered(stem)
    # Only NIfTI can bear our tag, so a name that says enough spares loading ITK.
    header = _header_if_readable(path) if is_nifti(path) or name.role is None else None
    tag = header.tag if header else None
    stacked = header is not None and 1 < header.volumes <= MAX_VOLUMES
    # In `seg_study_7`, a scan's or an output's name, the word is only part of the case's id.
    named_label = name.role in ("label", "mask") and not numbered and not (name.tail and (tag or stacked))

    if tag and tag.content == MAP:
        return Entry(path, Kind.OUR_MAP, whole, path.parent, ours=True)
    if name.role in SEQUENCES and not numbered and not tag:
        return Entry(path, Kind.SEQUENCE, name, case_folder(path))
    if named_label:
        return Entry(path, Kind.LABEL, name, case_folder(path), ours=bool(tag))
    if is_labels_folder(path.parent) and name.role != "prediction":
        return Entry(path, Kind.LABEL, whole, path.parent, ours=bool(tag))
    if tag:
        return Entry(path, Kind.OUR_MASK, whole, path.parent, ours=True)
    if stacked and name.role != "prediction":
        return Entry(path, Kind.STACK, whole, path.parent)
    if numbered:
        return Entry(path, Kind.CHANNEL, Name(case_in(numbered[0]), None), path.parent)
    return Entry(path, Kind.UNKNOWN if header or name.role else Kind.UNREADABLE, name, path.parent)


def _header_if_readable(path: Path) -> Header | None:
    try:
        return read_header(path)
    except GliofuseError:
        return None
