"""The zips that `python -m monai.bundle download` takes: one for each model, since MONAI's tools read no overlays."""

import io
import json
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ..files import write_whole
from ..messages import say
from ..runs.format import BEST, CASES, SETTINGS
from .layout import merged_config, require_bundle, require_default_architecture

Files = dict[str, bytes]
"""Contents by their path in a bundle."""

SOURCES = (
    "LICENSE",
    "README.md",
    "configs/*.conf",
    "configs/*.json",
    "configs/*.yaml",
    "docs/**/*.md",
    "docs/**/*.png",
    "docs/**/*.svg",
    "docs/*.txt",
    "scripts/**/*.py",
    "scripts/report/templates/*.*",
)


def write_zips(source: Path, folder: Path) -> list[Path]:
    """Pack the clone at `source` into `folder`. Each zip has both models, and its own as the default."""
    require_bundle(source)
    multiview, dualtrans = source / "models", source / "models" / "dualtrans"
    common = {
        path.relative_to(source).as_posix(): path.read_bytes()
        for pattern in SOURCES
        for path in source.glob(pattern)
        if not path.name.startswith(".")
    }
    configs = _dualtrans_configs(source / "configs")
    require_default_architecture(multiview, merged_config([source / "configs" / "train.json"]))
    require_default_architecture(dualtrans, configs["train.json"])
    bundles = {
        "gliofuse": common | _weights(multiview, "models") | _weights(dualtrans, "models/dualtrans"),
        "gliofuse_dualtrans": common
        | {f"configs/{name}": (json.dumps(config, indent=4) + "\n").encode() for name, config in configs.items()}
        | _weights(dualtrans, "models")
        | _weights(multiview, "models/multiview"),
    }
    return [_write_zip(folder / f"{name}.zip", files) for name, files in bundles.items()]


def _dualtrans_configs(folder: Path) -> dict[str, dict]:
    overlay = folder / "dualtrans.yaml"
    return {
        "train.json": merged_config([folder / "train.json", overlay]),
        "inference.json": merged_config([folder / "inference.json", overlay]),
        "metadata.json": merged_config([folder / "metadata.json"]) | {"name": "gliofuse_dualtrans"},
    }


def _weights(folder: Path, place: str) -> Files:
    """Only these, so that what a user has fine-tuned or exported beside them stays at home."""
    paths = [folder / name for name in (BEST, SETTINGS, CASES)]
    return {f"{place}/{path.name}": path.read_bytes() for path in paths if path.exists()}


def _write_zip(path: Path, files: Mapping[str, bytes]) -> Path:
    """Under one top folder with the zip's name. Entries carry no date, so the same tree gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{path.stem}/{name}")
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, content, zipfile.ZIP_STORED if name.endswith(".pt") else zipfile.ZIP_DEFLATED)
    write_whole(path, buffer.getbuffer())
    say(f"Wrote {path} ({buffer.tell() / 1e6:.1f} MB)")
    return path
