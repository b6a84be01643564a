"""Our reading of a series against ITK's series reader, and our SEG as dcmqi reads it."""

import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from gliofuse import GliofuseError
from gliofuse.clinical import encode_seg
from gliofuse.clinical.volumes import read_source

from .examples import OBLIQUE, TINY, only_case, rigid, write_exam

AFFINES = {
    "oblique": OBLIQUE,
    "reversed": OBLIQUE @ np.diag([1, 1, -1, 1]),
    "sagittal": rigid((84, 5, 97), (3, -8, 20)) @ np.diag([0.8, 1.1, -3, 1]),
}


def t1c_of(folder, affine=OBLIQUE, **tags):
    write_exam(folder, dict.fromkeys(("t1", "t1c", "t2", "flair"), (TINY, affine)), **tags)
    return only_case(folder).reference


def test_a_series_is_read_as_itk_reads_it(tmp_path):
    source = t1c_of(tmp_path, AFFINES["sagittal"], RescaleSlope=2.5, RescaleIntercept=-7)
    grid, voxels, notes = read_source(source)
    sitk.WriteImage(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(source.path)), tmp_path / "itk.nii")
    assert np.allclose(grid.affine, nib.load(tmp_path / "itk.nii").affine, atol=1e-4)
    assert np.array_equal(voxels, nib.load(tmp_path / "itk.nii").get_fdata())
    assert np.array_equal(voxels, TINY[..., ::-1] * 2.5 - 7) and not notes


def test_compressed_slices_are_read_and_truncated_ones_refused(tmp_path):
    source = t1c_of(tmp_path)
    file = pydicom.dcmread(source.slices[2])
    file.compress(pydicom.uid.JPEGLSLossless)
    file.save_as(source.slices[2])
    assert np.array_equal(read_source(source)[1], TINY)
    for index in (3, 2):
        source.slices[index].write_bytes(source.slices[index].read_bytes()[:-20])
        with pytest.raises(GliofuseError, match=f"slice {index + 1} of 12 is truncated"):
            read_source(source)


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
def test_the_seg_lies_voxel_for_voxel_on_the_mask(tmp_path, affine):
    source = t1c_of(tmp_path / "exam", affine, SliceThickness=1)
    grid, voxels, _ = read_source(source)
    tissues = (voxels % 4).astype(np.uint8)
    tissues[..., [0, 4, 5]] = 0
    (tmp_path / "seg.dcm").write_bytes(encode_seg(source, tissues))

    reader = Path(sys.executable).with_name("segimage2itkimage")
    options = ["--inputDICOM", tmp_path / "seg.dcm", "--outputDirectory", tmp_path, "--outputType", "nifti"]
    subprocess.run([reader, *options], check=True, capture_output=True)
    rebuilt = np.zeros_like(tissues)
    for path in tmp_path.glob("*.nii.gz"):
        image = nib.load(path)
        labels = np.asarray(image.dataobj)
        indices = nib.affines.apply_affine(np.linalg.inv(grid.affine) @ image.affine, np.argwhere(labels))
        assert np.allclose(indices, indices.round(), atol=0.01)
        rebuilt[tuple(indices.round().astype(int).T)] = labels[labels != 0]
    assert np.array_equal(rebuilt, tissues)


@pytest.mark.parametrize("tumour", [0, 3])
def test_the_seg_is_coded_and_refers_to_its_series_even_if_that_is_anonymised(tmp_path, tumour):
    source = t1c_of(tmp_path, PatientBirthDate=None, PatientName=None)
    (tmp_path / "seg").write_bytes(encode_seg(source, np.full(TINY.shape, tumour, np.uint8)))
    seg, slices = pydicom.dcmread(tmp_path / "seg"), [pydicom.dcmread(path) for path in source.slices]
    meanings = [segment.SegmentedPropertyTypeCodeSequence[0].CodeMeaning for segment in seg.SegmentSequence]
    assert meanings == ["Necrosis", "Edema", "Enhancing Lesion"]
    for keyword in ("PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert seg.get(keyword) == slices[0].get(keyword)
    [series] = seg.ReferencedSeriesSequence
    assert series.SeriesInstanceUID == slices[0].SeriesInstanceUID
    referenced = {each.ReferencedSOPInstanceUID for each in series.ReferencedInstanceSequence}
    assert referenced == {each.SOPInstanceUID for each in slices}
