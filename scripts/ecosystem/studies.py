"""A studies folder for MONAI Label: one link for each case, and its label in the values that the viewer uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..brats import DEFAULT_SCHEME, SEQUENCES
from ..cases import Case, Labels, case_of, find_cases, read_truth, write_mask
from ..cases.formats import read_header
from ..cases.names import IMAGE_SUFFIXES, stem_of
from ..errors import GliofuseError
from ..label_survey import label_facts, survey_labels
from ..messages import counted, say
from ..results import Entry, finished

SHOWN = "t1c"
"""The sequence that the viewer shows. `LoadCased` finds the others beside the link's target."""


def write_studies(
    inputs: Sequence[Path], folder: Path, label_scheme: str | None = None, channels: Sequence[str] | None = None
) -> list[Entry]:
    """Add the cases in `inputs` to `folder`. What is there already, such as a corrected label, is never replaced."""
    for path in inputs:
        if folder.resolve().is_relative_to(path.resolve()):
            raise GliofuseError(f"{folder}: lies in {path}, where its links would pass for cases. Choose another.")
    findings = find_cases(inputs, SEQUENCES, channels, label_scheme)
    for note in findings.notes:
        say(note)
    entries: dict[str, Entry] = {each.case: {"case": each.case, "failure": each.message} for each in findings.problems}

    # A label is written once, so a cohort that looks misread is stopped before the first.
    facts = {}
    for case in findings.cases:
        with _noting_failure(case, entries):
            _require_served(case, channels)
            if (case.label or case.rival_labels) and not _has_label(case, folder):
                facts[case.id] = label_facts(_truth(case))
    survey_labels(facts.values(), named_by_user=label_scheme is not None)

    for case in (case for case in findings.cases if case.id not in entries):
        with _noting_failure(case, entries):
            link = _link(case, folder)
            if case.id in facts:
                truth = _truth(case)
                write_mask(_labels(folder) / f"{case.id}.nii.gz", truth.tissues, truth.grid, DEFAULT_SCHEME)
            label = "written" if case.id in facts else "kept" if _has_label(case, folder) else None
            entries[case.id] = {"case": case.id, "image": link, "label": label}
    if channels:
        say(f"The server needs that order too: set 'channels' to {list(channels)} in train.json and inference.json.")
    labels = [entry["label"] for entry in entries.values() if "failure" not in entry]
    say(
        f"{folder}: {counted(len(labels), 'case')} linked, {counted(labels.count('written'), 'label')} written, "
        f"{labels.count('kept')} kept from before."
    )
    return finished([entries[case_id] for case_id in sorted(entries)])


@contextmanager
def _noting_failure(case: Case, entries: dict[str, Entry]) -> Iterator[None]:
    try:
        yield
    except GliofuseError as error:
        entries[case.id] = {"case": case.id, "failure": str(error)}


def _require_served(case: Case, channels: Sequence[str] | None) -> None:
    """MONAI Label hands the bundle one path, which must lead back to these very files."""
    shown = case.images[SHOWN].path
    found = case_of(shown.resolve(), channels=channels).images
    for sequence in SEQUENCES:
        served, given = found[sequence], case.images[sequence]
        if (served.path.resolve(), served.channel) != (given.path.resolve(), given.channel):
            raise GliofuseError(
                f"{shown}: leads to {served} as its {sequence}, but the case has {given}. "
                "Put each case's files side by side, named by their sequence."
            )


def _truth(case: Case) -> Labels:
    return read_truth(case, read_header(case.images[SHOWN].path).grid)


def _labels(folder: Path) -> Path:
    return folder / "labels" / "final"


def _has_label(case: Case, folder: Path) -> bool:
    return any((_labels(folder) / f"{case.id}{suffix}").exists() for suffix in IMAGE_SUFFIXES)


def _link(case: Case, folder: Path) -> Path:
    target = case.images[SHOWN].path.resolve()
    link = folder / (case.id + target.name.removeprefix(stem_of(target)).lower())
    if link.resolve() == target:
        return link
    try:
        folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    except FileExistsError as error:
        raise GliofuseError(
            f"{error.filename2 or folder}: exists and is no link to {target}, so it is left alone. "
            "Remove it, or choose another studies folder."
        ) from error
    except OSError as error:
        raise GliofuseError(
            f"{link}: could not be made as a symbolic link ({error.strerror}). Choose a folder that allows them."
        ) from error
    return link
