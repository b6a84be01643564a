"""The 3x3x3 convolution of the CNN path and the decoder."""

from torch import Tensor, nn
from torch.nn.functional import conv3d, pad

from ..layers import conv_norm


class ThinSafeConv(nn.Conv3d):
    """A 3x3x3 convolution that pads thin maps itself.

    Left to pad an axis of one or two voxels, PyTorch 2.13's bf16 CPU kernel gives wrong weight gradients, even NaN.
    A crop of 32 voxels is that thin at 1/16 scale.
    """

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(inputs, outputs, kernel_size=3, stride=stride, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if min(x.shape[2:]) <= 2:
            return conv3d(pad(x, 6 * [1]), self.weight, self.bias, self.stride)
        return conv3d(x, self.weight, self.bias, self.stride, self.padding)


def spatial_conv_norm(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """`conv_norm` with a 3x3x3 kernel, for maps of any size."""
    block = conv_norm(3, inputs, outputs, kernel=3, stride=stride)
    block.conv = ThinSafeConv(inputs, outputs, stride)
    return block
