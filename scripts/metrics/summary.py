"""The scores of many cases in a few numbers."""

from itertools import product
from statistics import fmean, median

from ..brats import REGIONS
from .scores import METRICS


def summarise(rows: list[dict]) -> list[dict]:
    """A dict of `metric`, `region`, `mean`, `median`, `penalised` and `cases` for each score in `rows`, one row a case.

    `penalised` counts the cases in which exactly one of the region's masks is empty. A score that one row has, every
    row must have, since no case may drop out of a mean unnoticed. Only a score of None, which could not be measured,
    is left out, and `cases` counts the rest. Other keys are ignored.
    """
    summary = []
    for metric, region in product(METRICS, REGIONS):
        name = f"{metric}_{region}"
        if any(name in row for row in rows):
            values = [row[name] for row in rows if row[name] is not None]
            summary.append(
                {
                    "metric": metric,
                    "region": region,
                    "mean": fmean(values) if values else None,
                    "median": float(median(values)) if values else None,
                    "penalised": sum(bool(row.get(f"penalised_{region}")) for row in rows),
                    "cases": len(values),
                }
            )
    return summary
