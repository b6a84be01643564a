"""The labelled cases that an experiment scores."""

from pathlib import Path

from ..brats import SEQUENCES
from ..cases import Case, find_cases
from ..errors import GliofuseError
from ..files import read_json, write_json
from ..messages import listed


def labelled_cases(folder: Path) -> list[Case]:
    """Every case in `folder`. A faulty or unlabelled one is refused before any work, since none may drop out."""
    findings = find_cases([folder], SEQUENCES)
    if faults := [f"{problem.case}: {problem.message}" for problem in findings.problems]:
        raise GliofuseError(f"{folder}: these cases must be mended or removed.{listed(faults)}")
    for case in findings.cases:
        case.require_label()
    return findings.cases


def claim_folder(output_dir: Path, **parts: list[Case]) -> None:
    """Tie `output_dir` to these cases, so that finished results are never taken for those of others."""
    path = output_dir / "experiment.json"
    ids = {part: [case.id for case in cases] for part, cases in parts.items()}
    remedy = "Choose another output folder."
    if path.exists() and read_json(path, remedy) != ids:
        raise GliofuseError(f"{output_dir}: holds an experiment on other cases, which {path.name} lists. {remedy}")
    write_json(path, ids)
