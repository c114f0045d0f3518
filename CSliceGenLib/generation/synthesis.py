"""The two networks' picture of the target level, brought to the source slice's own grid."""

import torch
from torch.nn import functional

from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.generation.layout import LayoutNetwork
from CSliceGenLib.generation.painter import NOISE_SHAPE, PainterNetwork
from CSliceGenLib.networks.canvas import (
    BRIGHTEST_HU,
    FramedSlice,
    positions,
    sample,
    sample_hu,
    sample_labels,
    through,
    to_hu,
    to_tone,
)
from CSliceGenLib.scan.slices import AxialSlice


@torch.inference_mode()
def synthesise(
    layout_network: LayoutNetwork,
    painter: PainterNetwork,
    framed: FramedSlice,
    regions: LabelMap,
    level: float,
    target: float,
) -> AxialSlice:
    device = painter.unet.head.weight.device
    canvas_to_slice, tone = framed.canvas_to_slice.to(device), framed.tone().to(device)
    levels = torch.tensor([[level, target]], dtype=torch.float32, device=device)
    layout = layout_network(
        tone, sample_labels(torch.from_numpy(regions)[None, None].to(device), positions(canvas_to_slice)), levels
    )
    noise = torch.randn(
        1, *NOISE_SHAPE, generator=torch.Generator().manual_seed(0)
    )  # the same input gives the same answer
    painting = painter(tone, layout, levels, noise.to(device))

    # The canvas is coarser than most scans. Where the painter kept the source, its fine detail is carried over too.
    at = framed.slice_on_canvas(device)
    pulled_from = through(canvas_to_slice, at + sample(layout.flow, at).permute(0, 2, 3, 1))
    source_hu = sample_hu(torch.from_numpy(framed.body_hu)[None, None].to(device), pulled_from)
    painted = torch.cat([painting.tone + 1 - painting.kept * (painting.moved + 1), painting.kept - 1], dim=1)
    new, kept = functional.grid_sample(painted, at, "bicubic", "zeros", align_corners=False).split(1, dim=1)
    kept = (kept + 1).clamp(0, 1)
    hu = to_hu(new + kept * (to_tone(source_hu) + 1) - 1) + kept**4 * (source_hu - BRIGHTEST_HU).clamp(min=0)
    return framed.axial.with_hu(hu.round()[0, 0].cpu().numpy())
