"""Running the bundle's configs from Python, exactly as `python -m monai.bundle run` would."""

import gc
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .bundle import CONFIGS, ENSEMBLE
from .errors import GliofuseError, deepest_cause, explained, is_lack_of_memory, user_error
from .paths import absolute
from .settings import ARCHITECTURES, check_values

PATHS = ("bundle_root", "dataset_dir", "sequence_files", "brain_mask", "output_dir", "model", "finetune", "cache_dir")

_hidden_from_monai: set[str] = set()


def spare_monai_its_readers() -> None:
    """For a process that runs only gliofuse. MONAI imports these if they are installed, and no config needs it to."""
    _hidden_from_monai.update(("itk", "pandas", "pydicom"))


def run_config(configs: Sequence[str], settings: Mapping[str, Any]) -> Any:
    """Run the named configs with `settings`, and return their `ConfigParser`, from which results can be taken."""
    parser = config_parser(configs, settings)
    try:
        parser.get_parsed_content("run")
        parser.get_parsed_content("finalize")
    except RuntimeError as error:
        if ours := user_error(error):
            raise ours from None
        cause = deepest_cause(error)
        if isinstance(cause, OSError) or is_lack_of_memory(cause):
            raise GliofuseError(explained(error)) from cause
        raise
    return parser


def config_parser(configs: Sequence[str], settings: Mapping[str, Any]) -> Any:
    """A `ConfigParser` of the named configs with `settings`, in which nothing is built yet."""
    overrides = {name: _as_paths(value, name) if name in PATHS else value for name, value in settings.items()}
    check_values(overrides)
    parser_class = _imported_parser()
    config = _with_installed_targets(parser_class.load_config_files([CONFIGS / name for name in configs]))
    config["checked"]["given"] = list(overrides)
    # Every target is named in full, so MONAI need not index its own classes.
    return parser_class(config | overrides, excludes="monai")


def _imported_parser() -> Any:
    """MONAI takes seconds to import, a fifth of them in searching its own long-lived objects for garbage."""
    pausing = gc.isenabled() and "monai" not in sys.modules
    if pausing:
        gc.disable()
    hidden = _hidden_from_monai - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        from monai.bundle import ConfigParser
    finally:
        for name in hidden:
            del sys.modules[name]
        if pausing:
            gc.freeze()
            gc.enable()
    return ConfigParser


def _as_paths(value: Any, setting: str) -> Any:
    """Absolute `Path`s. As text, a config would run or rewrite whatever holds `$`, `@`, `%` or `#`."""
    if isinstance(value, Mapping):
        return {key: _as_paths(each, setting) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_paths(each, setting) for each in value]
    is_models_name = setting in ("model", "finetune") and value in (*ARCHITECTURES, ENSEMBLE)
    if is_models_name or value == "" or not isinstance(value, str | os.PathLike):
        return value
    return str(absolute(value)) if setting == "bundle_root" else absolute(value)


def _with_installed_targets(config: Any) -> Any:
    """The configs call this package `scripts`, its name inside a bundle. Installed, it is `gliofuse`."""
    if isinstance(config, list):
        return [_with_installed_targets(item) for item in config]
    if not isinstance(config, dict):
        return config
    renamed = {key: _with_installed_targets(item) for key, item in config.items()}
    if renamed.get("_target_", "").startswith("scripts."):
        renamed["_target_"] = __package__ + renamed["_target_"].removeprefix("scripts")
    return renamed
