"""BraTS metrics as Ignite handlers."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from ignite.engine import Events

from .. import processes
from ..cases import patient_of
from ..datasets import Item
from ..enhancement import measurable
from ..errors import GliofuseError
from ..label_survey import survey_labels
from ..metrics import dice_scores, score_case
from ..results import Entry, write_scores
from ..runs import Model
from .entries import EntryCollector

VIEW_TABLES = ("view_fusion.csv", "view_scores.csv")


def mean_dice(rows: Sequence[Mapping[str, float | None]]) -> dict[str, float]:
    """Each region's mean over the cases that have its Dice and, if every region has one, their mean as `mean_dice`."""
    names = [name for name in rows[0] if name.startswith("dice_")]
    scores = {name: [score for row in rows if (score := row[name]) is not None] for name in names}
    means = {name: fmean(each) for name, each in scores.items() if each}
    return {**means, "mean_dice": fmean(means.values())} if len(means) == len(names) else means


class RegionDice:
    """For validation during training: puts `mean_dice` of all processes' cases into `state.metrics`."""

    def attach(self, engine: Any) -> None:
        self._rows: list[dict[str, float]] = []
        engine.add_event_handler(Events.EPOCH_STARTED, self._rows.clear)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._score)
        engine.add_event_handler(
            Events.EPOCH_COMPLETED, lambda: engine.state.metrics.update(mean_dice(processes.gather(self._rows)))
        )

    def _score(self, engine: Any) -> None:
        item = engine.state.output
        if "failure" in item:
            raise GliofuseError(f"Validation failed on {item['id']}: {item['failure']} The last checkpoint is intact.")
        if "pred" in item:
            self._rows.append(dice_scores(item["pred"], item["label"]))


class BratsMetrics(EntryCollector):
    """Every BraTS score of every case, on its own grid, into scores.csv, summary.csv and the report."""

    tables = ("scores.csv", "summary.csv", *VIEW_TABLES)

    def __init__(self, output_dir: str, weights: Model, label_scheme: str | None = None) -> None:
        super().__init__(output_dir, weights)
        self.label_scheme = label_scheme
        self.seen_patients = {patient_of(case_id) for case_id in weights.trained_on}

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._set_metrics)
        super().attach(engine)

    def prepare(self) -> None:
        for table in VIEW_TABLES:
            (self.folder / table).unlink(missing_ok=True)

    def entry(self, item: Item) -> Entry:
        scores = score_case(item["pred"], item["label"], item["placement"].grid.spacing)
        return {
            **super().entry(item),
            "scores": measurable(scores, item["result"]["missing"]),
            "trained_on": patient_of(item["id"]) in self.seen_patients,
            "label_facts": item["label_facts"],
        }

    def write(self, entries: list[Entry]) -> None:
        survey_labels((each["label_facts"] for each in entries if "scores" in each), self.label_scheme is not None)
        write_scores(self.folder, entries, self.weights.label)

    def _set_metrics(self, engine: Any) -> None:
        if scores := processes.gather([entry["scores"] for entry in self._entries if "scores" in entry]):
            engine.state.metrics.update(mean_dice(scores))
