"""The disc on which everybody's anatomy lies alike: the muscle wall is its rim, and the spine has a fixed place.

Networks that work there need not guess where the wall or the spine will be, which is what would blur their pictures.
In its radius, the rim is at 1. Beyond it come a margin of fat, the rest of the fat up to 2, and then the skin and the
air, which are never stretched. A place is a position on the disc's own canvas, which ends with the margin.
"""

import math

import torch
from torch import Tensor

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.networks.canvas import positions, to_tone

_MARGIN = 0.07
REACH = 1 + _MARGIN
"""The radius that the networks' canvas shows."""
_SPINE = 0.4j
_MOST_SPINE_SHIFT = 0.35  # the disc would fold at 0.5
_SKIN, _THINNEST_FAT = 0.03, 0.01
_DISC_RINGS = (1.0, _MARGIN, 1 - _MARGIN)
_LEAST_STREAKING = 1.1
_ANGLES = 2048
FAT_TONE = float(to_tone(torch.tensor(-100.0)))


def _rings(shape: Shape, across: Tensor, down: Tensor) -> Tensor:
    """In those points' directions: the wall's radius, and the widths of the margin and of the rest of the fat."""
    wall, skin = shape.radii(_ANGLES).to(across.device)
    fat = (skin - wall).clamp(min=_THINNEST_FAT)
    margin = (fat / 2).clamp(max=_MARGIN)
    rings = torch.stack([wall.clamp(min=0.3), margin, fat - margin - (0.3 * fat).clamp(max=_SKIN)])
    angles = (torch.atan2(across, -down) * (_ANGLES / 2 / math.pi) + _ANGLES + 0.5).int() % _ANGLES
    return rings.index_select(1, angles.flatten()).view(3, *angles.shape)


def _rescaled(radius: Tensor, widths: Tensor | tuple[float, ...], new_widths: Tensor | tuple[float, ...]) -> Tensor:
    """Ring by ring. What lies beyond the last keeps its distance from it."""
    scaled = torch.zeros_like(radius)
    for width, new_width in zip(widths, new_widths, strict=True):
        scaled = scaled + (radius / width).clamp(0, 1) * new_width
        radius = radius - width
    return scaled + radius.clamp(min=0)


def _spine_shift(shape: Shape) -> complex:
    shift = (complex(*shape.spine.tolist()) - _SPINE) / (1 - abs(_SPINE) ** 2)
    return shift / max(1, abs(shift) / _MOST_SPINE_SHIFT)


def from_disc(shape: Shape, places: Tensor) -> Tensor:
    """The canvas positions of places on the disc."""
    across, down = (REACH * places).unbind(dim=-1)
    shift, inside = _spine_shift(shape), (1 - across.square() - down.square()).clamp(min=0)
    across, down = across + shift.real * inside, down + shift.imag * inside
    radius = torch.hypot(across, down) + 1e-9
    stretch = _rescaled(radius, _DISC_RINGS, _rings(shape, across, down)) / radius
    (left, back), (width, depth) = shape.centre.tolist(), shape.size.tolist()
    return torch.view_as_real(torch.complex(left + width * stretch * across, back + depth * stretch * down))


def to_disc(shape: Shape, at: Tensor) -> Tensor:
    """The inverse of `from_disc`."""
    (left, back), (width, depth) = shape.centre.tolist(), shape.size.tolist()
    across, down = (at[..., 0] - left) / width, (at[..., 1] - back) / depth
    radius = torch.hypot(across, down) + 1e-9
    stretch = _rescaled(radius, _rings(shape, across, down), _DISC_RINGS) / radius
    across, down, shift = stretch * across, stretch * down, _spine_shift(shape)
    # How far inside the place was before the spine's shift is the root of a quadratic.
    left_over = (1 - across.square() - down.square()).clamp(min=0)
    slope = 1 - 2 * (shift.real * across + shift.imag * down).clamp(max=_MOST_SPINE_SHIFT)
    inside = 2 * left_over / (slope + (slope.square() + 4 * abs(shift) ** 2 * left_over).sqrt())
    return torch.view_as_real(torch.complex(across - shift.real * inside, down - shift.imag * inside)) / REACH


def painted_share(places: Tensor) -> Tensor:
    """1 where the networks paint, fading to 0 in the margin, beyond which the source's own fat and skin stay."""
    return ((1 - torch.hypot(*places.unbind(dim=-1))) * (2.5 * REACH / _MARGIN)).clamp(0, 1)[:, None]


def trimmed(tone: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
    """Images on the disc's canvas, with plain fat in its corners."""
    share = painted_share(positions(torch.eye(3, device=tone.device)))
    return FAT_TONE + share * (tone - FAT_TONE), torch.where(share > 0, regions, Region.SUBCUTANEOUS)


def beyond_skin(places: Tensor) -> Tensor:
    """From 0 to 1, over about the width of a layout's pixel."""
    radius = REACH * torch.hypot(*places.unbind(dim=-1))
    return ((radius - sum(_DISC_RINGS)) / (2 * _SKIN)).clamp(0, 1)[:, None]


def stretched_fat(places: Tensor, source: Shape, target: Shape) -> Tensor:
    """1 in subcutaneous fat that grows so much that its grain would be drawn out into streaks."""
    across, down = places.unbind(dim=-1)
    before, after = (_rings(shape, across, down)[1:].sum(dim=0) for shape in (source, target))
    radius = REACH * torch.hypot(across, down)
    in_fat = ((radius - 1) / _MARGIN).clamp(0, 1) * (5 * (sum(_DISC_RINGS) - radius)).clamp(0, 1)
    return (in_fat * (after / before - _LEAST_STREAKING).clamp(0, 1))[:, None]
