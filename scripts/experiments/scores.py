"""Each case's scores, read back from the CSV files of a finished scoring."""

import csv
from collections.abc import Mapping
from pathlib import Path

from ..metrics import SCORE_NAMES

Scores = dict[str, dict[str, float]]
"""By the case's id, then by the score's name. It is empty for a scoring that is unfinished."""


def read_scores(folder: Path) -> Scores:
    """Those of scores.csv. No case may drop out of a mean, so with a failed one the scoring counts as unfinished."""
    rows = _rows(folder / "scores.csv")
    return {} if any(row["failure"] for row in rows) else _by_case(rows)


def read_view_scores(folder: Path, variant: tuple[str, str, str]) -> Scores:
    """Those of one way to fuse the views, named by its views, its rule and its reference view."""
    rows = _rows(folder / "view_scores.csv") if read_scores(folder) else []
    return _by_case([row for row in rows if (row["views"], row["fusion"], row["reference"]) == variant])


def _rows(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _by_case(rows: list[dict[str, str]]) -> Scores:
    return {row["case"]: _numbers(row) for row in rows}


def _numbers(row: Mapping[str, str]) -> dict[str, float]:
    return {name: float(row[name]) for name in SCORE_NAMES if row.get(name)}
