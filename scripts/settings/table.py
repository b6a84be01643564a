"""Every setting and its rule. The configs hold the defaults, and docs/settings.md the explanations."""

import re

from ..brats import SCHEMES, SEQUENCES, VIEW_AXES
from .rules import FLAG, PATH, POSITIVE, Rule, fields, list_of, number, one_of, whole

SIZE = list_of(whole(16, 512), 3, 3)
SHARE = number(0, 1)
CHANNEL = Rule("a sequence's name", lambda value: isinstance(value, str) and bool(re.fullmatch(r"\w[\w +-]*", value)))
RISING_PAIR = Rule(
    "two numbers from 0.1 to 4, the smaller first",
    lambda value: list_of(number(0.1, 4), 2, 2).accepts(value) and value[0] <= value[1],
)
DEVICE = Rule("auto, cpu, cuda or cuda:N", lambda value: bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(value))))
SERIES = Rule("a series' number or description", lambda value: type(value) in (int, str) and value != "")

_EVERY_NETWORK = {"sequences": list_of(one_of(SEQUENCES), 1, 4, distinct=True), "classes": whole(4, 5)}

# The upper bounds keep a settings file from someone else from claiming all of the machine's memory.
ARCHITECTURES = {
    "multiview": {
        **_EVERY_NETWORK,
        "backbone": one_of(["lean", "fcn", "unet"]),
        "widths": list_of(whole(4, 1024), 2, 6),
        "depths": list_of(whole(1, 8), 2, 6),
        "dropout": number(0, 0.9),
        "views": list_of(one_of(VIEW_AXES), 1, 3, distinct=True),
        "shared_weights": FLAG,
        "context_slices": whole(0, 4),
        "supplementary": FLAG,
        "fusion": one_of(["average", "vote"]),
        "reference_view": one_of(VIEW_AXES),
    },
    "dualtrans": {
        **_EVERY_NETWORK,
        "size": one_of(["compact", "paper"]),
        "attention": one_of(["planes", "cubes"]),
        "position": one_of(["query_value", "query", "bias", "none"]),
        "swin_path": FLAG,
        "window": list_of(whole(32, 256), 3, 3),
    },
    "segresnet": {**_EVERY_NETWORK, "tile_size": list_of(whole(32, 256), 3, 3)},
}
"""What defines each model's network, and is stored with its weights."""

ARCHITECTURE = {name: rule for rules in ARCHITECTURES.values() for name, rule in rules.items()}

RECIPE = {
    "epochs": whole(1).or_none(),
    "minutes": POSITIVE.or_none(),
    "steps_per_epoch": whole(1).or_none(),
    "val_interval": whole(1),
    "folds": whole(1),
    "fold": whole(0),
    "seed": whole(0, 2**32 - 1),
    "optimizer_name": one_of(["muon", "adamw", "adam"]),
    "learning_rate": POSITIVE.or_none(),
    "weight_decay": SHARE,
    "schedule": one_of(["linear", "polynomial", "halving"]),
    "warmup": SHARE,
    "batch_size": whole(1),
    "accumulation": whole(1),
    "frozen_norms": SHARE.or_none(),
    "frozen_swin": FLAG,
    "patch_size": SIZE,
    "tumour_share": SHARE,
    "augmentation": fields(
        {
            "flip_probability": SHARE,
            "warp_probability": SHARE,
            "rotation": number(0, 180),
            "scale": number(0, 0.9),
            "blur_probability": SHARE,
            "blur_sigma": RISING_PAIR,
            "gain": number(0, 0.9),
            "offset": number(0),
            "bias_field": number(0),
            "noise": number(0),
            "sequence_dropout": number(0, 0.5),
        }
    ),
    "synthesis_interval": whole(1).or_none(),
    "synthesis": fields(
        {
            "graft_probability": SHARE,
            "unenhanced_probability": SHARE,
            "contrast_probability": SHARE,
            "contrast": number(0, 0.9),
            "warp_probability": SHARE,
            "rotation": number(0, 180),
            "scale": number(0, 0.5),
            "deformation": number(0, 10),
            "fault_probability": SHARE,
            "gamma": number(0, 1),
            "bias_field": number(0, 1),
            "noise": number(0),
            "slice_thickness": number(0, 10),
            "misregistration": whole(0, 10),
        }
    ),
    "criterion": one_of(["dice_ce", "weighted_ce"]),
    "stage_decay": SHARE,
    "alpha": number(0),
    "beta": number(0),
    "fusion_start_epoch": whole(1),
    "slices_first": FLAG,
    "fusion_batch_size": whole(1),
    "fusion_patch_size": SIZE,
}
"""What decides the course of a training. It is stored in the RUN folder, and a resumed training must match it."""

SIZES_BY_PROBABILITY: dict[str, dict[str, tuple[str, ...]]] = {
    "augmentation": {"warp_probability": ("rotation", "scale"), "blur_probability": ("blur_sigma",)},
    "synthesis": {
        "contrast_probability": ("contrast",),
        "warp_probability": ("rotation", "scale", "deformation"),
        "graft_probability": ("deformation",),
        "fault_probability": ("gamma", "bias_field", "noise", "slice_thickness", "misregistration"),
    },
}
"""In each mapping, the keys that say how large a change is, by the key that says how often it is made."""

POSTPROCESSING = {
    "threshold": number(0.05, 0.95).or_none(),
    "speck_ml": number(0),
    "speck_confidence": SHARE,
    "min_component_share": SHARE,
    "fill_holes": FLAG,
    "low_enhancement_share": SHARE,
    "dark_oedema_spreads": number(0),
}

SETTINGS = {
    "bundle_root": PATH,
    "dataset_dir": (PATH | list_of(PATH, 1)).or_none(),
    "sequence_files": fields(dict.fromkeys(SEQUENCES, PATH)).or_none(),
    "output_dir": PATH,
    "model": PATH | list_of(PATH, 2, distinct=True),
    "finetune": PATH.or_none(),
    "channels": list_of(CHANNEL, 1).or_none(),
    "label_scheme": one_of(SCHEMES).or_none(),
    "output_scheme": one_of(SCHEMES),
    "device": DEVICE,
    "precision": one_of(["auto", "fp32", "bf16"]),
    "workers": whole(0).or_none(),
    "cache_dir": PATH.or_none(),
    "checkpointing": FLAG,
    "overlap": number(0, 0.9),
    "flips": list_of(one_of(VIEW_AXES), 0, 3, distinct=True),
    "allow_missing": (one_of(SEQUENCES) | list_of(one_of(SEQUENCES), 0, 4, distinct=True)).or_none(),
    "overwrite": FLAG,
    "save_probabilities": FLAG,
    "save_uncertainty": FLAG,
    "series": fields(dict.fromkeys(SEQUENCES, SERIES)).or_none(),
    "register": one_of(["auto", "always", "never"]),
    "strip_skull": FLAG,
    "correct_bias": FLAG,
    "brain_mask": PATH.or_none(),
    "save_aligned": FLAG,
    "save_dicom_seg": FLAG,
    **POSTPROCESSING,
    **ARCHITECTURE,
    "fusion": ARCHITECTURE["fusion"].or_none(),
    "reference_view": ARCHITECTURE["reference_view"].or_none(),
    **RECIPE,
}
