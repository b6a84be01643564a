"""The scores of many cases in a few numbers."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean, median

import numpy as np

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


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95 % percentile interval of the mean of two or more cases' `values`. The same values give the same one."""
    from scipy.stats import bootstrap  # It is slow to import, and only the experiments need it.

    low, high = bootstrap((values,), np.mean, method="percentile", random_state=0).confidence_interval
    return float(low), float(high)
