"""Finding exams among DICOM files. An exam is one study of one patient, in a folder of its own."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..brats import SEQUENCES
from ..cases import Case, Findings, Problem
from ..cases.case import safe_id
from ..cases.missing import MayLack, how_to_excuse, unexcused
from ..cases.survey import Survey
from ..cases.walk import walk
from ..errors import GliofuseError
from ..paths import absolute
from .dicom_files import DicomSlice, looks_like_dicom, read_slices
from .extras import require_package
from .privacy import identifies, scrubbed
from .recognition import FEWEST_SLICES, choose_series
from .series import common_folder, stack

_NAMED_AFTER_PATIENT = (
    "Warning: an exam's folder is named with its patient's name, id or birth date, and the masks, tables and report "
    "take that name. Unless it is a pseudonym, rename the folder and segment it anew before you pass them on."
)


class DicomFinder:
    """Makes cases of DICOM exams, from their headers alone.

    Args:
        series: for some sequences, the number or the description of the series to take.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        series: Mapping[str, str | int] | None = None,
        may_lack: MayLack = None,
    ) -> None:
        self.sequences = tuple(sequences)
        self.named = dict(series or {})
        self.may_lack = may_lack

    def in_folder(self, root: Path, survey: Survey) -> Findings:
        """The exams at any depth under `root`. A case's own folder may keep the DICOM files that it was made from."""
        paths = [path for path in survey.listing.others if looks_like_dicom(path) and not _is_our_seg(path)]
        sharing = Counter(exam.folder for exam in survey.exams)
        converted = {folder for folder, count in sharing.items() if count == 1}
        fresh = [path for path in paths if converted.isdisjoint(path.parents)]
        findings = Findings([], [], [])
        if len(fresh) < len(paths):
            findings.notes.append(f"Passed over in {root}: DICOM files in the folder of a case that has image files.")
        if fresh:
            try:
                self._add_exams(findings, root, fresh, {above for each in sharing for above in (each, *each.parents)})
            except GliofuseError as error:
                findings.problems.append(Problem(safe_id(root.name), str(error)))
        return findings

    def from_series_folders(self, folders: Mapping[str, Path]) -> Case:
        """The case with the one series in each sequence's folder."""
        if missing := unexcused(self.sequences, folders, self.may_lack):
            raise GliofuseError(
                f"The {' and the '.join(missing)} must be given too, each as its series' folder."
                + how_to_excuse(self.sequences, folders, self.may_lack)
            )
        chosen = {}
        for sequence in (each for each in self.sequences if each in folders):
            folder = absolute(folders[sequence])
            paths = [path for path in walk(folder).others if looks_like_dicom(path)]
            slices, damaged = _read(folder, paths)
            _require_undamaged(damaged, slices)
            series = [each for each in stack(_only_mr(slices)) if len(each.slices) >= FEWEST_SLICES]
            if len(series) != 1:
                raise GliofuseError(
                    f"{folder}: holds {len(series)} MR series of {FEWEST_SLICES} slices or more, but the "
                    f"{sequence} must be one. Give the exam's folder instead, and name its series with --series."
                )
            chosen[sequence] = series[0]
        slices = [each for series in chosen.values() for each in series.slices]
        _require_one_patient(common_folder(slices), slices)
        return Case(safe_id(common_folder(slices).name), {name: each.as_source() for name, each in chosen.items()})

    def _add_exams(self, findings: Findings, root: Path, paths: list[Path], occupied: set[Path]) -> None:
        slices, damaged = _read(root, paths)
        exams = _by_folder(_only_mr(slices), root, occupied)
        for folder, members in exams.items():
            try:
                _require_undamaged([path for path in damaged if folder in path.parents], members)
                findings.cases.append(self._case(folder, members))
            except GliofuseError as error:
                findings.problems.append(Problem(safe_id(folder.name), str(error)))
        if any(identifies(folder.name, members[0].identity) for folder, members in exams.items()):
            findings.notes.append(_NAMED_AFTER_PATIENT)
        _require_undamaged([path for path in damaged if exams.keys().isdisjoint(path.parents)], [])
        if others := {each.modality or "unknown" for each in slices} - {"MR"}:
            findings.notes.append(f"Passed over in {root}: DICOM files that are no MR ({', '.join(sorted(others))}).")

    def _case(self, folder: Path, slices: list[DicomSlice]) -> Case:
        _require_one_patient(folder, slices)
        if (studies := len({each.study_uid for each in slices})) > 1:
            raise GliofuseError(
                f"{folder}: holds the series of {studies} studies, but an exam is one. Give each study a folder of its "
                "own. If the series do belong together, give their folders with --t1, --t1c, --t2 and --flair."
            )
        chosen = choose_series(str(folder), stack(slices), self.sequences, self.named, self.may_lack)
        return Case(safe_id(folder.name), {sequence: series.as_source() for sequence, series in chosen.items()})


def _read(folder: Path, paths: list[Path]) -> tuple[list[DicomSlice], list[Path]]:
    """The slices in `paths`, and the paths that are damaged."""
    for package in ("pydicom", "SimpleITK"):
        require_package(package, f"{folder}: reading DICOM", "convert the exam to NIfTI with dcm2niix")
    found = {path: read_slices(path) for path in paths}
    return [each for inside in found.values() for each in inside or ()], [path for path in paths if found[path] is None]


def _only_mr(slices: list[DicomSlice]) -> list[DicomSlice]:
    return [each for each in slices if each.modality == "MR"]


def _by_folder(slices: list[DicomSlice], root: Path, occupied: set[Path]) -> dict[Path, list[DicomSlice]]:
    """Studies that share a folder come out together. Each gets the highest folder up to `root` with no other case."""
    studies: dict[str, list[DicomSlice]] = defaultdict(list)
    for each in slices:
        studies[each.study_uid].append(each)
    homes = {uid: common_folder(members) for uid, members in studies.items()}
    all_homes = set(homes.values())
    exams: dict[Path, list[DicomSlice]] = defaultdict(list)
    for uid, home in homes.items():
        exams[next(each for each in (*reversed(home.parents), home) if each in all_homes)] += studies[uid]

    below = Counter(above for home in exams for above in home.parents)

    def highest(folder: Path) -> Path:
        has_parent_to_itself = folder != root and below[folder.parent] == 1 and folder.parent not in occupied
        return highest(folder.parent) if has_parent_to_itself else folder

    return {highest(home): members for home, members in exams.items()}


def _require_one_patient(folder: Path, slices: list[DicomSlice]) -> None:
    for meaning, values in zip(
        ("id", "name", "birth date"), zip(*(f.identity for f in slices), strict=True), strict=True
    ):
        if (count := len({value.casefold() for value in values if value})) > 1:
            raise GliofuseError(
                f"{folder}: holds the files of {count} patients, going by the patient's {meaning}, but an exam is of "
                "one. Give each patient's exam a folder of its own."
            )


def _require_undamaged(damaged: list[Path], neighbours: list[DicomSlice]) -> None:
    """Some scanners name files after the patient, so a name is shown only where it can be scrubbed."""
    if damaged:
        name = scrubbed(damaged[0].name, neighbours[0].identity) if neighbours else "a file"
        raise GliofuseError(
            f"{damaged[0].parent}: {name} is damaged or no DICOM, and may be a slice that is needed. "
            "Export the exam again, or move that file away."
        )


def _is_our_seg(path: Path) -> bool:
    return path.parent.name == "dicom_seg" and (path.parents[1] / ".gliofuse").is_dir()
