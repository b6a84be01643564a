"""Which cases show the same person, so that no split puts them on both sides."""

import re
from collections.abc import Iterable

_RELEASES = (
    (r"brats(?:2021_|-gli-)(\d{5})(?:\D.*)?", r"brats-gli-\1"),
    (r"(brats-[a-z-]+-\d+)-\d{3}(?:\D.*)?", r"\1"),
    (r"(upenn-gbm-\d+)(?:\D.*)?", r"\1"),
    (r"ucsf-pdgm-0*(\d+)(?:\D.*)?", r"ucsf-pdgm-\1"),
    (r"(sub-[^\W_]+)_.*", r"\1"),
    (r"(tcga-\w\w-\w{4}).*", r"\1"),
    (r"brats_([a-z\d]+)_pat0*(\d+)_\d+", r"brats_\1_\2"),
    (r"brats1[789]_([a-z\d]+?)(?:(?<=tcia)\d+)?_([a-z\d]+)_\d+", r"brats_\1_\2"),
    (r"(.+?)[-_ ](?:ses|session|tp|timepoint|visit|week)[-_ ]?\d+(?:[-_]\d+)?", r"\1"),
    (r"(.+?)[-_ ](?:baseline|follow[-_ ]?up\d*|(?:pre|post)(?:[-_ ]?op)?)", r"\1"),
)


def patient_of(case_id: str) -> str:
    """One key for a patient's time points and releases: BraTS2021_00012 and BraTS-GLI-00012-001 share theirs.

    An id in no known form is a patient of its own.
    """
    for pattern, key in _RELEASES:
        if match := re.fullmatch(pattern, case_id.casefold()):
            return match.expand(key)
    return case_id.casefold()


def of_same_patients(case_ids: Iterable[str], others: Iterable[str]) -> list[str]:
    """Those of `case_ids` whose patient also has an exam among `others`."""
    patients = set(map(patient_of, others))
    return [case_id for case_id in case_ids if patient_of(case_id) in patients]
