"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from ..files import write_whole
from .terminal import cell_text

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path | str, rows: list[dict], columns: Sequence[str]) -> None:
    """Write the `columns` of `rows` under a header: floats to 4 decimals, None and missing values as empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. The file is UTF-8, with the byte-order
    mark that Excel needs only if it is not plain ASCII, so read it as `utf-8-sig`.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    text = buffer.getvalue()
    write_whole(Path(path), text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


def _cell(value: object) -> str:
    text = cell_text(value, decimals=4)
    is_formula = isinstance(value, str | list) and text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if is_formula else text
