"""A picture of a training run's progress."""

import io
from pathlib import Path

from ..brats import REGIONS
from ..files import write_whole


def write_curves(path: Path | str, history: list[dict]) -> None:
    """Write a PNG of the loss, the validation Dice and the learning rate against the epoch.

    Each row of `history` has `epoch`, `minutes` (since training began), `loss` and `learning_rate`; those of validated
    epochs also have `dice_wt`, `dice_tc` and `dice_et`.
    """
    from matplotlib.figure import Figure  # Slow to import, and only training needs it.

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    loss, dice, rate = figure.subplots(1, 3, sharex=True)
    for axes, key in ((loss, "loss"), (rate, "learning_rate")):
        axes.plot(*_series(history, key), color="#334155", marker=".", markersize=4)
    for region in REGIONS:
        epochs, values = _series(history, f"dice_{region}")
        if values:
            dice.plot(epochs, values, marker=".", label=f"{region.upper()}, last {values[-1]:.3f}")
    if dice.lines:
        dice.legend(loc="lower right", frameon=False)
    else:
        dice.text(0.5, 0.5, "Not validated", ha="center", color="grey", transform=dice.transAxes)
    dice.set_ylim(0, 1.02)
    rate.set_ylim(bottom=0)

    for axes, title in ((loss, "Training loss"), (dice, "Validation Dice"), (rate, "Learning rate")):
        axes.set(title=title, xlabel="Epoch")
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    if history:
        figure.suptitle(f"Epoch {history[-1]['epoch']}, after {history[-1]['minutes']:.1f} minutes", weight="bold")

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    write_whole(Path(path), buffer.getbuffer())


def _series(history: list[dict], key: str) -> tuple[list[int], list[float]]:
    rows = [row for row in history if row.get(key) is not None]
    return [row["epoch"] for row in rows], [row[key] for row in rows]
