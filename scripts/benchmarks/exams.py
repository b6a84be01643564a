"""A clinical exam from its own files to the mask, in a whole process that starts cold."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .measuring import apart, command_cost


def rows(real_exams: Sequence[Path], device: str, scratch: Path) -> Iterator[list[str]]:
    """The exam, its time and its peak memory: for a phantom's head as DICOM, and for each real exam."""
    exams = {"Phantom head: DICOM, registration, stripping, SEG": apart(_phantom_exam, scratch / "exam")}
    exams |= {exam.absolute().name: exam.absolute() for exam in real_exams}
    for index, (name, exam) in enumerate(exams.items()):
        cost = command_cost("segment", exam, "-o", scratch / f"exam_masks{index}", "--device", device)
        yield [name, f"{cost.seconds:.1f} s", f"{cost.gigabytes:.2f} GB"]


def _phantom_exam(folder: Path) -> Path:
    from .scanner import phantom_exam  # Loads PyTorch, which would count towards the memory of the timed processes.

    return phantom_exam(folder)
