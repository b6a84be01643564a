"""Showing an engine's progress."""

from typing import Any

from ignite.engine import Events

from ..messages import say
from ..progress import Progress
from ..results import outcome_line
from ..runs import Model


class TrainingProgress:
    """A line for every epoch, with its loss and any validation scores."""

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.STARTED, self._open)
        engine.add_event_handler(Events.ITERATION_COMPLETED, lambda: self._progress.advance(engine.state.progress))
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._note)
        engine.add_event_handler(Events.COMPLETED, lambda: self._progress.close())

    def _open(self, engine: Any) -> None:
        self._progress = Progress("Training", engine.state.progress)

    def _note(self, engine: Any) -> None:
        row = engine.state.history[-1]
        dice = "  Dice WT {dice_wt:.3f} TC {dice_tc:.3f} ET {dice_et:.3f}".format(**row) if "dice_wt" in row else ""
        self._progress.note("Epoch {epoch}  step {step}  loss {loss:.4f}".format(**row) + dice)


class CaseProgress:
    """Names the weights, then gives a line for every case, from the `entry` that the handlers before it made."""

    def __init__(self, weights: Model) -> None:
        self.weights = weights

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self._open)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._note)
        engine.add_event_handler(Events.EPOCH_COMPLETED, lambda: self._progress.close())

    def _open(self, engine: Any) -> None:
        say(f"Weights: {self.weights.label}, on {engine.state.device}")
        self._progress = Progress("Segmenting")

    def _note(self, engine: Any) -> None:
        self._progress.advance(engine.state.iteration / engine.state.epoch_length)
        if entry := engine.state.output.get("entry"):
            self._progress.note(outcome_line(entry))
