"""Window attention with the position encoding of equation 7, on PyTorch's fused kernel.

    y[i] = sum over j of softmax(scale * q[i] . (k[j] + rq[j - i])) * (v[j] + rv[j - i])

The kernel knows nothing of rq and rv, but both split by axis. So keys and values get one more column for each slice of
the tile, set to 1 where the token lies in that slice. The query's extra columns hold q . rq for each slice, which the
kernel's dot product then picks out. The output's extra columns are the attention paid to each slice, which weighs rv.
"""

from collections.abc import Sequence
from typing import cast

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from .position import OffsetVectors, RelativeBias, slice_offsets, tile_coordinates
from .settings import Attention
from .windows import Tiling, Windows


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """Scaled dot-product attention within (T, windows, tokens, C) windows."""
    if bias is None and query.requires_grad and query.is_cpu and query.dtype == torch.bfloat16:
        # Here the fused kernel's backward pass is several times slower than plain products.
        return ((scale * query) @ key.mT).softmax(dim=-1) @ value
    return scaled_dot_product_attention(query, key, value, bias, scale=scale)


class WindowAttention(nn.Module):
    """Multi-head self-attention on (B, X, Y, Z, C) maps. Windows that run side by side share weights and are averaged.

    Args:
        width: C.
        head_width: the channels of one head.
        attention: the windows' shapes.
        position: "query_value" (equation 7), "query" (equation 6), "bias" (equation 5) or "none".
        shifted: move the windows by half their side.
    """

    def __init__(self, width: int, head_width: int, attention: Attention, position: str, shifted: bool) -> None:
        super().__init__()
        self.heads, self.head_width = width // head_width, head_width
        self.barred_score = -1e4  # Finite even in half precision: infinity times a key's zeros would be NaN.
        self.tiling = Tiling(attention.side, shifted)
        self.views = cast(Sequence[Windows], nn.ModuleList(Windows(span) for span in attention.spans))
        self.to_qkv = nn.Linear(width, 3 * width)
        self.split_heads = Rearrange("t x y z (qkv h d) -> qkv (t h) x y z d", qkv=3, h=self.heads)
        self.join_heads = Rearrange("(t h) x y z d -> t x y z (h d)", h=self.heads)
        self.project = nn.Linear(width, width)
        self.query_offsets = OffsetVectors(attention.side, head_width) if position in ("query_value", "query") else None
        self.value_offsets = OffsetVectors(attention.side, head_width) if position == "query_value" else None
        self.relative_bias = RelativeBias(attention.side, self.heads) if position == "bias" else None

    def forward(self, tokens: Tensor) -> Tensor:
        size = list(tokens.shape[1:4])
        query, key, value = self.split_heads(self.to_qkv(self.tiling.cut(tokens))).unbind()
        offsets = slice_offsets(list(query.shape[1:4]), query.device)

        in_slice = (offsets == 0).to(key.dtype).expand(len(key), -1, -1, -1, -1)
        query = torch.cat([query, self._slice_scores(query, offsets, size)], dim=-1)
        key = torch.cat([key, in_slice], dim=-1)
        value = torch.cat([value, in_slice], dim=-1)

        mixed = self._attend_in_views(query, key, value)
        output, slice_weights = mixed[..., : self.head_width], mixed[..., self.head_width :]
        if self.value_offsets is not None:
            output = output + torch.einsum("txyzs,xyzsd->txyzd", slice_weights, self.value_offsets(offsets))
        return self.tiling.join(self.project(self.join_heads(output)), size)

    def _slice_scores(self, query: Tensor, offsets: Tensor, size: list[int]) -> Tensor:
        """What each query adds to the scores of the keys in each slice: q . rq, and the mask."""
        if self.query_offsets is not None:
            scores = torch.einsum("txyzd,xyzsd->txyzs", query, self.query_offsets(offsets))
        else:
            scores = query.new_zeros(query.shape[:-1] + offsets.shape[-1:])
        barriers = self.tiling.barriers(size, query.device)
        if barriers is None:
            return scores
        mask = barriers[:, None].to(scores.dtype) * self.barred_score
        return (scores.unflatten(0, [-1, len(barriers), self.heads]) + mask).flatten(0, 2)

    def _attend_in_views(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        total: Tensor | None = None
        for view in self.views:
            bias: Tensor | None = None
            if self.relative_bias is not None:
                window = view.cut(tile_coordinates(list(query.shape[1:4]), query.device)[None])[0, 0]
                bias = self.relative_bias(window).to(query.dtype).repeat(len(query) // self.heads, 1, 1)[:, None]
            mixed = attend(view.cut(query), view.cut(key), view.cut(value), bias, self.head_width**-0.5)
            mixed = view.join(mixed, value)
            total = mixed if total is None else total + mixed
        assert total is not None
        return total / len(self.views)
