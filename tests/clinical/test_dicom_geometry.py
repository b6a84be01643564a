"""Our reading of a series against ITK's series reader, and our SEG as dcmqi reads it."""

import gzip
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
from gliofuse.clinical.privacy import IDENTITY_TAGS
from gliofuse.clinical.volumes import read_source

from .examples import OBLIQUE, TINY, only_case, only_fault, rigid, write_exam

AFFINES = {
    "oblique": OBLIQUE,
    "reversed": OBLIQUE @ np.diag([1, 1, -1, 1]),
    "sagittal": rigid((84, 5, 97), (3, -8, 20)) @ np.diag([0.8, 1.1, -3, 1]),
}


def t1c_of(folder, affine=OBLIQUE, **tags):
    write_exam(folder, dict.fromkeys(("t1", "t1c", "t2", "flair"), (TINY, affine)), **tags)
    return only_case(folder).reference


def as_enhanced(folder, frames, change=lambda file: None):
    """An exam whose T1c has the header of a real Philips file, cut to `frames`, and those slices of `TINY`."""
    classic = write_exam(folder)["t1c"]
    with gzip.open(Path(nib.__file__).parent / "nicom/tests/data/philips_mprage.dcm.gz") as packed:
        file = pydicom.dcmread(packed, stop_before_pixels=True)
    for keyword in (*IDENTITY_TAGS, "StudyInstanceUID", "SeriesDescription", "Rows", "Columns"):
        file[keyword] = pydicom.dcmread(classic[0])[keyword]
    file.PerFrameFunctionalGroupsSequence = [file.PerFrameFunctionalGroupsSequence[frame] for frame in frames]
    file.NumberOfFrames = len(frames)
    file.add_new("PixelData", "OW", TINY.T[frames].astype("<u2").tobytes())
    change(file)
    for path in classic:
        path.unlink()
    file.save_as(classic[0])
    return classic[0]


def assert_the_seg_lies_on_the_mask(source, folder):
    grid, voxels, _ = read_source(source)
    tissues = (voxels % 4).astype(np.uint8)
    tissues[..., [0, 4, 5]] = 0
    (folder / "seg.dcm").write_bytes(encode_seg(source, tissues))

    reader = Path(sys.executable).with_name("segimage2itkimage")
    options = ["--inputDICOM", folder / "seg.dcm", "--outputDirectory", folder, "--outputType", "nifti"]
    subprocess.run([reader, *options], check=True, capture_output=True)
    rebuilt = np.zeros_like(tissues)
    for path in folder.glob("*.nii.gz"):
        image = nib.load(path)
        labels = np.asarray(image.dataobj)
        indices = nib.affines.apply_affine(np.linalg.inv(grid.affine) @ image.affine, np.argwhere(labels))
        assert np.allclose(indices, indices.round(), atol=0.01)
        rebuilt[tuple(indices.round().astype(int).T)] = labels[labels != 0]
    assert np.array_equal(rebuilt, tissues)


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
        with pytest.raises(GliofuseError, match=f"file {index + 1} of 12 is truncated"):
            read_source(source)


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
def test_the_seg_lies_voxel_for_voxel_on_the_mask(tmp_path, affine):
    assert_the_seg_lies_on_the_mask(t1c_of(tmp_path / "exam", affine, SliceThickness=1), tmp_path)


def test_enhanced_dicom_is_read_as_itk_reads_it_and_gets_its_seg_whatever_the_order_of_frames(tmp_path):
    sitk.WriteImage(sitk.ReadImage(as_enhanced(tmp_path / "ordered", list(range(12)))), tmp_path / "itk.nii")
    as_enhanced(tmp_path / "exam", np.random.default_rng(0).permutation(12).tolist())
    source = only_case(tmp_path / "exam").reference
    grid, voxels, notes = read_source(source)
    assert np.allclose(grid.affine, nib.load(tmp_path / "itk.nii").affine, atol=1e-3)
    assert np.allclose(voxels, nib.load(tmp_path / "itk.nii").get_fdata()) and not notes
    assert_the_seg_lies_on_the_mask(source, tmp_path)


def test_compressed_enhanced_dicom_is_read(tmp_path):
    frames = list(range(12))[::-1]
    as_enhanced(tmp_path, frames, lambda file: file.compress(pydicom.uid.RLELossless))
    voxels = read_source(only_case(tmp_path).reference)[1]
    assert np.allclose(voxels / voxels.max(), TINY / TINY.max())


def test_enhanced_dicom_with_a_second_kind_of_frame_is_refused(tmp_path):
    def add_phase(file):
        file.PerFrameFunctionalGroupsSequence[-1].MRImageFrameTypeSequence[0].ComplexImageComponent = "PHASE"

    as_enhanced(tmp_path, list(range(12)), add_phase)
    assert "a plain stack of slices is needed" in only_fault(tmp_path)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_what_anonymisers_and_scanners_leave_in_tags_does_no_harm(tmp_path):
    odd = {"PatientSex": "U", "StudyDate": "00000000", "StudyTime": "xx", "SpacingBetweenSlices": 0}
    assert_the_seg_lies_on_the_mask(t1c_of(tmp_path / "exam", **odd), tmp_path)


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
