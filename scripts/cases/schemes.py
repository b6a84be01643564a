"""Deciding what the values of a label file mean. The values alone never tell."""

from pathlib import Path

from ..brats import SCHEMES, SEQUENCES
from ..errors import GliofuseError
from .case import Case
from .description import Descriptions
from .header import Header
from .names import is_vsd, parse, parse_numbered, stem_of

_BRATS2024_SIZES = [182, 182, 218]


def require_scheme(scheme: str | None, setting: str) -> None:
    """Refuse a word that is neither None nor a scheme."""
    if scheme is not None and scheme not in SCHEMES:
        raise GliofuseError(f"{setting} is '{scheme}', which is no label scheme. Choose from {', '.join(SCHEMES)}.")


def truth_scheme(case: Case, header: Header, values: set[int]) -> tuple[str, str]:
    """The scheme of a case's label file, whose non-zero values are `values`, and the reason for taking it."""
    path = case.require_label()
    name = parse(stem_of(path))
    if case.scheme is not None:
        require_scheme(case.scheme, "--label_scheme")
        return case.scheme, "given with --label_scheme"
    if header.tag and header.tag.content in SCHEMES:
        return header.tag.content, "named in the file's header"
    if described := Descriptions(case.data_list).scheme_of(path):
        return described[0], f"described in {described[1]}"
    if is_vsd(path):
        return "brats2015", "files named VSD.*"
    if any(text.startswith("BraTS-") for text in (path.name, case.id)):
        if sorted(header.grid.shape) == _BRATS2024_SIZES:
            return "brats2024", "named BraTS-*, on the grid of 2024"
        return "brats2023", "named BraTS-*"
    may_outline_brain = name.role == "mask" and values == {1}
    if _is_named_by_sequence(case) and values <= SCHEMES["brats2021"].keys() and not may_outline_brain:
        return "brats2021", "files named by sequence, with values among 0, 1, 2 and 4"
    raise unknown_scheme(path, values, "--label_scheme")


def unknown_scheme(path: Path, values: set[int], setting: str) -> GliofuseError:
    """The question to the user, with the values found and the schemes that fit them."""
    return GliofuseError(
        f"{path}: holds the values {listed(values | {0})}, and nothing says what they mean. {_advice(values, setting)}"
    )


def require_values(path: Path, values: set[int], scheme: str, reason: str, setting: str) -> None:
    """Refuse values that `scheme` does not have."""
    if strangers := values - SCHEMES[scheme].keys():
        raise GliofuseError(
            f"{path}: holds the value {listed(strangers)}, but its scheme {scheme} ({reason}) has only "
            f"{listed({0, *SCHEMES[scheme]})}. {_advice(values, setting)}"
        )


def listed(values: set[int]) -> str:
    return ", ".join(map(str, sorted(values)[:10])) + (", ..." if len(values) > 10 else "")


def _advice(values: set[int], setting: str) -> str:
    fitting = [
        f"{scheme} ({', '.join(f'{value} {tissue.name.lower()}' for value, tissue in tissues.items())})"
        for scheme, tissues in SCHEMES.items()
        if values <= tissues.keys()
    ]
    if not fitting:
        return "No scheme has these values: check that this is a tumour's label file, and correct it."
    return f"Name the scheme with {setting}. These fit: {'; '.join(fitting)}."


def _is_named_by_sequence(case: Case) -> bool:
    if not case.images:
        return parse(stem_of(case.require_label())).role == "label"
    stems = [stem_of(path) for path in case.files]
    return len(stems) == len(case.images) and all(parse(s).role in SEQUENCES and not parse_numbered(s) for s in stems)
