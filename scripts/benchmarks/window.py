"""Time DualTrans and MONAI's SwinUNETR on one sliding window, on the CPU: `python -m gliofuse.benchmarks.window`."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import torch
from monai.networks.nets import SwinUNETR

from ..networks.dualtrans import DualTrans
from ..networks.layers import fold_norms

PEER = "SwinUNETR(48)"
NETWORKS: dict[str, Callable[[], torch.nn.Module]] = {
    PEER: partial(SwinUNETR, in_channels=4, out_channels=4, feature_size=48),
    "DualTrans paper": partial(DualTrans, size="paper"),
    "DualTrans compact": partial(DualTrans, size="compact"),
}
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}


class Cost(NamedTuple):
    """The fastest pass in wall-clock and CPU seconds, and the whole process's peak resident memory."""

    seconds: float
    cpu_seconds: float
    gigabytes: float


def measure(name: str, precision: str, side: int, passes: int) -> Cost:
    """Run one network on a cube of `side` voxels. All get the same tuning: norms folded, cast whole, channels last."""
    network = NETWORKS[name]().eval()
    fold_norms(network)
    network.to(PRECISIONS[precision], memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    window = torch.randn(1, 4, side, side, side).to(PRECISIONS[precision], memory_format=torch.channels_last_3d)
    times = []
    with torch.inference_mode():
        for _ in range(passes):
            wall, cpu = time.perf_counter(), time.process_time()
            network(window)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(*min(times), peak_bytes / 1e9)


def measure_apart(name: str, precision: str, side: int, passes: int) -> Cost:
    """`measure` in a fresh process, since a process's peak memory never falls."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(measure, name, precision, side, passes).result()


def main() -> None:
    """Print a Markdown table of the costs, and their ratios to the peer's at the same precision."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=128, choices=range(64, 257, 32), help="the window's side in voxels")
    parser.add_argument("--passes", type=int, default=3, help="passes of each network; the fastest counts")
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    options = parser.parse_args()
    if options.passes < 1:
        parser.error("--passes must be at least 1")

    print(f"One window of {options.side}^3, {torch.get_num_threads()} threads, fastest of {options.passes} passes\n")
    print("| Network           | Precision | Seconds | CPU seconds | Peak GB | Speed-up | Memory |")
    print("|-------------------|-----------|--------:|------------:|--------:|---------:|-------:|")
    for precision in options.precisions:
        costs = {}
        for name in NETWORKS:
            cost = costs[name] = measure_apart(name, precision, options.side, options.passes)
            speed_up, memory = costs[PEER].seconds / cost.seconds, cost.gigabytes / costs[PEER].gigabytes
            print(
                f"| {name:17} | {precision:9} | {cost.seconds:7.2f} | {cost.cpu_seconds:11.2f} "
                f"| {cost.gigabytes:7.2f} | {speed_up:7.1f}x | {memory:5.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
