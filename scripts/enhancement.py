"""What cannot be told of a case whose T1c is missing. Only that sequence shows which part of the core enhances."""

from collections.abc import Collection, Mapping

_VOLUMES_WITHIN_CORE = ("et_ml", "necrosis_ml")
_WARNING = "Without a T1c, enhancing tumour cannot be told from necrosis. The whole core has the label of necrosis."


def shows_enhancement(missing: Collection[str]) -> bool:
    """Whether a case that lacks the sequences `missing` can have an enhancing tumour outlined."""
    return "t1c" not in missing


def measurable(figures: Mapping[str, float], missing: Collection[str]) -> dict[str, float | None]:
    """A case's volumes or scores, with None for those that need a sequence among `missing`."""
    if shows_enhancement(missing):
        return dict(figures)
    return {name: None if name.endswith("_et") or name in _VOLUMES_WITHIN_CORE else x for name, x in figures.items()}


def enhancement_warnings(missing: Collection[str]) -> list[str]:
    """What a reader of such a case's mask must know."""
    return [] if shows_enhancement(missing) else [_WARNING]
