"""Keeping a training in its RUN folder: starting or resuming it, and saving after every epoch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ignite.engine import Events

from .. import processes
from ..cases import of_same_patients
from ..files import write_whole
from ..messages import counted, say
from ..report import write_csv, write_curves
from ..runs import RunFolder, Weights
from ..runs.format import BEST, CHECKPOINT, CURVES, HISTORY, LATEST, write_tensors, write_weights
from .start import loaded_by_monai, prepare_cases

STATE = ("epoch", "iteration", "seconds", "progress", "best_metric", "best_metric_epoch", "history")
COLUMNS = ("epoch", "step", "minutes", "loss", "learning_rate", "dice_wt", "dice_tc", "dice_et", "mean_dice")


class OpenRun:
    """Claims the folder, prepares the cases, and gives the trainer its starting weights or its checkpoint.

    Args:
        start: weights to fine-tune.
    """

    def __init__(
        self,
        folder: RunFolder,
        architecture: Mapping[str, Any],
        recipe: Mapping[str, Any],
        train: Any,
        validation: Any,
        label_scheme: str | None = None,
        start: Weights | None = None,
    ) -> None:
        self.folder = folder
        self.settings = dict(architecture), dict(recipe)
        self.cases = train, validation, label_scheme
        self.start = start

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.STARTED, self._open)
        engine.add_event_handler(Events.EXCEPTION_RAISED, self._give_up)

    def _open(self, engine: Any) -> None:
        first = processes.rank() == 0
        if first:
            self.folder.claim(*self.settings)
        cases: dict[str, Any] = prepare_cases(*self.cases)
        engine.state.finetuning = bool(self.start or loaded_by_monai(engine))
        if self.start:
            say(f"Fine-tuning {self.start.label}")
            self.start.load_into(engine.network)
            cases |= {"inherited": self.start.trained_on, "started_from": self.start.digest}
            if known := of_same_patients(cases["validation"], cases["inherited"]):
                say(f"Warning: validation flatters, since those weights learnt from {', '.join(known)}.")
        checkpoint = processes.from_first(self.folder.begin(cases) if first else None)
        say(
            f"Training {self.settings[0]['model']} on {counted(len(cases['train']), 'case')} and validating on "
            f"{len(cases['validation'])}, on {engine.state.device} in {str(engine.dtype).removeprefix('torch.')}, "
            f"into {self.folder.path}"
        )
        if checkpoint:
            self._resume(engine, checkpoint)

    def _resume(self, engine: Any, checkpoint: dict[str, Any]) -> None:
        for name, part in _stateful_parts(engine).items():
            if checkpoint[name]:  # The scaler has a state only if the training ran in float16.
                part.load_state_dict(checkpoint[name])
        for name in STATE:
            setattr(engine.state, name, checkpoint[name])
        if processes.rank() == 0:
            _write_from_checkpoint(engine, self.folder.path)
        if engine.state.progress >= 1:
            say("This training is already finished.")
            engine.state.max_epochs = engine.state.epoch
        else:
            say(f"Resuming after epoch {engine.state.epoch}.")

    def _give_up(self, engine: Any, error: BaseException) -> None:
        self.folder.release()
        raise error


class SaveRun:
    """Writes the checkpoint, the latest and the best weights, and the history. The best has the top validation Dice.

    Args:
        models_dir: a training that MONAI Label started from weights in this folder leaves its result beside them.
    """

    def __init__(self, folder: RunFolder, models_dir: str) -> None:
        self.folder = folder
        self.models_dir = Path(models_dir)

    def attach(self, engine: Any) -> None:
        if processes.rank() == 0:
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)
            engine.add_event_handler(Events.COMPLETED, self._close)

    def _save(self, engine: Any) -> None:
        state = engine.state
        score = state.history[-1].get("mean_dice")
        if score is not None and score >= state.best_metric:
            state.best_metric, state.best_metric_epoch = score, state.epoch
        checkpoint = {name: part.state_dict() for name, part in _stateful_parts(engine).items()}
        write_tensors(self.folder.path / CHECKPOINT, checkpoint | {name: getattr(state, name) for name in STATE})
        _write_from_checkpoint(engine, self.folder.path)

    def _close(self, engine: Any) -> None:
        state, best = engine.state, self.folder.path / BEST
        score = f" (mean validation Dice {state.best_metric:.3f}, epoch {state.best_metric_epoch})"
        say(f"Weights: {best}{score if state.best_metric >= 0 else ''}")
        loaded = loaded_by_monai(engine)
        if loaded and loaded.parent.resolve() == self.models_dir.resolve():
            write_whole(self.models_dir / f"finetuned_{self.folder.path.name}.pt", best.read_bytes())
        self.folder.release()


def _stateful_parts(engine: Any) -> dict[str, Any]:
    return {"network": engine.network, "optimizer": engine.optimizer, "scaler": engine.gradient_scaler}


def _write_from_checkpoint(engine: Any, folder: Path) -> None:
    """All of this follows from the checkpoint, so a resumed training mends whatever a kill left out of date."""
    state = engine.state
    write_weights(folder / LATEST, engine.network)
    if state.best_metric_epoch in (-1, state.epoch):
        write_weights(folder / BEST, engine.network)
    write_csv(folder / HISTORY, state.history, COLUMNS)
    if "mean_dice" in state.history[-1] or state.progress >= 1:
        write_curves(folder / CURVES, state.history)
