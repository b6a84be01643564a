"""Looking through a folder, or around a file, for exams and their labels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .case import Problem, safe_id
from .entries import Entry, Kind, classify
from .exams import Exam, gather
from .label_files import attach_labels
from .names import case_folder, is_labels_folder
from .walk import Listing, lies_in, walk

_SHOWN = 5
_DECATHLON_IMAGES = ("imagesTr", "imagesTs")
_EXPECTED = (
    "Expected .nii.gz, .nii, .mha or .nrrd files named by sequence (case_t1, case_t1ce, case_t2, case_flair), "
    "numbered (case_0000 to case_0003), or one 4D file for each case."
)


@dataclass
class Survey:
    """The exams in one place, with all that was seen there."""

    listing: Listing
    entries: list[Entry]
    exams: list[Exam]

    @cached_property
    def exam_with(self) -> dict[Path, Exam]:
        """For each scan and each label, its exam."""
        return {path: exam for exam in self.exams for path in (*exam.labels, *(e.path for e in exam.entries))}

    @property
    def unused(self) -> list[Entry]:
        """The image files that belong to no exam and are no outputs of ours."""
        return [entry for entry in self.entries if entry.path not in self.exam_with and not entry.ours]


def survey_folder(folder: Path, without: Path | None = None) -> Survey:
    """All exams at any depth under `folder`, leaving out the file or folder `without` unless it holds scans."""
    listing = walk(folder)
    if without is not None:
        left_out = {path for path in listing.images if lies_in(path, without)}
        if all(classify(path).kind is not Kind.SEQUENCE for path in left_out):
            listing.images = [path for path in listing.images if path not in left_out]
    return _survey(folder, listing)


def survey_around(file: Path) -> Survey:
    """All exams in the folder of `file`'s case."""
    return _survey(case_folder(file), Listing(files_around(file)))


def files_around(file: Path) -> list[Path]:
    """The image files that have the same case folder as `file`."""
    folder = case_folder(file)
    return [
        path for path in walk(folder, depth=0 if folder == file.parent else 1).images if case_folder(path) == folder
    ]


def lost_cases(survey: Survey, output_dir: Path | None, dicom_is_read: bool = False) -> list[Problem]:
    """What stands where a case should but gave no exam, so that nobody thinks the cohort complete."""
    problems = [
        Problem(safe_id(path.name), f"{path}: could not be read ({cause}). Repair it or move it away.")
        for path, cause in survey.listing.unreadable.items()
        if path.name != "lost+found"
    ]
    problems += [
        Problem(entry.case_id, f"{entry.path}: is no 4D file of sequences, nor named or numbered as one. {_EXPECTED}")
        for entry in survey.unused
        if entry.kind is Kind.UNKNOWN and entry.folder.name in _DECATHLON_IMAGES
    ]
    case_folders = {exam.folder for exam in survey.exams}
    cohorts = {folder.parent for folder in case_folders if folder.name not in _DECATHLON_IMAGES}
    for folder, state in _folders_like_cases(survey, dicom_is_read).items():
        is_output = output_dir is not None and lies_in(folder, output_dir)
        if folder.parent in cohorts and folder not in case_folders and not is_labels_folder(folder) and not is_output:
            problems.append(Problem(safe_id(folder.name), f"{folder}: {state}. {_EXPECTED}"))
    return problems


def _folders_like_cases(survey: Survey, dicom_is_read: bool) -> dict[Path, str]:
    states = dict.fromkeys(survey.listing.empty_folders, "is empty")
    if not dicom_is_read:
        states |= {path.parent: "holds DICOM files" for path in survey.listing.others if path.suffix.lower() == ".dcm"}
    ids, unused = {exam.id for exam in survey.exams}, survey.unused
    unnamed = Counter(e.folder for e in unused if e.kind is Kind.UNKNOWN and not e.name.role and e.case_id not in ids)
    states |= {folder: "holds images whose names give no sequence" for folder, count in unnamed.items() if count > 2}
    for entry in unused:
        if entry.kind is Kind.LABEL and entry.case_id == entry.folder.name:
            states[entry.folder] = f"holds the label {entry.path.name} but no scans"
    return states


def nothing_found(place: Path, listing: Listing) -> str:
    """What was seen in a folder without cases, and what was expected."""
    files = [*listing.images, *listing.others]
    seen = f"Seen: {some_of([str(path.relative_to(place)) for path in files])}." if files else "It holds no files."
    if any(path.suffix.lower() in (".dcm", ".ima") for path in files):
        seen = "It holds DICOM, of which only MR is read, and only to segment. Convert it to NIfTI, as with dcm2niix."
    return f"{place}: no cases found. {seen} {_EXPECTED}"


def some_of(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def _survey(folder: Path, listing: Listing) -> Survey:
    entries = [classify(path) for path in listing.images]
    exams = gather(entries)
    attach_labels(exams, entries + _labels_next_to(folder))
    return Survey(listing, entries, exams)


def _labels_next_to(folder: Path) -> list[Entry]:
    """Whoever gives imagesTr means the labels in labelsTr too."""
    if not folder.name.startswith("images"):
        return []
    return [classify(path) for path in walk(folder.with_name(folder.name.replace("images", "labels", 1)), 0).images]
