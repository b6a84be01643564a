"""Moving between a grid and the one of half its size, through patches of 2 x 2 x 2."""

from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torch.nn.functional import pad

PATCH_VOXELS = 8


class ToPatches(nn.Module):
    """(B, X, Y, Z, C) to (B, X/2, Y/2, Z/2, 8 * C). Odd sizes round up, with zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.gather = Rearrange("b (x i) (y j) (z k) c -> b x y z (i j k c)", i=2, j=2, k=2)

    def forward(self, voxels: Tensor) -> Tensor:
        x, y, z = [length % 2 for length in voxels.shape[1:4]]
        if x + y + z > 0:
            voxels = pad(voxels, [0, 0, 0, z, 0, y, 0, x])
        return self.gather(voxels)


class FromPatches(nn.Module):
    """Undoes `ToPatches`, given the `size` (X, Y, Z) before it."""

    def __init__(self) -> None:
        super().__init__()
        self.scatter = Rearrange("b x y z (i j k c) -> b (x i) (y j) (z k) c", i=2, j=2, k=2)

    def forward(self, patches: Tensor, size: list[int]) -> Tensor:
        return self.scatter(patches)[:, : size[0], : size[1], : size[2]]


def patch_expansion(inputs: int, outputs: int) -> nn.Linear:
    """A token to a patch. With `FromPatches` it is a transposed convolution of kernel 2 and stride 2.

    PyTorch's own trains more slowly on a CPU. A patch's eight voxels start with the same weights, so there is no
    chequerboard to unlearn.
    """
    layer = nn.Linear(inputs, PATCH_VOXELS * outputs, bias=False)
    layer.weight = nn.Parameter(layer.weight[:outputs].detach().repeat(PATCH_VOXELS, 1))
    return layer
