"""The two networks' picture of the target level, brought to the source slice's own grid."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.composition.materials import MATERIALS
from CSliceGenLib.generation.disc import beyond_skin, from_disc, to_disc, trimmed
from CSliceGenLib.generation.layout import Layout, LayoutNetwork, novelty, visceral_share
from CSliceGenLib.generation.navel import Navel, leaves_navel
from CSliceGenLib.generation.painter import NOISE_SHAPE, PainterNetwork
from CSliceGenLib.generation.placing import on_slice
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.networks.canvas import (
    FramedSlice,
    blurred,
    positions,
    sample,
    sample_hu,
    sample_labels,
    through,
    to_tone,
)
from CSliceGenLib.scan.body import around
from CSliceGenLib.scan.slices import AIR_HU, AxialSlice

_LEVEL_DOUBT = 0.3
_ROOM = 0.15  # around the smoothed skin, for its folds
_SHAPE_DOUBT_MM, _SHAPE_DOUBT_POWER = 5.0, 0.6  # the shape model's cross-validated error, by the distance in vertebrae
_TISSUE_MATERIALS = [
    MATERIALS.index(name)
    for name in ("muscle", "intraperitoneal fat", "retroperitoneal fat", "subcutaneous", "intermuscular fat")
]


class Station(NamedTuple):
    """One end of the way along the spine."""

    level: float
    shape: Shape


class Plan(NamedTuple):
    """The source on its disc, and the layout that the target is expected to have there."""

    source: Station
    target: Station
    tone: Tensor
    regions: Tensor
    layout: Layout
    doubt: Tensor
    """On the canvas: the chance in per cent that another kind of tissue belongs there."""
    tissue_changes: NDArray[np.float64]
    """By `Tissue`: how much each grows on the way to the target, as a share of the source's body."""
    navel: Navel | None
    """The source's, if the target is not to have it."""


def _in_shape(materials: Tensor, shape: Shape) -> Tensor:
    """From the disc to the canvas."""
    places = to_disc(shape, positions(torch.eye(3, device=materials.device), materials.shape[2:]))
    outside = beyond_skin(places)
    return torch.cat([outside, (1 - outside) * sample(materials[:, 1:], places)], dim=1)


def _window(framed: FramedSlice, target: Shape) -> tuple[slice, ...]:
    """The rows and columns that hold the body, before and after."""
    sides = np.array(framed.axial.hu.shape)
    outline = through(framed.canvas_to_slice, target.outline(_ROOM)).flip(-1).numpy()
    ends = ((np.array([outline.min(axis=0), outline.max(axis=0)]) + 1) / 2 * sides).astype(int).T
    return tuple(
        slice(max(0, min(first, own.start)), max(last + 1, own.stop))
        for (first, last), own in zip(ends, around(framed.body_mask, 0), strict=True)
    )


@torch.inference_mode()
def planned(network: LayoutNetwork, framed: FramedSlice, regions: LabelMap, source: Station, target: Station) -> Plan:
    device = network.unet.head.weight.device
    on_canvas = from_disc(source.shape, positions(torch.eye(3, device=device)))
    at = through(framed.canvas_to_slice.to(device), on_canvas)
    hu, labels = (torch.from_numpy(array)[None, None].to(device) for array in (framed.coarse_hu, regions))
    tone, labels = trimmed(to_tone(sample_hu(hu, at)), sample_labels(labels, at))
    levels = tone.new_tensor([[source.level, target.level]])
    layout = network(tone, labels, levels)
    before, after = _in_shape(layout.source[:, 1:], source.shape), _in_shape(layout.expected[:, 1:], target.shape)
    changes = (after - before).mean(dim=(0, 2, 3))[_TISSUE_MATERIALS] / (1 - before[:, 0].mean())
    shape_doubt_mm = _SHAPE_DOUBT_MM * abs(source.level - target.level) ** _SHAPE_DOUBT_POWER
    likeliest = blurred(after, 0.01 + shape_doubt_mm / (2 * framed.canvas_pixel_mm.mean())).amax(dim=1, keepdim=True)
    doubt = 100 * (1 - likeliest) * novelty(levels)
    navel = Navel.find(framed, regions, source.shape) if leaves_navel(source.level, target.level) else None
    return Plan(source, target, tone, labels, layout, doubt, changes.double().cpu().numpy(), navel)


@torch.inference_mode()
def synthesised(
    network: LayoutNetwork, painter: PainterNetwork, framed: FramedSlice, plan: Plan, fat_factor: float, seed: int
) -> tuple[AxialSlice, LabelMap]:
    """The slice and its doubt. It gets `fat_factor` times the plan's visceral fat."""
    source, target, tone, regions, layout, doubt, _, navel = plan
    device, chance = tone.device, torch.Generator().manual_seed(seed)
    levels, noise = tone.new_tensor([[source.level, target.level]]), torch.randn(1, *NOISE_SHAPE, generator=chance)
    fat_share = fat_factor * visceral_share(layout.expected[:, 1:])
    if seed:  # another sample also doubts the levels, which moves organs where the noise moves only texture
        doubts = 2 * torch.rand(2, generator=chance).to(device) - 1
        levels = levels + _LEVEL_DOUBT * min(1.0, abs(source.level - target.level)) * doubts
        layout = network(tone, regions, levels)
    painting = painter(tone, layout.with_visceral_fat(fat_share), levels, noise.to(device))

    window = _window(framed, target.shape)
    at = framed.slice_on_canvas(device)[:, window[0], window[1]].contiguous()
    placed = on_slice(painting, tone, framed, source.shape, target.shape, at, navel), sample(doubt, at)
    hu, uncertainty = np.full_like(framed.axial.hu, AIR_HU), np.zeros(framed.axial.hu.shape, np.uint8)
    hu[window], uncertainty[window] = (one[0, 0].round().cpu().numpy() for one in placed)
    return framed.axial.with_hu(hu), uncertainty
