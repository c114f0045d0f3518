"""How a painted cavity's lean tissue is spread, where the true slice cannot say pixel by pixel."""

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.materials import MATERIALS, ORGANS, VISCERAL_FAT
from CSliceGenLib.generation.layout import Layout
from CSliceGenLib.networks.canvas import blurred, to_hu, to_tone

_CELL_PIXELS, _NEIGHBOURHOOD_CELLS = 8, 2.5
_CAVITY = (*ORGANS, *VISCERAL_FAT, "gas")
_HAZE_HU, _HAZE_SPREAD_HU = -35, 25


def _chance(layout: Layout, *materials: str) -> Tensor:
    return layout.expected[:, [1 + MATERIALS.index(name) for name in materials]].float().sum(dim=1, keepdim=True)


def lean_share(tone: Tensor) -> Tensor:
    """How much of each cell is denser than fat."""
    return functional.avg_pool2d(torch.sigmoid(20 * (tone - float(to_tone(torch.tensor(-30.0))))), _CELL_PIXELS)


def misplaced_lean(tone: Tensor, layout: Layout) -> Tensor:
    """How far the lean share of each part of the cavity is from the layout's.

    Pixel losses favour the likeliest places, where all of a fat person's organs then swell into one lump.
    """
    cavity, lean = (
        functional.avg_pool2d(_chance(layout, *materials), _CELL_PIXELS // 2)
        for materials in (_CAVITY, (*ORGANS, "muscle", "bone"))
    )
    return blurred(cavity * (lean_share(tone) - lean), _NEIGHBOURHOOD_CELLS).abs().mean()


def haze(tone: Tensor, layout: Layout) -> Tensor:
    """How much of each image is cavity that is neither fat nor lean: the cheapest way to meet every other loss."""
    between = torch.exp(-0.5 * ((to_hu(functional.avg_pool2d(tone, 2)) - _HAZE_HU) / _HAZE_SPREAD_HU) ** 2)
    return (_chance(layout, *_CAVITY) * between).mean(dim=(1, 2, 3))
