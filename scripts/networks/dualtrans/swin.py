"""The Swin path: global context at 1/32 scale."""

from collections import OrderedDict
from itertools import pairwise

from einops.layers.torch import Rearrange
from torch import Tensor, nn

from .attention import WindowAttention
from .checkpointing import Checkpointed
from .patches import PATCH_VOXELS, ToPatches
from .settings import Attention, Size

MLP_RATIO = 4
POST_NORM_GAIN = 0.1  # Each block starts close to the identity, so training stands a high learning rate.


def patch_merging(inputs: int, outputs: int) -> nn.Sequential:
    """Maps each 2 x 2 x 2 patch of (B, X, Y, Z, inputs) to one token of `outputs` channels."""
    return nn.Sequential(ToPatches(), nn.Linear(PATCH_VOXELS * inputs, outputs), nn.LayerNorm(outputs))


class SwinBlock(nn.Module):
    """Attention and an MLP on (B, X, Y, Z, width), each normalised after its branch and before the sum."""

    def __init__(self, width: int, attention: WindowAttention) -> None:
        super().__init__()
        self.attention = attention
        self.attention_norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, MLP_RATIO * width), nn.GELU(), nn.Linear(MLP_RATIO * width, width))
        self.mlp_norm = nn.LayerNorm(width)
        for norm in (self.attention_norm, self.mlp_norm):
            nn.init.constant_(norm.weight, POST_NORM_GAIN)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention_norm(self.attention(tokens))
        return tokens + self.mlp_norm(self.mlp(tokens))


def swin_path(inputs: int, size: Size, attention: Attention, position: str, checkpointing: bool) -> nn.Sequential:
    """Patch embedding, four stages and feature mapping: (B, inputs, X, Y, Z) to (B, widths[-1], X/32, Y/32, Z/32)."""

    def block(width: int, shifted: bool) -> nn.Module:
        window_attention = WindowAttention(width, size.head_width, attention, position, shifted)
        return Checkpointed(SwinBlock(width, window_attention), checkpointing)

    def stage(finer: int, width: int) -> nn.Module:
        return nn.Sequential(patch_merging(finer, width), block(width, shifted=False), block(width, shifted=True))

    return nn.Sequential(
        OrderedDict(
            to_tokens=Rearrange("b c x y z -> b x y z c"),
            embedding=nn.Sequential(ToPatches(), nn.Linear(PATCH_VOXELS * inputs, size.widths[0])),
            stages=nn.Sequential(*(stage(finer, width) for finer, width in pairwise(size.widths))),
            feature_mapping=nn.Sequential(nn.LayerNorm(size.widths[-1]), Rearrange("b x y z c -> b c x y z")),
        )
    )
