"""A painted disc put in the target's shape on the slice's own grid, inside the person's own fat and skin."""

import torch
from torch import Tensor

from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.generation.disc import FAT_TONE, from_disc, painted_share, stretched_fat, to_disc
from CSliceGenLib.generation.navel import Navel
from CSliceGenLib.generation.painter import Painting
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.networks.canvas import (
    BRIGHTEST_HU,
    FramedSlice,
    blurred,
    positions,
    sample,
    sample_without_halo,
    through,
    to_hu,
    to_tone,
)

_FARTHEST_PLACE = 1.05  # places leap across thin fat, and would drag their neighbours off the disc
_GRAIN_PIXELS = 3.0
_PURE_FAT_HU = (STANDARD_RANGES.fat_hu[0] + 30, STANDARD_RANGES.fat_hu[1] - 30)


def _plain_fat(tone: Tensor) -> Tensor:
    """The tone of the fat near each place, without its grain."""
    hu = to_hu(tone)
    is_fat = ((hu > _PURE_FAT_HU[0]) & (hu < _PURE_FAT_HU[1])).float()
    total, share = blurred(torch.cat([(tone - FAT_TONE) * is_fat, is_fat], dim=1), _GRAIN_PIXELS).split(1, dim=1)
    return FAT_TONE + total / (share + 0.01)


def on_slice(
    painting: Painting,
    disc_tone: Tensor,
    framed: FramedSlice,
    source: Shape,
    target: Shape,
    at: Tensor,
    navel: Navel | None,
) -> Tensor:
    """In HU. The disc is coarser than most scans, so where the painter kept the source, its fine detail comes too.

    `at` is the canvas position of each of the slice's pixels. A `navel` is left out.
    """
    device = at.device
    here = positions(torch.eye(3, device=device))
    places = to_disc(target, here)
    origins = from_disc(source, places)
    near_places = places / (torch.hypot(*places.unbind(dim=-1)) / _FARTHEST_PLACE).clamp(min=1)[..., None]
    fields = [
        torch.cat([near_places, origins - here], dim=3).permute(0, 3, 1, 2),
        sample(_plain_fat(framed.tone.to(device)), origins),
        stretched_fat(places, source, target),
    ]
    places, moves, plain_fat, streaked = sample(torch.cat(fields, dim=1), at).split([2, 2, 1, 1], dim=1)

    body_hu, canvas_to_body = (one.to(device) for one in framed.cropped_body)
    taken_at = at + moves.permute(0, 2, 3, 1)
    source_hu = sample_without_halo(body_hu, through(canvas_to_body, navel.avoided(taken_at) if navel else taken_at))
    painted = torch.cat([painting.tone - painting.kept * disc_tone, painting.kept - 1], dim=1) * painted_share(here)
    new, lost = sample(painted, places.permute(0, 2, 3, 1), "bicubic", "zeros")[0]
    tone = new + (1 + lost) * torch.lerp(to_tone(source_hu), plain_fat, streaked)
    return to_hu(tone) + (1 + lost).clamp(0, 1).square().square() * (source_hu - BRIGHTEST_HU).clamp(min=0)
