"""The tensor-train loss beside dense features, cached and recomputed, on CT slices: perceptual.py DATA."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from speed import median_ms
from torch import Tensor
from torch.nn import functional

from CSliceGenLib import read_scan
from CSliceGenLib.choices import DEFAULT_VGG
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.training.dataset import labelled_slices
from CSliceGenLib.training.losses.perceptual import LAYERS, PerceptualLoss
from CSliceGenLib.training.losses.tensor_train import decompose
from CSliceGenLib.training.losses.vgg import Vgg

_BATCH = 6


def main(data: str) -> None:
    slices = labelled_slices(Path(data))
    firsts = range(0, len(slices) - 1, len(slices) // _BATCH)[:_BATCH]
    # Each target's neighbour in the list stands for the generated image.
    targets, made = (
        torch.cat([(FramedSlice.of(read_scan(slices[first + step].path).slice(0)).tone + 1) / 2 for first in firsts])
        for step in (0, 1)
    )
    vgg, made = Vgg(DEFAULT_VGG), made.requires_grad_()

    def gradient(loss: Callable[[], Tensor]) -> Tensor:
        return torch.autograd.grad(loss(), made)[0].flatten(1)

    def dense(features: Callable[[], list[Tensor]]) -> Tensor:
        return torch.stack(list(map(functional.mse_loss, vgg(made, LAYERS), features()))).mean()

    with tempfile.TemporaryDirectory() as scratch:
        cores, whole = Path(scratch, "cores"), Path(scratch, "dense.safetensors")
        maps = vgg(targets, LAYERS)
        save_file({layer: values.half().contiguous() for layer, values in zip(LAYERS, maps, strict=True)}, whole)
        ways = {
            "tensor train, cached": partial(PerceptualLoss(vgg, cores), made, targets),
            "dense, cached": partial(dense, lambda: [values.float() for _, values in sorted(load_file(whole).items())]),
            "dense, recomputed": partial(dense, lambda: vgg(targets, LAYERS)),
        }
        for name, loss in ways.items():
            print(f"{name}: {median_ms(partial(gradient, loss), 3):.0f} ms a step of {_BATCH} slices")
        cosines = functional.cosine_similarity(
            gradient(ways["tensor train, cached"]), gradient(ways["dense, recomputed"])
        )
        stored, dense_bytes = sum(path.stat().st_size for path in cores.iterdir()), whole.stat().st_size
    print(f"kB a slice: {stored / _BATCH / 1e3:.0f} of {dense_bytes / _BATCH / 1e3:.0f} ({stored / dense_bytes:.1%})")
    print(f"gradient cosine: mean {cosines.mean():.3f}, least {cosines.min():.3f}")
    trains = [decompose(features[0]) for features in maps]
    rate = sum(train.numbers for train in trains) / sum(train.dense_numbers for train in trains)
    print(f"VBMF's ranks alone keep {rate:.0%} of the first slice's numbers")


if __name__ == "__main__":
    main(*sys.argv[1:])
