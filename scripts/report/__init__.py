"""What people read: tables, pictures, report.html and training curves."""

from .alignment import draw_alignment
from .curves import write_curves
from .page import write_report
from .planes import draw_planes, tumour_centre
from .spreadsheet import write_csv
from .terminal import NOT_AVAILABLE, format_summary, format_table

__all__ = [
    "NOT_AVAILABLE",
    "draw_alignment",
    "draw_planes",
    "format_summary",
    "format_table",
    "tumour_centre",
    "write_csv",
    "write_curves",
    "write_report",
]
