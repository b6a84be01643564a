"""Every way to fuse the views, scored in one pass: the multi-view paper's Table 3."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from ignite.engine import Events
from torch import Tensor

from .. import processes
from ..enhancement import measurable
from ..fusion import view_weights, vote, weighted_average
from ..metrics import dice_scores
from ..paths import absolute
from ..report import format_table
from ..results import TABLES, write_table
from ..transforms.labelling import suspect_voxels, tissue_map
from .metrics import mean_dice

Variant = tuple[str, str, str]
"""The views, the rule, and the reference view of a vote."""


def fusions(views: Tensor, names: Sequence[str]) -> Iterator[tuple[Variant, Tensor]]:
    """From (B, views, classes, ...): each view alone, the vote with each reference, and the average of each subset."""
    for index, name in enumerate(names):
        yield (name, "none", ""), views[:, index]
    if len(names) == 3:
        for index, name in enumerate(names):
            yield ("+".join(names), "vote", name), vote(views, index)
    for size in range(2, len(names) + 1):
        for subset in combinations(range(len(names)), size):
            chosen = [names[index] for index in subset]
            yield ("+".join(chosen), "average", ""), weighted_average(views[:, subset], view_weights(chosen))


class ViewFusion:
    """Writes each variant's Dice: the means to view_fusion.csv, and each case's to view_scores.csv.

    As in the paper, each voxel takes its most likely tissue, with no clean-up. It is idle if there are no views.
    """

    def __init__(self, output_dir: str) -> None:
        self.folder = absolute(output_dir)
        self._cases: list[dict[Variant, dict[str, Any]]] = []

    def attach(self, engine: Any) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._score)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._write)

    def _score(self, engine: Any) -> None:
        item = engine.state.output
        if (views := item.get("views")) is None:
            return
        voxels, scores = suspect_voxels(views), {}
        for variant, fused in fusions(views.flatten(2)[None][..., voxels], engine.network.view_names):
            tissues = tissue_map(fused[0], voxels, views.shape[2:])
            dice = dice_scores(item["placement"].tissues_to_file(tissues), item["label"])
            scores[variant] = {"case": item["id"], **measurable(dice, item["result"]["missing"])}
        self._cases.append(scores)

    def _write(self) -> None:
        cases, columns = processes.gather(self._cases), TABLES["view_fusion.csv"]
        if cases and processes.rank() == 0:
            cases = sorted(cases, key=lambda case: next(iter(case.values()))["case"])
            names = {variant: dict(zip(columns, variant, strict=False)) for variant in cases[0]}
            rows = [{**names[variant], **mean_dice([case[variant] for case in cases])} for variant in names]
            by_case = [{**names[variant], **case[variant]} for variant in names for case in cases]
            write_table(self.folder, "view_scores.csv", by_case)
            write_table(self.folder, "view_fusion.csv", rows)
            print(format_table(rows, columns), end="\n\n", flush=True)
