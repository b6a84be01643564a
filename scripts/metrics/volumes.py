"""How large a tumour's parts are."""

import numpy as np

from ..boxes import bounding_box
from ..brats import REGIONS, region_mask


def region_volumes(tissues: np.ndarray, affine: np.ndarray) -> dict[str, float]:
    """`wt_ml`, `tc_ml`, `et_ml`, `necrosis_ml` and `oedema_ml` of an (X, Y, Z) tissue map with this affine in mm."""
    tumour = tissues[bounding_box(tissues)]
    voxels = {region: int(np.count_nonzero(region_mask(tumour, region))) for region in REGIONS}
    voxels |= {"necrosis": voxels["tc"] - voxels["et"], "oedema": voxels["wt"] - voxels["tc"]}
    voxel_ml = abs(float(np.linalg.det(affine[:3, :3]))) / 1000
    return {f"{name}_ml": round(count * voxel_ml, 3) for name, count in voxels.items()}
