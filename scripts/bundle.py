"""Where the bundle's own files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
"""Holds `configs` and `models`: they lie inside an installed wheel, and beside `scripts` in a bundle."""

CONFIGS = ROOT / "configs"

SHIPPED = {"multiview": ROOT / "models", "dualtrans": ROOT / "models" / "dualtrans"}
"""Each model's name, and the folder of its shipped weights."""
