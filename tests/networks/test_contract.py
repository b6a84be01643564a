"""What every network promises."""

import io

import pytest
import torch

from gliofuse import GliofuseError
from gliofuse.inferers import TunedInferer
from gliofuse.networks import DualTrans, MultiViewNetwork, SegResNet
from gliofuse.training.trainer import TrainingPass

NARROW = {"widths": [8, 16, 16], "depths": [1, 2, 1], "dropout": 0.2}
NETWORKS = {
    "lean": lambda: MultiViewNetwork(**NARROW),
    "fcn": lambda: MultiViewNetwork(**NARROW, backbone="fcn", shared_weights=False, context_slices=0, fusion="vote"),
    "unet": lambda: MultiViewNetwork(["t1c", "t2", "flair"], 5, "unet", **NARROW, views=["sagittal", "axial"]),
    "dualtrans": DualTrans,
    "segresnet": SegResNet,
}


@pytest.fixture(params=NETWORKS)
def make(request):
    torch.manual_seed(0)
    return NETWORKS[request.param]


def image_for(network, shape=(21, 34, 18), batch=1):
    return torch.randn(batch, len(network.sequences), *shape)


def with_statistics(network):
    """Fresh norms are the identity, and would hide a fault in saving or folding them."""
    for module in network.modules():
        if hasattr(module, "running_var"):
            for tensor in (module.running_var, module.weight.data):
                tensor.uniform_(0.5, 1.5)
            module.running_mean.normal_(0, 0.2)
    return network.eval()


@torch.no_grad()
def test_any_size_gives_probabilities_of_that_size(make):
    network = make().eval()
    probabilities = network(image_for(network, batch=2))
    assert probabilities.shape == (2, network.classes, 21, 34, 18)
    assert probabilities.min() >= 0
    torch.testing.assert_close(probabilities.sum(dim=1), torch.ones(2, 21, 34, 18))


def test_gradients_reach_every_parameter(make):
    network = make()
    logits = TrainingPass(network)([image_for(network, (64, 32, 40), batch=2)], sliced=False)
    sum((stage * torch.randn_like(stage)).mean() for stages in logits for stage in stages).backward()
    assert [name for name, each in network.named_parameters() if each.grad is None or not each.grad.any()] == []


@torch.no_grad()
def test_saved_weights_give_the_same_output(make):
    network, other, file = with_statistics(make()), make().eval(), io.BytesIO()
    torch.save(network.state_dict(), file)
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    image = image_for(network)
    assert torch.equal(other(image), network(image))


def test_missing_weights_are_refused_even_when_loading_leniently(make):
    network = make()
    state = network.state_dict()
    name, _ = state.popitem()
    with pytest.raises(GliofuseError, match=name):
        network.load_state_dict(state, strict=False)


@torch.no_grad()
def test_torchscript_equals_eager(make):
    network = with_statistics(make())
    scripted = torch.jit.load(io.BytesIO(torch.jit.script(network).save_to_buffer()))
    for shape in [(21, 34, 18), (32, 16, 40)]:
        image = image_for(network, shape)
        torch.testing.assert_close(scripted(image), network(image))


@torch.no_grad()
def test_the_tuned_copy_equals_the_plain_network(make):
    network = with_statistics(make())
    image = image_for(network)
    torch.testing.assert_close(TunedInferer("fp32")(image, network), network(image), atol=1e-4, rtol=0)
    assert (TunedInferer("bf16")(image, network) - network(image)).abs().mean() < 0.02
