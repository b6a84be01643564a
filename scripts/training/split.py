"""Dividing a cohort between training and validation."""

import hashlib
from collections.abc import Sequence

from ..cases import patient_of
from ..datasets import Item


def split_by_patient(items: Sequence[Item], fold: int, folds: int, seed: int) -> dict[str, list[Item]]:
    """The items under "train" and "validation". All exams of a patient stay together.

    Patients are dealt out in an order that depends only on their ids and `seed`. One fold, or one patient, leaves
    nothing for validation.
    """
    patients = {patient_of(item["id"]) for item in items}
    order = sorted(patients, key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest())
    held_out = set(order[fold::folds]) if folds > 1 and len(order) > 1 else set()
    return {
        "train": [item for item in items if patient_of(item["id"]) not in held_out],
        "validation": [item for item in items if patient_of(item["id"]) in held_out],
    }
