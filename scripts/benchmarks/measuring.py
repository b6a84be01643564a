"""Clocks, whole processes, and tables of what they showed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from ..bundle import ROOT

PACKAGE = __package__.rpartition(".")[0]


class Cost(NamedTuple):
    """Wall-clock time, and the peak resident memory of the largest process involved."""

    seconds: float
    gigabytes: float


def python_cost(*arguments: Any, folder: Path = ROOT) -> Cost:
    """Run a new Python with `arguments`. A child's peak starts at its parent's, so callers keep PyTorch unloaded."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{log.read()[-3000:]}")
    return Cost(seconds, gigabytes(usage.ru_maxrss))


def command_cost(*arguments: Any) -> Cost:
    """Run the `gliofuse` command."""
    return python_cost("-m", PACKAGE, *arguments)


def gigabytes(maxrss: int) -> float:
    """`ru_maxrss` is in bytes on macOS and in KiB elsewhere."""
    return maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def seconds_of(work: Callable[[], Any], passes: int = 1) -> float:
    """The fastest of some `passes`."""
    times = []
    for _ in range(passes):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` in a fresh process."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
