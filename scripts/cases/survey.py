"""Looking through a folder, or around a file, for exams and their labels."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import GliofuseError
from .case import Problem, safe_id
from .entries import Entry, Kind, classify
from .exams import Exam, gather
from .formats import require_file
from .label_files import attach_labels
from .names import case_folder, is_labels_folder, stem_of
from .walk import Listing, walk

_SHOWN = 5


@dataclass
class Survey:
    """The exams in one place, with all that was seen there."""

    listing: Listing
    entries: list[Entry]
    exams: list[Exam]
    notes: list[str]

    @property
    def unused(self) -> list[Entry]:
        """The image files that belong to no exam and are no outputs of ours."""
        used = {path for exam in self.exams for path in (*exam.labels, *(entry.path for entry in exam.entries))}
        return [entry for entry in self.entries if entry.path not in used and not entry.ours]


def survey_folder(folder: Path, without: Path | None = None) -> Survey:
    """All exams at any depth under `folder`, leaving out the folder or file `without`."""
    listing = walk(folder)
    if without is not None:
        listing.images = [path for path in listing.images if not _lies_in(path, without)]
    return _survey(folder, listing)


def survey_around(file: Path) -> Survey:
    """All exams in the folder of `file`'s case."""
    folder = case_folder(file)
    listing = walk(folder, depth=0 if folder == file.parent else 1)
    listing.images = list(dict.fromkeys([*listing.images, file]))
    return _survey(folder, listing)


def exam_of(file: Path, survey: Survey) -> Exam:
    """The exam in `survey` that has `file` among its scans."""
    require_file(file)
    for exam in survey.exams:
        if any(entry.path == file for entry in exam.entries):
            return exam
    return Exam(safe_id(stem_of(file)), file.parent, [classify(file)])


def lost_cases(survey: Survey, output_dir: Path | None) -> list[Problem]:
    """What looks like a case but gave no exam: an unreadable folder, an empty one among cases, a label on its own."""
    problems = [
        Problem(safe_id(path.name), f"{path}: could not be read ({cause}). Repair it or move it away.")
        for path, cause in survey.listing.unreadable.items()
        if path.name != "lost+found"
    ]
    case_folders = {exam.folder for exam in survey.exams if exam.entries[0].kind is Kind.SEQUENCE}
    cohorts = {folder.parent for folder in case_folders}
    lost = {folder: "is empty" for folder in survey.listing.empty_folders}
    lost |= {path.parent: "holds DICOM files" for path in survey.listing.others if path.suffix.lower() == ".dcm"}
    for entry in survey.unused:
        if entry.kind is Kind.LABEL and entry.case_id == entry.folder.name:
            lost[entry.folder] = f"holds the label {entry.path.name} but no scans"
    for folder, state in lost.items():
        expected = (
            is_labels_folder(folder) or folder.name == "imagesTs" or (output_dir and _lies_in(folder, output_dir))
        )
        if folder.parent in cohorts and folder not in case_folders and not expected:
            remedy = "Put the case's sequences there as NIfTI files, or move the folder away."
            problems.append(Problem(safe_id(folder.name), f"{folder}: {state}. {remedy}"))
    return problems


def nothing_found(place: Path, listing: Listing) -> GliofuseError:
    files = [*listing.images, *listing.others]
    seen = f"Seen: {some_of([str(path.relative_to(place)) for path in files])}." if files else "It holds no files."
    if any(path.suffix.lower() == ".dcm" for path in files):
        seen += " Convert DICOM to NIfTI first, for example with dcm2niix."
    return GliofuseError(
        f"{place}: no cases found. {seen} Expected, at any depth, .nii.gz, .nii, .mha or .nrrd files named by "
        "sequence (case_t1, case_t1ce, case_t2, case_flair), numbered (case_0000 to case_0003), or one 4D file a case."
    )


def some_of(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def _survey(folder: Path, listing: Listing) -> Survey:
    entries = [classify(path) for path in listing.images]
    exams = gather(entries)
    return Survey(listing, entries, exams, attach_labels(exams, entries + _labels_next_to(folder)))


def _labels_next_to(folder: Path) -> list[Entry]:
    """Whoever gives imagesTr means the labels in labelsTr too."""
    if not folder.name.startswith("images"):
        return []
    return [classify(path) for path in walk(folder.with_name(folder.name.replace("images", "labels", 1)), 0).images]


def _lies_in(path: Path, place: Path) -> bool:
    return (path.parent.resolve() / path.name).is_relative_to(place.resolve())
