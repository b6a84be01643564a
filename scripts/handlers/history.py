"""A training's record, one row an epoch, with validation, and its copy for TensorBoard."""

from statistics import fmean
from typing import Any

from ignite.engine import Events
from torch.utils.tensorboard import SummaryWriter

from .. import processes
from ..runs import RunFolder


class History:
    """Appends to `state.history`, running `validator` every `interval` epochs and after the last, if it has cases."""

    def __init__(self, validator: Any, interval: int) -> None:
        self.validator = validator
        self.interval = interval
        self._losses: list[float] = []

    def attach(self, engine: Any) -> None:
        engine.state.history = []
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._note_loss)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._add_row)

    def _note_loss(self, engine: Any) -> None:
        self._losses.append(engine.state.output[0]["loss"])

    def _add_row(self, engine: Any) -> None:
        state = engine.state
        row = {
            "epoch": state.epoch,
            "step": state.iteration,
            "minutes": state.seconds / 60,
            "loss": fmean(self._losses),
            "learning_rate": engine.optimizer.param_groups[0]["lr"],
        }
        self._losses.clear()
        if len(self.validator.data_loader.dataset) and (state.epoch % self.interval == 0 or state.progress >= 1):
            self.validator.run(state.epoch)
            row |= self.validator.state.metrics
        state.history.append(row)


class TensorBoardLog:
    """Writes each row of the history to the RUN folder's `tensorboard`, against the step."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def attach(self, engine: Any) -> None:
        if processes.rank() == 0:
            engine.add_event_handler(Events.STARTED, self._open)
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._write)
            engine.add_event_handler(Events.COMPLETED, lambda: self._writer.close())

    def _open(self, engine: Any) -> None:
        # Purging hides what a killed training logged after its last checkpoint.
        self._writer = SummaryWriter(str(self.folder.path / "tensorboard"), purge_step=engine.state.iteration + 1)

    def _write(self, engine: Any) -> None:
        row = dict(engine.state.history[-1])
        step = row.pop("step")
        for name, value in row.items():
            self._writer.add_scalar(f"{'validation' if 'dice' in name else 'training'}/{name}", value, step)
        self._writer.flush()
