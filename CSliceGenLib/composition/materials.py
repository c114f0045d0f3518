"""What lies at each place of the canvas: the regions, with fat and gas told from the rest."""

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.canvas import to_hu

MATERIALS = (
    "outside",
    "subcutaneous",
    "muscle",
    "peritoneal lean",
    "retroperitoneal lean",
    "bone",
    "intermuscular fat",
    "intraperitoneal fat",
    "retroperitoneal fat",
    "gas",
)
"""The regions in their own order, less the fat and gas that are listed after them."""
ORGANS, VISCERAL_FAT = ("peritoneal lean", "retroperitoneal lean"), ("intraperitoneal fat", "retroperitoneal fat")


def material_maps(tone: Tensor, regions: Tensor) -> Tensor:
    """One channel a material, at half the canvas's resolution."""
    hu = to_hu(tone)
    within_wall = (regions >= Region.MUSCLE_WALL) & (regions <= Region.RETROPERITONEUM)
    materials = torch.where(
        within_wall & (hu <= -30), regions + MATERIALS.index("intermuscular fat") - Region.MUSCLE_WALL, regions
    )
    materials = torch.where(within_wall & (hu < -190), MATERIALS.index("gas"), materials)
    quarters = functional.pixel_unshuffle(materials, 2)
    maps = tone.new_zeros(len(tone), len(MATERIALS), *quarters.shape[2:])
    return maps.scatter_add_(1, quarters, tone.new_full(quarters.shape, 0.25))
