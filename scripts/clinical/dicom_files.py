"""What a DICOM file's header says of its slices: one in classic DICOM, and many in enhanced DICOM."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .privacy import IDENTITY_TAGS, discreetly

_SUFFIXES = (".dcm", ".ima")
_MAGIC_AT, _MAGIC = 128, b"DICM"
_NO_AGENT = ("", "no", "none", "n", "0")


@dataclass(frozen=True)
class DicomSlice:
    """Lengths are in mm, times in ms, and places in DICOM's LPS. A number that the file lacks is NaN."""

    path: Path
    frame: int
    """Its index among the `frames` of its file."""
    frames: int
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
    started: str = field(repr=False)
    """The series' date and time, in an order that sorts; or empty."""
    rescale: tuple[float, float]
    """Slope and intercept."""
    size: tuple[float, float]
    """Columns and rows."""
    pixel_spacing: tuple[float, ...]
    """Between columns and between rows."""
    slice_spacing: float
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    """The direction in which the column index grows, then that of the row index."""

    @property
    def normal(self) -> np.ndarray:
        """The direction in which slices are stacked."""
        return np.cross(self.orientation[:3], self.orientation[3:])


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


def read_slices(path: Path) -> list[DicomSlice] | None:
    """The file's slices; none if it is no image, as a scanner's index or raw data; and None if it is damaged."""
    with discreetly():
        import pydicom

        try:
            file = pydicom.dcmread(path, stop_before_pixels=True, force=True)
            if "Rows" not in file:
                kind = file.get("SOPClassUID") or file.file_meta.MediaStorageSOPClassUID
                return None if "Image Storage" in kind.name else []
            return [_described(path, frame, tags) for frame, tags in enumerate(_tags_by_frame(file))]
        except Exception:  # pydicom raises many kinds, and their messages may quote the patient's tags.
            return None


def _tags_by_frame(file: Any) -> list[list[Any]]:
    """For each frame, the data sets that describe it, with the most specific first."""
    if file.get("Modality") != "MR" or "PerFrameFunctionalGroupsSequence" not in file:
        return [[file]]

    def items(groups: Any) -> list[Any]:
        public = (groups[tag] for tag in sorted(groups.keys()) if not tag.is_private)
        return [item for group in public if group.VR == "SQ" for item in group.value]

    shared = [item for groups in file.get("SharedFunctionalGroupsSequence", ()) for item in items(groups)]
    return [[*items(groups), *shared, file] for groups in file.PerFrameFunctionalGroupsSequence]


def _described(path: Path, frame: int, data_sets: list[Any]) -> DicomSlice:
    from pydicom.tag import Tag

    file = data_sets[-1]

    def values(*keywords: str) -> list[Any]:
        """Those of the first keyword that is there. Enhanced DICOM has other names for some."""
        for element in (each[tag] for tag in map(Tag, keywords) for each in data_sets if tag in each):
            return list(element.value) if element.VM > 1 else [element.value] * element.VM
        return []

    def text(keyword: str) -> str:
        return " ".join(map(str, values(keyword))).strip()

    def numbers(count: int, *keywords: str) -> tuple[float, ...]:
        try:
            found = tuple(map(float, values(*keywords)))
        except ValueError:
            found = ()
        return found if len(found) == count else (math.nan,) * count

    def number(*keywords: str) -> float:
        return numbers(1, *keywords)[0]

    slope, intercept = number("RescaleSlope"), number("RescaleIntercept")
    names_agent = text("ContrastBolusAgent").lower() not in _NO_AGENT
    return DicomSlice(
        path=path,
        frame=frame,
        frames=int(file.get("NumberOfFrames") or 1),
        identity=tuple(text(keyword).rstrip("^") for keyword in IDENTITY_TAGS),
        study_uid=str(file.StudyInstanceUID),
        series_uid=str(file.SeriesInstanceUID),
        instance_uid=str(file.SOPInstanceUID),
        series_number=number("SeriesNumber"),
        instance_number=number("InstanceNumber"),
        images_in_acquisition=number("ImagesInAcquisition"),
        modality=text("Modality"),
        description=text("SeriesDescription") or text("ProtocolName"),
        image_type=tuple(
            str(value).upper() for value in values("FrameType", "ImageType") + values("ComplexImageComponent")
        ),
        technique=tuple(map(str, values("ScanningSequence"))),
        has_contrast_agent=names_agent or text("ContrastBolusAgentAdministered") == "YES",
        repetition_time=number("RepetitionTime"),
        echo_time=number("EffectiveEchoTime", "EchoTime"),
        inversion_time=number("InversionTimes", "InversionTime"),
        started=text("SeriesDate") + text("SeriesTime") if text("SeriesDate") and text("SeriesTime") else "",
        rescale=(slope if abs(slope) > 0 else 1.0, 0.0 if math.isnan(intercept) else intercept),
        size=(number("Columns"), number("Rows")),
        pixel_spacing=numbers(2, "PixelSpacing")[::-1],
        slice_spacing=abs(number("SpacingBetweenSlices")),
        position=numbers(3, "ImagePositionPatient"),
        orientation=numbers(6, "ImageOrientationPatient"),
    )
