"""Which sequences a case may do without."""

from collections.abc import Collection, Sequence

MayLack = tuple[str, ...] | None
"""The sequences that the user allows to be absent; None in a job that has no such setting, such as training."""

FEWEST_SEQUENCES = 2


def unexcused(sequences: Sequence[str], found: Collection[str | None], may_lack: MayLack) -> list[str]:
    """Those of `sequences` that are not `found` and may not be absent. That is all of them if too few remain."""
    missing = [sequence for sequence in sequences if sequence not in found]
    if len(sequences) - len(missing) < FEWEST_SEQUENCES:
        return missing
    return [sequence for sequence in missing if sequence not in (may_lack or ())]


def how_to_excuse(sequences: Sequence[str], found: Collection[str | None], may_lack: MayLack) -> str:
    """The sentence, after a space, that ends the refusal of a case with only `found`; empty if there is none."""
    missing = [sequence for sequence in sequences if sequence not in found]
    if may_lack is None or not unexcused(sequences, found, may_lack):
        return ""
    if len(sequences) - len(missing) < FEWEST_SEQUENCES:
        return f" Even with --allow_missing, {FEWEST_SEQUENCES} sequences must remain."
    allowed = ",".join(sequence for sequence in sequences if sequence in (*missing, *may_lack))
    return f" If the exam has no {' and no '.join(missing)}, give --allow_missing {allowed}."
