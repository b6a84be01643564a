"""Working as one of several processes under `torchrun`. Alone, each function does the obvious thing."""

import atexit
import gc
import os
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")


def join(device: torch.device) -> None:
    """Join the group that `torchrun` started, if it did: by nccl on GPUs and by gloo on CPUs."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")


def leave() -> None:
    """Leave the group, if there is one, and let Python exit without searching PyTorch's objects for garbage."""
    atexit.register(gc.freeze)
    if distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()


def rank() -> int:
    """This process's number. Process 0 writes whatever is written once."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    """The number of processes."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def share(items: Sequence[T]) -> Sequence[T]:
    """This process's part of `items`. Nothing is repeated to even the parts out, so a part may be empty."""
    return items[rank() :: count()]


def gather(items: list[T]) -> list[T]:
    """Every process's `items` together, once all have arrived here."""
    if count() == 1:
        return items
    parts: list[Any] = [None] * count()
    distributed.all_gather_object(parts, items)
    return [item for part in parts for item in part]


def from_first(value: T) -> T:
    """Process 0's `value`."""
    box = [value]
    if count() > 1:
        distributed.broadcast_object_list(box)
    return box[0]
