"""Whether weights have learnt to do without a sequence."""

from collections.abc import Sequence
from typing import Any

from monai.utils import ensure_tuple

from ..errors import GliofuseError
from .ensembles import Model
from .format import SETTINGS, read_settings
from .weights import Weights


def dispensable_sequences(weights: Model, allow_missing: str | Sequence[str] | None) -> tuple[str, ...]:
    """Those of the weights' sequences that `allow_missing` names. Weights that never went without one are refused."""
    allowed = tuple(name for name in weights.architecture["sequences"] if name in ensure_tuple(allow_missing))
    members: Any = getattr(weights, "members", [weights])
    for member in members:
        if allowed and not _had_sequence_dropout(member):
            raise GliofuseError(
                f"{member.path}: was not trained with sequence dropout, going by the {SETTINGS} beside it, so its "
                f"masks would be wrong without the {' or the '.join(allowed)}. Remove 'allow_missing', or choose "
                "weights that were trained or fine-tuned with 'sequence_dropout' above 0 in 'augmentation'."
            )
    return allowed


def _had_sequence_dropout(weights: Weights) -> bool:
    value: Any = read_settings(weights.path.parent)
    for key in ("recipe", "augmentation", "sequence_dropout"):
        value = value.get(key) if isinstance(value, dict) else None
    return isinstance(value, int | float) and value > 0
