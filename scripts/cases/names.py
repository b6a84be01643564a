"""What the name of a file or folder says about its content."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import GliofuseError

NIFTI_SUFFIXES = (".nii.gz", ".nii")
IMAGE_SUFFIXES = (*NIFTI_SUFFIXES, ".mha", ".nrrd")

Order = tuple[str | None, ...]
"""The sequence of each channel; None for a channel that holds something else."""

_GAP = r"[-_. ]"
# Longer spellings come first, so that T1_post is not taken for a T1, nor T2_FLAIR for a T2.
_SPELLINGS = {
    "t1c": rf"t1w?{_GAP}?(?:\+?c|ce|gd|gad|gado|post|contrast)|(?:c|ce{_GAP}?|ce-gd_|post{_GAP}?)t1w?",
    "flair": rf"(?:t2w?{_GAP}?)?flair|t2f|fla",
    "t1": rf"t1w?{_GAP}?pre|pre{_GAP}?t1w?|t1[wn]?",
    "t2": r"t2w?",
    "other": rf"brain{_GAP}?(?:parenchyma_)?(?:mask|seg|segmentation)|bet{_GAP}mask|automated_approx_segm",
    "label": rf"(?:tumou?r{_GAP}?)?(?:d?seg|segm|segmentation|labels?)|tumou?r{_GAP}?mask|gt|(?:ground{_GAP}?)?truth"
    r"|glistrboost_manuallycorrected",
    "mask": r"mask",
    "prediction": r"pred|prediction|predicted",
}
_ROLE = re.compile(
    rf"(?<![^\W_])(?:{'|'.join(f'(?P<{role}>{spelling})' for role, spelling in _SPELLINGS.items())})(?![^\W_])", re.I
)
_NUMBERED = re.compile(r"(.+)_(000\d)")
_BIDS = re.compile(r"(sub-[^\W_]+(?:_ses-[^\W_]+)?)((?:_[a-z]+-[^\W_]+)*)_([^\W_]+)")
_BIDS_CONTRAST = re.compile(r"_ce-(?!(?:no|none|false|pre)(?:_|$))", re.I)
_VSD = re.compile(r"VSD\..*\.(?:MR_(?P<sequence>[^\W_]+)|OT)\.\d+(?P<tail>.*)", re.I)


class Name(NamedTuple):
    """A file name in three parts: `case7_T1GD_brain` is ("case7", "t1c", "brain").

    `role` is a sequence, "label", "mask" (a label, or perhaps the brain's outline), "prediction", "other", or None.
    """

    prefix: str
    role: str | None
    tail: str = ""


def is_image(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES)


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_SUFFIXES)


def is_vsd(path: Path) -> bool:
    """Whether the file is named as in BraTS 2013 to 2016."""
    return bool(_VSD.fullmatch(stem_of(path)))


def stem_of(path: Path) -> str:
    """The file's name without its image suffix."""
    suffix = next((suffix for suffix in IMAGE_SUFFIXES if path.name.lower().endswith(suffix)), "")
    return path.name[: len(path.name) - len(suffix)]


def parse(stem: str) -> Name:
    """Split a name at the last word that gives it a role."""
    if vsd := _VSD.fullmatch(stem):
        return Name("", parse(vsd["sequence"]).role if vsd["sequence"] else "label", _trimmed(vsd["tail"]))
    if (bids := _BIDS.fullmatch(stem)) and (role := parse(bids[3]).role):
        if role == "mask" and "-brain" in bids[2]:
            return Name(bids[1], "other")
        return Name(bids[1], "t1c" if role == "t1" and _BIDS_CONTRAST.search(bids[2]) else role)
    if words := list(_ROLE.finditer(stem)):
        return Name(_trimmed(stem[: words[-1].start()]), words[-1].lastgroup, _trimmed(stem[words[-1].end() :]))
    return Name(stem, None)


def as_plain_t1(stem: str) -> Name | None:
    """The other reading of `a_pre_t1` or `a_post_t1`, in which the word belongs to the case."""
    match = re.fullmatch(rf"(.*(?:pre|post)){_GAP}t1w?((?:{_GAP}.*)?)", stem, re.I)
    return Name(match[1], "t1", _trimmed(match[2])) if match and not parse(match[2]).role else None


def case_in(stem: str) -> str:
    """The case that a file without a role is named after: none for `image`, which every case's folder may hold."""
    return "" if stem.lower() in ("image", "images", "imaging", "img", "data", "mri", "scan") else stem


def parse_numbered(stem: str) -> tuple[str, int] | None:
    """The case and the channel of nnU-Net's `case_0002`."""
    match = _NUMBERED.fullmatch(stem)
    return (match[1], int(match[2])) if match else None


def case_folder(path: Path) -> Path:
    """The folder of a file's case: its own, or the one above where each sequence has a folder to itself."""
    folder, file = parse(path.parent.name), parse(stem_of(path))
    named_after_file = folder == file or folder == Name("", file.role)
    return path.parent.parent if file.role and named_after_file else path.parent


def is_labels_folder(folder: Path) -> bool:
    """Whether the folder's name says that it holds truths."""
    return bool(re.fullmatch(rf"labels?(?:t[rs]|val?)?|gt|(?:ground{_GAP}?)?truths?|images_segm", folder.name, re.I))


def sequence_named(word: str) -> str | None:
    """The sequence that `word` spells, such as "t1c" for "T1GD"."""
    match = _ROLE.fullmatch(word.strip())
    return match.lastgroup if match and match.lastgroup in ("t1", "t1c", "t2", "flair") else None


def parse_order(channels: Sequence[str] | None) -> Order | None:
    """The user's `--channels`, as a sequence of words or as one text with commas."""
    if not channels:
        return None
    words = channels.split(",") if isinstance(channels, str) else [str(word) for word in channels]
    order = tuple(sequence_named(word) for word in words)
    for word, sequence in zip(words, order, strict=True):
        if word.strip() != "other" and (sequence is None or order.count(sequence) > 1):
            raise GliofuseError(
                f"--channels {','.join(words)}: '{word}' is {'given twice' if sequence else 'no sequence'}. Name each "
                "channel once, in the files' order, as t1, t1c, t2 or flair, or as 'other' to leave it out."
            )
    return order


def _trimmed(text: str) -> str:
    return text.strip("-_. ")
