"""What a bundle's folder holds."""

from collections.abc import Sequence
from pathlib import Path

from monai.bundle import ConfigParser

from ..errors import GliofuseError
from ..runs import open_weights
from ..runs.format import BEST, SETTINGS

CONFIGS_OF_WORKFLOW = {
    "training": ("train.json",),
    "evaluating": ("train.json", "evaluate.json"),
    "inference": ("inference.json",),
}

ESSENTIALS = (
    "LICENSE",
    "configs/metadata.json",
    "configs/train.json",
    "configs/evaluate.json",
    "configs/inference.json",
    "docs/README.md",
    "docs/data_license.txt",
    f"models/{BEST}",
    f"models/{SETTINGS}",
    "scripts/__init__.py",
)


def require_bundle(folder: Path) -> None:
    """Refuse a folder that lacks a file which the model zoo or the workflows need."""
    if missing := [name for name in ESSENTIALS if not (folder / name).is_file()]:
        raise GliofuseError(
            f"{folder}: is no complete bundle, since it lacks {', '.join(missing)}. "
            "Name a clone of the repository or a downloaded bundle, or run this command inside one."
        )


def merged_config(files: Sequence[Path]) -> dict:
    """The configs, each laid over those before it."""
    return ConfigParser.load_config_files([str(file) for file in files])


def require_default_architecture(weights_folder: Path, train_config: dict) -> None:
    """Refuse weights of another network than a training's default one.

    `monai.bundle.load` and MONAI Label build that network for them, and the former keeps what does not fit random.
    """
    architecture = open_weights(str(weights_folder)).architecture
    architecture.pop("window", None)  # The inferer's concern: `forward` does not depend on it.
    for name, value in architecture.items():
        if train_config.get(name) != value:
            raise GliofuseError(
                f"{weights_folder}: the weights have {name} = {value!r}, but train.json builds its network with "
                f"{train_config.get(name)!r}. Set it to the weights' value there, or ship other weights."
            )
