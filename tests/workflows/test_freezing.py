from itertools import pairwise

import pytest
import torch

import gliofuse
from gliofuse.bundle import SHIPPED
from gliofuse.inferers import TunedInferer
from gliofuse.training.trainer import Trainer

BRIEF = {"epochs": 2, "steps_per_epoch": 4, "patch_size": [32, 32, 32], "learning_rate": 0.003}


@pytest.fixture
def states(monkeypatch):
    """The network's state before the first step, and after each."""
    seen, iteration = [], Trainer._iteration

    def note(trainer):
        seen.append({name: tensor.clone() for name, tensor in trainer.network.state_dict().items()})

    def watched(self, engine, batches):
        if not seen:
            note(self)
        output = iteration(self, engine, batches)
        note(self)
        return output

    monkeypatch.setattr(Trainer, "_iteration", watched)
    return seen


def changed(before, after, part):
    names = [name for name in before if part in name]
    assert names
    return any(not torch.equal(before[name], after[name]) for name in names)


@pytest.mark.parametrize(("share", "live_steps"), [(0, 8), (0.25, 6), (1, 0)])
def test_norms_keep_their_statistics_for_the_end_of_the_budget(share, live_steps, phantoms, small, states, tmp_path):
    gliofuse.train(phantoms, tmp_path, **small | BRIEF, val_interval=1, frozen_norms=share)
    steps = list(pairwise(states))
    assert [changed(*step, "running_") for step in steps] == [True] * live_steps + [False] * (8 - live_steps)
    assert changed(*steps[-1], "norm.weight")


def test_fine_tuning_keeps_the_statistics_that_the_weights_rely_on(phantoms, trained, states, tmp_path):
    gliofuse.train(phantoms, tmp_path, finetune=trained, **BRIEF)
    assert not changed(states[0], states[-1], "running_")


def test_a_frozen_swin_path_stays_while_the_rest_learns(phantoms, states, tmp_path):
    brief = BRIEF | {"epochs": 1, "steps_per_epoch": 2}
    gliofuse.train(phantoms / "p0", tmp_path, finetune=SHIPPED["dualtrans"], frozen_swin=True, **brief)
    assert not changed(states[0], states[-1], "swin.")
    assert changed(states[0], states[-1], "cnn.") and changed(states[0], states[-1], "decoder.")


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_validation_sees_new_weights_when_no_statistics_change(optimizer, phantoms, trained, monkeypatch, tmp_path):
    copies, tuned_copy = [], TunedInferer._tuned_copy

    def watched(self, network):
        copies.append(tuned_copy(self, network))
        return copies[-1]

    monkeypatch.setattr(TunedInferer, "_tuned_copy", watched)
    gliofuse.train(phantoms, tmp_path, finetune=trained, optimizer_name=optimizer, val_interval=1, **BRIEF)
    assert changed(copies[0].state_dict(), copies[-1].state_dict(), "weight")
