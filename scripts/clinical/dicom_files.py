"""What one DICOM file's header says."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .privacy import IDENTITY_TAGS, discreetly

_SUFFIXES = (".dcm", ".ima")
_MAGIC_AT, _MAGIC = 128, b"DICM"
_NO_AGENT = ("", "no", "none", "n", "0")


@dataclass(frozen=True)
class DicomFile:
    """Lengths are in mm, times in ms, and places in DICOM's LPS. A number that the file lacks is NaN."""

    path: Path
    identity: tuple[str, ...] = field(repr=False)
    study_uid: str
    series_uid: str
    instance_uid: str
    series_number: float
    instance_number: float
    images_in_acquisition: float
    modality: str
    description: str = field(repr=False)
    image_type: tuple[str, ...]
    technique: tuple[str, ...]
    has_contrast_agent: bool
    repetition_time: float
    echo_time: float
    inversion_time: float
    frames: int
    size: tuple[float, float]
    """Columns and rows."""
    pixel_spacing: tuple[float, ...]
    """Between columns and between rows."""
    slice_spacing: float
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    """The direction in which the column index grows, then that of the row index."""


def looks_like_dicom(path: Path) -> bool:
    """By suffix or by DICOM's mark, so that a table or a note beside a BraTS case loads no reader."""
    if path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    if path.suffix.lower() in _SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return file.read(_MAGIC_AT + len(_MAGIC))[_MAGIC_AT:] == _MAGIC
    except OSError:
        return False


def read_dicom_file(path: Path) -> DicomFile | None:
    """The file's header, or None if it is damaged."""
    with discreetly():
        import pydicom

        try:
            return _described(path, pydicom.dcmread(path, stop_before_pixels=True, force=True))
        except Exception:  # pydicom raises many kinds, and their messages may quote the patient's tags.
            return None


def _described(path: Path, tags: Any) -> DicomFile:
    def text(keyword: str) -> str:
        return str(tags.get(keyword) or "").strip()

    def values(keyword: str) -> list[Any]:
        count = tags[keyword].VM if keyword in tags else 0
        return list(tags[keyword].value) if count > 1 else [tags.get(keyword)] * count

    def numbers(keyword: str, count: int) -> tuple[float, ...]:
        try:
            found = tuple(map(float, values(keyword)))
        except ValueError:
            found = ()
        return found if len(found) == count else (math.nan,) * count

    def number(keyword: str) -> float:
        return numbers(keyword, 1)[0]

    return DicomFile(
        path=path,
        identity=tuple(text(keyword).rstrip("^") for keyword in IDENTITY_TAGS),
        study_uid=str(tags.StudyInstanceUID),
        series_uid=str(tags.SeriesInstanceUID),
        instance_uid=str(tags.SOPInstanceUID),
        series_number=number("SeriesNumber"),
        instance_number=number("InstanceNumber"),
        images_in_acquisition=number("ImagesInAcquisition"),
        modality=text("Modality"),
        description=text("SeriesDescription") or text("ProtocolName"),
        image_type=tuple(str(value).upper() for value in values("ImageType")),
        technique=tuple(map(str, values("ScanningSequence"))),
        has_contrast_agent=text("ContrastBolusAgent").lower() not in _NO_AGENT,
        repetition_time=number("RepetitionTime"),
        echo_time=number("EchoTime"),
        inversion_time=number("InversionTime"),
        frames=int(tags.get("NumberOfFrames") or 1),
        size=(number("Columns"), number("Rows")),
        pixel_spacing=numbers("PixelSpacing", 2)[::-1],
        slice_spacing=abs(number("SpacingBetweenSlices")),
        position=numbers("ImagePositionPatient", 3),
        orientation=numbers("ImageOrientationPatient", 6),
    )
