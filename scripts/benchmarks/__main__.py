"""`python -m gliofuse.benchmarks`: prints the tables of docs/speed.md. It needs Linux or macOS, and a quiet machine."""

import argparse
import itertools
import os
import tempfile
from importlib.metadata import version
from pathlib import Path

from . import cohort, exams, inputs, interfaces, metrics, segmenting, window
from .measuring import apart, print_table

PARTS = ("peers", "window", "interfaces", "exports", "exam", "training", "peak")


def main() -> None:
    """Run the chosen parts in one scratch folder."""
    parser = argparse.ArgumentParser("python -m gliofuse.benchmarks", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="labelled cases on the BraTS grid (default: phantoms)")
    parser.add_argument("--cases", type=int, default=6, choices=range(2, 101), metavar="N", help="default: 6")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=[*PARTS, "cohort", "alignment"])
    parser.add_argument("--label_env", type=Path, help="a virtual environment with MONAI Label, to time /infer too")
    parser.add_argument("--exam", type=Path, nargs="+", default=[], help="folders of real clinical exams, to time too")
    options = parser.parse_args()
    device, parts = options.device, options.parts

    kind = "real cases" if options.data else "phantoms"
    print(f"{options.cases} {kind} on {device}, {os.cpu_count()} cores, PyTorch {version('torch')}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        cases = apart(inputs.lay_out, options.data, options.cases, scratch)
        if "peers" in parts:
            rows = itertools.chain(segmenting.rows(cases, device), metrics.rows(cases[:2]))
            print_table(["Work", "Peer", "gliofuse", "Ratio"], rows)
        if "window" in parts:
            print_table(["Network", "Precision", "Time", "Peak memory", "Speed-up", "Memory"], window.rows())
        if "interfaces" in parts:
            sizes = apart(inputs.three_sizes, cases[-1], scratch)
            print_table(["Seconds", *sizes], interfaces.rows(sizes, device, scratch, options.label_env))
        if "exports" in parts:
            print_table(["Seconds to export", "TorchScript", "ONNX"], interfaces.export_rows(scratch))
        if "exam" in parts:
            print_table(["Clinical exam", "Time", "Peak memory"], exams.rows(options.exam, device, scratch))
        if "cohort" in parts:
            print_table(["Job", "Cases", "Time", "Peak private memory"], cohort.rows(cases, device, scratch))

        # These load PyTorch, which would have counted towards the memory of the processes above.
        from . import alignment, networks

        if "alignment" in parts and options.data:
            print_table(alignment.COLUMNS, alignment.rows(options.data))
        elif "alignment" in parts:
            print("The alignment is skipped: it needs a folder of real labelled cases.")
        if "training" in parts:
            print_table(["Training", "One step", "Waiting for data"], networks.training_rows(cases, device, scratch))
        if "peak" in parts:
            print_table(["Precision", "Peak TFLOP/s", "Network's", "Share"], networks.peak_rows(cases[0], device))


if __name__ == "__main__":
    main()
