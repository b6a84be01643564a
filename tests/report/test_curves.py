import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from gliofuse.report import write_curves


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("epochs", "has_dice"), [(0, False), (1, False), (7, True)])
def test_dice_is_drawn_only_for_validated_epochs(tmp_path, epochs, has_dice):
    history = [{"epoch": n, "minutes": n / 2, "loss": 1 / n, "learning_rate": 1e-3} for n in range(1, epochs + 1)]
    for row in history[2::3]:
        row.update(dice_wt=0.9, dice_tc=0.8, dice_et=0.7)
    write_curves(tmp_path / "curves.png", history)
    with Image.open(tmp_path / "curves.png", formats=["PNG"]) as picture:
        colourfulness = np.ptp(np.asarray(picture.convert("RGB")), axis=-1)
    assert (colourfulness > 100).any() == has_dice


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, gliofuse.report; assert not {'matplotlib', 'monai', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
