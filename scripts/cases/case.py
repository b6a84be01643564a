"""What a case is: the files of one exam, none of them read yet."""

import hashlib
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ..errors import GliofuseError
from ..files import file_digest


@dataclass(frozen=True)
class Source:
    """Where one sequence lies: a 3D file, volume number `channel` of a 4D file, or a DICOM series in a folder."""

    path: Path
    channel: int | None = None
    slices: tuple[Path, ...] = ()
    """A DICOM series' files, in order. They may be named after the patient, so they are never shown or recorded."""
    title: str | None = None
    """A DICOM series' number and description."""

    def __str__(self) -> str:
        if self.title:
            return f"{self.path} ({self.title})"
        return str(self.path) if self.channel is None else f"{self.path} (channel {self.channel})"

    def digest(self) -> str:
        """The SHA-256 of the file, or of those of the series' files."""
        if self.slices:
            return hashlib.sha256("".join(map(file_digest, self.slices)).encode()).hexdigest()
        return file_digest(self.path)


@dataclass(frozen=True)
class Case:
    """One exam: its sequences by name, its label file if it has one, and the user's word on that file's scheme."""

    id: str
    images: dict[str, Source]
    label: Path | None = None
    scheme: str | None = None
    rival_labels: tuple[Path, ...] = ()
    """The candidates when there are several. `label` is then None: the case can be segmented, but not scored."""
    data_list: Path | None = None
    """The list that named the case. Like a dataset.json, it may say what the label values mean."""
    section: str | None = None
    """Either "validation" or "test", where a data list or the Decathlon's `imagesTs` folder sets the case apart."""
    brain_mask: Path | None = None

    @property
    def files(self) -> list[Path]:
        """The image files, or the folders of DICOM series, sorted and each once."""
        return sorted({source.path for source in self.images.values()})

    @property
    def reference(self) -> Source:
        """The sequence on whose grid the mask lies: the T1c, or else the first."""
        return self.images.get("t1c") or next(iter(self.images.values()))

    def contents(self) -> dict[str, list]:
        """The digest and channel of each sequence and any brain mask. They stay the same when the files move."""
        sources = {**self.images, **({"brain_mask": Source(self.brain_mask)} if self.brain_mask else {})}
        return {name: [source.digest(), source.channel] for name, source in sorted(sources.items())}

    def require_label(self) -> Path:
        """The label file, or an error that says why there is none."""
        if self.rival_labels:
            raise GliofuseError(
                f"Several files could be the label of {self.id}: {' and '.join(map(str, self.rival_labels))}. "
                "Keep one and move the others away."
            )
        if self.label is None:
            raise GliofuseError(
                f"{self.id} has no label file, which training and scoring need. Put {self.id}_seg.nii.gz beside its "
                f"scans, or {self.id}.nii.gz in a folder named labels or labelsTr."
            )
        return self.label


@dataclass(frozen=True)
class Problem:
    """Why the case with the id `case` cannot be used."""

    case: str
    message: str


@dataclass(frozen=True)
class Findings:
    """The usable cases and the faulty ones, each sorted by id, and what was assumed or passed over."""

    cases: list[Case]
    problems: list[Problem]
    notes: list[str]


def safe_id(name: str) -> str:
    """Part of a file's or folder's name, made fit to name a visible file and to be written as UTF-8."""
    return name.encode(errors="replace").decode().lstrip(".") or "case"


def id_key(case_id: str) -> str:
    """Equal for ids that would be one file name on Windows or macOS."""
    return unicodedata.normalize("NFC", case_id).casefold()
