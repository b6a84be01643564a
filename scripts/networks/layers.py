"""Building blocks that the networks share."""

from collections import OrderedDict

import torch
from monai.networks.layers import Conv, Norm
from torch import nn


def conv_norm(
    dims: int, inputs: int, outputs: int, kernel: int, stride: int = 1, relu: bool = True, transposed: bool = False
) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU in `dims` dimensions, in the form that `fold_norms` recognises.

    Sizes that `stride` divides are divided by it. Transposed, with a kernel of 2 or 4 and stride 2, they are doubled.
    """
    convolution = Conv[Conv.CONVTRANS if transposed else Conv.CONV, dims]
    return nn.Sequential(
        OrderedDict(
            conv=convolution(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
            norm=Norm[Norm.BATCH, dims](outputs),
            relu=nn.ReLU(inplace=True) if relu else nn.Identity(),
        )
    )


def fold_norms(network: nn.Module) -> None:
    """Merge the normalisation of each `conv_norm` into its convolution, in place. `network` is in eval mode."""
    for block in list(network.modules()):
        conv, norm = getattr(block, "conv", None), getattr(block, "norm", None)
        if conv is not None and isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
            block.conv = nn.utils.fuse_conv_bn_eval(conv, norm, transpose=conv.transposed)
            block.norm = nn.Identity()


def freeze_norms(network: nn.Module) -> None:
    """Let the batch norms work as they do in inference, until `network.train()`. Their gains and biases still learn."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.eval()


def to_channels_last(network: nn.Module) -> None:
    """Lay out every convolution's weights as processors and GPUs run them fastest, in place."""
    for parameter in network.parameters():
        if parameter.ndim in (4, 5):
            layout = torch.channels_last if parameter.ndim == 4 else torch.channels_last_3d
            parameter.data = parameter.data.to(memory_format=layout)
