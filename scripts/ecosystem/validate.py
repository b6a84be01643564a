"""Running every check of a bundle, on its own code, and saying how each went."""

import importlib.util
import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import GliofuseError
from ..messages import counted, listed, say
from ..settings.checks import require
from .checks import Checks, CheckSkippedError, reason
from .layout import require_bundle


def validate_bundle(folder: Path, schema: Path | None = None) -> dict[str, str]:
    """Each check's name with "passed" or "skipped". If any fails, the others are still made before this raises."""
    require_bundle(folder)
    require(not schema or schema.is_file(), f"{schema}: there is no such file. Name a copy of the metadata's schema.")
    require(importlib.util.find_spec("jsonschema"), "Validation needs jsonschema. Install it: pip install jsonschema")
    outcomes, faults = {}, []
    with tempfile.TemporaryDirectory() as scratch, scripts_of(folder), _monai_silenced():
        for name, check in Checks(folder, schema, Path(scratch)):
            outcomes[name], detail = "passed", ""
            try:
                check()
            except CheckSkippedError as why:
                outcomes[name], detail = "skipped", f": {why}"
            except Exception as error:
                outcomes[name] = "FAILED"
                faults.append(f"{name}: {reason(error)}")
            say(f"{outcomes[name]:8}{name}{detail}")
    if faults:
        raise GliofuseError(f"{folder}: {len(faults)} of {counted(len(outcomes), 'check')} failed.{listed(faults)}")
    skipped = list(outcomes.values()).count("skipped")
    say(f"{folder}: {counted(len(outcomes) - skipped, 'check')} passed, {skipped} skipped.")
    return outcomes


@contextmanager
def scripts_of(folder: Path) -> Iterator[None]:
    """Within this, `scripts` is imported afresh from the bundle in `folder`. Any other is put back afterwards."""

    def unload() -> dict:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "scripts"}

    others = unload()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        unload()
        sys.modules.update(others)


@contextmanager
def _monai_silenced() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
