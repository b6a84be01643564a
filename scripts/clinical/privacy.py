"""Keeping what DICOM tags say about the patient out of everything but the SEG."""

import logging
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

IDENTITY_TAGS = ("PatientID", "PatientName", "PatientBirthDate")

_DATE = re.compile(r"(?:19|20)\d{6}|\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def discreetly() -> Iterator[None]:
    """Silence pydicom and highdicom, whose warnings quote any name or date that they find malformed."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        import pydicom  # noqa: F401  Importing it sets its logger's level.

        loggers = {logger: logger.level for logger in map(logging.getLogger, ("pydicom", "highdicom"))}
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in loggers.items():
                logger.setLevel(level)


def scrubbed(text: str, identity: Iterable[str]) -> str:
    """Free text, such as a description, as one printable line without dates or the values of `IDENTITY_TAGS`."""
    parts = {part for value in identity for part in (value, *re.split(r"[\^=\s,]+", value)) if len(part) > 1}
    for part in sorted(parts, key=len, reverse=True):
        # A short name or id also occurs by chance inside other words.
        pattern = re.escape(part) if len(part) > 3 else rf"(?<![^\W_]){re.escape(part)}(?![^\W_])"
        text = re.sub(pattern, "***", text, flags=re.I)
    text = _DATE.sub("***", text)
    return "".join(character if character.isprintable() else " " for character in text).strip()
