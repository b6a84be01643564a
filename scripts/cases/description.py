"""What a Decathlon or nnU-Net `dataset.json` says about the order of channels and the meaning of labels."""

import json
import re
from pathlib import Path
from typing import Any

from ..brats import SCHEMES, Tissue
from ..errors import GliofuseError
from .names import Order, sequence_named

_FOLDERS_SEARCHED = 3

# The first that fits counts: "surrounding non-enhancing FLAIR hyperintensity" is oedema, "non-enhancing" is core.
_TISSUE_WORDS = (
    (r"edema|snfh|hyperintens|^ed$", Tissue.OEDEMA),
    (r"cavity|resection|^rc$", Tissue.BACKGROUND),
    (r"necro|ncr|non.?enhanc|^netc?$|core|^tc$", Tissue.NECROSIS),
    (r"enhanc|^et$", Tissue.ENHANCING),
    (r"whole|^wt$", Tissue.OEDEMA),
)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise GliofuseError(f"{path}: could not be read ({error.strerror}). Check the path.") from error
    except ValueError as error:
        raise GliofuseError(f"{path}: is not valid JSON ({error}). Correct it and save it as UTF-8.") from error


class Descriptions:
    """Looks up what describes a file. Each JSON file is parsed once, however many cases it describes."""

    def __init__(self, data_list: Path | None = None) -> None:
        self.data_list = data_list
        self._contents: dict[Path, Any] = {}

    def order_of(self, image: Path) -> tuple[Order, Path] | None:
        """The order of the channels of `image`, and the file that gives it."""
        if found := self._entry(image, ("channel_names", "modality")):
            return _order(*found), found[1]
        return None

    def scheme_of(self, label: Path) -> tuple[str, Path] | None:
        """The scheme of `label`, and the file that gives it."""
        if (found := self._entry(label, ("labels",))) and (scheme := _scheme(*found)):
            return scheme, found[1]
        return None

    def _entry(self, file: Path, keys: tuple[str, ...]) -> tuple[Any, Path] | None:
        folders = [
            folder for place in (file.absolute(), file.resolve()) for folder in place.parents[:_FOLDERS_SEARCHED]
        ]
        for path in [self.data_list, *(folder / "dataset.json" for folder in folders)]:
            if path is not None and path.is_file():
                if path not in self._contents:
                    self._contents[path] = read_json(path)
                for key in keys:
                    if isinstance(self._contents[path], dict) and key in self._contents[path]:
                        return self._contents[path][key], path
        return None


def _order(entry: Any, path: Path) -> Order:
    numbered = dict(enumerate(entry)) if isinstance(entry, list) else entry
    words = {str(key).strip(): word for key, word in numbered.items()} if isinstance(numbered, dict) else {}
    order = tuple(sequence_named(str(words.get(str(number)))) for number in range(len(words)))
    named = [sequence for sequence in order if sequence]
    if not named or len(set(named)) < len(named) or set(words) != set(map(str, range(len(words)))):
        raise GliofuseError(
            f'{path}: gives the channels as {entry}. Expected each sequence once, as in {{"0": "FLAIR", "1": "T1", '
            '"2": "T1c", "3": "T2"}. Correct it, or give the order with --channels.'
        )
    return order


def _scheme(entry: Any, path: Path) -> str | None:
    """The scheme that gives each value the meaning that `entry` does; None if `entry` names no tissue at all."""
    meanings: dict[int, Tissue] = {}
    # nnU-Net may list nested regions: from the largest to the smallest, each leaves its own values to its tissue.
    for word, values in sorted(_named_values(entry), key=lambda named: -len(named[1])):
        tissues = [tissue for pattern, tissue in _TISSUE_WORDS if re.search(pattern, word.strip(), re.I)]
        if tissues:
            meanings |= dict.fromkeys(values, tissues[0])
    if not meanings:
        return None
    for scheme, tissue_of in SCHEMES.items():
        if meanings == {value: Tissue.NECROSIS if t == Tissue.NON_ENHANCING else t for value, t in tissue_of.items()}:
            return scheme
    raise GliofuseError(
        f"{path}: its labels {entry} match none of the schemes {', '.join(SCHEMES)}. "
        "Name the scheme with --label_scheme, or convert the labels to one of them."
    )


def _named_values(entry: Any) -> list[tuple[str, list[int]]]:
    """The Decathlon writes {"1": "edema"}; nnU-Net writes {"edema": 1} or {"tumor core": [2, 3]}."""
    if not isinstance(entry, dict | list):
        return []
    pairs = entry.items() if isinstance(entry, dict) else enumerate(entry)
    texts = [(str(value), str(key)) if str(key).strip().isdigit() else (str(key), str(value)) for key, value in pairs]
    return [(word, [int(float(number)) for number in re.findall(r"\d+(?:\.\d+)?", values)]) for word, values in texts]
