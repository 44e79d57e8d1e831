"""What real cameras do to a picture, applied to a whole batch on its own device."""

import torch
from torch import Tensor
from torch.nn import functional

_BLUR_RADIUS = 4


def uniform(images: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One random number for each image (or each of its channels), shaped to broadcast over the batch."""
    return torch.empty(len(images), channels, 1, 1, device=images.device).uniform_(low, high)


def sometimes(images: Tensor, chance: float) -> Tensor:
    return (uniform(images, 0, 1) < chance).float()


def camera_effects(images: Tensor, max_blur: float = 1.6) -> Tensor:
    """Vary colour, light, focus and noise of float RGB images (N, 3, H, W) in 0..1. Nothing moves."""
    with torch.autocast(images.device.type, enabled=False):
        images = _recolour(images.float())
        images = blur(images, 0.2 + max_blur * uniform(images, 0, 1) ** 2)
        sharpening = sometimes(images, 0.3) * uniform(images, 0, 1.5)
        images = images + sharpening * (images - blur(images, uniform(images, 0.7, 2.0)))
        grain = torch.randn_like(images[:, :1]) + uniform(images, 0, 1) * torch.randn_like(images)
        return (images + 0.03 * uniform(images, 0, 1) ** 2 * grain).clamp(0, 1)


def blur(images: Tensor, sigma: Tensor) -> Tensor:
    """Gaussian blur with one `sigma` (pixels) for each image."""
    count, channels, height, width = images.shape
    offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1, device=images.device)
    kernels = (-0.5 * (offsets / sigma.reshape(-1, 1)) ** 2).softmax(1).repeat_interleave(channels, 0)
    planes = functional.pad(images, (_BLUR_RADIUS,) * 4, mode="replicate").flatten(0, 1)[None]
    planes = functional.conv2d(planes, kernels[:, None, None, :], groups=count * channels)
    planes = functional.conv2d(planes, kernels[:, None, :, None], groups=count * channels)
    return planes.reshape(count, channels, height, width)


def _recolour(images: Tensor) -> Tensor:
    grey = images.mean(1, keepdim=True)
    images = grey + (images - grey) * uniform(images, 0.4, 1.5) * (1 - sometimes(images, 0.05))
    shade = torch.randn(len(images), 1, 3, 3, device=images.device) * uniform(images, 0, 0.2)
    shade = functional.interpolate(shade, images.shape[2:], mode="bilinear", align_corners=True)
    images = images * (shade + uniform(images, -0.4, 0.3) + uniform(images, -0.1, 0.1, channels=3)).exp()
    mean = images.mean((1, 2, 3), keepdim=True)
    images = mean + (images - mean) * uniform(images, 0.65, 1.3)
    return images.clamp(0, 1) ** uniform(images, -0.35, 0.35).exp()
