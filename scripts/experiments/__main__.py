"""`python -m gliofuse.experiments`: prints tables of accuracy for the docs. Repeat a command to resume it."""

import argparse
import sys
from collections.abc import Callable, Sequence

from ..errors import GliofuseError
from ..paths import absolute
from ..pipelines import spare_monai_its_readers
from ..settings import check_values
from .comparisons import COMPARISONS
from .models import compare_models
from .papers import compare_papers, print_tables
from .robustness import CONDITIONS, measure_robustness


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one experiment, and exit with an error if any of its jobs failed."""
    options = vars(_parser().parse_args(arguments))
    experiment = options.pop("experiment")
    try:
        check_values({"device": options.get("device", "auto")})
        if failed := experiment(**options):
            sys.exit(f"Error: {', '.join(failed)} failed. Mend the cause and repeat the command; the rest is kept.")
    except GliofuseError as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m gliofuse.experiments", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="EXPERIMENT")

    def command(name: str, experiment: Callable[..., list[str]], summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(experiment=experiment)
        return sub

    papers = command("papers", compare_papers, "train and score the papers' comparisons at equal budgets")
    papers.add_argument("train", type=absolute, help="labelled cases to train on")
    papers.add_argument("test", type=absolute, help="labelled cases to score")
    papers.add_argument("--steps", type=_count, default=1500, help="of each training (default: 1500)")

    tables = command("tables", print_tables, "print the tables of 'papers' again, from its CSV files")
    tables.add_argument("output_dir", type=absolute, metavar="OUT")

    robustness = command("robustness", measure_robustness, "score degraded copies of cases, and missing sequences")
    robustness.add_argument("--model", nargs="+", default=["multiview"], help="the weights; several are an ensemble")
    robustness.add_argument("--correct_bias", action="store_true", help="segment after N4")

    models = command("models", compare_models, "score and time the shipped models, flips and clean-up")
    models.add_argument("--model", nargs="+", default=[], help="compare these weights and their ensemble instead")

    for sub in (robustness, models):
        sub.add_argument("data", type=absolute, metavar="CASES", help="labelled cases to score")
    for sub, parts in ((papers, COMPARISONS), (robustness, CONDITIONS)):
        sub.add_argument("--jobs", type=_count, default=1, help="processes at once (default: 1)")
        names = f"some of: {', '.join(parts)}"
        sub.add_argument("--only", nargs="+", choices=list(parts), default=list(parts), metavar="NAME", help=names)
    for sub in (papers, robustness, models):
        sub.add_argument("-o", "--output_dir", type=absolute, required=True, metavar="OUT")
        sub.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, but found: {text}")
    return int(text)


if __name__ == "__main__":
    spare_monai_its_readers()
    main()
