"""report.html: every case on one page that needs no other file and no network."""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import jinja2
import numpy as np

from ..brats import REGIONS
from ..files import write_whole
from ..metrics import summarise
from ..version import VERSION
from .alignment import LINE_COLOURS
from .planes import LAYERS, PICTURE_SIZE
from .terminal import NOT_AVAILABLE, summary_lines

TEMPLATES = Path(__file__).with_name("templates")
REGION_NAMES = {"wt": "Whole tumour", "tc": "Tumour core", "et": "Enhancing tumour"}
VOLUME_NAMES = {"wt_ml": "WT", "tc_ml": "TC", "et_ml": "ET", "necrosis_ml": "Necrosis", "oedema_ml": "Oedema"}
HISTOGRAM_BINS = 20


class Column(NamedTuple):
    """A column of numbers in the table of cases."""

    key: str
    group: str
    heading: str
    decimals: int


COLUMNS = (
    *(Column(f"dice_{region}", "Dice", region.upper(), 3) for region in REGIONS),
    *(Column(f"hd95_{region}", "HD95, pooled (mm)", region.upper(), 1) for region in REGIONS),
    *(Column(key, "Segmented volume (mL)", name, 1) for key, name in VOLUME_NAMES.items()),
    Column("disagreement", "Views", "Disagreement", 3),
)


def write_report(path: Path | str, entries: list[dict], weights: str | None) -> None:
    """Write the report on `entries`, doubtful cases first. `weights` names the model, or is None if it is unknown.

    An entry is JSON data with `case` and any of:

    - `failure`: why the case was not processed
    - `volumes`: `wt_ml`, `tc_ml`, `et_ml`, `necrosis_ml` and `oedema_ml`; like a score, None if it cannot be measured
    - `missing`: the sequences that the case was segmented without
    - `disagreement`: one minus the mean pairwise Dice between the views
    - `clean_up`: a list of what was removed or relabelled
    - `warnings`: a list of sentences
    - `picture`, `truth_picture`: from `draw_planes`
    - `preparation`, `alignment_pictures`: by sequence, what the clinical stage did, and `draw_alignment`'s pictures
    - `scores`: from `score_case`
    - `trained_on`: whether the weights were trained on this case
    """
    cases = sorted(map(_case, entries), key=_trust)
    scores = [entry["scores"] for entry in entries if entry.get("scores")]
    columns = [column for column in COLUMNS if any(case["numbers"].get(column.key) is not None for case in cases)]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.get_template("report.html").render(
        version=VERSION,
        weights=weights,
        cases=cases,
        columns=columns,
        groups=Counter(column.group for column in columns),
        scored=len(scores),
        summary=summary_lines(summarise(scores)),
        histograms={name: _dice_histogram(scores, region) for region, name in REGION_NAMES.items()},
        regions=REGION_NAMES,
        not_available=NOT_AVAILABLE,
        layers=LAYERS,
        line_colours=LINE_COLOURS,
        picture_size=PICTURE_SIZE,
    )
    # A file name that is not valid UTF-8 reaches Python with lone surrogates.
    write_whole(Path(path), page.encode(errors="backslashreplace"))


def _case(entry: dict) -> dict:
    numbers = {**(entry.get("volumes") or {}), **(entry.get("scores") or {}), "disagreement": entry.get("disagreement")}
    return {**entry, "numbers": numbers, "no_tumour": numbers.get("wt_ml") == 0}


def _trust(case: dict) -> tuple:
    """A sort key: failures, then no tumour found, then low Dice, then high disagreement, then many warnings."""
    dice = [case["numbers"].get(f"dice_{region}", 1) for region in REGIONS]
    return (
        not case.get("failure"),
        not case["no_tumour"],
        fmean(score for score in dice if score is not None),
        -(case.get("disagreement") or 0),
        -len(case.get("warnings") or ()),
        case["case"],
    )


def _dice_histogram(scores: list[dict], region: str) -> list[int]:
    values = [case[f"dice_{region}"] for case in scores if case[f"dice_{region}"] is not None]
    counts, _ = np.histogram(values, np.arange(HISTOGRAM_BINS + 1) / HISTOGRAM_BINS)
    return counts.tolist()
