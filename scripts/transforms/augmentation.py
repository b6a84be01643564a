"""Random changes to training crops, a whole batch at a time and on its own device."""

import math
from dataclasses import dataclass

import torch
from monai.networks.layers import gaussian_1d, separable_filtering
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """The settings reference explains each field. Zero turns a change off. Flips are made as a crop is cut."""

    flip_probability: float = 0.0
    warp_probability: float = 0.0
    rotation: float = 0.0
    scale: float = 0.0
    blur_probability: float = 0.0
    blur_sigma: tuple[float, float] = (0.5, 1.15)
    gain: float = 0.0
    offset: float = 0.0
    bias_field: float = 0.0
    noise: float = 0.0
    sequence_dropout: float = 0.0

    def __call__(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Change (N, sequences, H, W, D) float images and their (N, classes, H, W, D or 1) targets, in place.

        Where a target is a single slice, its image is warped within the plane.
        """
        warped = _chosen(len(image), self.warp_probability)
        if warped:
            image[warped], target[warped] = self._warped(image[warped], target[warped])
        present = image.sign().abs_()
        if self.sequence_dropout:
            present.mul_(_as_row(self._kept_sequences(image), image))
        for index in _chosen(len(image), self.blur_probability):
            kernel = gaussian_1d(torch.empty(()).uniform_(*self.blur_sigma), truncated=3).to(image)
            kernels = [kernel, kernel, kernel if target.shape[4] > 1 else kernel.new_ones(1)]
            image[index] = separable_filtering(image[index][None], kernels, mode="replicate")[0]
        return self._with_new_intensities(image).mul_(present), target

    def _kept_sequences(self, image: Tensor) -> Tensor:
        """(N, sequences, 1, 1, 1) booleans. Each crop keeps at least one."""
        lots = torch.rand(*image.shape[:2], 1, 1, 1, device=image.device)
        return lots >= lots.amax(dim=1, keepdim=True).clamp(max=self.sequence_dropout)

    def _warped(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        planar = target.shape[4] == 1
        size = list(image.shape[2 : 4 if planar else 5])
        # The exponential of a skew-symmetric matrix is a rotation, in two dimensions as in three.
        angles = (_uniform(len(image), len(size), len(size)) * math.radians(self.rotation)).triu(1)
        matrices = torch.linalg.matrix_exp(angles - angles.mT) / (1 + _uniform(len(image), 1, 1) * self.scale)
        extent = torch.tensor(size[::-1])
        matrices = functional.pad(matrices * extent / extent[:, None], [0, 1]).to(image.device)
        grid = functional.affine_grid(matrices, [len(image), 1, *size], align_corners=False)

        def sampled(volume: Tensor) -> Tensor:
            if not planar:
                return functional.grid_sample(volume, grid, align_corners=False)
            planes = functional.grid_sample(volume.movedim(4, 1).flatten(1, 2), grid, align_corners=False)
            return planes.unflatten(1, (volume.shape[4], -1)).movedim(1, 4)

        tumour = sampled(target[:, 1:])
        return sampled(image), torch.cat([1 - tumour.sum(dim=1, keepdim=True), tumour], dim=1)

    def _with_new_intensities(self, image: Tensor) -> Tensor:
        count, sequences, height, width, _ = image.shape

        def draw(limit: float) -> Tensor:
            return image.new_empty(count, sequences, 1, 1, 1).uniform_(-limit, limit)

        def wave(length: int) -> Tensor:
            places = torch.arange(length, device=image.device)[:, None]
            return draw(self.bias_field) * torch.sin(places * draw(0.04) + draw(math.pi))

        image.mul_(_as_row(1 + draw(self.gain), image)).add_(_as_row(draw(self.offset) + wave(width), image))
        # A profile along H would not line up with the rows, so there the sequences drift together.
        image.add_(wave(height)[:, :1].transpose(2, 3))
        # Drawing noise is slow on a CPU, so the crops of a batch share one field.
        noise = torch.randn(image[0].numel(), device=image.device).view(1, height, width, -1, sequences).movedim(4, 1)
        return image.addcmul_(noise, _as_row(draw(self.noise), image))


def _as_row(values: Tensor, image: Tensor) -> Tensor:
    """Broadcasting is fast only where whole rows of memory line up."""
    return torch.empty_like(image[:, :, :1]).copy_(values)


def _uniform(*shape: int) -> Tensor:
    return torch.rand(shape) * 2 - 1


def _chosen(count: int, probability: float) -> list[int]:
    return (torch.rand(count) < probability).nonzero().flatten().tolist()
