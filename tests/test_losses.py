"""Each term against its equation, written out voxel by voxel."""

import math

import pytest
import torch
from torch.nn.functional import one_hot

from gliofuse.losses import FusionLoss, dice_cross_entropy, weighted_cross_entropy
from gliofuse.networks import MultiViewNetwork

VIEWS = ("axial", "coronal", "sagittal")
CLASSES, SHAPE = 5, (2, 3, 4)


@pytest.fixture
def logits():
    torch.manual_seed(0)
    return [[torch.randn(1, CLASSES, *SHAPE, dtype=torch.float64, requires_grad=True) for _ in range(4)] for _ in VIEWS]


@pytest.fixture
def truth():
    labels = torch.randint(CLASSES, (1, *SHAPE), generator=torch.Generator().manual_seed(1))
    return one_hot(labels, CLASSES).movedim(-1, 1).double()


def paper_loss(alpha=0.0, beta=0.0, fusion="average"):
    network = MultiViewNetwork(widths=[4, 4], depths=[1, 1], fusion=fusion)
    return FusionLoss("weighted_ce", 1, alpha, beta, VIEWS, network.fuse)


def table(tensor):
    """[voxel j][class k]"""
    return tensor[0].flatten(1).T.tolist()


def outputs(logits):
    return [[math.exp(z) / sum(map(math.exp, voxel)) for z in voxel] for voxel in table(logits)]


def literal(o, y):
    """-1/T sum_j sum_k w_k y_jk log O_jk, with w from equation 6."""
    t = len(o)
    w = [(t - sum(o[j][k] for j in range(t))) / sum(o[j][k] for j in range(t)) for k in range(CLASSES)]
    return -sum(w[k] * y[j][k] * math.log(o[j][k]) for j in range(t) for k in range(CLASSES)) / t


def averaged(views):
    return [[0.4 * a + 0.3 * c + 0.3 * s for a, c, s in zip(*voxel, strict=True)] for voxel in zip(*views, strict=True)]


def voted(views):
    choices = [[each.index(max(each)) for each in voxel] for voxel in zip(*views, strict=True)]
    winners = [coronal if coronal == sagittal else axial for axial, coronal, sagittal in choices]
    return [[float(k == winner) for k in range(CLASSES)] for winner in winners]


def log_views(logits):
    return torch.stack([stages[0].log_softmax(dim=1) for stages in logits], dim=1)


def test_segmentation_is_equation_5(logits, truth):
    expected = sum(literal(outputs(stage), table(truth)) for stage in logits[0])
    assert paper_loss().segmentation(logits[0], truth).item() == pytest.approx(expected)


@pytest.mark.parametrize(("fusion", "fuse"), [("average", averaged), ("vote", voted)])
def test_transition_is_equation_7(logits, fusion, fuse):
    views = [outputs(stages[0]) for stages in logits]
    expected = sum(literal(view, fuse(views)) for view in views) / 3
    assert paper_loss(fusion=fusion).transition(log_views(logits)).item() == pytest.approx(expected)


@pytest.mark.parametrize("fusion", ["average", "vote"])
def test_decision_is_equation_8_on_the_average(logits, truth, fusion):
    expected = literal(averaged([outputs(stages[0]) for stages in logits]), table(truth))
    assert paper_loss(fusion=fusion).decision(log_views(logits), truth).item() == pytest.approx(expected)


def test_the_total_is_equation_4(logits, truth):
    views = [outputs(stages[0]) for stages in logits]
    segmentation = sum(literal(outputs(stage), table(truth)) for stages in logits for stage in stages) / 3
    transition = sum(literal(view, averaged(views)) for view in views) / 3
    decision = literal(averaged(views), table(truth))
    loss = paper_loss(alpha=0.5, beta=1.5)
    assert loss(logits, [truth] * 3).item() == pytest.approx(segmentation)
    assert loss(logits, [truth] * 3, True).item() == pytest.approx(segmentation + 0.5 * transition + 1.5 * decision)


def test_neither_class_weights_nor_the_transition_target_carry_a_gradient(logits):
    paper_loss().transition(log_views(logits)).backward()
    views = log_views(logits).detach().exp()[0].flatten(2)
    target = 0.4 * views[0] + 0.3 * views[1] + 0.3 * views[2]
    voxels = views.shape[2]
    for view, stages in zip(views, logits, strict=True):
        weighted = (voxels / view.sum(dim=1, keepdim=True) - 1) * target
        torch.testing.assert_close(stages[0].grad[0].flatten(1), (view * weighted.sum(dim=0) - weighted) / voxels / 3)


@pytest.mark.parametrize("fusion", ["average", "vote"])
def test_the_decision_term_reaches_every_views_own_weights(fusion):
    network = MultiViewNetwork(backbone="fcn", widths=[8, 8], depths=[1, 1], shared_weights=False, fusion=fusion)
    target = one_hot(torch.randint(4, (1, 8, 12, 16))).movedim(-1, 1).float()
    loss = FusionLoss("weighted_ce", views=VIEWS, fuse=network.fuse)
    loss.decision(log_views(network.view_logits(torch.randn(1, 4, 8, 12, 16))), target).backward()
    assert len(network.branches) == 3
    assert all(next(branch.parameters()).grad.abs().sum() > 0 for branch in network.branches)


def test_a_class_that_is_predicted_nowhere_leaves_the_loss_finite(logits, truth):
    scores = logits[0][0]
    loss = weighted_cross_entropy((scores - 1e4 * (torch.arange(CLASSES) == 3).view(-1, 1, 1, 1)).log_softmax(1), truth)
    loss.backward()
    assert loss.isfinite()
    assert scores.grad.isfinite().all()


def test_the_default_criterion_is_cross_entropy_plus_region_dice(logits, truth):
    o, y = outputs(logits[0][0]), table(truth)
    dice = []
    for region in [(1, 2, 3, 4), (1, 3, 4), (3,)]:
        p, g = ([sum(voxel[k] for k in region) for voxel in each] for each in (o, y))
        dice.append((2 * sum(a * b for a, b in zip(p, g, strict=True)) + 1) / (sum(p) + sum(g) + 1))
    expected = 1 - sum(dice) / 3 + torch.nn.functional.cross_entropy(logits[0][0], truth).item()
    assert dice_cross_entropy(logits[0][0].log_softmax(dim=1), truth).item() == pytest.approx(expected)


def test_the_loss_of_bf16_logits_is_float32(logits, truth):
    assert FusionLoss()([[logits[0][0].bfloat16()]], [truth.float()]).dtype == torch.float32
