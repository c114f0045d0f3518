"""The two networks' picture of the target level, brought to the source slice's own grid."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.generation.layout import LayoutNetwork, novelty, warped
from CSliceGenLib.generation.painter import NOISE_SHAPE, PainterNetwork
from CSliceGenLib.generation.skin import own_skin
from CSliceGenLib.networks.canvas import (
    BRIGHTEST_HU,
    FramedSlice,
    positions,
    sample,
    sample_labels,
    sample_without_halo,
    through,
    to_hu,
    to_tone,
)
from CSliceGenLib.scan.slices import AxialSlice

_LEVEL_DOUBT = 0.3


class Synthesis(NamedTuple):
    axial: AxialSlice
    uncertainty: LabelMap
    tissue_changes: NDArray[np.float64]


@torch.inference_mode()
def synthesise(
    layout_network: LayoutNetwork,
    painter: PainterNetwork,
    framed: FramedSlice,
    regions: LabelMap,
    level: float,
    target: float,
    seed: int,
) -> Synthesis:
    device, chance = painter.unet.head.weight.device, torch.Generator().manual_seed(seed)
    canvas_to_slice, tone = framed.canvas_to_slice.to(device), framed.tone.to(device)
    labels = sample_labels(torch.from_numpy(regions)[None, None].to(device), positions(canvas_to_slice))
    levels = torch.tensor([[level, target]], dtype=torch.float32, device=device)
    noise = torch.randn(1, *NOISE_SHAPE, generator=chance).to(device)
    layout = layout_network(tone, labels, levels)
    changes = layout.tissue_changes()[0].double().cpu().numpy()
    if seed:  # another sample also doubts the levels, which moves organs where the noise moves only texture
        doubts = 2 * torch.rand(2, generator=chance).to(device) - 1
        levels = levels + _LEVEL_DOUBT * min(1.0, abs(level - target)) * doubts
        layout = layout_network(tone, labels, levels)
    painting = painter(tone, layout, levels, noise)

    # The canvas is coarser than most scans. Where the painter kept the source, its fine detail is carried over too.
    at, skin = framed.slice_on_canvas(device), own_skin(layout, painting)
    share = skin.share * novelty(levels)
    shifted = warped(layout.flow, skin.shift) + skin.shift
    flow = torch.lerp(layout.flow, shifted, functional.max_pool2d(share, 2))
    pulled_from = through(canvas_to_slice, at + sample(flow, at).permute(0, 2, 3, 1))
    source_hu = sample_without_halo(torch.from_numpy(framed.body_hu)[None, None].to(device), pulled_from)
    painted = (1 - share) * torch.cat(
        [painting.tone + 1 - painting.kept * (painting.moved + 1), painting.kept - 1], dim=1
    )
    new, kept = functional.grid_sample(painted, at, "bicubic", "zeros", align_corners=False).split(1, dim=1)
    kept = (kept + 1).clamp(0, 1)
    hu = to_hu(new + kept * (to_tone(source_hu) + 1) - 1) + kept**4 * (source_hu - BRIGHTEST_HU).clamp(min=0)
    doubt = sample(100 * (1 - layout.expected[:, 1:].amax(dim=1, keepdim=True)) * novelty(levels), at)
    axial = framed.axial.with_hu(hu.round()[0, 0].cpu().numpy())
    return Synthesis(axial, doubt[0, 0].round().byte().cpu().numpy(), changes)
