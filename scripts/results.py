"""A batch's results as files and lines of text. Each case has an *entry*, as `write_report` describes it."""

from pathlib import Path
from typing import Any

from .brats import REGIONS
from .errors import CasesFailedError
from .files import require_ours
from .messages import counted, is_speaker, listed, say
from .metrics import SCORE_NAMES, summarise
from .report import NOT_AVAILABLE, format_summary, write_csv, write_report

Entry = dict[str, Any]

REPORT = "report.html"
VOLUMES = ("wt_ml", "tc_ml", "et_ml", "necrosis_ml", "oedema_ml")
TABLES = {
    "volumes.csv": ("case", *VOLUMES, "disagreement", "clean_up", "missing", "warnings", "failure"),
    "scores.csv": ("case", *SCORE_NAMES, "trained_on", "missing", "warnings", "failure"),
    "summary.csv": ("metric", "region", "mean", "median", "penalised", "cases"),
    "view_fusion.csv": ("views", "fusion", "reference", "dice_wt", "dice_tc", "dice_et", "mean_dice"),
    "view_scores.csv": ("views", "fusion", "reference", "case", "dice_wt", "dice_tc", "dice_et"),
}


def require_free(folder: Path, *tables: str) -> None:
    """Refuse, before any work, a folder in which the report or one of `tables` would replace somebody's own file."""
    require_ours(folder / REPORT, '<meta name="generator" content="gliofuse">')
    for table in tables:
        require_ours(folder / table, ",".join(TABLES[table]) + "\r\n")


def write_table(folder: Path, table: str, rows: list[dict]) -> None:
    """Write one of `TABLES`."""
    write_csv(folder / table, rows, TABLES[table])


def write_volumes(folder: Path, entries: list[Entry], weights: str) -> None:
    """Write volumes.csv and the report."""
    write_table(folder, "volumes.csv", [{**entry, **entry.get("volumes", {})} for entry in entries])
    write_report(folder / REPORT, entries, weights)
    say(f"Masks, volumes.csv and {REPORT} are in {folder}")


def write_scores(folder: Path, entries: list[Entry], weights: str | None) -> None:
    """Write scores.csv, summary.csv and the report, and print the summary. If every case failed, write nothing."""
    if all("failure" in entry for entry in entries):
        return
    scores = [entry["scores"] for entry in entries if "scores" in entry]
    summary = summarise(scores)
    write_table(folder, "scores.csv", [{**entry, **entry.get("scores", {})} for entry in entries])
    write_table(folder, "summary.csv", summary)
    write_report(folder / REPORT, entries, weights)
    if is_speaker():
        print(format_summary(summary, len(scores)), flush=True)
    if seen := sum(bool(entry.get("trained_on")) for entry in entries):
        say(f"Warning: the weights were trained on {counted(seen, 'case')} of these, which scores.csv flags.")
    say(f"scores.csv, summary.csv and {REPORT} are in {folder}")


def finished(entries: list[Entry]) -> list[Entry]:
    """The entries without their pictures, for a caller; or `CasesFailedError` with them, if any case failed."""
    results = [{key: value for key, value in entry.items() if "picture" not in key} for entry in entries]
    if faults := [f"{entry['case']}: {entry['failure']}" for entry in entries if "failure" in entry]:
        raise CasesFailedError(f"{len(faults)} of {counted(len(entries), 'case')} failed:{listed(faults)}", results)
    return results


def outcome_line(entry: Entry) -> str:
    """One case's result at a glance, and its warnings."""
    if "failure" in entry:
        return f"{entry['case']}: failed"
    if "scores" in entry:
        figures = "Dice " + " ".join(_figure(each, entry["scores"][f"dice_{each}"], "{:.3f}") for each in REGIONS)
    else:
        figures = ", ".join(_figure(each, entry["volumes"][f"{each}_ml"], "{:.1f} mL") for each in REGIONS)
    if entry.get("missing"):
        figures += f", without {' and '.join(entry['missing'])}"
    details = [*(f"{name}: {step}" for name, step in entry.get("preparation", {}).items()), *entry["warnings"]]
    return f"{entry['case']}: {figures}{' (kept from before)' * entry.get('kept', False)}{listed(details)}"


def _figure(region: str, value: float | None, template: str) -> str:
    return f"{region.upper()} {NOT_AVAILABLE if value is None else template.format(value)}"
