"""The person's own skin, laid on the painted outline.

Skin is thinner than the canvas's pixels: painted, it vanishes, and the step to air comes out beaded.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.generation.layout import Layout
from CSliceGenLib.generation.painter import Painting
from CSliceGenLib.networks.unet import enlarged

# In the layout's pixels, of about 4 mm.
_SMOOTHING = 2.5
_SKIN_DEPTH, _FADE = 1.0, 1.0
_AIR_TONE = -0.85


class Skin(NamedTuple):
    shift: Tensor
    """From each position to the one that lies as deep under the warped source's skin, in canvas units."""
    share: Tensor
    """1 in the skin and beyond it, fading to 0 in the fat below."""


def _blurred(maps: Tensor) -> Tensor:
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    down, across = ((-0.5 * ((at[:, None] - at) / _SMOOTHING) ** 2).softmax(dim=1) for at in (rows, columns))
    return down @ maps @ across.T


def _height(tone: Tensor, outside: Tensor) -> Tensor:
    """How far each pixel lies outside the smoothed outline. `outside` tells air from bowel gas."""
    air = (tone < _AIR_TONE) & (enlarged(outside, tone) > 0.02)
    return _SMOOTHING * torch.special.ndtri(_blurred(functional.avg_pool2d(air.float(), 2)).clamp(1e-4, 1 - 1e-4))


def own_skin(layout: Layout, painting: Painting) -> Skin:
    wanted, found = _height(painting.tone, layout.expected[:, 1:2]), _height(painting.moved, layout.moved[:, 1:2])
    slopes = torch.gradient(wanted + found, dim=(3, 2))
    outwards = torch.cat(slopes, dim=1) / (torch.hypot(*slopes) + 1e-12)
    nearness = torch.exp(-wanted.square())
    gap = _blurred((wanted - found) * nearness * outwards) / (_blurred(nearness) + 1e-3)
    share = (1 + (enlarged(wanted, painting.tone) + _SKIN_DEPTH) / _FADE).clamp(0, 1)
    return Skin(gap * 2 / gap.new_tensor(gap.shape[:1:-1])[:, None, None], share)
