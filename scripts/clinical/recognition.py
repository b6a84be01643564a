"""Which of an exam's series is which sequence."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

from ..cases import Source
from ..cases.missing import MayLack, how_to_excuse, unexcused
from ..errors import GliofuseError
from ..messages import counted, listed
from .dicom_files import DicomSlice
from .dicom_pixels import slices_in
from .series import Series

FEWEST_SLICES = 10


def _words(alternatives: str) -> re.Pattern[str]:
    """Digits may touch a word, as in `3DT1` or `FLAIR3`, and letters may not."""
    return re.compile(rf"(?<![a-z])(?:{alternatives})(?![a-z])")


_OTHER = _words(
    r"loc|locali[sz]er|(?:aa)?(?:head)?scout|survey|calibration|dwi|dti|diff\w*|e?adc|trace\w?|swi|swan|t2 ?\*|"
    r"t2 ?star|hemo|perf\w*|pwi|dsc|dce|dyn\w*|asl|bold|fmri|mr[av]|tof|mip|sub|subtr\w*|\w*map|phase|ciss|fiesta|"
    r"stir|dir|[ctl]?spine|cervical|neck|orbits?|iacs?"
)
_GLUED = r"(?:[se]|[23]d|ax|tra|sag|cor)?"
_AGENT = r"(?:[ck]ontrast\w*|gad\w*|gd|ce|km|mdc|dotarem|clariscan|prohance|multihance|magnevist|omniscan)"
_T1 = _words(rf"{_GLUED}t1(?:w|wi|c|ce|gd|pre|post|f?se|tse|flair)?|mp ?rage|f?spgr|bravo")
_T2 = _words(rf"{_GLUED}t2(?:w|wi|f?se|tse)?")
_FLAIR = _words(rf"{_GLUED}(?:t2w?)?flair|dark ?fluid|da ?fl")
_NOT_ABOUT_CONTRAST = _words(
    r"(?:pre|post) ?(?:op|operative|surg\w*|rt|treat\w*|biopsy|fossa)|pre ?scan|(?:w/?o|without) ?(?:fs|fat ?s\w*)"
)
_BEFORE_CONTRAST = _words(
    r"(?:t1)?pre(?:contrast|gad|gd)?|nati[vf]e?|plain|unenhanced|w/?o|without|"
    rf"(?:non?|before|ohne|vor|pr[äé]|prae|sans|avant|sin|senza) ?(?:con\w*|{_AGENT})"
)
_AFTER_CONTRAST = _words(rf"(?:t1)?post(?:contrast|gad|gd)?|t1(?:c|ce|gd)|{_AGENT}|c ?\+")
_SURELY_AFTER_CONTRAST = re.compile(r"\+ ?c(?![a-z])|(?<![a-z])post(?![a-z])")
_OTHER_IMAGE_TYPES = {"LOCALIZER", "DIFFUSION", "ADC", "PERFUSION", "P", "PHASE", "SUB", "MIP", "PROJECTION IMAGE"}

# Times in ms. A time that a file lacks is NaN, so that every comparison with it is false.
_SHORT_ECHO, _LONG_ECHO = 45, 70
_SHORT_REPETITION, _LONG_REPETITION = 900, 2000
_FLUID_NULLING_INVERSION = 1500


def sequence_of(file: DicomSlice) -> str | None:
    """The sequence that a slice's description and timing agree on, or None."""
    text = re.sub(r"[-_.,\s]+", " ", file.description.lower())
    if file.modality != "MR" or _OTHER.search(text) or _OTHER_IMAGE_TYPES & set(file.image_type):
        return None
    weighting = _weighting(text, file)
    if weighting != "t1":
        return weighting
    text = _NOT_ABOUT_CONTRAST.sub("", text)
    surely_after = _SURELY_AFTER_CONTRAST.search(text)
    # Some scanners name the agent in every series of an exam, so the description counts first.
    if _BEFORE_CONTRAST.search(text):
        return None if surely_after else "t1"
    return "t1c" if surely_after or _AFTER_CONTRAST.search(text) or file.has_contrast_agent else "t1"


def choose_series(
    place: str,
    series: Sequence[Series],
    sequences: Sequence[str],
    named: Mapping[str, str | int],
    may_lack: MayLack = None,
) -> dict[str, Series]:
    """One series for each of `sequences`: the one `named` by its label or description, or else the only that fits.

    A sequence that the exam `may_lack` is left out if nothing resembles it.
    """
    chosen: dict[str, Series] = {}
    faults, absent = {}, set()
    for sequence in sorted(sequences, key=lambda sequence: sequence not in named):
        free = [each for each in series if all(each is not taken for taken in chosen.values())]
        fitting = _called(free, str(named[sequence])) if sequence in named else _recognised(free, sequence)
        if len(fitting) == 1:
            chosen[sequence] = fitting[0]
        elif fitting:
            faults[sequence] = f"series {' and '.join(each.label for each in fitting)} could each be the {sequence}"
        elif sequence in named:
            faults[sequence] = f"no series fits --series as the {sequence}"
        elif any(sequence_of(each.first) == sequence for each in free):
            faults[sequence] = f"no series was recognised as the {sequence}, but for one with too few slices"
        else:
            faults[sequence] = f"no series was recognised as the {sequence}"
            absent.add(sequence)
    found = [sequence for sequence in sequences if sequence not in absent]
    for sequence in absent - set(unexcused(sequences, found, may_lack)):
        del faults[sequence]
    if faults:
        example = ",".join(f"{sequence}=NUMBER" for sequence in sequences if sequence in faults or sequence in named)
        raise GliofuseError(
            f"{place}: {'; '.join(faults.values())}. Each sequence needs one series of its own."
            f"{how_to_excuse(sequences, found, may_lack)} "
            f"Name them with --series {example}, from:{listed(f'  {_summary(each)}' for each in series)}"
        )
    return {sequence: chosen[sequence] for sequence in sequences if sequence in chosen}


def late_t1_notes(images: Mapping[str, Source]) -> list[str]:
    """A warning if the T1 followed the T1c, since descriptions and tags often omit the agent."""
    if not all(name in images and images[name].slices for name in ("t1", "t1c")):
        return []
    t1, t1c = (slices_in(images[name], images[name].slices[0])[0] for name in ("t1", "t1c"))
    if t1.study_uid != t1c.study_uid or "DERIVED" in t1.image_type or not "" < t1c.started < t1.started:
        return []
    return [f"{images['t1']}: was scanned after the T1c, but the T1 must be without contrast. Check both series."]


def _weighting(text: str, file: DicomSlice) -> str | None:
    nulls_fluid = file.inversion_time >= _FLUID_NULLING_INVERSION and file.echo_time >= _LONG_ECHO
    if _T1.search(text):  # Also a "T1 FLAIR".
        return None if _T2.search(text) or file.echo_time >= _LONG_ECHO else "t1"
    if _FLAIR.search(text) or _T2.search(text):
        if file.echo_time < _SHORT_ECHO:
            return None
        return "flair" if _FLAIR.search(text) or nulls_fluid else "t2"
    if nulls_fluid:
        return "flair"
    if file.technique == ("SE",) and file.echo_time >= _LONG_ECHO and file.repetition_time >= _LONG_REPETITION:
        return "t2"
    if file.technique == ("SE",) and file.echo_time < _SHORT_ECHO and file.repetition_time <= _SHORT_REPETITION:
        return "t1"
    return None


def _recognised(series: Sequence[Series], sequence: str) -> list[Series]:
    """An acquired series wins over the reformats that were derived from it."""
    fitting = [each for each in series if _sequence_of_series(each) == sequence]
    return [each for each in fitting if "DERIVED" not in each.first.image_type] or fitting


def _called(series: Sequence[Series], name: str) -> list[Series]:
    """A number or a description also fits a stray image that was split off its series, so whole stacks come first."""
    by_label = [each for each in series if name in (each.label, each.label.rstrip(ascii_lowercase))]
    called = by_label or [each for each in series if each.first.description.casefold() == name.casefold()]
    return [each for each in called if len(each.slices) >= FEWEST_SLICES] or called


def _sequence_of_series(series: Series) -> str | None:
    return sequence_of(series.first) if len(series.slices) >= FEWEST_SLICES else None


def _summary(series: Series) -> str:
    first, sequence = series.first, _sequence_of_series(series)
    times = {"TR": first.repetition_time, "TE": first.echo_time, "TI": first.inversion_time}
    facts = [counted(len(series.slices), "slice"), *(f"{n} {ms:g}" for n, ms in times.items() if ms > 0)]
    facts += ["contrast agent"] * first.has_contrast_agent + [f"looks like a {sequence}"] * bool(sequence)
    return f"{series.title}: {', '.join(facts)}"
