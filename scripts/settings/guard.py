"""The first step of every run. MONAI accepts any name and value on its command line, so the bundle checks them."""

import inspect
import json
from collections.abc import Iterable
from typing import Any, cast

from monai.bundle import DEFAULT_MLFLOW_SETTINGS, ConfigExpression, ConfigParser, ReferenceResolver
from monai.utils import ensure_tuple

from ..bundle import CONFIGS
from .checks import check_recipe, check_values, require
from .table import ARCHITECTURE, ARCHITECTURES, POSTPROCESSING, RECIPE, SETTINGS

# What MONAI and MONAI Label add to a config.
FOREIGN_IDS = {"_meta_", "initialize", "use_click", "tracking", *cast(dict, DEFAULT_MLFLOW_SETTINGS["configs"])}


def check_config(job: str, given: Iterable[str] = ()) -> None:
    """Check the config from which this is called, with its overlays and overrides.

    Args:
        job: "training", "evaluating" or "inference".
        given: settings that the user is known to have named, even where their value is the default.
    """
    parser = _calling_parser()
    config = cast(dict[str, Any], parser.config)
    shipped = {name: json.loads((CONFIGS / f"{name}.json").read_bytes()) for name in ("train", "evaluate", "inference")}
    components = {*FOREIGN_IDS, *_referenced(config), *(id for ids in shipped.values() for id in ids)} - set(SETTINGS)

    def resolved(names: Iterable[str]) -> dict[str, Any]:
        return {name: parser.ref_resolver.get_resolved_content(name) for name in names}

    # Defaults that are computed from other settings come second, so that an error names the setting at fault.
    computed = [name for name in config if name in SETTINGS and ConfigExpression.is_expression(config[name])]
    check_values(resolved(name for name in config if name not in components and name not in computed))
    check_values(resolved(computed))
    for name in config.keys() & SETTINGS.keys() - set(computed):
        texts = [text for text in ensure_tuple(config[name]) if isinstance(text, str) and not text.startswith("@")]
        require("::" not in "".join(texts), f"MONAI has rewritten a # in '{name}'. Use the gliofuse command instead.")

    defaults = shipped["inference"] | shipped["train"]
    chosen = [name for name in config if name in SETTINGS and (name in given or config[name] != defaults[name])]
    own = {
        "training": shipped["train"],
        "evaluating": shipped["train"] | shipped["evaluate"],
        "inference": shipped["inference"],
    }[job]
    # One fold is every case, which is what the other jobs take too.
    _require_for_job([name for name in chosen if (name, config[name]) != ("folds", 1)], job, own)
    architecture = resolved(["architecture"])["architecture"]
    _require_in_effect(resolved(name for name in chosen if name in ("model", *ARCHITECTURE)), architecture)
    if job == "training":
        recipe = resolved(["recipe"])["recipe"]
        check_recipe(recipe, architecture)
        require(
            config["finetune"] or not recipe["frozen_swin"],
            "'frozen_swin' would leave the Swin path at its random start. Name trained weights with 'finetune'.",
        )
        _require_synthesis_in_effect(resolved(["synthesis_interval", "synthesis", "workers"]), defaults["synthesis"])


def _require_for_job(chosen: Iterable[str], job: str, own: Iterable[str]) -> None:
    """Refuse another job's settings, except those that an overlay for all three jobs has reason to hold."""
    accepted = {*own, *ARCHITECTURE, *RECIPE, *POSTPROCESSING, "checkpointing"}
    if job != "training":
        accepted -= {"finetune", "fold", "folds"}
    for name in chosen:
        remedy = "Choose the weights with 'model'." if name == "finetune" else "Remove it."
        require(name in accepted, f"The setting '{name}' has no effect on {job}. {remedy}")


def _require_in_effect(chosen: dict[str, Any], architecture: dict[str, Any]) -> None:
    """Refuse a choice of architecture that trained weights, or another model, would silently overrule."""
    for name, value in chosen.items():
        if value is None or (name == "model" and value not in list(ARCHITECTURES)):
            continue
        require(name in architecture, f"'{name}' is set, but {architecture['model']} has no such setting. Remove it.")
        require(
            json.dumps(value) == json.dumps(architecture[name]),
            f"'{name}' is {value!r}, but the weights were trained with {architecture[name]!r}. "
            "Remove it, since weights bring their own architecture, or choose other weights.",
        )


def _require_synthesis_in_effect(settings: dict[str, Any], default: dict[str, Any]) -> None:
    """Refuse what synthetic cases, or their absence, would silently overrule."""
    if settings["synthesis_interval"]:
        require(
            not settings["workers"],
            f"'workers' is {settings['workers']}, but with 'synthesis_interval' crops are cut on the training's "
            "device, by no workers. Remove one of the two.",
        )
    else:
        require(
            settings["synthesis"] == default,
            "'synthesis' is set, but no synthetic cases are made without 'synthesis_interval'. "
            "Set that too, such as to 2, or remove 'synthesis'.",
        )


def _calling_parser() -> ConfigParser:
    """A config has no way to refer to itself as a whole, so its parser is taken from the call stack."""
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(frame.f_locals.get("self"), ConfigParser):
            return frame.f_locals["self"]
        frame = frame.f_back
    raise RuntimeError("check_config is a component of a config, and cannot be called by itself.")


def _referenced(config: dict[str, Any]) -> set[str]:
    """Top-level ids that other items use, such as the helpers in a user's own overlay."""
    uses = (ReferenceResolver.find_refs_in_config({"": item}, id="-") for item in config.values())
    return {ReferenceResolver.split_id(id)[0] for ids in uses for id in ids}
