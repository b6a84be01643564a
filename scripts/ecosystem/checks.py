"""The checks of a bundle's folder: the model zoo's, and building every config. Each raises if it fails."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from monai import bundle as monai_bundle
from monai.utils import ensure_tuple

from ..errors import GliofuseError
from ..files import write_json
from ..runs.format import BEST, FORMAT, SETTINGS, write_weights
from ..settings.checks import require
from .layout import CONFIGS_OF_WORKFLOW, merged_config, require_default_architecture

LARGEST_FILE = 25 * 2**20
"""The model zoo's limit."""

ACTIONS = {"run", *CONFIGS_OF_WORKFLOW}
"""The ids that do a workflow's work. All others only build its parts."""


class CheckSkippedError(Exception):
    """A check could not be made, for the reason given."""


class Checks:
    """The checks of the bundle in `folder`, whose `scripts` must be importable. They write only into `scratch`."""

    def __init__(self, folder: Path, schema: Path | None, scratch: Path) -> None:
        self.folder = folder
        self.configs = folder / "configs"
        self.schema = schema
        self.scratch = scratch
        self.metadata = str(self.configs / "metadata.json")
        self.harmless: dict[str, Any] = {"bundle_root": str(scratch), "compute_device#name": "cpu"}
        self.inference: dict[str, Any] = {
            "config_file": str(self.configs / "inference.json"),
            "meta_file": self.metadata,
        }

    def __iter__(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each check, with its name."""
        yield "the model zoo's rules for files", self.zoo_rules
        yield "verify_metadata", self.verify_metadata
        yield "verify_net_in_out", self.verify_net_in_out
        yield "check_properties", self.check_properties
        yield "ckpt_export", self.ckpt_export
        yield "the weights fit train.json", self.weights_fit_training
        yield "every workflow builds", self.build
        for overlay in sorted(self.configs.glob("*.yaml")):
            yield f"every workflow builds with {overlay.name}", partial(self.build, overlay)

    def zoo_rules(self) -> None:
        metadata = merged_config([Path(self.metadata)])
        version = metadata.get("version")
        require(version in metadata.get("changelog", {}), f"{self.metadata}: add version {version} to the changelog.")
        for path in (self.folder / "models").rglob("*.pt"):
            size = path.stat().st_size
            require(
                size <= LARGEST_FILE, f"{path}: has {size / 2**20:.0f} MB, but the zoo takes 25. Ship a smaller one."
            )

    def verify_metadata(self) -> None:
        monai_bundle.verify_metadata(self.metadata, self.schema or self._downloaded_schema())

    def verify_net_in_out(self) -> None:
        monai_bundle.verify_net_in_out("network_def", device="cpu", **self.inference)

    def check_properties(self) -> None:
        for kind, name in {"train": "train.json", "infer": "inference.json"}.items():
            path = self.configs / name
            workflow = monai_bundle.ConfigWorkflow(str(path), logging_file=False, workflow_type=kind, **self.harmless)
            workflow.initialize()
            try:
                wrong = workflow.check_properties()
            except KeyError as error:
                raise GliofuseError(f"{path}: {error.args[0]} Give it MONAI's standard id.") from None
            require(not wrong, f"{path}: misnames {', '.join(wrong or [])}. Give them MONAI's standard ids.")

    def ckpt_export(self) -> None:
        monai_bundle.ckpt_export(filepath=self.scratch / "model.ts", bundle_root=str(self.folder), **self.inference)

    def weights_fit_training(self) -> None:
        require_default_architecture(self.folder / "models", merged_config([self.configs / "train.json"]))

    def build(self, overlay: Path | None = None) -> None:
        """An overlay may describe a network that ships no weights, so its workflows get untrained ones."""
        only_fine_tunes = overlay and monai_bundle.ConfigParser.load_config_file(overlay).get("frozen_swin")
        training = self._built("training", overlay, **({"finetune": "dualtrans"} if only_fine_tunes else {}))
        settings = {}
        if overlay:
            run = self.scratch / overlay.stem
            write_weights(run / BEST, training.get_parsed_content("network"))
            write_json(run / SETTINGS, {"format": FORMAT, "architecture": training.get_parsed_content("architecture")})
            settings["model"] = str(run)
        for workflow in ("evaluating", "inference"):
            self._built(workflow, overlay, **settings)

    def _built(self, workflow: str, overlay: Path | None, **settings: str) -> Any:
        """The workflow's parser, with its settings checked and all its parts made, on the CPU."""
        files = [*(self.configs / name for name in CONFIGS_OF_WORKFLOW[workflow]), *filter(None, [overlay])]
        try:
            parser = monai_bundle.ConfigParser(merged_config(files), excludes="monai")
            parser.update(self.harmless | settings)
            parser.parse()
            for id in ["checked", *(id for id in parser.get() if id not in ACTIONS)]:
                parser.get_parsed_content(id)
            for id in ("run", workflow):
                _require_known_references(parser, id)
        except Exception as error:
            raise GliofuseError(f"{' + '.join(file.name for file in files)}: {reason(error)}") from None
        return parser

    def _downloaded_schema(self) -> Path:
        url, path = merged_config([Path(self.metadata)]).get("schema", ""), self.scratch / "schema.json"
        require(url, f"{self.metadata}: names no schema. Give its URL under 'schema'.")
        try:
            with urlopen(url, timeout=20) as response:
                path.write_bytes(response.read())
        except OSError as error:
            raise CheckSkippedError(f"{url} could not be fetched ({error}). Give a copy with --schema.") from error
        return path


def _require_known_references(parser: Any, id: str) -> None:
    """All that can be checked of an action without running it."""
    require(id in parser, f"There is no id '{id}'. Restore it.")
    for step in ensure_tuple(parser[id]):
        for used in monai_bundle.ReferenceResolver.match_refs_pattern(str(step)):
            require(used in parser, f"'{id}' refers to '@{used}', which does not exist. Correct the reference.")


def reason(error: BaseException) -> str:
    """The deepest cause, or the first that is worded for users: MONAI wraps both in errors that quote whole configs."""
    while error.__cause__ is not None and type(error).__name__ != GliofuseError.__name__:
        error = error.__cause__
    # By name, since the bundle's `scripts` has its own copy of the class.
    ours = type(error).__name__ == GliofuseError.__name__
    return str(error) if ours else f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
