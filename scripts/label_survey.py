"""Saying how a cohort's labels were read, and noticing when two of them are swapped."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .brats import Tissue
from .cases import Labels, outer_tissue
from .errors import GliofuseError
from .messages import counted, say

ENOUGH_CASES = 3
SWAPPED_SHARE = 0.75


def label_facts(truth: Labels) -> dict[str, Any]:
    """What `survey_labels` needs to know of one truth, as plain values."""
    return {"scheme": truth.scheme, "reason": truth.reason, "outermost": int(outer_tissue(truth.tissues) or 0)}


def survey_labels(facts: Iterable[dict[str, Any]], named_by_user: bool) -> None:
    """Say which schemes were taken. Necrosis around most tumours is an error, unless the user named the scheme."""
    groups = defaultdict(list)
    for fact in facts:
        groups[fact["scheme"], fact["reason"]].append(fact["outermost"])
    for (scheme, reason), outermost in sorted(groups.items()):
        say(f"Read the labels of {counted(len(outermost), 'case')} as {scheme}: {reason}.")
        inside_out = outermost.count(Tissue.NECROSIS)
        if inside_out >= max(ENOUGH_CASES, SWAPPED_SHARE * len(outermost)):
            doubt = (
                f"Read as {scheme}, {inside_out} of {len(outermost)} tumours have necrosis outermost, where oedema "
                "is expected, so labels 1 and 2 look swapped. Check the scheme, and name it with --label_scheme."
            )
            if not named_by_user:
                raise GliofuseError(doubt)
            say(f"Warning: {doubt}")
