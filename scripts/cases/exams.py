"""Gathering image files into exams, and binding an exam's files to sequences."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..brats import SEQUENCES
from ..errors import GliofuseError
from .case import Case, Source, id_key, safe_id
from .description import Descriptions
from .entries import Entry, Kind
from .formats import read_header, require_file
from .missing import MayLack, how_to_excuse, unexcused
from .names import Order, as_plain_t1, parse_numbered, stem_of

_RELEASE_EXTRAS = ("bias", "unstripped")
"""UCSF-PDGM and UPENN-GBM ship these versions of each sequence as well as the plain one."""


@dataclass
class Exam:
    """Files that seem to belong to one case, before anything is demanded of them."""

    id: str
    folder: Path
    entries: list[Entry]
    labels: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    section: str | None = None

    def as_case(self, images: dict[str, Source], scheme: str | None, data_list: Path | None = None) -> Case:
        label, rivals = (self.labels[0], ()) if len(self.labels) == 1 else (None, tuple(self.labels))
        section = "test" if data_list is None and self.folder.name == "imagesTs" else self.section
        return Case(self.id, images, label, scheme, rivals, data_list, section)


def gather(entries: Sequence[Entry]) -> list[Exam]:
    """The exams among `entries`: scans belong together when they share their folder and the start of their name."""
    named = _with_time_points([entry for entry in entries if entry.kind is Kind.SEQUENCE])
    plain = {(entry.case_id, entry.name.role) for entry in named if not entry.name.tail}
    scans = [e for e in named if e.name.tail not in _RELEASE_EXTRAS or (e.case_id, e.name.role) not in plain]
    # What else lies in a case's own folder, such as a diffusion series, is no further case.
    taken = {entry.folder for entry in named if entry.case_id == entry.folder.name}
    scans += [e for e in entries if e.kind in (Kind.CHANNEL, Kind.STACK, Kind.UNREADABLE) and e.folder not in taken]

    groups: dict[tuple[Path, str], list[Entry]] = defaultdict(list)
    for entry in scans:
        groups[entry.folder, id_key(entry.case_id)].append(entry)
    return [exam for group in groups.values() for exam in _split_by_tail(group)]


def _with_time_points(named: list[Entry]) -> list[Entry]:
    """Beside `a_post_t2`, `a_post_t1` is the T1 of the exam after surgery, and no T1c."""
    exams = {(entry.folder, entry.name.prefix) for entry in named if entry.name.role in ("t2", "flair")}
    return [
        replace(entry, name=name)
        if (name := as_plain_t1(stem_of(entry.path))) and (entry.folder, name.prefix) in exams
        else entry
        for entry in named
    ]


def _split_by_tail(group: list[Entry]) -> list[Exam]:
    """`t1_anna, t2_anna, t1_ben, t2_ben` are two exams, but `t1, t2, t1_copy` is one with two candidates."""
    first = group[0]
    by_tail: dict[str, list[Entry]] = defaultdict(list)
    for entry in group:
        by_tail[entry.name.tail].append(entry)
    if sum(len({entry.name.role for entry in entries}) > 2 for entries in by_tail.values()) < 2:
        return [Exam(first.case_id, first.folder, group)]
    return [
        Exam(safe_id(f"{first.case_id}_{tail}") if tail else first.case_id, first.folder, entries)
        for tail, entries in by_tail.items()
    ]


def odd_one_out(words: Mapping[Path, str]) -> Path | None:
    """The file whose word differs, where three files, or both others, share another. Empty words prove nothing."""
    counts = Counter(word for word in words.values() if word)
    if sorted(counts.values()) != [1, 2 if len(words) == 3 else 3]:
        return None
    return next(path for path, word in words.items() if counts[word] == 1)


@dataclass
class Binder:
    """Binds files to sequences: by name where they have one, or else in the user's `order` or a described one."""

    sequences: Sequence[str]
    order: Order | None = None
    descriptions: Descriptions = field(default_factory=Descriptions)
    notes: list[str] = field(default_factory=list)
    may_lack: MayLack = None

    def bind(self, entries: Sequence[Entry]) -> dict[str, Source]:
        """The source of each sequence among one exam's files."""
        images = self.checked([candidate for entry in entries for candidate in self._candidates(entry)])
        if odd := odd_one_out({entry.path: entry.name.tail for entry in entries if entry.kind is Kind.SEQUENCE}):
            raise GliofuseError(
                f"{odd}: its name ends unlike those of the other sequences, so it may be another patient's. "
                "If it does belong to them, rename it to match."
            )
        return images

    def bind_stack(self, path: Path) -> dict[str, Source]:
        """The same for a 4D file, whatever its name."""
        return self.checked(self._channels_of(path))

    def bind_listed(self, entries: Sequence[Entry]) -> dict[str, Source]:
        """The same for a data list's files: where their names do not tell, their order does."""
        if len(entries) == 1 or all(entry.kind in (Kind.SEQUENCE, Kind.CHANNEL) for entry in entries):
            return self.bind(entries)
        listed = list(zip(self._order_of(entries[0].path, len(entries)), entries, strict=True))
        for sequence, entry in listed:
            if entry.kind is Kind.SEQUENCE and entry.name.role != sequence:
                raise GliofuseError(
                    f"{entry.path}: its name says {entry.name.role}, but its place in the list says {sequence}. "
                    "Correct the list, or the order of the channels."
                )
        return self.checked([(sequence, Source(entry.path)) for sequence, entry in listed])

    def checked(self, candidates: Sequence[tuple[str | None, Source]]) -> dict[str, Source]:
        """`candidates` by sequence, provided that each required sequence has exactly one, and one of its own."""
        images = {}
        for sequence in SEQUENCES:
            sources = [source for name, source in candidates if name == sequence]
            if len(sources) == 1:
                images[sequence] = sources[0]
            elif sources and sequence in self.sequences:
                raise GliofuseError(
                    f"Several files could be the {sequence}: {' and '.join(map(str, sources))}. "
                    "Keep one and move the others away."
                )
        if missing := unexcused(self.sequences, images, self.may_lack):
            found = ", ".join(f"{name or 'other'} in {source}" for name, source in candidates) or "nothing"
            raise GliofuseError(
                f"The {' and the '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing: found {found}. "
                f"Each of {', '.join(self.sequences)} is needed, in files named alike, as in case_{missing[0]}.nii.gz."
                + how_to_excuse(self.sequences, images, self.may_lack)
            )
        required = {sequence: images[sequence] for sequence in self.sequences if sequence in images}
        for source in required.values():
            require_file(source.path)
        for (a, a_source), (b, b_source) in itertools.combinations(required.items(), 2):
            if a_source.channel == b_source.channel and a_source.path.samefile(b_source.path):
                raise GliofuseError(
                    f"One file is given twice, as the {a} ({a_source}) and as the {b} ({b_source}). "
                    "Give each sequence its own file."
                )
        return images

    def _candidates(self, entry: Entry) -> list[tuple[str | None, Source]]:
        if entry.kind is Kind.SEQUENCE:
            return [(entry.name.role, Source(entry.path))]
        if entry.kind is Kind.CHANNEL and (numbered := parse_numbered(stem_of(entry.path))):
            order = self._order_of(entry.path)
            if numbered[1] >= len(order):
                raise GliofuseError(
                    f"{entry.path}: is channel {numbered[1]}, but only channels 0 to {len(order) - 1} have a name. "
                    "Name all of them with --channels."
                )
            return [(order[numbered[1]], Source(entry.path))]
        return self._channels_of(entry.path)

    def _channels_of(self, path: Path) -> list[tuple[str | None, Source]]:
        volumes = read_header(path).volumes
        if volumes == 1:
            raise GliofuseError(
                f"{path}: is one 3D volume, and its name gives no sequence. Expected a 4D file with all "
                f"sequences, or one file for each of {', '.join(self.sequences)}, such as case_t1c.nii.gz."
            )
        return [(name, Source(path, channel)) for channel, name in enumerate(self._order_of(path, volumes))]

    def _order_of(self, path: Path, count: int | None = None) -> Order:
        found = (self.order, "--channels") if self.order else self.descriptions.order_of(path)
        if found is None:
            raise GliofuseError(
                f"{path}: nothing says which channel is which sequence. Give the order with --channels, such as "
                "flair,t1,t1c,t2 for the Decathlon, or put the data set's dataset.json beside or above the file."
            )
        order, origin = found
        spelled = ", ".join(sequence or "other" for sequence in order)
        if missing := unexcused(self.sequences, order, self.may_lack):
            raise GliofuseError(
                f"{path}: {origin} gives the channels as {spelled}, and none of its words means {missing[0]}. "
                "Correct that word, or give the order with --channels."
                + how_to_excuse(self.sequences, order, self.may_lack)
            )
        if count is not None and count != len(order):
            raise GliofuseError(
                f"{path}: the case has {count} channels, but {origin} names {len(order)} ({spelled}). "
                "Name every channel with --channels, as 'other' if it is to be left out."
            )
        self.notes.append(f"Channels are taken as {spelled}, from {origin}.")
        return order
