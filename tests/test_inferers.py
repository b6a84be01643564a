import pytest
import torch

from gliofuse.inferers import TunedInferer
from gliofuse.networks import Ensemble, MultiViewNetwork, SegmentationNetwork


class Echo(SegmentationNetwork):
    def __init__(self, window):
        super().__init__(["t1", "t2"], 2, window)
        self.gain = torch.nn.Parameter(torch.ones(()))

    def forward(self, image):
        assert all(size <= limit for size, limit in zip(image.shape[2:], self.window, strict=True))
        return image * self.gain


@pytest.mark.parametrize("window", [(16, 16, 16), (32, 64, 8), (64, 64, 64)])
def test_windows_are_stitched_back_where_they_came_from(window):
    image = torch.rand(1, 2, 37, 45, 20).half()
    torch.testing.assert_close(TunedInferer("fp32")(image, Echo(window)), image.float())


@torch.no_grad()
def test_flips_average_every_mirror_image():
    network, image = MultiViewNetwork(widths=[8, 8], depths=[1, 1]).eval(), torch.randn(1, 4, 12, 20, 16)
    expected = sum(network(image.flip(axes)).flip(axes) for axes in [(), (2,), (4,), (2, 4)]) / 4
    torch.testing.assert_close(TunedInferer("fp32", flips=["sagittal", "axial"])(image, network), expected)


def test_an_ensemble_averages_its_members_each_in_its_own_window():
    small, large, image = Echo((8, 8, 8)), Echo((64, 64, 64)), torch.rand(1, 2, 17, 25, 10)
    large.gain.data.fill_(3)
    torch.testing.assert_close(TunedInferer("fp32")(image, Ensemble([small, large])), 2 * image)


def test_the_tuned_copy_follows_the_weights_and_leaves_the_network_alone():
    network, inferer = MultiViewNetwork(widths=[8, 8], depths=[1, 1]).eval(), TunedInferer("bf16")
    image = torch.randn(1, 4, 12, 20, 16)
    before = inferer(image, network)
    other = MultiViewNetwork(widths=[8, 8], depths=[1, 1]).eval()
    network.load_state_dict(other.state_dict())
    assert not torch.equal(inferer(image, network), before)
    assert torch.equal(inferer(image, network), TunedInferer("bf16")(image, other))
    assert {each.dtype for each in network.parameters()} == {torch.float32}
