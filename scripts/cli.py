"""The `gliofuse` command: arguments in, a job run, plain lines and an exit code out."""

import argparse
import ast
import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from . import api
from .brats import SCHEMES, SEQUENCES
from .errors import CasesFailedError, GliofuseError
from .pipelines import PATHS, spare_monai_its_readers
from .settings import SETTINGS, unknown_setting
from .version import VERSION

EXAMPLES = """examples:
  gliofuse demo
  gliofuse segment cases/ -o masks/
  gliofuse segment --t1 a.nii.gz --t1c b.nii.gz --t2 c.nii.gz --flair d.nii.gz -o masks/
  gliofuse segment cases/ -o masks/ --allow_missing t1,t2
  gliofuse segment dicom_exam/ -o masks/ --series t1=4,t1c=9
  gliofuse train labelled_cases/ -o run/ --minutes 30
  gliofuse evaluate masks/ labelled_cases/ -o scores/
  gliofuse export -o exported/ --format onnx --shape 160,192,160
  gliofuse studies labelled_cases/ -o studies/
  gliofuse validate
  gliofuse release -o dist/

exit codes: 0 done, 1 refused or stopped, 2 wrong usage, 3 some cases failed, 130 interrupted"""

CONFIG_JOBS = (api.demo, api.segment, api.train)
MORE_SETTINGS = "Any other setting of docs/settings.md is given as --name value, such as --precision fp32."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    spare_monai_its_readers()
    parser = _parser()
    known, rest = parser.parse_known_args(arguments)
    options = vars(known)
    job = options.pop("job")
    if rest and not (job in CONFIG_JOBS and rest[0].startswith("--")):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if job is api.segment:
        files = {name: options.pop(name) for name in SEQUENCES if name in options}
        if bool(files) == bool(options.get("inputs")):
            parser.error("give either folders of cases, or one case's files with --t1, --t1c, --t2 and --flair")
        options["inputs"] = files or options["inputs"]
        if len(options.get("model", ())) == 1:
            (options["model"],) = options["model"]
    try:
        if rest:
            raise unknown_setting(rest[0][2:].partition("=")[0])
        job(**options)
    except (GliofuseError, OSError) as error:
        print(f"gliofuse: {error}", file=sys.stderr)
        return 3 if isinstance(error, CasesFailedError) else 1
    except KeyboardInterrupt:
        print("\ngliofuse: interrupted. The same command goes on from what was finished.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "gliofuse",
        description="Segments gliomas in T1, T1c, T2 and FLAIR MRI. For research, not for diagnosis.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gliofuse {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(job: Any, summary: str, output: str | None = None) -> argparse.ArgumentParser:
        name = job.__name__
        examples = "\n".join(line for line in EXAMPLES.splitlines() if f"gliofuse {name}" in line)
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"examples:\n{examples}" + (f"\n\n{MORE_SETTINGS}" if job in CONFIG_JOBS else ""),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        sub.set_defaults(job=job)
        if output:
            sub.add_argument("-o", "--output_dir", required=job is not api.demo, metavar="OUT", help=output)
        return sub

    demo = command(api.demo, "segment a synthetic case with the shipped weights", "default: gliofuse_demo")

    segment = command(api.segment, "segment cases", "takes the masks, volumes.csv and report.html")
    segment.add_argument("inputs", nargs="*", metavar="INPUT", help="a case's or a DICOM exam's folder, or any above")
    for name in SEQUENCES:
        segment.add_argument(f"--{name}", metavar="FILE", help=f"one case's {name.upper().replace('C', 'c')}")
    models = "multiview (the default), dualtrans, ensemble (both) or a RUN folder; repeat it to average several"
    segment.add_argument("--model", action="append", help=models)
    segment.add_argument("--output_scheme", choices=SCHEMES, metavar="SCHEME", help=_schemes("the masks' values"))
    segment.add_argument("--allow_missing", type=_value, metavar="t1,...", help="the sequences that a case may lack")
    segment.add_argument("--series", type=_series, metavar="t1=N,...", help="DICOM series by number or description")
    segment.add_argument("--register", nargs="?", const="always", choices=["auto", "always", "never"])
    segment.add_argument("--brain_mask", metavar="FILE", help="the brain in the T1c, instead of skull stripping")
    for flag, effect in {
        "strip_skull": "strip the skull even if none is recognised",
        "correct_bias": "remove strong shading from the sequences, with N4",
        "save_aligned": "also write the sequences, aligned and stripped",
        "save_probabilities": "also write each class's probability",
        "save_uncertainty": "also write a map of the views' disagreement",
        "overwrite": "replace masks that other weights or settings made",
    }.items():
        segment.add_argument(f"--{flag}", action="store_true", help=effect)

    train = command(api.train, "train or fine-tune a model, or resume that", "the RUN folder")
    train.add_argument("data", nargs="+", metavar="DATA", help="a folder above labelled cases, or a data list")
    train.add_argument("--model", help="multiview (the default), dualtrans or segresnet")
    train.add_argument("--minutes", type=_value, metavar="N", help="train for this long")
    train.add_argument("--epochs", type=_value, metavar="N", help="train for this many epochs (default: 100)")
    train.add_argument("--finetune", metavar="MODEL", help="start from a shipped model's name or a RUN folder")

    evaluate = command(api.evaluate, "score any tool's masks", "takes scores.csv, summary.csv and report.html")
    evaluate.add_argument("predictions", metavar="PREDICTIONS", help="a folder of masks, or one mask")
    evaluate.add_argument("truth", metavar="TRUTH", help="a folder above labelled cases, or one label file")
    evaluate.add_argument("--prediction_scheme", choices=SCHEMES, metavar="SCHEME", help="for other tools' masks")

    export = command(api.export, "write a network as TorchScript or ONNX", "takes model.ts or model.onnx")
    export.add_argument("--model", help="multiview (the default), dualtrans, or a training's RUN folder")
    export.add_argument("--format", choices=["torchscript", "onnx"], help="default: torchscript")
    export.add_argument("--shape", type=_value, metavar="X,Y,Z", help="the one input size of an ONNX file")
    export.add_argument("--overwrite", action="store_true", help="replace an export")

    studies = command(api.studies, "link cases into a studies folder for MONAI Label", "the studies folder")
    studies.add_argument("data", nargs="+", metavar="DATA", help="a folder above cases, with or without labels")

    validate = command(api.validate, "check a bundle's metadata, configs and weights")
    validate.add_argument("bundle", nargs="?", metavar="BUNDLE", help="its code is run (default: this folder)")
    validate.add_argument("--schema", metavar="FILE", help="a copy of the metadata's schema, to work offline")

    release = command(api.release, "pack the bundle's zips", "takes gliofuse.zip and gliofuse_dualtrans.zip")
    release.add_argument("bundle", nargs="?", metavar="CLONE", help="the repository (default: this folder)")

    for sub in (train, evaluate, studies):
        sub.add_argument("--label_scheme", choices=SCHEMES, metavar="SCHEME", help=_schemes("the labels' values"))
    for sub in (segment, train, studies):
        sub.add_argument("--channels", type=_value, metavar="A,B,C,D", help="the order in 4D or numbered files")
    for sub in (segment, train):
        sub.add_argument("--device", help="auto (the default), cpu, cuda or cuda:N")
    for sub in (demo, segment, train):
        _add_other_settings(sub)
    return parser


def _schemes(what: str) -> str:
    return f"{what}: {', '.join(SCHEMES)}"


def _series(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in pair.split("=", 1)] for pair in text.split(",")]
    if any(len(pair) != 2 for pair in pairs) or len({pair[0] for pair in pairs}) < len(pairs):
        raise argparse.ArgumentTypeError(f"expected each sequence once, as in t1=4,t1c=9, but found: {text}")
    return dict(pairs)


def _add_other_settings(parser: argparse.ArgumentParser) -> None:
    """Every setting without an option of its own, unlisted. The job checks the values."""
    for name in SETTINGS.keys() - {"dataset_dir", "sequence_files"}:
        with contextlib.suppress(argparse.ArgumentError):
            parser.add_argument(f"--{name}", type=str if name in PATHS else _value, help=argparse.SUPPRESS)


def _value(text: str) -> Any:
    """A number, True, False, None or a list as MONAI's command line takes them, and otherwise the text itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        is_list = "," in text or text.startswith("[")
        return [_value(item.strip()) for item in text.strip("[]").split(",")] if is_list else text
