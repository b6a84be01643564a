"""The model card's table: what each way to segment scores, and how long it takes."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from .. import api
from ..benchmarks.measuring import print_table
from ..brats import VIEW_AXES
from ..bundle import ENSEMBLE
from ..files import read_json, write_json
from ..messages import counted
from .arms import MOST_LIKELY, NO_CLEAN_UP
from .cells import CHANGE_COLUMN, DICE_COLUMNS, change_cell, dice_cells, mean_dices, region_means, with_interval
from .cohort import claim_folder, labelled_cases, warn_if_trained_on
from .jobs import Job, run_jobs
from .scores import read_scores

SHIPPED_CHOICES: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("The default", {"model": "multiview"}),
    "most_likely": ("Most likely tissue", {"model": "multiview", **MOST_LIKELY}),
    "no_clean_up": ("No clean-up", {"model": "multiview", **NO_CLEAN_UP}),
    "one_flip": ("Sagittal flip", {"model": "multiview", "flips": ["sagittal"]}),
    "three_flips": ("All three flips", {"model": "multiview", "flips": list(VIEW_AXES)}),
    "dualtrans": ("DualTrans", {"model": "dualtrans"}),
    "ensemble": ("Ensemble", {"model": ENSEMBLE}),
}
"""Each row's name, title and settings. The first is the reference."""

COLUMNS = [
    "",
    *DICE_COLUMNS[:-1],
    "Mean (95 % interval)",
    "Lesion-wise Dice, WT / TC / ET",
    "HD95 in mm, WT / TC / ET",
    CHANGE_COLUMN,
    "Seconds a case",
]
TIMING = "timing.json"


def compare_models(data: Path, output_dir: Path, model: Sequence[str], device: str) -> list[str]:
    """Score each of `model` and their ensemble, or else the shipped choices. Returns the rows that failed."""
    from ..devices import choose_device
    from ..runs import open_model

    choices = _choices_among(model) if model else SHIPPED_CHOICES
    cases, kind = labelled_cases(data), choose_device(device).type
    weights = {name: open_model(settings["model"]) for name, (_, settings) in choices.items()}
    folders = {name: output_dir / "scores" / weights[name].digest / f"{name}_{kind}" for name in choices}
    claim_folder(output_dir, test=cases)
    warn_if_trained_on(cases, (case for each in weights.values() for case in each.trained_on))
    work: dict[str, Job] = {
        name: partial(_time_and_score, data, folders[name], {**settings, "device": device})
        for name, (_, settings) in choices.items()
        if not read_scores(folders[name])
    }
    failed = run_jobs(work, 1, output_dir / "logs")  # One at a time, since they are timed.
    print(f"\n{counted(len(cases), 'case')} on {kind}")
    print_table(COLUMNS, _table_rows([title for title, _ in choices.values()], list(folders.values())))
    return failed


def model_setting(models: Sequence[str]) -> Any:
    """The setting `model` for one set of weights, or for the ensemble of several."""
    return models[0] if len(models) == 1 else list(models)


def _choices_among(models: Sequence[str]) -> dict[str, tuple[str, dict[str, Any]]]:
    choices = {f"model_{number}": (model, {"model": model}) for number, model in enumerate(models, start=1)}
    together = {"ensemble": ("Their ensemble", {"model": model_setting(models)})} if len(models) > 1 else {}
    return choices | together


def _time_and_score(data: Path, folder: Path, settings: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        masks = Path(scratch) / "masks"
        api.demo(Path(scratch) / "warm_up", **settings)
        began = time.perf_counter()
        results = api.segment(data, masks, **settings)
        write_json(folder / TIMING, {"seconds_a_case": (time.perf_counter() - began) / len(results)})
        api.evaluate(masks, data, folder)


def _table_rows(titles: list[str], folders: list[Path]) -> Iterator[list[str]]:
    scored = [read_scores(folder) for folder in folders]
    for title, folder, scores in zip(titles, folders, scored, strict=True):
        if not scores:
            cells = [title, *dice_cells(scores)]
            yield cells + [""] * (len(COLUMNS) - len(cells))
            continue
        timing = read_json(folder / TIMING, "Delete its folder to measure that row again.")
        yield [
            title,
            *dice_cells(scores)[:-1],
            with_interval(mean_dices(scores), ".3f"),
            " / ".join(f"{mean:.3f}" for mean in region_means(scores, "lesion_dice").values()),
            " / ".join(f"{mean:.1f}" for mean in region_means(scores, "hd95").values()),
            change_cell(scores, scored[0]),
            f"{timing['seconds_a_case']:.2f}",
        ]
