"""The paper's image metrics."""

from importlib.metadata import distribution

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.generation.paper import SHAPE, windowed
from CSliceGenLib.scan.slices import AxialSlice
from CSliceGenLib.training.losses.vgg import Vgg

_LPIPS_LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")


def paper_view(axial: AxialSlice) -> Tensor:
    """The paper's window as 0 to 1, at its size: [1, 1, rows, columns]."""
    return functional.interpolate(windowed(torch.from_numpy(axial.hu))[None, None], SHAPE, mode="bilinear")


def similarity(made: Tensor, real: Tensor) -> dict[str, float]:
    """Of two [1, channels, rows, columns] images from 0 to 1."""
    first, second = (image[0].detach().cpu().numpy() for image in (real, made))
    with np.errstate(divide="ignore"):
        return {
            "ssim": float(structural_similarity(first, second, data_range=1, channel_axis=0)),
            "psnr": min(100.0, float(peak_signal_noise_ratio(first, second, data_range=1))),  # else infinite for equals
        }


class Lpips:
    """LPIPS 0.1 on VGG-16 (Zhang and others, 2018), with the channel weights from its authors' package.

    The package itself is not imported, since it would download a second copy of the backbone.
    """

    def __init__(self, vgg: Vgg) -> None:
        path = str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))
        # torch's safe loader refuses this file's old format. It is an installed package's, so as trusted as its code.
        self._vgg, self._weights = vgg, list(torch.load(path, vgg.mean.device, weights_only=False).values())

    @torch.inference_mode()
    def features(self, image: Tensor) -> list[Tensor]:
        return [functional.normalize(maps) for maps in self._vgg(image.to(self._vgg.mean.device), _LPIPS_LAYERS)]

    def distance(self, first: list[Tensor], second: list[Tensor]) -> float:
        layers = zip(first, second, self._weights, strict=True)
        return sum(float(((one - other).square() * weight).sum(dim=1).mean()) for one, other, weight in layers)
