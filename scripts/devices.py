"""Which device does the work, and in which number format."""

import os

import torch

from .errors import GliofuseError


def choose_device(name: str) -> torch.device:
    """The device for "auto", "cpu", "cuda" or "cuda:N". Under `torchrun`, "cuda" is the process's own GPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise GliofuseError(
            f"The device is cuda:{index}, but PyTorch {torch.__version__} finds {torch.cuda.device_count()} GPUs here. "
            "Use --device cpu, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    return torch.device("cuda", index)


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The format for a network's arithmetic. "auto" is 16 bits wherever the hardware has them, and else float32."""
    if precision != "auto":
        return {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
