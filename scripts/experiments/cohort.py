"""The labelled cases that an experiment scores."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ..brats import SEQUENCES
from ..cases import Case, find_cases, of_same_patients
from ..cases.description import Descriptions
from ..errors import GliofuseError
from ..files import file_digest, read_json, write_json
from ..messages import listed, say


def labelled_cases(folder: Path) -> list[Case]:
    """Every case in `folder`. A faulty or unlabelled one is refused before any work, since none may drop out."""
    findings = find_cases([folder], SEQUENCES)
    if faults := [f"{problem.case}: {problem.message}" for problem in findings.problems]:
        raise GliofuseError(f"{folder}: these cases must be mended or removed.{listed(faults)}")
    for case in findings.cases:
        case.require_label()
    return findings.cases


def claim_folder(output_dir: Path, **parts: list[Case]) -> None:
    """Tie `output_dir` to these cases and their content, so that finished results are never taken for others'."""
    path = output_dir / "experiment.json"
    contents = {f"{part}/{case.id}": _content(case) for part, cases in parts.items() for case in cases}
    remedy = (
        f"Choose another output folder, or delete {path.name} and every 'scores' and 'copies' folder in this one, "
        "which keeps its trainings."
    )
    before = read_json(path, remedy) if path.exists() else contents
    if changed := sorted(name for name in before.keys() | contents.keys() if before.get(name) != contents.get(name)):
        raise GliofuseError(
            f"{output_dir}: holds an experiment on other cases, scans or labels, but it can go on only with the same. "
            f"{changed[0]} is new, gone or changed ({len(changed)} in all). {remedy}"
        )
    write_json(path, contents)


def warn_if_trained_on(cases: list[Case], trained_on: Iterable[str]) -> None:
    """Say which of `cases` are of a patient among the ids `trained_on`, since no table shows it."""
    if known := of_same_patients((case.id for case in cases), trained_on):
        say(f"Warning: the scores flatter, since the patients of these cases are in the training too.{listed(known)}")


def _content(case: Case) -> str:
    label = case.require_label()
    scheme, _ = Descriptions(case.data_list).scheme_of(label) or (None, None)
    return hashlib.sha256(repr((case.contents(), file_digest(label), scheme)).encode()).hexdigest()
