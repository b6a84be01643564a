"""The cases that the benchmarks run on, laid out in a scratch folder."""

from pathlib import Path

import nibabel as nib
import numpy as np

from ..brats import DEFAULT_SCHEME, SEQUENCES
from ..cases import find_cases, read_truth, write_mask
from ..errors import GliofuseError
from ..phantom import write_phantom

BRATS_GRID = (240, 240, 155)


def lay_out(data: Path | None, count: int, scratch: Path) -> list[Path]:
    """`count` case folders in `scratch/cases`: links to cases spread through `data`, or else BraTS-sized phantoms."""
    if data is None:
        return [_phantom_on_brats_grid(scratch / "cases" / f"phantom{seed}", seed) for seed in range(count)]
    cases = [case for case in find_cases([data]).cases if case.label and len(case.files) == len(SEQUENCES)]
    cases = [case for case in cases if all(path.name.endswith(".nii.gz") for path in case.files)]
    if len(cases) < count:
        raise GliofuseError(f"{data}: has {len(cases)} labelled cases of four .nii.gz files, but {count} are needed.")
    folders = []
    for case in cases[:: len(cases) // count][:count]:
        folders.append(scratch / "cases" / case.id)
        truth = read_truth(case)
        write_mask(file_of(folders[-1], "seg"), truth.tissues, truth.grid, DEFAULT_SCHEME)
        for sequence, source in case.images.items():
            file_of(folders[-1], sequence).symlink_to(source.path)
    return folders


def three_sizes(case: Path, scratch: Path) -> dict[str, Path]:
    """The folders of a small phantom, of `case`, and of `case` with each voxel split into eight."""
    fine = scratch / "fine"
    fine.mkdir()
    halving = nib.affines.from_matvec(np.eye(3) / 2, [-0.25] * 3)
    for name in (*SEQUENCES, "seg"):
        image = nib.Nifti1Image.from_filename(file_of(case, name))
        voxels = np.asarray(image.dataobj).T.repeat(2, 0).repeat(2, 1).repeat(2, 2).T
        nib.Nifti1Image(voxels, image.affine @ halving, image.header).to_filename(file_of(fine, name))
    return {"Small phantom": write_phantom(scratch / "small", (48, 56, 40)), "BraTS grid": case, "0.5 mm": fine}


def file_of(case: Path, name: str) -> Path:
    """A sequence's file, or with "seg" the label's, in one of these case folders."""
    return case / f"{case.name}_{name}.nii.gz"


def _phantom_on_brats_grid(folder: Path, seed: int) -> Path:
    for path in write_phantom(folder, seed=seed).iterdir():
        voxels = np.asarray(nib.Nifti1Image.from_filename(path).dataobj)
        spare = np.subtract(BRATS_GRID, voxels.shape)
        nib.Nifti1Image(np.pad(voxels, np.stack([spare // 2, spare - spare // 2], 1)), np.eye(4)).to_filename(path)
    return folder
