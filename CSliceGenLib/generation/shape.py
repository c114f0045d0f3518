"""A slice's shape in a few dozen numbers: where its muscle wall, its skin and its spine lie on the canvas."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.canvas import blurred, moments, pixel_centres, positions, sample

_HARMONICS = 10
_WAVES = 2 * _HARMONICS + 1

NUMBERS = 6 + 2 * _WAVES
HARMONIC = [0] * 6 + [*range(_HARMONICS + 1), *range(1, _HARMONICS + 1)] * 2
"""How often each number's wave goes round the body."""
IS_ODD = [True, False, False, False, True, False, *([False] * (_HARMONICS + 1) + [True] * _HARMONICS) * 2]
"""The numbers whose sign a mirror turns."""
_RAYS, _STEPS, _STEP = 96, 160, 0.015
_SPINE_BLUR = 3.0  # in pixels of half the canvas's resolution; ribs and processes melt away


@cache
def _waves(count: int) -> Tensor:
    """Cosines, then sines, of equal angles from the front round by the left."""
    angles = torch.arange(count)[:, None] * (2 * math.pi / count) * torch.arange(_HARMONICS + 1)
    return torch.cat([angles.cos(), angles[:, 1:].sin()], dim=1)


_DIRECTIONS = _waves(_RAYS)[:, [_HARMONICS + 1, 1]] * torch.tensor([1, -1])


@dataclass(frozen=True, eq=False)
class Shape:
    numbers: Tensor
    """The centre of what the wall encloses, and the logarithm of its half width and depth. Then, with those as origin
    and unit, the spine's place and the harmonics of the wall's and the skin's radius."""

    @classmethod
    def of(cls, regions: Tensor) -> "Shape":
        """From the regions on the canvas: [1, 1, rows, columns]."""
        within = torch.cat([regions > Region.SUBCUTANEOUS, regions > Region.OUTSIDE], dim=1).float()
        bone = functional.avg_pool2d((regions == Region.BONE).float(), 2)
        (left, width), (back, depth) = (
            moments(within[:, 0].sum(dim=axis), pixel_centres(regions.shape[4 - axis], regions.device))
            for axis in (1, 2)
        )
        centre, size = torch.cat([left, back]).flatten(), 2 * torch.cat([width, depth]).flatten().clamp(min=0.1)

        rays = _DIRECTIONS[:, None] * (torch.arange(_STEPS)[:, None] + 0.5) * _STEP
        radii = sample(within, (centre + size * rays)[None], beyond="zeros")[0].sum(dim=2) * _STEP
        harmonics = radii @ _waves(_RAYS) / _waves(_RAYS).square().sum(dim=0)

        places = (positions(torch.eye(3), bone.shape[2:]) - centre) / size
        likely = torch.exp(-((places - torch.tensor([0, 0.35])) / torch.tensor([0.3, 0.6])).square().sum(dim=-1))
        weights = ((blurred(bone, _SPINE_BLUR)[0] ** 4 + 1e-6) * likely)[..., None]
        spine = (weights * places).sum(dim=(0, 1, 2)) / weights.sum()
        return cls(torch.cat([centre, size.log(), spine, *harmonics]))

    @property
    def centre(self) -> Tensor:
        return self.numbers[:2]

    @property
    def size(self) -> Tensor:
        return self.numbers[2:4].exp()

    @property
    def spine(self) -> Tensor:
        return self.numbers[4:6]

    def radii(self, count: int) -> Tensor:
        """The wall's and the skin's, at `count` angles."""
        return self.numbers[6:].view(2, _WAVES) @ _waves(count).T

    def outline(self, room: float) -> Tensor:
        """Canvas positions just outside the skin."""
        return self.centre + self.size * _DIRECTIONS * (self.radii(_RAYS).amax(dim=0)[:, None] + room)
