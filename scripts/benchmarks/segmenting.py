"""Files in to files out, against the baseline. Each figure comes from whole processes, started cold."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from .measuring import Cost, command_cost, python_cost

VARIANTS = {
    "Each further case": [],
    "Each further case, forced to fp32": ["--precision", "fp32"],
    "Each further case, compact DualTrans": ["--model", "dualtrans"],
}


class Costs(NamedTuple):
    """A process that segments one case, and what each further case adds to it."""

    first: Cost
    further_seconds: float


def rows(cases: list[Path], device: str) -> Iterator[list[str]]:
    """Work, the peer's figure, ours, and their ratio."""
    baseline = Path(__file__).with_name("baseline.py")
    peer = _costs(cases, lambda some, out: python_cost("-P", baseline, device, out, *some))

    def ours(options: list[str]) -> Costs:
        return _costs(cases, lambda some, out: command_cost("segment", *some, "-o", out, "--device", device, *options))

    for work, options in VARIANTS.items():
        costs = ours(options)
        yield speed_row(work, peer.further_seconds, costs.further_seconds)
        if not options:
            yield speed_row("One case, whole process from a cold start", peer.first.seconds, costs.first.seconds)
            theirs, mine = peer.first.gigabytes, costs.first.gigabytes
            yield ["Peak memory of that process", f"{theirs:.2f} GB", f"{mine:.2f} GB", f"{mine / theirs:.2f}x"]


def speed_row(work: str, peer: float, ours: float) -> list[str]:
    """A row for two times in seconds."""
    return [work, f"{peer:.3g} s", f"{ours:.3g} s", f"{peer / ours:.1f}x"]


def _costs(cases: list[Path], segment: Callable[[list[Path], str], Cost]) -> Costs:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as every:
        whole = segment(cases, every)
        first = segment(cases[:1], one)
    return Costs(first, (whole.seconds - first.seconds) / (len(cases) - 1))
