"""The papers' comparisons: which scorings each one sets side by side, and the figures that the papers report."""

from typing import NamedTuple

ALL_VIEWS = "axial+coronal+sagittal"


class Row(NamedTuple):
    """`published` is the paper's Dice of WT, TC and ET as it prints them, and `views` a variant of view_scores.csv."""

    title: str
    scoring: str
    published: str = ""
    views: tuple[str, str, str] | None = None


class Comparison(NamedTuple):
    """The first row is the reference. `source` says where the published figures are from."""

    title: str
    source: str
    rows: list[Row]


COMPARISONS = {
    "seed": Comparison("Chance", "", [Row("The default recipe", "default"), Row("With another seed", "second_seed")]),
    "views": Comparison(
        "Single views, voting and averaging, before clean-up",
        "the multi-view paper's Tables 2 and 3, an FCN on 30 high-grade cases of BraTS 2015",
        [
            Row("Axial", "default", "0.879 / 0.827 / 0.794", ("axial", "none", "")),
            Row("Coronal", "default", "0.857 / 0.814 / 0.788", ("coronal", "none", "")),
            Row("Sagittal", "default", "0.853 / 0.795 / 0.789", ("sagittal", "none", "")),
            Row("Vote, axial decides", "default", "0.893 / 0.841 / 0.812", (ALL_VIEWS, "vote", "axial")),
            Row("Vote, coronal decides", "default", "0.892 / 0.838 / 0.811", (ALL_VIEWS, "vote", "coronal")),
            Row("Vote, sagittal decides", "default", "0.891 / 0.833 / 0.808", (ALL_VIEWS, "vote", "sagittal")),
            Row("Average, axial and coronal", "default", "0.896 / 0.844 / 0.811", ("axial+coronal", "average", "")),
            Row("Average, axial and sagittal", "default", "0.899 / 0.842 / 0.806", ("axial+sagittal", "average", "")),
            Row(
                "Average, coronal and sagittal", "default", "0.891 / 0.832 / 0.813", ("coronal+sagittal", "average", "")
            ),
            Row("Average of all three", "default", "0.901 / 0.847 / 0.825", (ALL_VIEWS, "average", "")),
        ],
    ),
    "rule": Comparison(
        "Averaging against voting, before clean-up",
        "the multi-view paper's Table 3, an FCN on 30 high-grade cases of BraTS 2015",
        [
            Row("Vote, axial decides", "default", "0.893 / 0.841 / 0.812", (ALL_VIEWS, "vote", "axial")),
            Row("Average of all three", "default", "0.901 / 0.847 / 0.825", (ALL_VIEWS, "average", "")),
        ],
    ),
    "backbone": Comparison(
        "FCN against UNet",
        "the multi-view paper's Table 5, with the fusion loss, on BraTS 2015's test set",
        [Row("FCN", "fcn", "0.83 / 0.66 / 0.57"), Row("UNet", "unet", "0.84 / 0.68 / 0.61")],
    ),
    "fusion_loss": Comparison(
        "The fusion loss",
        "the multi-view paper's Tables 7 and 8, a UNet on BraTS 2015's test set",
        [
            Row("Off", "fusion_off", "0.84 / 0.67 / 0.60"),
            Row("alpha 0.5, beta 1", "fusion_on", "0.84 / 0.68 / 0.61"),
            Row("alpha 1.5, beta 1", "fusion_high_alpha", "0.84 / 0.67 / 0.60"),
            Row("alpha 0.5, beta 1, from the first step", "fusion_from_start", "0.85 / 0.67 / 0.60"),
        ],
    ),
    "sequences": Comparison(
        "Three sequences against four",
        "the multi-view paper's Table 9, an axial UNet on BraTS 2015's test set",
        [
            Row("All four", "default", "0.82 / 0.67 / 0.57"),
            Row("T1c, T2 and FLAIR", "three_sequences", "0.83 / 0.66 / 0.56"),
        ],
    ),
    "criterion": Comparison(
        "The multi-view paper's loss against the default",
        "",
        [Row("Cross-entropy plus Dice", "default"), Row("Weighted cross-entropy", "weighted_ce")],
    ),
    "supplementary": Comparison(
        "Supplementary patches",
        "the multi-view paper's Table 9, with the fusion loss, on BraTS 2015's test set",
        [Row("UNet", "unet", "0.84 / 0.68 / 0.61"), Row("With the patches", "supplementary", "0.85 / 0.69 / 0.61")],
    ),
    "clean_up": Comparison(
        "Post-processing",
        "the multi-view paper's Table 9, a UNet on BraTS 2015's test set",
        [
            Row("None", "no_clean_up", "0.85 / 0.69 / 0.61"),
            Row("The paper's three steps", "papers_clean_up", "0.85 / 0.71 / 0.61"),
            Row("Our removal of specks", "default"),
        ],
    ),
    "papers_clean_up": Comparison(
        "The paper's post-processing against our removal of specks",
        "",
        [Row("Our removal of specks", "default"), Row("The paper's three steps", "papers_clean_up")],
    ),
    "dualtrans": Comparison(
        "DualTrans's Swin path and position encodings",
        "the DualTrans paper's Tables 4 and 5, in per cent, which it captions as BraTS 2019",
        [
            Row("Query and value offsets (equation 7)", "dualtrans", "92.83 / 88.12 / 86.23"),
            Row("Query offsets (equation 6)", "position_query", "92.65 / 87.98 / 86.06"),
            Row("Position bias (equation 5)", "position_bias"),
            Row("No position encoding", "position_none", "90.46 / 87.01 / 85.38"),
            Row("No Swin path", "no_swin_path", "87.38 / 72.48 / 70.86"),
        ],
    ),
    "networks": Comparison(
        "The model zoo's SegResNet in our pipeline",
        "the DualTrans paper's Table 3, in per cent, on BraTS 2021, and the multi-view paper's Table 11 on BraTS 2018",
        [
            Row("SegResNet", "segresnet"),
            Row("Compact DualTrans, on the same cubes", "dualtrans", "92.83 / 88.12 / 86.23"),
            Row("Multi-view, on its slices", "default", "0.84 / 0.74 / 0.71"),
        ],
    ),
}
