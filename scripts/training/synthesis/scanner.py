"""What another scanner or protocol does to z-scored (sequences, X, Y, Z) images at 1 mm."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .head import beside, softened, spread

NO_SIGNAL = -4.0
"""About where zero intensity lies in a z-scored brain."""


def shaded(image: Tensor, gamma: float, bias: float, random: np.random.Generator) -> Tensor:
    """Each sequence's signal to a power from e^-gamma to e^gamma, times a smooth field from e^-bias to e^bias."""
    signal = (1 - image / NO_SIGNAL).clamp_(min=0)
    signal.pow_(beside(np.exp(random.uniform(-gamma, gamma, (len(image), 1, 1, 1))), image))
    field = np.exp(random.uniform(-bias, bias, (len(image), *random.integers(2, 5, 3))))
    return signal.mul_(spread(beside(field, image), image.shape[1:])).sub_(1).mul_(-NO_SIGNAL)


def sharpened(image: Tensor, random: np.random.Generator) -> Tensor:
    """Each sequence with its finest detail anywhere from lost to doubled."""
    return image.lerp(softened(image), beside(random.uniform(-1, 1, (len(image), 1, 1, 1)), image))


def noisy(image: Tensor, most: float, random: np.random.Generator) -> Tensor:
    """Each sequence with Gaussian noise of up to `most` standard deviations."""
    generator = torch.Generator(image.device).manual_seed(int(random.integers(2**62)))
    noise = torch.randn(image.shape, generator=generator, device=image.device)
    return image.addcmul(noise, beside(random.uniform(0, most, (len(image), 1, 1, 1)), image))


def in_thick_slices(volume: Tensor, axis: int, thickness: float) -> Tensor:
    """An (X, Y, Z) volume averaged over slices of `thickness` along `axis`, and interpolated back."""
    size = list(volume.shape)
    size[axis] = max(round(size[axis] / thickness), 1)
    slices = functional.adaptive_avg_pool3d(volume[None, None], (size[0], size[1], size[2]))
    return functional.interpolate(slices, volume.shape, mode="trilinear")[0, 0]


def z_scored(image: Tensor, brain: Tensor) -> Tensor:
    """Each sequence with mean 0 and standard deviation 1 in the boolean (X, Y, Z) `brain`, and 0 outside."""
    voxels = brain.sum().clamp(min=1)
    centred = (image - (image * brain).sum(dim=(1, 2, 3), keepdim=True) / voxels).mul_(brain)
    return centred.div_((centred.square().sum(dim=(1, 2, 3), keepdim=True) / voxels).sqrt().clamp(min=1e-6))
