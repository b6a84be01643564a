"""The papers' comparisons at equal budgets. Each budget has a folder, with `runs`, `scores` and `logs` in it."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import api
from ..benchmarks.measuring import print_table
from ..errors import GliofuseError
from ..messages import counted, say
from ..pipelines import config_parser, run_config
from .arms import ARMS, SCORINGS, whole_epochs
from .cells import CHANGE_COLUMN, DICE_COLUMNS, change_cell, dice_cells
from .cohort import claim_folder, labelled_cases, warn_if_trained_on
from .comparisons import COMPARISONS, Comparison, Row
from .jobs import Job, run_jobs
from .scores import Scores, read_scores, read_view_scores

BUDGET_SUFFIX = "_steps"


def compare_papers(
    train: Path, test: Path, output_dir: Path, steps: int, jobs: int, device: str, only: Collection[str] = COMPARISONS
) -> list[str]:
    """Train and score whatever the comparisons in `only` still lack, print them, and return the arms that failed."""
    train_cases, test_cases = labelled_cases(train), labelled_cases(test)
    claim_folder(output_dir, train=train_cases, test=test_cases)
    warn_if_trained_on(test_cases, (case.id for case in train_cases))
    steps = whole_epochs(steps)
    folder = output_dir / f"{steps}{BUDGET_SUFFIX}"
    unfinished = {row.scoring for name in only for row in COMPARISONS[name].rows if not _scores_of(row, folder)}
    lacking = [name for name in SCORINGS if name in unfinished]
    work: dict[str, Job] = {}
    for arm in ARMS:
        if scorings := [name for name in lacking if SCORINGS[name].arm == arm]:
            work[arm] = partial(_train_and_score, arm, scorings, train, test, folder, steps, device)
    say(f"{counted(len(work), 'training')} of {steps} steps to run or finish, in {folder}")
    failed = run_jobs(work, jobs, folder / "logs", partial(_fill_cache, train))
    _print_budget(folder, only)
    return failed


def print_tables(output_dir: Path) -> list[str]:
    """Print the tables of every budget in `output_dir` from its CSV files. No job runs, so none has failed."""
    folders = sorted(output_dir.glob(f"*{BUDGET_SUFFIX}"))
    if not folders:
        raise GliofuseError(f"{output_dir}: holds no folder such as 1500{BUDGET_SUFFIX}. Give the output of 'papers'.")
    for folder in folders:
        _print_budget(folder, COMPARISONS)
    return []


def _fill_cache(train: Path) -> None:
    """Once for all the arms with four sequences. The one with three has entries of its own."""
    from ..handlers.start import prepare_cases

    parser = config_parser(["train.json"], {"dataset_dir": train, "folds": 1})
    prepare_cases(parser.get_parsed_content("train#dataset"), parser.get_parsed_content("validate#dataset"), None)


def _train_and_score(
    arm: str, scorings: list[str], train: Path, test: Path, folder: Path, steps: int, device: str
) -> None:
    run = api.train(train, folder / "runs" / arm, device=device, **ARMS[arm].training(steps))
    for name in scorings:
        places: dict[str, Any] = {"dataset_dir": test, "output_dir": folder / "scores" / name, "model": run}
        run_config(["train.json", "evaluate.json"], {**places, "device": device, **SCORINGS[name].settings})


def _print_budget(folder: Path, only: Collection[str]) -> None:
    print(f"\n## Dice after {folder.name.replace('_', ' ')}")
    for name, comparison in COMPARISONS.items():
        if name not in only:
            continue
        print(f"\n### {comparison.title}")
        published = ["Paper, on other data: WT / TC / ET"] if comparison.source else []
        print_table(["", *DICE_COLUMNS, CHANGE_COLUMN, *published], _table_rows(comparison, folder))
        if comparison.source:
            print(f"\nThe last column is from {comparison.source}.")


def _table_rows(comparison: Comparison, folder: Path) -> Iterator[list[str]]:
    scored = [_scores_of(row, folder) for row in comparison.rows]
    for row, scores in zip(comparison.rows, scored, strict=True):
        published = [row.published] if comparison.source else []
        yield [row.title, *dice_cells(scores), change_cell(scores, scored[0]), *published]


def _scores_of(row: Row, folder: Path) -> Scores:
    scoring = folder / "scores" / row.scoring
    return read_view_scores(scoring, row.views) if row.views else read_scores(scoring)
