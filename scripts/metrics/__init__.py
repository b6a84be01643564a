"""Masks to numbers, as the BraTS challenges score them. docs/metrics.md has the definitions."""

from .scores import METRICS, SCORE_NAMES, dice_and_hd95, dice_scores, score_case, score_miss
from .summary import summarise
from .volumes import region_volumes

__all__ = [
    "METRICS",
    "SCORE_NAMES",
    "dice_and_hd95",
    "dice_scores",
    "region_volumes",
    "score_case",
    "score_miss",
    "summarise",
]
