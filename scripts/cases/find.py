"""Finding the cases in whatever the user points at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..brats import SEQUENCES
from ..errors import GliofuseError
from ..paths import absolute
from .case import Case, Findings, Problem, id_key, safe_id
from .data_list import listed_exams
from .description import Descriptions
from .entries import classify
from .exams import Binder, Exam
from .missing import MayLack
from .names import case_folder, is_image, parse_order, stem_of
from .schemes import require_scheme
from .survey import Survey, lost_cases, nothing_found, some_of, survey_around, survey_folder

_STRICTEST_FIRST = ("test", "validation", None)
"""A case that is listed in two sections must not be trained on."""

FindDicom = Callable[[Path, Survey], Findings]


def find_cases(
    inputs: Sequence[Path],
    sequences: Sequence[str] = SEQUENCES,
    channels: Sequence[str] | None = None,
    scheme: str | None = None,
    output_dir: Path | None = None,
    find_dicom: FindDicom | None = None,
    may_lack: MayLack = None,
) -> Findings:
    """The cases in `inputs`: folders at or above cases, 4D files, files of one sequence, or JSON data lists.

    Each case has at least `sequences`, less any that it `may_lack`. `channels` is the user's order for 4D and numbered
    files, and `scheme` the user's word on the labels. `output_dir` is never taken for a case that has lost its files.
    A faulty case becomes a `Problem`, and finding nothing at all raises. No voxels are read. DICOM exams count only
    with `find_dicom`.
    """
    if not inputs:
        raise GliofuseError("No input was given. Name a case's folder, or any folder above cases.")
    require_scheme(scheme, "--label_scheme")
    search = _Search(sequences, channels, scheme, may_lack)
    for path in map(absolute, inputs):
        if path.is_dir():
            search.add_folder(path, output_dir, find_dicom)
        elif not path.exists():
            raise GliofuseError(f"{path}: there is no such file or folder. Check the path.")
        elif path.suffix.lower() == ".json":
            search.add_data_list(path)
        else:
            search.add_file(path)
    if not search.found_any:
        reasons = [problem.message for problem in search.problems] or ["No cases found.", *search.notes]
        raise GliofuseError("\n".join(reasons))
    cases, clashes = distinct_cases(search.cases)
    problems = sorted({*search.problems, *clashes}, key=lambda problem: (problem.case, problem.message))
    return Findings(cases, problems, list(dict.fromkeys(search.notes)))


def distinct_cases(cases: Iterable[Case]) -> tuple[list[Case], list[Problem]]:
    """`cases` sorted by id, once each if they were reached twice, and a problem for each id that two of them claim."""
    by_id: dict[str, dict[frozenset[Path], Case]] = defaultdict(dict)
    for case in sorted(cases, key=lambda case: (case.id, _STRICTEST_FIRST.index(case.section), case.label is None)):
        by_id[id_key(case.id)].setdefault(frozenset(path.resolve() for path in _files_of(case)), case)
    unique, clashes = [], []
    for first, *others in (claims.values() for claims in by_id.values()):
        if others:
            places = " and ".join(str(_files_of(case)[0]) for case in (first, *others))
            clashes.append(Problem(first.id, f"Several cases have the id {first.id}: {places}. Rename or remove one."))
        else:
            unique.append(first)
    return unique, clashes


def _files_of(case: Case) -> list[Path]:
    return case.files or ([case.label] if case.label else list(case.rival_labels))


class _Search:
    """The cases, problems and notes of the inputs so far."""

    def __init__(
        self, sequences: Sequence[str], channels: Sequence[str] | None, scheme: str | None, may_lack: MayLack
    ) -> None:
        self.cases: list[Case] = []
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.found_any = False
        self._scheme = scheme
        self._binder = Binder(sequences, parse_order(channels), notes=self.notes, may_lack=may_lack)
        self._surveys: dict[tuple[Path, bool], Survey] = {}

    def add_folder(self, folder: Path, output_dir: Path | None, find_dicom: FindDicom | None) -> None:
        survey = survey_folder(folder)
        dicom = find_dicom(folder, survey) if find_dicom else Findings([], [], [])
        self.cases += dicom.cases
        self.problems += dicom.problems
        self.notes += dicom.notes
        if dicom.cases or dicom.problems:
            self.found_any = True
        elif not survey.exams:
            self.problems.append(Problem(safe_id(folder.name), nothing_found(folder, survey.listing)))
            return
        for exam in survey.exams:
            self._add(exam, self._binder)
        self.problems += lost_cases(survey, output_dir, dicom_is_read=find_dicom is not None)
        if unused := [str(entry.path.relative_to(folder)) for entry in survey.unused]:
            self.notes.append(f"Passed over in {folder}, as no case's sequence or label: {some_of(unused)}.")

    def add_file(self, file: Path) -> None:
        """A shell's wildcard gives every file of a folder, so each folder is surveyed once, and litter is no fault."""
        place = case_folder(file), case_folder(file) == file.parent
        if is_image(file) and place not in self._surveys:
            self._surveys[place] = survey_around(file)
        if not is_image(file):
            self.notes.append(f"Passed over {file}: it is no .nii.gz, .nii, .mha or .nrrd file, and no data list.")
        elif exam := self._surveys[place].exam_with.get(file):
            self._add(exam, self._binder)
        elif (entry := classify(file)).ours:
            self.notes.append(f"Passed over {file}: it is an output of gliofuse.")
        else:
            self._add(Exam(safe_id(stem_of(file)), file.parent, [entry]), self._binder)

    def add_data_list(self, data_list: Path) -> None:
        binder = replace(self._binder, descriptions=Descriptions(data_list))
        for exam in listed_exams(data_list):
            self._add(exam, binder, data_list)

    def _add(self, exam: Exam, binder: Binder, data_list: Path | None = None) -> None:
        self.found_any = True
        self.notes += exam.notes
        try:
            images = binder.bind_listed(exam.entries) if data_list else binder.bind(exam.entries)
            self.cases.append(exam.as_case(images, self._scheme, data_list))
        except GliofuseError as error:
            self.problems.append(Problem(exam.id, str(error)))
