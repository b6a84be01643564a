"""Pairing any tool's masks with their truths."""

from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from ..errors import GliofuseError
from ..paths import absolute
from .case import Case, Problem, id_key
from .entries import Entry, Kind, classify
from .formats import require_file
from .names import parse, stem_of
from .schemes import require_scheme
from .survey import some_of
from .truths import find_truths
from .walk import walk


class Pair(NamedTuple):
    """A truth and its prediction. Without a prediction, the case counts as a miss."""

    case: str
    prediction: Path | None
    truth: Case


class Pairing(NamedTuple):
    """The pairs and the cases that cannot be scored, each sorted by id, and what was assumed or passed over."""

    pairs: list[Pair]
    problems: list[Problem]
    notes: list[str]


def pair_masks(predictions: Path, truth: Path, truth_scheme: str | None = None) -> Pairing:
    """Pair masks and truths by case id. Each side is a folder or one file, and `truth` may be a data list."""
    require_scheme(truth_scheme, "--label_scheme")
    predictions, truth = absolute(predictions), absolute(truth)
    for path in (predictions, truth):
        if not path.exists():
            raise GliofuseError(f"{path}: there is no such file or folder. Check the path.")
    truths = find_truths(truth, truth_scheme, predictions)
    ids = {id_key(case.id) for case in truths.cases} | {id_key(problem.case) for problem in truths.problems}
    masks = _masks_by_case(predictions, truths.cases, ids)
    notes = list(truths.notes)
    if predictions.is_file() and truth.is_file() and len(ids) == 1 and not ids & masks.keys():
        masks = {key: [predictions] for key in ids}
        notes.append(f"{predictions.name} is scored against {truth.name}, although their names differ.")

    pairs, problems, unlabelled = [], list(truths.problems), []
    for case in truths.cases:
        found = masks.get(id_key(case.id), [])
        if not found and not case.label and not case.rival_labels:
            unlabelled.append(case.id)
            continue
        try:
            pairs.append(_pair(case, found))
        except GliofuseError as error:
            problems.append(Problem(case.id, str(error)))

    strays = [str(path) for key, paths in masks.items() if key not in ids for path in paths]
    if not ids & masks.keys():
        raise GliofuseError(
            f"{predictions}: holds no prediction for any case of {truth}; a truth is never scored against itself. "
            f"Other masks seen: {some_of(strays) or 'none'}. Expected names such as {truths.cases[0].id}.nii.gz."
            if truths.cases
            else truths.problems[0].message
        )
    named = {
        "No prediction, so scored as a miss": [pair.case for pair in pairs if pair.prediction is None],
        "No truth, so not scored": strays,
        "Neither a label nor a prediction, so not scored": unlabelled,
    }
    notes += [f"{what}: {', '.join(names)}." for what, names in named.items() if names]
    return Pairing(pairs, sorted(problems, key=lambda problem: problem.case), notes)


def _pair(truth: Case, masks: list[Path]) -> Pair:
    label = truth.require_label()
    require_file(label)
    if len(masks) > 1:
        raise GliofuseError(
            f"Several files could be the prediction for {truth.id}: {' and '.join(map(str, masks))}. "
            "Give a folder that holds one of them."
        )
    if masks and masks[0].exists() and masks[0].samefile(label):
        raise GliofuseError(f"The prediction {masks[0]} is the truth {label} itself. Give the model's mask instead.")
    return Pair(truth.id, masks[0] if masks else None, truth)


def _masks_by_case(predictions: Path, truths: list[Case], ids: Container[str]) -> dict[str, list[Path]]:
    """The masks in `predictions` by the key of their case. The truths' own files are none of them."""
    own = {_place(p) for case in truths for p in (*case.files, case.label, *case.rival_labels) if p is not None}
    paths = walk(predictions).images if predictions.is_dir() else [predictions]
    entries = [classify(path) for path in paths if _place(path) not in own]
    masks = defaultdict(list)
    for entry in entries:
        keys = [id_key(name) for name in _case_names(entry)]
        key = next((key for key in keys if key in ids), keys[0])
        is_channel = entry.kind is Kind.CHANNEL and key not in ids and id_key(entry.case_id) in ids
        if (
            entry.kind not in (Kind.SEQUENCE, Kind.STACK, Kind.OUR_MAP)
            and not is_channel
            and entry.name.role != "other"
        ):
            masks[key].append(entry.path)
    return masks


def _case_names(entry: Entry) -> list[str]:
    """What the mask's case may be called: `a_t1c_seg` may be for `a_t1c_seg`, `a_t1c` or `a`; `pred_a` for `a`."""
    names = [stem_of(entry.path)]
    while (name := parse(names[-1])).role:
        names.append(name.prefix or name.tail)
    return [name or entry.folder.name for name in names]


def _place(path: Path) -> Path:
    return path.parent.resolve() / path.name
