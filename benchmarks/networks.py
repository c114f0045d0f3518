"""Each network's arithmetic, the floor that it implies at this machine's rate, and its measured time: networks.py."""

from collections.abc import Callable
from functools import partial

import torch
from speed import median_ms
from torch.utils.flop_counter import FlopCounterMode

from CSliceGenLib import Analyser, read_scan
from CSliceGenLib.composition.edges import EVIDENCE
from CSliceGenLib.generation.generator import LayoutGenerator
from CSliceGenLib.generation.painter import NOISE_SHAPE
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.networks.device import batch_size, choose_device, inference_precision
from CSliceGenLib.resources import SAMPLE

_BORDER_PIXELS = 13_000  # as in a 512 x 512 slice
_WIDTH = 256


def passes(analyser: Analyser, slices: int) -> dict[str, Callable[[], object]]:
    models, generator, device = analyser.models, analyser.models.generator, analyser.device
    assert isinstance(generator, LayoutGenerator)
    framed = FramedSlice.of(read_scan(SAMPLE).slice(0))
    tone, fine_tone = (one.to(device).repeat(slices, 1, 1, 1) for one in (framed.tone, framed.fine_tone))
    regions = models.outliner.regions.rough_labels(tone)
    levels, noise = torch.tensor([[1.0, 3]] * slices).to(device), torch.randn(slices, *NOISE_SHAPE).to(device)
    evidence = torch.randn(slices * _BORDER_PIXELS, EVIDENCE).to(device)
    return {
        "level": partial(models.level.network.read, tone),
        "regions": partial(models.outliner.regions.scores, fine_tone),
        "edges": partial(models.outliner.edges, evidence),
        "layout": partial(generator.layout, tone, regions, levels),
        "painter": partial(generator.painter, tone, generator.layout(tone, regions, levels), levels, noise),
    }


@torch.inference_mode()
def main() -> None:
    for float32 in (False, True) if inference_precision(choose_device()) != torch.float32 else (True,):
        analyser = Analyser(float32=float32)
        batch = max(4, batch_size(analyser.device))

        def finished_ms(work: Callable[[], object], device: torch.device = analyser.device) -> float:
            return median_ms(lambda: (work(), torch.get_device_module(device).synchronize()))

        like = analyser.models.outliner.regions.head.weight
        maps, kernels = (
            torch.randn(shape).to(like, memory_format=torch.channels_last)
            for shape in ((batch, _WIDTH, 64, 64), (_WIDTH, _WIDTH, 3, 3))
        )
        flop_a_ms = 2 * 9 * _WIDTH * maps.numel() / finished_ms(partial(torch.conv2d, maps, kernels, padding=1))
        print(f"{analyser.device}, {like.dtype}: {flop_a_ms / 1e6:.0f} GFLOP/s in one wide convolution")
        print(f"{'':10}GFLOP  floor (ms)  alone (ms)  each of {batch} (ms)")
        for (name, one), many in zip(passes(analyser, 1).items(), passes(analyser, batch).values(), strict=True):
            with FlopCounterMode(display=False) as counter:
                many()
            flop = counter.get_total_flops() / batch
            times_ms = flop / flop_a_ms, finished_ms(one), finished_ms(many) / batch
            print(f"{name:10}{flop / 1e9:5.1f}" + "".join(f"{ms:12.1f}" for ms in times_ms))


if __name__ == "__main__":
    main()
