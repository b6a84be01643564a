"""Finding the cases in whatever the user points at."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..brats import SEQUENCES
from ..errors import GliofuseError
from .case import Case, Findings, Problem, id_key
from .data_list import is_named, listed_exams
from .description import Descriptions
from .exams import Binder, Exam
from .names import case_folder, is_image, parse_order
from .schemes import require_scheme
from .survey import Survey, exam_of, lost_cases, nothing_found, some_of, survey_around, survey_folder
from .walk import absolute


def find_cases(
    inputs: Sequence[Path],
    sequences: Sequence[str] = SEQUENCES,
    channels: Sequence[str] | None = None,
    scheme: str | None = None,
    output_dir: Path | None = None,
) -> Findings:
    """The cases in `inputs`: folders at or above cases, 4D files, files of one sequence, or JSON data lists.

    Each case has at least `sequences`. `channels` is the user's order for 4D and numbered files, and `scheme` the
    user's word on the labels. `output_dir` is never taken for a case that has lost its files. A faulty case becomes
    a `Problem`; an input without any case raises. No voxels are read.
    """
    if not inputs:
        raise GliofuseError("No input was given. Name a case's folder, or any folder above cases.")
    require_scheme(scheme, "--label_scheme")
    search = _Search(sequences, channels, scheme)
    for path in map(absolute, inputs):
        if path.is_dir():
            search.add_folder(path, output_dir)
        elif not path.exists():
            raise GliofuseError(f"{path}: there is no such file or folder. Check the path.")
        elif path.suffix.lower() == ".json":
            search.add_data_list(path)
        else:
            search.add_file(path)
    cases, clashes = distinct_cases(search.cases)
    problems = sorted({*search.problems, *clashes}, key=lambda problem: (problem.case, problem.message))
    return Findings(cases, problems, list(dict.fromkeys(search.notes)))


def distinct_cases(cases: Iterable[Case]) -> tuple[list[Case], list[Problem]]:
    """`cases` sorted by id, once each if they were reached twice, and a problem for each id that two of them claim."""
    by_id: dict[str, dict[frozenset[Path], Case]] = defaultdict(dict)
    for case in sorted(cases, key=lambda case: (case.id, case.label is None)):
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

    def __init__(self, sequences: Sequence[str], channels: Sequence[str] | None, scheme: str | None) -> None:
        self.cases: list[Case] = []
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self._scheme = scheme
        self._binder = Binder(sequences, parse_order(channels), notes=self.notes)
        self._surveys: dict[Path, Survey] = {}

    def add_folder(self, folder: Path, output_dir: Path | None) -> None:
        survey = survey_folder(folder)
        if not survey.exams:
            raise nothing_found(folder, survey.listing)
        for exam in survey.exams:
            self._add(exam, self._binder)
        self.problems += lost_cases(survey, output_dir)
        self.notes += survey.notes
        if unused := [str(entry.path.relative_to(folder)) for entry in survey.unused]:
            self.notes.append(f"Passed over in {folder}, as no case's sequence or label: {some_of(unused)}.")

    def add_file(self, file: Path) -> None:
        folder = case_folder(file)
        if folder not in self._surveys and is_image(file):
            self._surveys[folder] = survey_around(file)
        survey = self._surveys.get(folder) or survey_around(file)
        self._add(exam_of(file, survey), self._binder)
        self.notes += survey.notes

    def add_data_list(self, data_list: Path) -> None:
        binder = Binder(self._binder.sequences, self._binder.order, Descriptions(data_list), self.notes)
        for exam in listed_exams(data_list):
            self._add(exam, binder, data_list)

    def _add(self, exam: Exam, binder: Binder, data_list: Path | None = None) -> None:
        try:
            if data_list is None or is_named(exam):
                images = binder.bind(exam.entries)
            else:
                images = binder.bind_in_order([entry.path for entry in exam.entries])
            self.cases.append(exam.as_case(images, self._scheme, data_list))
        except GliofuseError as error:
            self.problems.append(Problem(exam.id, str(error)))
