"""The muscle wall's borders, decided again pixel by pixel at the slice's own resolution.

The region network's pixels are about 2 mm wide, and much of the wall is only a few of them thick. The size of the
slice's pixels is no part of the evidence: the network would learn the labels' rounding, and areas would depend on it.
"""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, FramedSlice, sample, through, to_tone

_LEAST_DOUBT = 0.03
_WIDTH = 64
_DENSITY_HU = (-200, 500)
# In canvas pixels: across the border, then along it.
_PROBES = (
    *((across, 0.0) for across in (-2.7, -1.9, -1.3, -0.8, -0.4, 0, 0.4, 0.8, 1.3, 1.9, 2.7)),
    *((across, along) for across in (-1.35, -0.55, 0, 0.55, 1.35) for along in (-0.65, 0.65)),
    *((across, along) for across in (-1.1, 0, 1.1) for along in (-1.9, 1.9)),
)
_WALL_PROBES = ((-1.6, 0.0), (1.6, 0.0), (0.0, -2.2), (0.0, 2.2))
EVIDENCE = len(Region) + len(_PROBES) + len(_WALL_PROBES) + 3


def in_doubt(wall_chance: Tensor) -> Tensor:
    return abs(wall_chance - 0.5) < 0.5 - _LEAST_DOUBT


def _density(hu: Tensor) -> Tensor:
    """Smoothed, and at its highest within one pixel: the rim of bone has the values of muscle."""
    smooth = functional.pad(hu.clamp(*_DENSITY_HU), [2] * 4, "replicate")
    for axis in (2, 3):
        before, own, after = smooth.unfold(axis, 3, 1).unbind(dim=-1)
        smooth = (before + after).add_(own, alpha=2) / 4
    cross = [*smooth[..., 1:-1].unfold(2, 3, 1).unbind(dim=-1), smooth[..., 1:-1, :-2], smooth[..., 1:-1, 2:]]
    return torch.cat([smooth[..., 1:-1, 1:-1], reduce(torch.maximum, cross)], dim=1)


class Border(NamedTuple):
    """The images that the edge network looks into."""

    maps: Tensor
    """On the canvas: each region's chance, then the slope of `wall`."""
    wall: Tensor
    """On the canvas: the wall's log odds."""
    tone: Tensor
    density: Tensor
    canvas_to_image: Tensor
    """To `tone` and `density`, which have the slice's own pixels."""

    @classmethod
    def of(cls, chances: Tensor, framed: FramedSlice) -> "Border":
        hu, canvas_to_image = (one.to(chances.device) for one in framed.cropped_body)
        wall = chances[:, [Region.MUSCLE_WALL]].logit(1e-4) / 4
        maps = torch.cat([chances, *torch.gradient(wall, dim=(3, 2))], dim=1)
        return cls(maps, wall, to_tone(hu), _density(hu), canvas_to_image)

    def evidence(self, points: Tensor) -> Tensor:
        """One row for each of the canvas's `points`: its chances, and the slice around it, facing the border."""
        own, slope = sample(self.maps, points[None, None])[0, :, 0].split([len(Region), 2])
        steepness = torch.hypot(*slope)[None]
        normal, pixel = slope.T / (steepness.T + 1e-12), 2 / points.new_tensor(CANVAS_SHAPE[::-1])
        axes = torch.stack([normal, normal.flip(1) * points.new_tensor([-1, 1])]) * pixel

        def probed(image: Tensor, probes: tuple[tuple[float, float], ...], canvas_to_image: Tensor) -> Tensor:
            frames = torch.cat([axes @ canvas_to_image[:2, :2].T, through(canvas_to_image, points)[None]])
            at = functional.pad(points.new_tensor(probes), [0, 1], value=1) @ frames.flatten(1)
            return sample(image, at.view(1, len(probes), len(points), 2))[0, 0]

        density = sample(self.density, through(self.canvas_to_image, points)[None, None])[0, :, 0]
        evidence = [
            (own + 1e-3).log() / 3 + 1,
            3 * probed(self.tone, _PROBES, self.canvas_to_image),
            probed(self.wall, _WALL_PROBES, torch.eye(3, device=points.device)),
            steepness,
            (density / 100 - 1.5).clamp(-2, 2),
        ]
        return torch.cat(evidence).T


class EdgeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.correct = nn.Sequential(
            nn.Linear(EVIDENCE, _WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(_WIDTH, len(Region)),
        )

    def forward(self, evidence: Tensor) -> Tensor:
        """Each region's score."""
        return 3 * evidence[:, : len(Region)] + self.correct(evidence)
