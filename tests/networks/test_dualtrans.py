"""What is particular to DualTrans: its blocks, sizes and settings."""

import copy
import io

import pytest
import torch
from torch.nn.functional import conv3d, conv_transpose3d

from gliofuse.errors import GliofuseError
from gliofuse.networks.dualtrans import DualTrans
from gliofuse.networks.dualtrans.attention import WindowAttention
from gliofuse.networks.dualtrans.convolution import ThinSafeConv
from gliofuse.networks.dualtrans.patches import FromPatches, patch_expansion
from gliofuse.networks.dualtrans.settings import ATTENTIONS
from gliofuse.networks.dualtrans.swin import SwinBlock
from gliofuse.networks.layers import fold_norms

ABLATIONS = [
    {},
    {"attention": "cubes"},
    {"position": "query"},
    {"position": "bias"},
    {"position": "none", "checkpointing": True},
    {"swin_path": False},
]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def image():
    return torch.randn(1, 4, 20, 37, 17)


def gradients(network, image):
    sum(logits.float().square().mean() for logits in network.logits(image)).backward()
    return {name: parameter.grad for name, parameter in network.named_parameters()}


@pytest.mark.parametrize(("size", "first", "head_width"), [("compact", 24, 16), ("paper", 48, 32)])
def test_both_paths_double_their_width_down_to_a_32nd(size, first, head_width):
    network = DualTrans(size=size).eval()
    image = torch.randn(1, 4, 32, 64, 32)
    with torch.no_grad():
        shapes = [features.shape[1:] for features in network.cnn(image)]
        assert shapes == [(first * 2**level, 16 >> level, 32 >> level, 16 >> level) for level in range(5)]
        assert network.swin(image).shape[1:] == shapes[-1]
    attentions = [module for module in network.modules() if hasattr(module, "tiling")]
    assert [attention.tiling.shift for attention in attentions] == 4 * [0, 4]
    assert {attention.head_width for attention in attentions} == {head_width}


def test_compact_weights_stay_under_25_megabytes():
    file = io.BytesIO()
    torch.save(DualTrans().half().state_dict(), file)
    assert file.tell() < 25e6


def test_a_block_normalises_each_branch_after_it_and_before_the_sum():
    block = SwinBlock(8, WindowAttention(8, 4, ATTENTIONS["planes"], "query_value", shifted=False))
    tokens = 1000 * torch.randn(1, 2, 3, 4, 8)
    attended = tokens + block.attention_norm(block.attention(tokens))
    torch.testing.assert_close(block(tokens), attended + block.mlp_norm(block.mlp(attended)))
    assert (block(tokens) - tokens).abs().max() < 1


def test_patch_expansion_is_a_transposed_convolution():
    expand, x = patch_expansion(5, 3), torch.randn(2, 5, 2, 3, 4)
    kernel = torch.nn.init.normal_(expand.weight).view(2, 2, 2, 3, 5).permute(4, 3, 0, 1, 2)
    doubled = FromPatches()(expand(x.movedim(1, -1)), [4, 6, 8]).movedim(-1, 1)
    torch.testing.assert_close(doubled, conv_transpose3d(x, kernel, stride=2))


@pytest.mark.parametrize(("size", "stride"), [((2, 2, 2), 1), ((2, 4, 6), 1), ((4, 3, 1), 2), ((3, 4, 5), 2)])
def test_thin_maps_give_true_weight_gradients_in_bfloat16(size, stride):
    conv, x = ThinSafeConv(48, 48, stride), torch.randn(2, 48, *size)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = [conv(x)]
    outputs.append(conv3d(x, conv.weight, stride=stride, padding=1))
    found, expected = (torch.autograd.grad(output.square().sum(), conv.weight)[0] for output in outputs)
    assert (found - expected).norm() < 0.02 * expected.norm()


def test_the_head_resolves_single_voxels():
    head, features, image = DualTrans(swin_path=False).head, torch.zeros(1, 24, 2, 3, 4), torch.zeros(1, 4, 3, 6, 7)
    spot = image.clone()
    spot[:, :, 1, 2, 5] = 10
    changed = (head(features, spot) != head(features, image)).any(dim=1)
    assert changed.nonzero().tolist() == [[0, 1, 2, 5]]


def test_logits_come_at_three_scales_and_start_as_background():
    network = DualTrans(sequences=["t1c", "flair"], classes=5).eval()
    image = torch.randn(2, 2, 32, 64, 32)
    with torch.no_grad():
        logits = network.logits(image)
        torch.testing.assert_close(logits[0].softmax(dim=1), network(image))
    assert [scale.shape for scale in logits] == [(2, 5, 32, 64, 32), (2, 5, 16, 32, 16), (2, 5, 8, 16, 8)]
    assert all(scale.softmax(dim=1)[:, 0].mean() > 0.85 for scale in logits)


@pytest.mark.parametrize("settings", ABLATIONS, ids=str)
def test_every_ablation_trains_and_scripts(settings, image):
    network = DualTrans(**settings)
    with torch.autocast("cpu", torch.bfloat16):
        assert all(grad is not None and grad.isfinite().all() for grad in gradients(network, image).values())

    file = io.BytesIO()
    torch.jit.save(torch.jit.script(network.eval()), file)
    scripted = torch.jit.load(io.BytesIO(file.getvalue()))
    with torch.no_grad(), torch.jit.optimized_execution(False):
        for x in (image, torch.randn(2, 4, 1, 2, 3), torch.randn(1, 4, 64, 8, 32)):
            probabilities = network(x)
            assert probabilities.shape == x.shape
            torch.testing.assert_close(scripted(x), probabilities)


def test_checkpointing_keeps_less_and_gives_the_same_gradients(image):
    plain, checkpointed = DualTrans(), DualTrans(checkpointing=True)
    checkpointed.load_state_dict(plain.state_dict())
    torch.testing.assert_close(gradients(checkpointed, image), gradients(plain, image))
    torch.testing.assert_close(checkpointed.state_dict(), plain.state_dict())

    def numbers_kept(network):
        counts = []
        with torch.autograd.graph.saved_tensors_hooks(lambda tensor: counts.append(tensor.numel()), lambda _: None):
            network.swin(image)
        return sum(counts)

    assert numbers_kept(checkpointed) < numbers_kept(plain) / 2


def test_a_folded_bfloat16_copy_agrees(image):
    network = DualTrans().eval()
    tuned = copy.deepcopy(network)
    fold_norms(tuned)
    tuned.to(torch.bfloat16, memory_format=torch.channels_last_3d)
    with torch.inference_mode():
        probabilities = tuned(image.to(torch.bfloat16, memory_format=torch.channels_last_3d))
        torch.testing.assert_close(probabilities, network(image), rtol=0, atol=0.01)


@pytest.mark.parametrize("setting", ["size", "attention", "position"])
def test_an_unknown_choice_is_refused_with_the_known_ones(setting):
    with pytest.raises(GliofuseError, match=f"no {setting} 'huge'. Choose one of"):
        DualTrans(**{setting: "huge"})
