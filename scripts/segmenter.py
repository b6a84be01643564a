"""The engine that runs a network over whole cases, for inference, evaluation and validation."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.engines import SupervisedEvaluator

from .datasets import CaseLoader, Item, failed
from .errors import GliofuseError
from .inferers import TunedInferer


class Segmenter(SupervisedEvaluator):
    """An iteration's output is the post-processed item, with `pred`. An item without an `image` passes through."""

    def __init__(
        self,
        device: torch.device,
        val_data_loader: CaseLoader,
        network: torch.nn.Module,
        inferer: TunedInferer,
        postprocessing: Callable[[Item], Item],
        val_handlers: Sequence = (),
    ) -> None:
        super().__init__(device, val_data_loader, network, inferer=inferer, val_handlers=val_handlers, decollate=False)
        self.logger.setLevel(logging.CRITICAL)
        self.postprocessing = postprocessing

    def _iteration(self, engine: Any, batchdata: Item) -> Item:
        if "image" not in batchdata:
            return batchdata
        try:
            image = batchdata["image"][None].to(self.state.device)
            probabilities, views = self.inferer.with_views(image, self.network)  # type: ignore[attr-defined]
            views = None if views is None else views[0]
            return self.postprocessing({**batchdata, "pred": probabilities[0], "views": views})
        except (RuntimeError, MemoryError, GliofuseError) as error:
            return failed(batchdata, error)
