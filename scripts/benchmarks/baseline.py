"""The peer: the model zoo's `brats_mri_segmentation` rebuilt from MONAI's parts. Its weights do not matter for time.

Run as a file: `python baseline.py DEVICE OUT CASE_FOLDER...`
"""

import sys
from pathlib import Path

import torch
from monai import transforms
from monai.data import DataLoader, Dataset
from monai.engines import SupervisedEvaluator
from monai.inferers import SlidingWindowInferer
from monai.networks.nets import SegResNet


def label_map(regions: torch.Tensor) -> torch.Tensor:
    """Thresholded TC, WT and ET channels as one channel of BraTS 2021's values."""
    return torch.where(regions[2:] > 0, 4, torch.where(regions[:1] > 0, 1, torch.where(regions[1:2] > 0, 2, 0)))


def main(device: str, output_dir: str, *folders: str) -> None:
    """Segment the folders' cases: in float32 on a CPU, and with mixed precision on a GPU."""
    names = ("t1c", "t1", "t2", "flair")
    cases = [{"image": [f"{folder}/{Path(folder).name}_{name}.nii.gz" for name in names]} for folder in folders]
    preprocessing = transforms.Compose(
        [transforms.LoadImaged("image"), transforms.NormalizeIntensityd("image", nonzero=True, channel_wise=True)]
    )
    network = SegResNet(blocks_down=(1, 2, 2, 4), blocks_up=(1, 1, 1), init_filters=16, in_channels=4, out_channels=3)
    # Untrained, it would write noise, which takes longer to compress than any real mask.
    torch.nn.init.constant_(list(network.conv_final.parameters())[-1], -100)
    postprocessing = transforms.Compose(
        [
            transforms.Activationsd("pred", sigmoid=True),
            transforms.AsDiscreted("pred", threshold=0.5),
            transforms.Lambdad("pred", label_map),
            transforms.SaveImaged("pred", output_dir=output_dir, output_dtype="uint8", resample=False),
        ]
    )
    SupervisedEvaluator(
        torch.device(device),
        DataLoader(Dataset(cases, preprocessing), batch_size=1, num_workers=4),
        network.to(device),
        inferer=SlidingWindowInferer((240, 240, 160), overlap=0.5),
        postprocessing=postprocessing,
        amp=device != "cpu",
    ).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
