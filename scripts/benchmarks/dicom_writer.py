"""Volumes as a scanner would export them, for the benchmarks and the tests. The patient is made up."""

from pathlib import Path
from typing import Any

import numpy as np
from nibabel import affines

PROTOCOL: dict[str, dict[str, Any]] = {
    "t1": {"SeriesNumber": 3, "SeriesDescription": "AX T1 SE", "RepetitionTime": 550, "EchoTime": 12},
    "t2": {"SeriesNumber": 4, "SeriesDescription": "AX T2 FSE", "RepetitionTime": 4200, "EchoTime": 102},
    "flair": {"SeriesNumber": 5, "SeriesDescription": "COR FLAIR", "RepetitionTime": 9000, "EchoTime": 120},
    "t1c": {"SeriesNumber": 8, "SeriesDescription": "3D T1 +C", "RepetitionTime": 8, "EchoTime": 3},
}


def write_series(folder: Path, voxels: np.ndarray, affine: np.ndarray, study: str = "1", **tags: Any) -> list[Path]:
    """Write (columns, rows, slices) `voxels`, whose `affine` leads to RAS mm, as one MR file a slice, in that order.

    Series with the same `study` share their study and frame of reference. `tags` are set last, and None removes one.
    """
    from pydicom import dataset, uid

    lps = np.diag([-1, -1, 1, 1]) @ affine
    spacing = affines.voxel_sizes(lps)
    shared = {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "PatientName": "Test^Phantom",
        "PatientID": "ID-4711-X",
        "PatientBirthDate": "19010203",
        "StudyInstanceUID": uid.generate_uid(entropy_srcs=["study", study]),
        "FrameOfReferenceUID": uid.generate_uid(entropy_srcs=["frame", study]),
        "SeriesInstanceUID": uid.generate_uid(),
        "ImageOrientationPatient": _decimals((lps[:3, :2] / spacing[:2]).T.ravel()),
        "PixelSpacing": _decimals(spacing[1::-1]),
        "SliceThickness": _decimals(spacing)[2],
        "Columns": voxels.shape[0],
        "Rows": voxels.shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 0,
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, pixels in enumerate(np.rint(voxels.T).clip(0, 2**16 - 1).astype("<u2")):
        file = dataset.Dataset()
        own = {
            "SOPInstanceUID": uid.generate_uid(),
            "InstanceNumber": index + 1,
            "ImagePositionPatient": _decimals(affines.apply_affine(lps, (0, 0, index))),
            "PixelData": pixels.tobytes(),
        }
        for keyword, value in (shared | own | tags).items():
            if value is not None:
                setattr(file, keyword, value)
        file.file_meta = dataset.FileMetaDataset()
        file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        paths.append(folder / f"IM{tags.get('SeriesNumber', 0)}_{index + 1}")
        file.save_as(paths[-1], enforce_file_format=True)
    return paths


def _decimals(numbers: np.ndarray) -> list[str]:
    return [f"{number:.6f}" for number in numbers]
