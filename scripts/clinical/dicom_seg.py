"""A tissue map as a DICOM Segmentation of its source series."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..brats import DEFAULT_SCHEME, from_tissues
from ..cases import Source
from ..errors import GliofuseError
from ..version import VERSION
from .dicom_files import DicomSlice
from .dicom_pixels import slices_in
from .extras import require_package
from .privacy import IDENTITY_TAGS, discreetly, scrubbed
from .series import in_order

SEGMENTS = (
    ("Necrosis or non-enhancing core", ("6574001", "SCT", "Necrosis"), (56, 76, 31)),
    ("Oedema", ("79654002", "SCT", "Edema"), (65, -4, -54)),
    ("Enhancing tumour", ("C113842", "NCIt", "Enhancing Lesion"), (82, 8, 84)),
)
"""The label, code and CIELAB colour of segments 1 to 3, which are the values of `DEFAULT_SCHEME`."""

SEGMENTS_WITHOUT_ENHANCEMENT = (("Tumour core", ("108369006", "SCT", "Neoplasm"), SEGMENTS[0][2]), SEGMENTS[1])
"""An empty third segment would say that nothing enhances."""

_WITHOUT = "add --save_dicom_seg False"
_SERIES_NUMBER = 9001
# These may be empty but not absent, and anonymisers often remove them.
_MAY_BE_EMPTY = (*IDENTITY_TAGS, "PatientSex", "StudyDate", "StudyTime", "StudyID", "AccessionNumber")


def require_seg_writer(source: Source) -> None:
    """Refuse, before any work, to promise a SEG that cannot be written."""
    need = f"{source}: writing its DICOM SEG"
    require_package("highdicom", need, _WITHOUT)
    try:
        with discreetly():
            import highdicom  # noqa: F401
    except (ImportError, AttributeError) as error:
        raise GliofuseError(
            f"{need} needs highdicom, which does not load ({error}). Beside pydicom 2, run "
            f"`pip install 'highdicom<0.23' 'pydicom<3'`; or {_WITHOUT}."
        ) from error


def encode_seg(source: Source, tissues: np.ndarray, shows_enhancement: bool = True) -> bytes:
    """The content of a SEG file for a (columns, rows, slices) tissue map on the grid of the series `source`.

    It belongs to the series' patient and study, and so it names them.
    """
    segments = SEGMENTS if shows_enhancement else SEGMENTS_WITHOUT_ENHANCEMENT
    stored = [each for path in source.slices for each in slices_in(source, path)]
    ordered = in_order(stored)
    places = {(each.path, each.frame): index for index, each in enumerate(ordered)}
    labels = from_tissues(tissues, DEFAULT_SCHEME).T[[places[each.path, each.frame] for each in stored]]
    step_mm, content = _step_along_normal(ordered), io.BytesIO()
    with discreetly():
        try:
            _segmentation([_referable(path, step_mm) for path in source.slices], labels, segments).save_as(content)
        except Exception as error:  # highdicom raises many kinds, and their messages may quote the patient's tags.
            raise GliofuseError(
                f"{source}: no DICOM SEG can refer to it ({scrubbed(str(error), stored[0].identity)}). "
                f"Export the series with its standard tags, or {_WITHOUT}."
            ) from None
    return content.getvalue()


def _segmentation(files: list[Any], labels: np.ndarray, segments: tuple) -> Any:
    import highdicom as hd

    return hd.seg.Segmentation(
        source_images=files,
        pixel_array=np.ascontiguousarray(labels),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(number, *segment) for number, segment in enumerate(segments, start=1)],
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="gliofuse",
        manufacturer_model_name="gliofuse",
        software_versions=VERSION,
        device_serial_number="none",
        content_label="GLIOMA",
        series_description="gliofuse, for research only",
    )


def _referable(path: Path, step_mm: float) -> Any:
    """A file's header, mended where scanners and anonymisers leave what highdicom or a viewer would refuse."""
    import pydicom
    from highdicom import PatientSexValues
    from pydicom.valuerep import DA, TM

    tags = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if not tags.get("FrameOfReferenceUID"):
        raise ValueError("it has no FrameOfReferenceUID")
    parsers: dict[str, Any] = {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM, "PatientSex": PatientSexValues}
    for keyword in _MAY_BE_EMPTY:
        try:
            parsers.get(keyword, str)(tags.get(keyword))
            setattr(tags, keyword, tags.get(keyword))
        except ValueError:
            setattr(tags, keyword, None)
    measures = _shared_geometry(tags) if "PerFrameFunctionalGroupsSequence" in tags else tags
    # Readers rebuild the stack from these, which scanners omit or fill with the gap between slices.
    measures.SpacingBetweenSlices = f"{step_mm:.6f}"
    measures.SliceThickness = measures.get("SliceThickness") or measures.SpacingBetweenSlices
    return tags


def _shared_geometry(enhanced: Any) -> Any:
    """The pixel measures, once they and the orientation are where highdicom looks. Philips repeats them by frame."""
    shared, frames = enhanced.SharedFunctionalGroupsSequence[0], enhanced.PerFrameFunctionalGroupsSequence
    for keyword in ("PixelMeasuresSequence", "PlaneOrientationSequence"):
        if keyword in frames[0]:
            shared[keyword] = frames[0][keyword]
    return shared.PixelMeasuresSequence[0]


def _step_along_normal(slices: Sequence[DicomSlice]) -> float:
    return float(slices[0].normal @ np.subtract(slices[-1].position, slices[0].position)) / (len(slices) - 1)


def _description(number: int, label: str, code: tuple[str, str, str], colour: tuple[int, int, int]) -> Any:
    import highdicom as hd
    from pydicom.sr.codedict import codes

    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=hd.sr.CodedConcept("49755003", "SCT", "Morphologically Abnormal Structure"),
        segmented_property_type=hd.sr.CodedConcept(*code),
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "gliofuse", codes.DCM.ArtificialIntelligence, VERSION
        ),
        anatomic_regions=[codes.SCT.Brain],
    )
    description.RecommendedDisplayCIELabValue = list(hd.color.CIELabColor(*colour).value)
    return description
