"""Which changes a synthetic case gets, and how large they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..crops import tumour_spots
from . import anatomy, scanner
from .head import Head

HEALED_SHARE = 0.7
"""Most hosts of a graft lose their own tumour, or the network would learn to expect two."""

THICK_SEQUENCE_SHARE = 0.75


@dataclass(frozen=True)
class Synthesis:
    """The settings reference explains each field. Zero turns a change off."""

    graft_probability: float = 0.0
    unenhanced_probability: float = 0.0
    contrast_probability: float = 0.0
    contrast: float = 0.0
    warp_probability: float = 0.0
    rotation: float = 0.0
    scale: float = 0.0
    deformation: float = 0.0
    fault_probability: float = 0.0
    gamma: float = 0.0
    bias_field: float = 0.0
    noise: float = 0.0
    slice_thickness: float = 0.0
    misregistration: int = 0

    def __call__(
        self,
        case: Mapping[str, Any],
        donor: Mapping[str, Any],
        sequences: Sequence[str],
        classes: int,
        random: np.random.Generator,
    ) -> dict[str, Any]:
        """A new case in the form of the cached `case`, on its device. It may be given the tumour of `donor`."""
        head, name = Head.of(case, classes), case["id"]
        if random.random() < self.graft_probability and len(donor["spots"]):
            head = anatomy.healed(head) if random.random() < HEALED_SHARE else head
            centre = donor["spots"].numpy().mean(axis=(0, 1))
            head = anatomy.grafted(head, Head.of(donor, classes), centre, self.deformation, random)
            name = f"{name} with the tumour of {donor['id']}"
        if random.random() < self.unenhanced_probability and {"t1", "t1c"} <= set(sequences):
            anatomy.remove_enhancement(head, sequences)
        if random.random() < self.contrast_probability:
            anatomy.change_contrast(head, sequences, self.contrast, random)
        if random.random() < self.warp_probability:
            head = self._reshaped(head, random)

        image = scanner.z_scored(self._scanned(head.image.contiguous(), sequences, random), head.brain > 0.5)
        image = image.movedim(0, -1).to(torch.float16, memory_format=torch.contiguous_format)
        tissues = head.tissues()
        return {"id": name, "image": image, "tissues": tissues, "spots": tumour_spots(tissues)}

    def _reshaped(self, head: Head, random: np.random.Generator) -> Head:
        sizes = (1 + random.uniform(-1, 1) * self.scale) * (1 + random.uniform(-1, 1, 3) * self.scale / 2)
        matrix = anatomy.random_matrix(self.rotation, sizes, random)
        # This is the box around the ellipsoid that fills the old box, as a brain nearly does.
        shape = np.linalg.norm(np.linalg.inv(matrix) * head.shape, axis=1).round().astype(int)
        deformation = random.uniform(0, self.deformation)
        return anatomy.warped(head, matrix, (head.shape - 1) / 2, (shape - 1) / 2, shape, deformation, random)

    def _scanned(self, image: Tensor, sequences: Sequence[str], random: np.random.Generator) -> Tensor:
        curved, biased, filtered, noisy, thick, shifted = random.random(6) < self.fault_probability
        if curved or biased:
            image = scanner.shaded(image, self.gamma * curved, self.bias_field * biased, random)
        if noisy:
            image = scanner.noisy(image, self.noise, random)
        if filtered:
            image = scanner.sharpened(image, random)
        axis = int(random.integers(3))
        for volume, name in zip(image, sequences, strict=True):
            if thick and self.slice_thickness > 1 and random.random() < THICK_SEQUENCE_SHARE:
                volume.copy_(scanner.in_thick_slices(volume, axis, random.uniform(1, self.slice_thickness)))
            if shifted and name != "t1c":
                shift = random.integers(-self.misregistration, self.misregistration, 3, endpoint=True)
                volume.copy_(volume.roll(shift.tolist(), (0, 1, 2)))
        return image
