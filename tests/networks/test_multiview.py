import pytest
import torch
from torch import nn

from gliofuse.networks import MultiViewNetwork
from gliofuse.networks.multiview.encoder import Encoder, five_patches
from gliofuse.networks.multiview.paper import FCN, UNet

TABLE_1 = {"widths": [64, 128, 256, 256], "depths": [3, 3, 3, 3], "dropout": 0.2, "supplementary": False}


def convolutions(module):
    return [(m.kernel_size[0], m.out_channels, m.stride[0]) for m in module.modules() if isinstance(m, nn.Conv2d)]


def test_the_encoder_is_the_papers_table_1():
    encoder = Encoder(4, **TABLE_1)
    sizes = [tuple(each.shape[1:]) for each in encoder(torch.randn(1, 4, 48, 32))]
    assert sizes == [(64, 24, 16), (128, 12, 8), (256, 6, 4), (256, 3, 2)]
    assert [convolutions(entry) for entry in encoder.entries] == [
        [(3, 32, 2), (1, 32, 1)],
        *([(1, width, 1), (3, width, 2)] for width in (64, 128, 256)),
    ]
    for stage, width in zip(encoder.stages, (64, 128, 256, 256), strict=True):
        assert [convolutions(block.residual) for block in stage[:-1]] == [[(1, 64, 1), (3, 64, 1), (1, width, 1)]] * 3
        assert stage[-1].p == 0.2


@pytest.mark.parametrize(("backbone", "stages"), [(FCN, 4), (UNet, 5)])
def test_every_stage_has_full_size_logits(backbone, stages):
    logits = backbone(Encoder(4, **TABLE_1), 5)(torch.randn(2, 4, 48, 32))
    assert [each.shape for each in logits] == [(2, 5, 48, 32)] * (1 + stages)


def test_five_patches_are_the_corners_and_the_centre_of_the_central_area():
    rows, columns = torch.meshgrid(torch.arange(240), torch.arange(160), indexing="ij")
    patches = five_patches(torch.stack([rows, columns])[None])
    assert patches.shape == (1, 10, 120, 80)
    assert patches[0, :, 0, 0].view(5, 2).tolist() == [[30, 20], [30, 60], [60, 40], [90, 20], [90, 60]]


@torch.no_grad()
def test_with_supplementary_patches_a_brain_is_seen_in_the_middle_of_the_frame():
    network = MultiViewNetwork(["t2"], 4, "fcn", [4, 4], [1, 1], views=["axial"], supplementary=True).eval()
    network.frame = [32, 40, 16]
    image, framed = torch.randn(1, 1, 21, 30, 9), torch.zeros(1, 1, 32, 40, 16)
    framed[..., 5:26, 5:35, 3:12] = image
    in_training = network.view_logits(framed)[0][0].softmax(dim=1)[..., 5:26, 5:35, 3:12]
    torch.testing.assert_close(torch.jit.script(network)(image), in_training)


@pytest.mark.parametrize(("view", "axis"), [("sagittal", 0), ("coronal", 1), ("axial", 2)])
@pytest.mark.parametrize("context", [0, 1])
@torch.no_grad()
def test_a_voxel_affects_only_its_views_slice_and_the_context(view, axis, context):
    network = MultiViewNetwork(widths=[8, 8], depths=[1, 1], views=[view], context_slices=context).eval()
    image = torch.randn(1, 4, 12, 20, 16)
    changed = image.clone()
    changed[0, :, 3, 7, 11] += 5
    affected = ((network(image) - network(changed)).abs() > 1e-7).nonzero()[:, 2 + axis].unique()
    centre = (3, 7, 11)[axis]
    assert affected.tolist() == list(range(centre - context, centre + context + 1))


@torch.no_grad()
def test_checkpointing_in_slabs_gives_the_same_logits():
    network = MultiViewNetwork(widths=[8, 8], depths=[1, 1]).eval()
    image = torch.randn(2, 4, 20, 36, 8)
    whole = network.view_logits(image)
    network.checkpointing = True
    torch.testing.assert_close(network.view_logits(image), whole)
