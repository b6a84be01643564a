"""Checks of settings, one by one and against each other."""

import difflib
from collections.abc import Mapping
from typing import Any

from ..brats import FRAME
from ..errors import GliofuseError
from .rules import Rule
from .table import ARCHITECTURES, SETTINGS, SIZES_BY_PROBABILITY


def check_values(values: Mapping[str, Any], rules: Mapping[str, Rule] = SETTINGS) -> None:
    """Refuse unknown names, and values against their rules."""
    for name, value in values.items():
        if name not in rules:
            raise unknown_setting(name, rules)
        if not rules[name].accepts(value):
            raise GliofuseError(f"The setting '{name}' is {value!r}, but it must be {rules[name].expected}.")


def unknown_setting(name: str, rules: Mapping[str, Rule] = SETTINGS) -> GliofuseError:
    """The error for a name that is not among `rules`, with the likeliest one that is."""
    similar = difflib.get_close_matches(name, rules.keys() - {name}, n=1)
    remedy = f"Did you mean '{similar[0]}'?" if similar else "docs/settings.md lists them."
    return GliofuseError(f"There is no setting '{name}' here. {remedy}")


def check_architecture(architecture: Mapping[str, Any]) -> None:
    """Refuse anything but a model's name under "model" and all of that model's settings, in a possible combination."""
    settings = dict(architecture)
    model = settings.pop("model", None)
    require(model in list(ARCHITECTURES), f"The model is {model!r}, but it must be {' or '.join(ARCHITECTURES)}.")
    check_values(settings, ARCHITECTURES[model])
    missing = [name for name in ARCHITECTURES[model] if name not in settings]
    require(not missing, f"The architecture lacks {', '.join(missing)}.")
    if model == "multiview":
        stages, depths = len(settings["widths"]), len(settings["depths"])
        require(stages == depths, f"'widths' has {stages} stages but 'depths' has {depths}. Give both for every stage.")
        require(
            settings["fusion"] != "vote" or len(settings["views"]) == 3,
            "A vote needs all three views. With fewer, set 'fusion' to average.",
        )
        require(
            not settings["supplementary"] or settings["backbone"] != "lean",
            "Supplementary patches belong to the paper's encoder. Set 'backbone' to fcn or unet.",
        )


def check_recipe(recipe: Mapping[str, Any], architecture: Mapping[str, Any]) -> None:
    """Refuse a recipe that contradicts itself or the network."""
    require(recipe["epochs"] or recipe["minutes"], "A training needs a budget. Set 'epochs' or 'minutes'.")
    fold, folds = recipe["fold"], recipe["folds"]
    require(fold < folds, f"'fold' is {fold}, but {folds} folds are numbered from 0 to {folds - 1}.")
    for mapping, sizes in SIZES_BY_PROBABILITY.items():
        _require_probabilities(mapping, recipe[mapping], sizes)
    views = len(architecture.get("views", ()))
    require(
        views > 1 or not (recipe["alpha"] or recipe["beta"]),
        "'alpha' and 'beta' weigh the fusion of views, and this network has fewer than two. Leave them at 0.",
    )
    require(
        recipe["batch_size"] >= views or not recipe["slices_first"],
        f"'batch_size' is {recipe['batch_size']}, but a batch of slices needs one for each of the {views} views.",
    )
    require(
        architecture.get("swin_path") or not recipe["frozen_swin"],
        "'frozen_swin' is set, but this network has no Swin path. Remove it.",
    )
    if architecture.get("supplementary"):
        require(
            tuple(recipe["patch_size"]) == FRAME
            and (tuple(recipe["fusion_patch_size"]) == FRAME or not trains_on_volumes(recipe)),
            f"Supplementary patches lie at fixed places. Set 'patch_size' and 'fusion_patch_size' to {list(FRAME)}.",
        )
    if architecture["model"] == "segresnet":
        return  # It pads its own input, and has no batch normalisation.
    stride = 2 ** len(architecture["widths"]) if views else 32
    for name in ("patch_size", "fusion_patch_size") if views else ("patch_size",):
        require(
            not any(size % stride for size in recipe[name]),
            f"'{name}' is {list(recipe[name])}, but this network trains on multiples of {stride}.",
        )
    sides = sorted(recipe["patch_size"])[: 2 if views else 3]
    require(
        recipe["batch_size"] >= 2 * max(views, 1) or max(sides) > stride,
        "A batch this small leaves batch normalisation a single value. Raise 'batch_size' or 'patch_size'.",
    )


def _require_probabilities(mapping: str, given: Mapping[str, Any], sizes: Mapping[str, tuple[str, ...]]) -> None:
    """A mapping replaces the default one whole, so a size that comes alone would change nothing."""
    in_use = {name for probability, names in sizes.items() if probability in given for name in names}
    for probability, names in sizes.items():
        for name in names:
            require(
                name in in_use or not given.get(name),
                f"'{mapping}' has '{name}' but no '{probability}', and a key that it lacks is off. Add that key, or "
                f"keep the other keys' defaults with '{mapping}#{name}' in an overlay.",
            )


def trains_on_volumes(recipe: Mapping[str, Any]) -> bool:
    """Whether a multi-view network ever leaves independent slices for volumes."""
    return bool(recipe["alpha"] or recipe["beta"] or not recipe["slices_first"])


def require(condition: Any, message: str) -> None:
    """Raise `message` unless `condition` holds."""
    if not condition:
        raise GliofuseError(message)
