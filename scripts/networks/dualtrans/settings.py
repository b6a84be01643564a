"""The choices that DualTrans offers."""

from collections.abc import Collection
from typing import NamedTuple

from ...errors import GliofuseError


class Size(NamedTuple):
    """The channels at 1/2, 1/4, 1/8, 1/16 and 1/32 scale, and those of one attention head."""

    widths: tuple[int, ...]
    head_width: int


class Attention(NamedTuple):
    """The windows that run side by side: their side in tokens, and the axes that each one spans."""

    side: int
    spans: tuple[str, ...]


SIZES = {"compact": Size((24, 48, 96, 192, 384), 16), "paper": Size((48, 96, 192, 384, 768), 32)}
ATTENTIONS = {"planes": Attention(8, ("yz", "xz", "xy")), "cubes": Attention(4, ("xyz",))}
POSITIONS = ("query_value", "query", "bias", "none")


def check_choice(setting: str, value: str, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among the `choices`."""
    if value not in list(choices):
        raise GliofuseError(f"DualTrans has no {setting} {value!r}. Choose one of: {', '.join(choices)}.")
