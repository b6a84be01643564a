"""What the handlers that produce a batch's files have in common."""

from typing import Any

from filelock import BaseFileLock
from ignite.engine import Events

from .. import processes
from ..datasets import NO_CASES, Item
from ..errors import GliofuseError
from ..files import hold_folder
from ..paths import absolute
from ..report import draw_alignment, draw_planes, tumour_centre
from ..results import Entry, finished, require_free
from ..runs import Model


class EntryCollector:
    """Holds the output folder, makes an entry of every case, and has process 0 write all of them at the end.

    `results` then has the entries of all processes. If any case failed, the run ends in `CasesFailedError`.
    """

    tables: tuple[str, ...] = ()

    def __init__(self, output_dir: str, weights: Model) -> None:
        self.folder = absolute(output_dir)
        self.weights = weights
        self.results: list[Entry] = []
        self._lock: BaseFileLock | None = None

    def prepare(self) -> None:
        """Called in process 0, once it holds the folder."""

    def entry(self, item: Item) -> Entry:
        """The entry of a case that has just been segmented, with both pictures if it has a `label`."""
        sequences = self.weights.architecture["sequences"]
        present = [sequence for sequence in sequences if sequence not in item["result"]["missing"]]
        background = item["image"][sequences.index("flair" if "flair" in present else present[-1])].numpy()
        maps = {"picture": item["tissues"]}
        if "label" in item:
            maps["truth_picture"] = item["placement"].tissues_to_network(item["label"])
        centre = tumour_centre(next((each for each in reversed(maps.values()) if each.any()), item["tissues"]))
        pictures = {name: draw_planes(background, tissues, centre=centre) for name, tissues in maps.items()}
        alignment = {"alignment_pictures": draw_alignment(item["planes"])} if "planes" in item else {}
        return {"case": item["id"], **item["result"], **pictures, **alignment}

    def write(self, entries: list[Entry]) -> None:
        """Called in process 0, with every case's entry."""

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.STARTED, self._open)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._collect)
        engine.add_event_handler(Events.COMPLETED, self._close)
        engine.add_event_handler(Events.EXCEPTION_RAISED, self._give_up)

    def _open(self, engine: Any) -> None:
        if not len(engine.data_loader.dataset):
            raise GliofuseError(NO_CASES)
        self._entries: list[Entry] = []
        if processes.rank() == 0:
            self._lock = hold_folder(self.folder)
            require_free(self.folder, *self.tables)
            self.prepare()
        processes.from_first(None)

    def _collect(self, engine: Any) -> None:
        item = engine.state.output
        if "failure" in item:
            item["entry"] = {"case": item["id"], "failure": item["failure"]}
        elif "pred" in item:
            item["entry"] = self.entry(item)
        if "entry" in item:
            self._entries.append(item["entry"])

    def _close(self, engine: Any) -> None:
        entries = sorted(processes.gather(self._entries), key=lambda entry: entry["case"])
        if processes.rank() == 0:
            self.write(entries)
        self._release()
        # torchrun ends every process as soon as one fails, so none may report failed cases before all is written.
        processes.from_first(None)
        self.results = finished(entries)

    def _give_up(self, engine: Any, error: BaseException) -> None:
        self._release()
        raise error

    def _release(self) -> None:
        if self._lock is not None:
            self._lock.release()
