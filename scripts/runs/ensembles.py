"""What a user's choice of model stands for: one set of weights, or several."""

import hashlib
from dataclasses import dataclass
from typing import Any

from ..bundle import ENSEMBLE, SHIPPED
from ..errors import GliofuseError
from ..paths import PathLike
from .weights import Weights, open_weights

IN_COMMON = ("sequences", "classes")


@dataclass(frozen=True)
class EnsembleWeights:
    """Several `Weights` that stand wherever one can, except at the start of a training."""

    members: list[Weights]

    @property
    def architecture(self) -> dict[str, Any]:
        architectures = [member.architecture for member in self.members]
        return {"model": ENSEMBLE, "members": architectures, **{name: architectures[0][name] for name in IN_COMMON}}

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(member.digest for member in self.members).encode()).hexdigest()[:12]

    @property
    def trained_on(self) -> list[str]:
        return [case for member in self.members for case in member.trained_on]

    @property
    def label(self) -> str:
        return f"an ensemble of {' and '.join(member.label for member in self.members)}"

    def load_into(self, network: Any) -> Any:
        for weights, member in zip(self.members, network.members, strict=True):
            weights.load_into(member)
        return network


Model = Weights | EnsembleWeights


def open_model(model: PathLike | list[PathLike], **changes: Any) -> Model:
    """`open_weights` for one name or path, and an ensemble for a list of them or for "ensemble"."""
    names: Any = list(SHIPPED) if model == ENSEMBLE else model if isinstance(model, list | tuple) else [model]
    first, *others = members = [open_weights(name, **changes) for name in names]
    for other in others:
        for name in IN_COMMON:
            if other.architecture[name] != first.architecture[name]:
                raise GliofuseError(
                    f"{first.path} has {name} = {first.architecture[name]}, but {other.path} has "
                    f"{other.architecture[name]}. An ensemble's members must agree; leave one of them out."
                )
    return EnsembleWeights(members) if others else first
