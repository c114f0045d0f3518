"""Where each material lies, on small grids that follow the person's own wall and spine.

Lined up like this, a cell means the same place in everybody, so a few dozen people are enough to learn from.
"""

import torch
from torch import Tensor

from CSliceGenLib.composition.materials import MATERIALS, ORGANS, VISCERAL_FAT
from CSliceGenLib.networks.canvas import moments, pixel_centres

FRAME = ("muscle", "bone")
CAVITY = (*ORGANS, *VISCERAL_FAT)
RIM = ("outside", "subcutaneous")
MUSCLE_WALL = "muscle with its fat"
_GRIDS = {"wall": (MUSCLE_WALL, *FRAME, *CAVITY), "spine": (MUSCLE_WALL, *FRAME, *CAVITY, *RIM), "body": RIM}
MAPS = [(grid, material) for grid, materials in _GRIDS.items() for material in materials]
_ROWS, _COLUMNS = 12, 8  # the columns span one side of the body
MAP_CELLS = _ROWS * _COLUMNS
_BLUR_CELLS = 0.55
# Half a grid's depth and width, in standard deviations of what the wall encloses.
_WALL_REACH, _SPINE_REACH = (2.2, 2.2), (1.3, 1.1)


def _cells(places: Tensor, centre: Tensor, reach: Tensor, count: int) -> Tensor:
    """For each image and cell, the weights of the `places` along one axis."""
    cells = ((places - centre) / reach + 1) * count / 2 - 0.5
    away = (cells[:, None] - torch.arange(count, device=places.device)[:, None]) / _BLUR_CELLS
    return (-0.5 * away.square()).softmax(dim=2)[:, None]


def coarse_maps(materials: Tensor) -> Tensor:
    """From `material_maps` to [images, `MAPS`, `MAP_CELLS`], with the two sides of the body averaged."""
    down, across = (pixel_centres(side, materials.device) for side in materials.shape[2:])
    named = dict(zip(MATERIALS, materials.unbind(dim=1), strict=True))
    named[MUSCLE_WALL] = named["muscle"] + named["intermuscular fat"]

    walled = (1 - named["outside"] - named["subcutaneous"]).clamp(min=0)
    spine = named["bone"] * torch.exp(-((across / 0.15) ** 2)) * (down[:, None] > -0.3)
    (back, depth), (left, width) = moments(walled.sum(dim=2), down), moments(walled.sum(dim=1), across)
    (spine_back, _), (spine_left, _) = moments(spine.sum(dim=2), down), moments(spine.sum(dim=1), across)
    grids = {
        "wall": (back, _WALL_REACH[0] * depth, left, _WALL_REACH[1] * width),
        "spine": (spine_back, _SPINE_REACH[0] * depth, spine_left, _SPINE_REACH[1] * width),
        "body": (0 * back, torch.ones_like(back), 0 * left, torch.ones_like(left)),
    }
    maps = []
    for grid, (row, rows_reach, column, columns_reach) in grids.items():
        rows, columns = _cells(down, row, rows_reach, _ROWS), _cells(across, column, columns_reach, 2 * _COLUMNS)
        chosen = torch.stack([named[name] for name in _GRIDS[grid]], dim=1)
        maps.append(rows @ chosen @ (columns + columns.flip(2))[:, :, :_COLUMNS].mT / 2)
    return (torch.cat(maps, dim=1).flatten(2) + 0.01).sqrt()
