"""Scores as the cells of a table."""

from collections.abc import Collection
from statistics import fmean

from ..brats import REGIONS
from ..errors import GliofuseError
from ..metrics.summary import bootstrap_interval, summarise
from .scores import Scores

DICE_COLUMNS = [*(region.upper() for region in REGIONS), "Mean"]
CHANGE_COLUMN = "Change (95 % interval)"
UNFINISHED = "unfinished"


def region_means(scores: Scores, metric: str) -> dict[str, float]:
    """Each region's mean over the cases."""
    return {row["region"]: row["mean"] for row in summarise(list(scores.values())) if row["metric"] == metric}


def mean_dices(scores: Scores, regions: Collection[str] = REGIONS) -> list[float]:
    """Each case's mean Dice over `regions`, in the order of the ids."""
    return [fmean(scores[case][f"dice_{region}"] for region in regions) for case in sorted(scores)]


def dice_cells(scores: Scores, regions: Collection[str] = REGIONS) -> list[str]:
    """The cells under `DICE_COLUMNS`. A region outside `regions` is left empty, and out of the mean."""
    if not scores:
        return [*[""] * len(REGIONS), UNFINISHED]
    means = region_means(scores, "dice")
    by_region = [f"{means[region]:.3f}" if region in regions else "" for region in REGIONS]
    return [*by_region, f"{fmean(mean_dices(scores, regions)):.3f}"]


def change_cell(scores: Scores, reference: Scores, regions: Collection[str] = REGIONS) -> str:
    """The change in mean Dice from `reference`, paired by case."""
    if not scores or not reference:
        return ""
    if scores is reference:
        return "reference"
    if unpaired := sorted(scores.keys() ^ reference.keys()):
        raise GliofuseError(
            f"Only one of two rows was scored on {', '.join(unpaired)}, so they cannot be paired. "
            "Give each set of cases an output folder of its own."
        )
    pairs = zip(mean_dices(scores, regions), mean_dices(reference, regions), strict=True)
    return with_interval([after - before for after, before in pairs], "+.3f")


def with_interval(values: list[float], style: str) -> str:
    """The mean of `values`, and its interval unless there is only one."""
    mean = format(fmean(values), style)
    if len(values) < 2:
        return mean
    low, high = bootstrap_interval(values)
    return f"{mean} ({low:{style}} to {high:{style}})"
