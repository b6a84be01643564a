"""Tables as plain text."""

from collections.abc import Sequence
from numbers import Integral, Real

from ..brats import REGIONS
from ..metrics import METRICS

NOT_AVAILABLE = "n/a"


def format_table(rows: list[dict], columns: Sequence[str]) -> str:
    """The `columns` of `rows` under a header: text to the left, numbers to the right, floats to 3 decimals."""
    lines = [list(columns), *([cell_text(row.get(column), decimals=3) for column in columns] for row in rows)]
    return _aligned(lines, [any(isinstance(row.get(column), Real) for row in rows) for column in columns])


def format_summary(summary: list[dict], cases: int) -> str:
    """What `summarise` made of `cases` cases, with a line for each metric and a column for each region."""
    if not summary:
        return "No cases were scored."
    title = f"Mean (median) of {cases} {'case' if cases == 1 else 'cases'}"
    lines = [[title, *(region.upper() for region in REGIONS)], *summary_lines(summary)]
    return _aligned(lines, [False] + [True] * len(REGIONS))


def summary_lines(summary: list[dict]) -> list[list[str]]:
    """For each metric its name, then "mean (median)" in each region; and last the numbers of cases that stand out."""
    lines: dict[str, list[str]] = {}
    for row in summary:
        decimals = 2 if "hd95" in row["metric"] else 3
        line = lines.setdefault(row["metric"], [METRICS[row["metric"]]])
        line.append(f"{row['mean']:.{decimals}f} ({row['median']:.{decimals}f})" if row["cases"] else NOT_AVAILABLE)
    penalised = {row["region"]: str(row["penalised"]) for row in summary}
    counts = [["Cases penalised for one empty mask", *penalised.values()]]
    cases = {row["region"]: row["cases"] for row in summary}
    if len(set(cases.values())) > 1:
        counts.append(["Cases left out for lack of a T1c", *(str(max(cases.values()) - n) for n in cases.values())])
    return [*lines.values(), *counts]


def cell_text(value: object, decimals: int) -> str:
    """A table's cell: None is empty, and the items of a list are joined by semicolons."""
    if isinstance(value, list):
        return "; ".join(cell_text(item, decimals) for item in value)
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):.{decimals}f}"
    return "" if value is None else str(value)


def _aligned(lines: list[list[str]], to_the_right: list[bool]) -> str:
    lines = [[_printable(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [f"{'>' if right else '<'}{width}" for right, width in zip(to_the_right, widths, strict=True)]
    return "\n".join("  ".join(map(format, line, formats)).rstrip() for line in lines)


def _printable(text: str) -> str:
    """A file's name may hold line breaks and escape codes."""
    return "".join(character if character.isprintable() else "?" for character in text)
