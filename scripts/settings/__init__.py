"""The settings that users may give, and their checks. Importing this is quick."""

from .checks import check_architecture, check_recipe, check_values, unknown_setting
from .table import ARCHITECTURE, ARCHITECTURES, POSTPROCESSING, RECIPE, SETTINGS

__all__ = [
    "ARCHITECTURE",
    "ARCHITECTURES",
    "POSTPROCESSING",
    "RECIPE",
    "SETTINGS",
    "check_architecture",
    "check_recipe",
    "check_values",
    "unknown_setting",
]
