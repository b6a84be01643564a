"""A small oblique brain, and DICOM exams of it."""

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from gliofuse.benchmarks.dicom_writer import PROTOCOL, write_series
from gliofuse.cases import find_cases
from gliofuse.clinical import DicomFinder
from gliofuse.phantom import make_phantom

IDENTITY = ("Test^Phantom", "Phantom", "ID-4711-X", "19010203")
BRAIN, TISSUES = make_phantom((55, 63, 46), seed=1)
TINY = np.random.default_rng(0).integers(1, 999, (7, 5, 12))


def rigid(degrees, shift):
    return nib.affines.from_matvec(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift)


OBLIQUE = rigid((9, -6, 12), (-20, -45, -30)) @ np.diag([1.4, 1.3, 1.5, 1])
CENTRE = nib.affines.apply_affine(OBLIQUE, np.divide(TISSUES.shape, 2))


def rescanned(voxels, motion, spacing=(1.1, 1.2, 2.5), order=1):
    """Voxels and affine of a volume on `OBLIQUE` that has moved, on an upright LPS grid."""
    shape = np.round(np.array([104, 110, 96]) / spacing).astype(int)
    matrix = np.diag(np.multiply(spacing, (-1, -1, 1)))
    affine = nib.affines.from_matvec(matrix, CENTRE - matrix @ shape / 2)
    to_index = np.linalg.inv(motion @ OBLIQUE) @ affine
    return ndimage.affine_transform(voxels, to_index, output_shape=tuple(shape), order=order), affine


def save_exam(folder, scans):
    """NIfTI files of `{sequence: (voxels, affine)}`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (voxels, affine) in scans.items():
        nib.Nifti1Image(voxels.astype(np.float32), affine).to_filename(folder / f"{name}.nii")
    return folder


def write_exam(folder, scans=None, study="1", **tags):
    """A folder for each series, by default of a few voxels. A sequence's name as a keyword gives its own tags."""
    scans = scans or {name: (TINY + index, OBLIQUE) for index, name in enumerate(PROTOCOL)}
    shared = {keyword: value for keyword, value in tags.items() if keyword not in PROTOCOL}
    return {
        name: write_series(folder / name, *scan, study, **(PROTOCOL[name] | shared | tags.get(name, {})))
        for name, scan in scans.items()
    }


def find(folder, **series):
    return find_cases([folder], find_dicom=DicomFinder(series=series).in_folder)


def only_case(folder, **series):
    findings = find(folder, **series)
    assert not findings.problems
    [case] = findings.cases
    return case


def only_fault(folder, **series):
    findings = find(folder, **series)
    assert not findings.cases
    [problem] = findings.problems
    assert not any(secret in problem.message for secret in IDENTITY)
    return problem.message
