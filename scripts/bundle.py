"""Where the bundle's own files are."""

from pathlib import Path

CODE = Path(__file__).resolve().parent

ROOT = CODE if (CODE / "configs").is_dir() else CODE.parent
"""Holds `configs` and `models`: they lie inside an installed wheel, and beside `scripts` in a bundle."""

CONFIGS = ROOT / "configs"

_MODELS = ROOT / "models"
# MONAI's tools know only models/model.pt, so the DualTrans zip has its model there and moves the other aside.
_DEFAULT = "dualtrans" if (_MODELS / "multiview").is_dir() else "multiview"

SHIPPED = {name: _MODELS if name == _DEFAULT else _MODELS / name for name in ("multiview", "dualtrans")}
"""Each model's name, and the folder of its shipped weights."""

ENSEMBLE = "ensemble"
"""The name of all shipped models together."""
