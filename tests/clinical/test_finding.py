import shutil

import pydicom
import pytest

from gliofuse import GliofuseError
from gliofuse.benchmarks.dicom_writer import write_series
from gliofuse.clinical import DicomFinder, extras
from gliofuse.clinical.dicom_files import read_slices
from gliofuse.clinical.privacy import scrubbed
from gliofuse.clinical.recognition import late_t1_notes, sequence_of
from gliofuse.phantom import write_phantom

from .examples import OBLIQUE, TINY, find, only_case, only_fault, rigid, write_exam


def numbers(case):
    return {sequence: source.title.split()[1] for sequence, source in case.images.items()}


@pytest.mark.parametrize(
    ("description", "tags", "sequence"),
    [
        ("t1_mprage_sag_p2_iso", {}, "t1"),
        ("t1_mprage_sag_KM", {}, "t1c"),
        ("Ax FSPGR BRAVO+C", {}, "t1c"),
        ("sT1W_3D_TFE Gd", {}, "t1c"),
        ("T1 AX POST", {}, "t1c"),
        ("AX T1", {"ContrastBolusAgent": "gadobutrol"}, "t1c"),
        ("AX T1", {"ContrastBolusAgent": "NONE"}, "t1"),
        ("AX T1 PRE GAD", {"ContrastBolusAgent": "gadobutrol"}, "t1"),
        ("T1 w/o contrast", {}, "t1"),
        ("t1_se_tra ohne KM", {}, "t1"),
        ("T1 avant gado", {}, "t1"),
        ("AxT1 Dotarem", {}, "t1c"),
        ("T1 post-op", {}, "t1"),
        ("Pre-op T1 +C", {}, "t1c"),
        ("T1 w/o FS Gd", {}, "t1c"),
        ("T1 pre and post", {}, None),
        ("Ax T1 FLAIR", {"EchoTime": 24, "InversionTime": 860}, "t1"),
        ("Ax T2 FLAIR +C", {}, "flair"),
        ("t2_tirm_tra_dark-fluid", {}, "flair"),
        ("t2_spc_ir", {"EchoTime": 390, "InversionTime": 1800}, "flair"),
        ("T2W_TSE", {"EchoTime": 100}, "t2"),
        ("", {"ScanningSequence": "SE", "EchoTime": 100, "RepetitionTime": 4000}, "t2"),
        ("", {"ScanningSequence": ["EP", "SE"], "EchoTime": 100, "RepetitionTime": 4000}, None),
        ("Ax T2* GRE", {}, None),
        ("T2_FFE", {"EchoTime": 18}, None),
        ("AX T1", {"EchoTime": 100}, None),
        ("T1 POST SUB", {}, None),
        ("3-plane loc T2", {}, None),
        ("AX T1", {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, None),
        ("AX T1", {"Modality": "CT"}, None),
    ],
)
def test_sequences_are_recognised_by_description_and_timing(tmp_path, description, tags, sequence):
    [path] = write_series(tmp_path, TINY[..., :1], OBLIQUE, SeriesDescription=description, **tags)
    assert sequence_of(read_slices(path)[0]) == sequence


@pytest.mark.parametrize("flat", [False, True])
def test_an_exam_is_found_in_any_nesting_among_other_series(tmp_path, flat):
    study = tmp_path / "exam" / "DICOM" / "ST1"
    write_exam(study)
    write_series(study / "a", TINY[..., :3], OBLIQUE, SeriesNumber=1, SeriesDescription="T2 3-plane")
    write_series(study / "b/c", TINY, OBLIQUE, SeriesNumber=6, SeriesDescription="DWI b1000")
    write_series(study / "d", TINY, OBLIQUE, SeriesNumber=9, SeriesDescription="T1 +C MPR", ImageType=["DERIVED", "X"])
    shutil.copytree(study / "t2", study / "t2 again")
    (study / "notes.txt").write_text("no image")
    for index, path in enumerate(list(study.rglob("IM*")) if flat else []):
        path.rename(study / f"{index}.dcm")
    case = only_case(tmp_path / "exam")
    assert (case.id, numbers(case)) == ("exam", {"t1": "3", "t1c": "8", "t2": "4", "flair": "5"})


def test_exams_and_brats_cases_make_one_batch(tmp_path):
    write_exam(tmp_path / "a" / "DICOM", study="a", PatientID="a")
    write_exam(tmp_path / "b", study="b", PatientID="b")
    write_exam(write_phantom(tmp_path / "c", (12, 14, 10)) / "source", study="c")
    findings = find(tmp_path)
    assert [(case.id, bool(case.reference.slices)) for case in findings.cases] == [("a", 1), ("b", 1), ("c", 0)]
    assert not findings.problems


def test_rival_series_are_listed_until_the_user_names_one(tmp_path):
    write_exam(tmp_path)
    write_series(tmp_path / "more", TINY, OBLIQUE, SeriesNumber=9, SeriesDescription="COR T1 POST Phantom")
    message = only_fault(tmp_path)
    assert "series 8 and 9 could each be the t1c" in message and "--series t1c=NUMBER" in message
    assert 'series 9 "COR T1 POST ***": 12 slices' in message
    assert numbers(only_case(tmp_path, t1c=9))["t1c"] == "9"
    assert numbers(only_case(tmp_path, t1c="3d t1 +c"))["t1c"] == "8"
    assert "no series fits --series as the t1c" in only_fault(tmp_path, t1c=77)
    assert "no series fits --series as the t1c" in only_fault(tmp_path, t1=9, t1c=9)


def test_a_second_echo_and_an_embedded_localiser_are_split_off(tmp_path):
    shared = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 4, "SeriesDescription": "PD T2"}
    write_exam(tmp_path, t2=shared | {"ImagesInAcquisition": 25})
    write_series(tmp_path / "echo", TINY, OBLIQUE, EchoTime=15, **shared)
    write_series(tmp_path / "map", TINY[..., :1], rigid((90, 0, 0), (0, 0, 0)), EchoTime=200, **shared)
    t2 = only_case(tmp_path).images["t2"]
    assert (t2.title, t2.path.name, len(t2.slices)) == ('series 4b "PD T2"', "t2", 12)
    assert "series 4a and 4b could each be the t2" in only_fault(tmp_path, t2=4)


def test_a_series_with_a_stray_image_is_named_by_its_number(tmp_path):
    shared = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 4, "SeriesDescription": "unknown"}
    write_exam(tmp_path, t2=shared)
    write_series(tmp_path / "map", TINY[..., :1], rigid((90, 0, 0), (0, 0, 0)), **shared)
    assert len(only_case(tmp_path, t2=4).images["t2"].slices) == 12


def test_a_scanners_index_and_raw_data_are_passed_over_but_a_header_that_breaks_off_is_not(tmp_path):
    files = write_exam(tmp_path)["t2"]
    file = pydicom.dcmread(files[0], stop_before_pixels=True)
    del file.Rows
    file.save_as(tmp_path / "t2/broken")
    assert "broken is damaged" in only_fault(tmp_path)
    file.SOPClassUID = pydicom.uid.RawDataStorage
    file.save_as((tmp_path / "t2/broken").rename(tmp_path / "t2/XX_0001"))
    file.clear()
    file.file_meta.MediaStorageSOPClassUID = pydicom.uid.MediaStorageDirectoryStorage
    file.FileSetID = "PHILIPS"
    file.save_as(tmp_path / "t2/DIRFILE")
    assert numbers(only_case(tmp_path))["t2"] == "4"


@pytest.mark.parametrize(("time", "warnings"), [("091500", 0), ("101500.25", 1), (None, 0)])
def test_a_t1_that_followed_the_t1c_gets_a_warning(tmp_path, time, warnings):
    write_exam(tmp_path, SeriesDate="20200101", t1c={"SeriesTime": "100000"}, t1={"SeriesTime": time})
    assert len(late_t1_notes(only_case(tmp_path).images)) == warnings


@pytest.mark.parametrize(
    ("lost", "tags", "fault"),
    [
        (slice(5, 6), {}, "missing or unevenly spaced: after slice 5 of 11 comes a step of 3.00 mm"),
        (slice(11, 12), {"ImagesInAcquisition": 12}, "there are 11, but their headers announce 12"),
        (slice(0, 12, 2), {"SpacingBetweenSlices": 1.5}, "every other slice is missing"),
        (slice(0), {"ImagePositionPatient": [1, 2, 3]}, "several images at one place"),
        (slice(0), {"ImageOrientationPatient": None}, "no stack of slices"),
        (slice(0), {"NumberOfFrames": 30}, "a plain stack of slices is needed"),
        (slice(0), {"PatientID": "other"}, "2 patients, going by the patient's id"),
        (slice(0), {"PatientName": "Test^Other", "StudyInstanceUID": "1.2"}, "2 patients, going by the patient's name"),
        (slice(0), {"StudyInstanceUID": "1.2"}, "2 studies"),
    ],
)
def test_a_faulty_exam_is_refused(tmp_path, lost, tags, fault):
    for path in write_exam(tmp_path, flair=tags)["flair"][lost]:
        path.unlink()
    assert fault in only_fault(tmp_path, flair=5)


def test_a_damaged_file_is_named_without_the_patient(tmp_path):
    last = write_exam(tmp_path)["t2"][-1]
    last.rename(last.with_name("TEST_PHANTOM.MR.0012.IMA")).write_bytes(bytes(128) + b"DICM")
    assert "***.MR.0012.IMA is damaged" in only_fault(tmp_path)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("MUELLER_LUDEN.MR.12", "***_***.MR.12"),
        ("Muller T1 obrien", "*** T1 ***"),
        ("luden T1", "*** T1"),
        ("T2 ab_0042", "T2 ***"),
        ("03021901 03.02.01 1901_02_03", "*** *** ***"),
        ("AX T1 0.9x0.9 3.0 job 42", "AX T1 0.9x0.9 3.0 job 42"),
    ],
)
def test_the_patient_is_blanked_out_in_any_spelling(text, left):
    assert scrubbed(text, ("AB-0042", "Müller-Luden^Jo O'Brien", "19010203")) == left


@pytest.mark.parametrize(("folder", "warnings"), [("PHANTOM_TEST", 1), ("ID_4711_X", 1), ("exam 20200101", 0)])
def test_a_folder_that_is_named_after_the_patient_gets_a_warning(tmp_path, folder, warnings):
    write_exam(tmp_path / folder)
    assert sum("rename the folder" in note for note in find(tmp_path / folder).notes) == warnings


def test_series_may_be_given_as_folders(tmp_path):
    write_exam(tmp_path / "exam", SeriesDescription="", flair={"StudyInstanceUID": "1.2"})
    folders = {name: tmp_path / "exam" / name for name in ("t1", "t1c", "t2", "flair")}
    assert numbers(DicomFinder().from_series_folders(folders)) == {"t1": "3", "t1c": "8", "t2": "4", "flair": "5"}
    with pytest.raises(GliofuseError, match="holds 4 MR series"):
        DicomFinder().from_series_folders(folders | {"t2": tmp_path})
    write_series(tmp_path / "ct", TINY, OBLIQUE, Modality="CT")
    with pytest.raises(GliofuseError, match="holds 0 MR series"):
        DicomFinder().from_series_folders(folders | {"t2": tmp_path / "ct"})


def test_a_missing_reader_is_refused_with_the_install_command(tmp_path, monkeypatch):
    write_exam(tmp_path)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert "pip install pydicom" in only_fault(tmp_path)
