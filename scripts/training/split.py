"""Dividing a cohort between training and validation."""

import hashlib
from collections.abc import Sequence

from ..cases import patient_of
from ..datasets import Item
from ..messages import counted, say


def split_by_patient(items: Sequence[Item], fold: int, folds: int, seed: int) -> dict[str, list[Item]]:
    """The items under "train" and "validation". All exams of a patient stay together, and test cases stay out.

    A data list's own validation section is taken as it is. Otherwise patients are dealt into folds in an order that
    depends only on their ids and `seed`; one fold, or one patient, leaves nothing for validation.
    """
    for_testing, held_out = _patients_in(items, "test"), _patients_in(items, "validation")
    usable = [item for item in items if patient_of(item["id"]) not in for_testing]
    if for_testing:
        say(f"Leaving out {counted(len(items) - len(usable), 'case')} of the test set's patients.")
    patients = {patient_of(item["id"]) for item in usable}
    if not held_out and folds > 1 and len(patients) > 1:
        order = sorted(patients, key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest())
        held_out = set(order[fold::folds])
    return {
        "train": [item for item in usable if patient_of(item["id"]) not in held_out],
        "validation": [item for item in usable if patient_of(item["id"]) in held_out],
    }


def _patients_in(items: Sequence[Item], section: str) -> set[str]:
    return {patient_of(item["id"]) for item in items if "case" in item and item["case"].section == section}
