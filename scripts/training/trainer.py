"""The training engine: one optimiser step an iteration."""

import contextlib
import gc
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from monai.inferers import Inferer
from torch import Tensor, distributed, nn

from .. import processes
from ..devices import choose_dtype
from ..errors import GliofuseError
from ..networks.layers import freeze_norms
from ..transforms import Augmentation
from .batches import Batch, Batches

GRADIENT_LIMIT = 12.0


class TrainingPass(nn.Module):
    """Gives what the loss needs, `logits[view][stage]`, from a `forward` that DistributedDataParallel can wrap."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: list[Tensor], sliced: bool) -> list[list[Tensor]]:
        if sliced:
            return [self.network.branch(view).logits(slices) for view, slices in enumerate(images)]
        if hasattr(self.network, "view_logits"):
            return self.network.view_logits(images[0])
        return [self.network.logits(images[0])]


class Trainer(SupervisedTrainer):
    """Augments each batch on the device, runs the network in `precision` and the loss in float32.

    Args:
        frozen_norms: the share of the budget, at its end, in which batch norms keep and use their running statistics.
            None is `default_frozen_norms`, or all of it when fine-tuning, since the weights may rely on them.
        frozen_swin: leave DualTrans's Swin path as it is.
    """

    network: Any
    inferer: Any

    def __init__(
        self,
        device: torch.device,
        max_epochs: int,
        train_data_loader: Batches,
        network: Any,
        optimizer: torch.optim.Optimizer,
        loss_function: nn.Module,
        inferer: Inferer,
        augmentation: Mapping[str, Any],
        frozen_norms: float | None = None,
        default_frozen_norms: float = 0.0,
        frozen_swin: bool = False,
        precision: str = "auto",
        train_handlers: Sequence = (),
    ) -> None:
        self.handlers = train_handlers
        super().__init__(
            device,
            max_epochs,
            (),
            network,
            optimizer,
            loss_function,
            epoch_length=train_data_loader.steps_per_epoch,
            inferer=inferer,
            train_handlers=train_handlers,
            decollate=False,
        )
        self.logger.setLevel(logging.CRITICAL)
        self.batches = train_data_loader
        self.augmentation = Augmentation(**augmentation)
        self.frozen_norms = frozen_norms
        self.default_frozen_norms = default_frozen_norms
        if frozen_swin:
            network.swin.requires_grad_(False)
        self.dtype = choose_dtype(precision, device)
        self.gradient_scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.add_event_handler(Events.STARTED, self._start)
        self.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self) -> None:
        """Runs after the handlers, which may have loaded weights and moved the step on."""
        if self.frozen_norms is None:
            self.frozen_norms = 1 if self.state.finetuning else self.default_frozen_norms  # type: ignore[attr-defined]
        self.training_pass: Any = TrainingPass(self.network)
        if processes.count() > 1:
            self.training_pass = nn.parallel.DistributedDataParallel(self.training_pass)
        self.set_data(self.batches.from_step(self.state.iteration))

    def _finish(self) -> None:
        """End the loader's workers, and gloo's threads, which abort the process if they outlive Python."""
        self.set_data(())
        del self.training_pass
        gc.collect()

    def _iteration(self, engine: Any, batchdata: list[Batch]) -> list[dict]:  # type: ignore[override]
        self.training_pass.train()
        if self.frozen_norms and engine.state.progress >= 1 - self.frozen_norms:
            freeze_norms(self.network)
        self.optimizer.zero_grad()
        loss = torch.zeros((), device=self.state.device)
        for batch in batchdata:
            holding_back = processes.count() > 1 and batch is not batchdata[-1]
            # Every batch has the same size, so it pays cuDNN to search for its fastest kernels.
            searching = torch.backends.cudnn.flags(enabled=True, benchmark=True)
            with searching, self.training_pass.no_sync() if holding_back else contextlib.nullcontext():
                part = self._loss(batch) / len(batchdata)
                self.gradient_scaler.scale(part).backward()
            loss += part.detach() / processes.count()
        if processes.count() > 1:
            distributed.all_reduce(loss)

        self.gradient_scaler.unscale_(self.optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT, foreach=True)
        # Read together, so that a step waits for the GPU only once.
        value, sound = torch.stack([loss, norm.isfinite()]).tolist()
        # In float16 an overflow of the gradients is routine: the step is skipped, and the scaler backs off.
        if not math.isfinite(value) or not (sound or self.gradient_scaler.is_enabled()):
            cases = sorted(set(processes.gather([case for batch in batchdata for case in batch.cases])))
            raise GliofuseError(
                f"The loss or its gradient is not finite at step {self.state.iteration}, on {', '.join(cases)}. "
                "The last checkpoint is intact. Check these cases, or train anew with a lower --learning_rate."
            )
        if sound:
            self.optimizer.step()
            # Fused optimisers change weights without counting it, and the inferer rebuilds its copy by that count.
            torch.autograd.graph.increment_version(list(self.network.parameters()))
        self.gradient_scaler.update()
        # In a list, as if decollated: MONAI's loggers, such as that of `--tracking mlflow`, read no other form.
        return [{"loss": value}]

    def _loss(self, batch: Batch) -> Tensor:
        device = self.state.device
        torch.manual_seed(batch.seed)
        classes = torch.arange(self.network.classes, device=device, dtype=torch.uint8).view(-1, 1, 1, 1)
        images, targets = [], []
        for image, tissues in zip(batch.images, batch.tissues, strict=True):
            image, tissues = image.to(device, non_blocking=True), tissues.to(device, non_blocking=True)
            image, target = self.augmentation(image.float().movedim(-1, 1), (tissues[:, None] == classes).float())
            images.append(image.to(self.dtype))
            targets.append(target)
        with torch.autocast(device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.inferer(images, self.training_pass, batch.kind == "slices")
        targets *= len(logits) // len(targets)
        return self.loss_function(logits, targets, batch.kind == "fused volumes")
