"""One case from paths that the user names, with no search."""

from collections.abc import Sequence
from pathlib import Path

from ..brats import SEQUENCES
from ..errors import GliofuseError
from ..paths import absolute
from .case import Case, Source, id_key, safe_id
from .data_list import shared_id
from .entries import Kind, classify
from .exams import Binder, Exam, gather, odd_one_out
from .formats import read_header
from .missing import MayLack
from .names import case_in, parse, parse_order, sequence_named, stem_of
from .schemes import require_scheme
from .survey import files_around


def case_from_files(images: dict[str, Path], sequences: Sequence[str] = SEQUENCES, may_lack: MayLack = None) -> Case:
    """The case with the given file for each sequence. Files whose names say that they are swapped are refused."""
    if unknown := [word for word in images if not sequence_named(word)]:
        raise GliofuseError(f"'{unknown[0]}' is no sequence. Choose from {', '.join(SEQUENCES)}.")
    given = [(sequence_named(word), Source(absolute(path))) for word, path in images.items()]
    sources = Binder(sequences, may_lack=may_lack).checked(given)
    named = {sequence: parse(stem_of(source.path)).role for sequence, source in sources.items()}
    # One odd name, such as t1_mprage for a T1c, proves nothing. A full set of names in another order does.
    if set(named.values()) == set(named):
        for sequence, role in named.items():
            if role != sequence:
                raise GliofuseError(
                    f"{sources[sequence]}: is given as the {sequence}, but its name says {role}. "
                    "Give each file as its own sequence, or rename the files if their names are wrong."
                )
    entries = [classify(source.path) for source in sources.values()]
    if odd := odd_one_out({entry.path: entry.name.prefix for entry in entries if entry.kind is Kind.SEQUENCE}):
        raise GliofuseError(
            f"{odd}: is named after another case than the other files. "
            "Give that case's own file or, if this is the right one, rename it to match."
        )
    return Case(shared_id(entries), sources)


def case_of(
    image: Path,
    label: Path | None = None,
    sequences: Sequence[str] = SEQUENCES,
    channels: Sequence[str] | None = None,
    scheme: str | None = None,
    may_lack: MayLack = None,
) -> Case:
    """The case behind one path: a 4D file, one sequence's file among its siblings, or a link to either.

    The label is `label` and nothing else.
    """
    require_scheme(scheme, "--label_scheme")
    image, label = absolute(image), label and absolute(label)
    binder = Binder(sequences, parse_order(channels), may_lack=may_lack)
    if read_header(image).volumes > 1:
        return Case(safe_id(case_in(stem_of(image)) or image.parent.name), binder.bind_stack(image), label, scheme)

    errors = []
    # The target may itself be a link, into a store such as git-annex's where files have no siblings.
    target = absolute(image.parent / image.readlink()) if image.is_symlink() else image
    for path in dict.fromkeys([target, image.resolve(), image]):
        if exam := _exam_with(path):
            try:
                return Case(exam.id, binder.bind(exam.entries), label, scheme)
            except GliofuseError as error:
                errors.append(error)
    if errors:
        raise errors[0]
    raise GliofuseError(
        f"{image}: is one 3D volume, and its name leads to no other sequences. The model needs {', '.join(sequences)}: "
        "give one 4D file with all of them, or a link to a file such as case_t1c.nii.gz that lies beside the others."
    )


def _exam_with(file: Path) -> Exam | None:
    entry = classify(file)
    if entry.kind not in (Kind.SEQUENCE, Kind.CHANNEL):
        return None
    # A flat folder may hold thousands of files, whose headers need not be read for every case.
    siblings = [path for path in files_around(file) if id_key(path.name).startswith(id_key(entry.name.prefix))]
    exams = gather([classify(path) for path in siblings])
    return next((exam for exam in exams if any(sibling.path == file for sibling in exam.entries)), None)
