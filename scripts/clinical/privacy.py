"""Keeping what DICOM tags say about the patient out of everything but the SEG."""

import logging
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

IDENTITY_TAGS = ("PatientID", "PatientName", "PatientBirthDate")

_DATE = re.compile(
    r"(?:19|20)\d{6}|\d{4}(?:19|20)\d\d|\d{4}([-./_ ])\d\d?\1\d\d?|\d\d?([-./_ ])\d\d?\2\d{4}|\d\d([./])\d\d\3\d\d"
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "å": "aa", "ø": "oe"})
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
    text = _DATE.sub("***", _without(identity, text))
    return "".join(character if character.isprintable() else " " for character in text).strip()


def identifies(text: str, identity: Iterable[str]) -> bool:
    """Whether `text` holds any of the values of `IDENTITY_TAGS`, or a part of one."""
    return _without(identity, text).count("*") > text.count("*")


def _without(identity: Iterable[str], text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    spellings = {spelling for value in identity for spelling in _spellings(value)}
    parts = {part for each in spellings for part in (each, *re.split(r"[\^=\s,]+|(?<!\d)-(?!\d)", each))}
    for part in sorted(parts, key=lambda part: (-len(part), part)):
        words = re.findall(r"[^\W_]+", part)
        pattern = r"[\W_]?".join(words)
        # A short name or id also occurs by chance inside other words.
        pattern = pattern if len(part) > 3 else rf"(?<![^\W_]){pattern}(?![^\W_])"
        text = re.sub(pattern, "***", text, flags=re.I) if len("".join(words)) > 1 else text
    return text


def _spellings(value: str) -> set[str]:
    """File names have Müller as MULLER or MUELLER."""
    value = unicodedata.normalize("NFC", value).lower()
    plain = "".join(letter for letter in unicodedata.normalize("NFD", value) if not unicodedata.combining(letter))
    return {value, plain, value.translate(_UMLAUTS)}
