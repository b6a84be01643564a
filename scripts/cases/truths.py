"""Finding the truths to score against. They need no scans, and a fault in their scans does not matter."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ..errors import GliofuseError
from .case import Findings, Source, id_key, safe_id
from .data_list import listed_exams
from .entries import Entry, Kind, classify
from .exams import Binder, Exam
from .find import distinct_cases
from .names import stem_of
from .survey import Survey, some_of, survey_folder

_MAY_BE_MASKS = (Kind.UNKNOWN, Kind.CHANNEL, Kind.UNREADABLE, Kind.OUR_MASK)


def find_truths(truth: Path, scheme: str | None, predictions: Path) -> Findings:
    """The cases in a folder, a data list or one label file. If `predictions` lies within `truth`, it is left out."""
    data_list = None
    if truth.is_dir():
        inside = truth.resolve() in predictions.resolve().parents
        survey = survey_folder(truth, without=predictions if inside else None)
        exams = _exams_in(survey)
    elif truth.suffix.lower() == ".json":
        data_list, exams = truth, listed_exams(truth)
    else:
        exams = _label_exams([classify(truth)])
    if not any(exam.labels for exam in exams):
        seen = f"the cases {some_of([exam.id for exam in exams])}" if exams else "no cases"
        raise GliofuseError(
            f"{truth}: holds no label files ({seen} were found), and scoring needs them. Expected case_seg.nii.gz "
            "beside each case's scans, case.nii.gz in a folder named labels or labelsTr, or a folder of labels only."
        )
    cases, problems = distinct_cases(exam.as_case(_images_of(exam), scheme, data_list) for exam in exams)
    return Findings(cases, problems, [note for exam in exams for note in exam.notes])


def _exams_in(survey: Survey) -> list[Exam]:
    scanned = [exam for exam in survey.exams if _has_scans(exam)]
    ids = {id_key(exam.id) for exam in scanned if exam.labels}
    used = {path for exam in scanned for path in exam.labels}
    case_folders = {exam.folder for exam in scanned if exam.folder.name == exam.id}
    labels = [
        entry
        for entry in survey.entries
        if entry.kind is Kind.LABEL and entry.path not in used and entry.folder not in case_folders
        if id_key(entry.case_id) not in ids
    ]
    if not scanned and not labels:
        # In a folder of nothing but masks, the whole name is the case's, even one like case_0001.
        labels = [entry for entry in survey.entries if entry.kind in _MAY_BE_MASKS]
    return scanned + _label_exams(labels)


def _has_scans(exam: Exam) -> bool:
    kinds = {entry.kind for entry in exam.entries}
    if kinds == {Kind.CHANNEL}:
        return bool(exam.labels) or exam.folder.name.startswith("images")
    return bool(exam.labels) or kinds != {Kind.UNREADABLE}


def _label_exams(labels: list[Entry]) -> list[Exam]:
    groups = defaultdict(list)
    for entry in labels:
        name = entry.name.prefix or entry.name.tail if entry.kind is Kind.LABEL else stem_of(entry.path)
        groups[entry.folder, safe_id(name or entry.folder.name)].append(entry.path)
    return [Exam(case_id, folder, [], paths) for (folder, case_id), paths in groups.items()]


def _images_of(exam: Exam) -> dict[str, Source]:
    with suppress(GliofuseError):
        return Binder(sequences=()).bind(exam.entries)
    return {}
