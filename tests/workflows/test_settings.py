import json
import re

import pytest

import gliofuse
from gliofuse import GliofuseError
from gliofuse.bundle import CONFIGS, ROOT, SHIPPED
from gliofuse.pipelines import config_parser, run_config
from gliofuse.settings import ARCHITECTURES, RECIPE, SETTINGS

TRAIN, INFERENCE = (json.loads((CONFIGS / f"{name}.json").read_text()) for name in ("train", "inference"))


def test_every_setting_is_in_a_config_and_in_the_reference():
    documented = re.findall(
        r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", (ROOT / "docs/settings.md").read_text(), re.M))
    )
    assert set(SETTINGS) <= {*TRAIN, *INFERENCE}
    assert {*SETTINGS, *TRAIN["augmentation"], *TRAIN["synthesis"]} == set(documented)
    plain = {name for name, value in (TRAIN | INFERENCE).items() if not isinstance(value, dict | list | str)}
    assert plain <= set(SETTINGS)
    assert set(TRAIN["recipe"]) == set(RECIPE)


@pytest.mark.parametrize("model", SHIPPED)
def test_the_default_architectures_are_those_of_the_shipped_weights(model):
    shipped = json.loads((SHIPPED[model] / "settings.json").read_text())["architecture"]
    assert shipped == {"model": model, **{name: TRAIN[name] for name in ARCHITECTURES[model]}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "no setting 'epoch' here. Did you mean 'epochs'"),
        ({"supplementary": "false"}, "'supplementary' is 'false', but it must be True or False"),
        ({"epochs": 0}, "'epochs' is 0"),
        ({"epochs": True}, "'epochs' is True"),
        ({"epochs": None}, "needs a budget"),
        ({"minutes": float("nan")}, "'minutes' is nan"),
        ({"fold": 5}, "numbered from 0 to 4"),
        ({"views": ["axial", "axial"]}, "different values"),
        ({"views": ["axial"], "fusion": "vote"}, "needs all three views"),
        ({"views": ["axial"], "alpha": 1}, "fewer than two"),
        ({"widths": [8, 8]}, "'widths' has 2 stages but 'depths' has 4"),
        ({"patch_size": [100, 100, 100]}, "multiples of 16"),
        ({"synthesis": {"graft_probability": 1}}, "without 'synthesis_interval'"),
        ({"synthesis_interval": 2, "workers": 4}, "'workers' is 4"),
        ({"synthesis_interval": 2, "synthesis": {"noise": 0.2}}, "'noise' but no 'fault_probability'"),
        ({"augmentation": {"rotation": 30}}, "'rotation' but no 'warp_probability'"),
        ({"augmentation": {"nosie": 1}}, "'augmentation'"),
        ({"supplementary": True, "backbone": "unet"}, r"\[240, 240, 160\]"),
        ({"model": "dualtrans", "backbone": "fcn"}, "dualtrans has no such setting"),
        ({"frozen_swin": True}, "no Swin path"),
        ({"model": "dualtrans", "frozen_swin": True}, "random start"),
        ({"finetune": "segresnet"}, "segresnet has no shipped weights"),
        ({"finetune": "multiview", "model": "segresnet"}, "the weights were trained with 'multiview'"),
        ({"model": "some/run"}, "give them as 'finetune'"),
        ({"finetune": "multiview", "classes": 5}, "the weights were trained with 4"),
        ({"finetune": "multiview", "model": "dualtrans"}, "the weights were trained with 'multiview'"),
        ({"finetune": "dualtrans", "model": "multiview"}, "the weights were trained with 'dualtrans'"),
        ({"save_probabilities": True}, "no effect on training"),
        ({"augmentation": {"blur_sigma": [2, 1]}}, "the smaller first"),
        ({"model": "dualtrans", "batch_size": 1, "patch_size": [32, 32, 32]}, "a single value"),
        ({"device": "cuda:99"}, "--device cpu"),
        ({"device": "$print('ran')"}, "auto, cpu, cuda"),
    ],
)
def test_a_bad_setting_stops_a_training_before_it_writes_anything(settings, message, phantoms, tmp_path):
    with pytest.raises(GliofuseError, match=message):
        gliofuse.train(phantoms, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"widths": [8, 8]}, "weights were trained with"),
        ({"finetune": "dualtrans"}, "weights with 'model'"),
        ({"label_scheme": "decathlon"}, "no effect on inference"),
    ],
)
def test_inference_refuses_settings_that_would_do_nothing(settings, message, phantoms, tmp_path):
    with pytest.raises(GliofuseError, match=message):
        gliofuse.segment(phantoms, tmp_path, **settings)


@pytest.mark.parametrize("configs", [["train.json"], ["inference.json"], ["train.json", "evaluate.json"]])
def test_no_data_is_an_error(configs, tmp_path):
    with pytest.raises(GliofuseError, match="No cases were given"):
        run_config(configs, {"output_dir": tmp_path})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"shared_weights": "false"}, "True or False"),
        ({"cache_dir": 2021}, "./2021"),
        ({"cache_dir": "'a#b'"}, "rewritten a #"),
    ],
)
def test_monais_command_line_is_checked_too(settings, message, bundle_run, phantoms, tmp_path):
    run = bundle_run("training", ["train.json"], dataset_dir=phantoms, output_dir=tmp_path, minutes=0.01, **settings)
    assert run.returncode == 1
    assert message in run.stderr


@pytest.mark.parametrize("model", SHIPPED)
def test_the_shipped_weights_have_their_overlays_recipe(model):
    parser = config_parser(["train.json", f"{model}_shipped.yaml"], {"finetune": model})
    parser.get_parsed_content("checked")
    stored = json.loads((SHIPPED[model] / "settings.json").read_text())["recipe"]
    recipe = parser.get_parsed_content("recipe")
    budget = dict.fromkeys(["epochs", "minutes"])
    assert recipe | budget == stored | budget


def test_synthesis_can_be_turned_off_in_a_recipe_that_has_it():
    parser = config_parser(["train.json", "multiview_shipped.yaml"], {"synthesis_interval": None, "workers": 2})
    parser.get_parsed_content("checked")
    assert parser.get_parsed_content("train#dataloader#workers") == 2


def test_evaluating_refuses_a_fold_since_it_scores_every_case(phantoms, tmp_path):
    with pytest.raises(GliofuseError, match="'fold' has no effect on evaluating"):
        run_config(["train.json", "evaluate.json"], {"dataset_dir": phantoms, "output_dir": tmp_path, "fold": 1})


def test_an_overlay_may_have_helpers_but_no_mistyped_settings(phantoms, small, tmp_path):
    overlay = tmp_path / "mine.yaml"
    overlay.write_text("my_length: 2\nsteps_per_epoch: '@my_length'\nepochs: 1\nlearnig_rate: 1\n")
    settings = {"dataset_dir": phantoms, "output_dir": tmp_path / "run", **small}
    with pytest.raises(GliofuseError, match="Did you mean 'learning_rate'"):
        run_config(["train.json", overlay], settings)
    overlay.write_text(overlay.read_text().replace("learnig", "learning"))
    assert run_config(["train.json", overlay], settings).get_parsed_content("train#trainer").state.iteration == 2
