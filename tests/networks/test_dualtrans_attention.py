"""The fused attention against the paper's equations, written out token by token."""

from itertools import product

import pytest
import torch

from gliofuse.networks.dualtrans.attention import WindowAttention, attend
from gliofuse.networks.dualtrans.settings import ATTENTIONS, POSITIONS, Attention

HEADS, HEAD_WIDTH = 2, 3
WIDTH = HEADS * HEAD_WIDTH


def neighbours(token, size, shape, shifted):
    """The tokens in the same window. A shift moves the borders; windows at the map's edges are just smaller."""
    ranges = []
    for at, length, side in zip(token, size, shape, strict=True):
        shift = side // 2 if shifted and length > side else 0
        start = at - (at - shift) % side
        ranges.append(range(max(start, 0), min(start + side, length)))
    return torch.tensor(list(product(*ranges)))


def literal_attention(layer, tokens, shapes, position, shifted):
    """Equations 5 to 7 for one token and window at a time."""
    size, side = tokens.shape[1:4], max(shapes[0])
    q, k, v = layer.to_qkv(tokens).unflatten(-1, (3, HEADS, HEAD_WIDTH)).unbind(-3)
    outputs = []
    for token in product(*map(range, size)):
        q_ijk, per_view = q[:, *token][:, None], []
        for shape in shapes:
            abc = neighbours(token, size, shape, shifted)
            k_abc, v_abc = k[:, *abc.T], v[:, *abc.T]  # (batch, neighbours, heads, head width)
            dx, dy, dz = (abc - torch.tensor(token) + side - 1).T
            scores = (q_ijk * k_abc).sum(-1)
            if position in ("query", "query_value"):
                r_x, r_y, r_z = layer.query_offsets.table
                scores = scores + (q_ijk * (r_x[dx] + r_y[dy] + r_z[dz])[:, None]).sum(-1)
            scores = scores / HEAD_WIDTH**0.5
            if position == "bias":
                scores = scores + layer.relative_bias.table[:, dx, dy, dz].T
            if position == "query_value":
                r_x, r_y, r_z = layer.value_offsets.table
                v_abc = v_abc + (r_x[dx] + r_y[dy] + r_z[dz])[:, None]
            per_view.append((scores.softmax(dim=1)[..., None] * v_abc).sum(dim=1))
        outputs.append(torch.stack(per_view).mean(dim=0))
    return layer.project(torch.stack(outputs, dim=1).reshape(tokens.shape))


def assert_literal(kind, side, position, shifted, size):
    torch.manual_seed(0)
    layer = WindowAttention(WIDTH, HEAD_WIDTH, Attention(side, ATTENTIONS[kind].spans), position, shifted).double()
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    tokens = torch.randn(2, *size, WIDTH, dtype=torch.float64, requires_grad=True)
    shapes = [(side, side, 1), (side, 1, side), (1, side, side)] if kind == "planes" else [(side, side, side)]

    fused, literal = layer(tokens), literal_attention(layer, tokens, shapes, position, shifted)

    torch.testing.assert_close(fused, literal, rtol=0, atol=1e-12)
    leaves, direction = [tokens, *layer.parameters()], torch.randn_like(literal)
    gradients = [torch.autograd.grad(output, leaves, direction) for output in (fused, literal)]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("kind", ATTENTIONS)
def test_attention_is_the_papers_equation(kind, position, shifted):
    assert_literal(kind, 4, position, shifted, size=(5, 3, 7))


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("kind", ATTENTIONS)
@pytest.mark.parametrize(
    ("side", "size"),
    [(4, (8, 4, 4)), (2, (3, 4, 5)), (8, (2, 13, 3)), (8, (9, 1, 10)), (4, (1, 1, 1))],
    ids=["divisible", "many windows", "thin", "flat", "one token"],
)
def test_equation_7_holds_at_any_size(kind, shifted, side, size):
    assert_literal(kind, side, "query_value", shifted, size)


def test_bfloat16_training_attends_like_the_fused_kernel():
    torch.manual_seed(0)
    windows = torch.randn(3, 2, 4, 16, 8).bfloat16()
    exact = attend(*windows.double(), None, 0.3)
    torch.testing.assert_close(attend(*windows.requires_grad_(), None, 0.3).double(), exact, rtol=0, atol=0.03)


@pytest.mark.parametrize("training", [False, True])
def test_the_mask_is_tight_in_bfloat16(training):
    layer = WindowAttention(WIDTH, HEAD_WIDTH, ATTENTIONS["planes"], "query_value", shifted=True).bfloat16()
    tokens = torch.randn(1, 14, 3, 2, WIDTH).bfloat16()
    far_end_changed = torch.cat([tokens[:, :12], 5 * tokens[:, 12:]], dim=1)
    with torch.set_grad_enabled(training):
        assert torch.equal(layer(tokens)[:, :12], layer(far_end_changed)[:, :12])
