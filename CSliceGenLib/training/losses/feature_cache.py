"""Targets' features as tensor trains on disk, so that each is computed once, in this run or an earlier one."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from CSliceGenLib.files import staged
from CSliceGenLib.training.losses.tensor_train import TensorTrain, decompose
from CSliceGenLib.training.losses.vgg import Vgg


class FeatureCache:
    def __init__(self, folder: Path, vgg: Vgg, layers: Sequence[str], budget: float) -> None:
        self._folder, self._vgg, self._layers, self._budget = folder, vgg, layers, budget

    def __getitem__(self, image: Tensor) -> list[TensorTrain]:
        """`image` is [channels, rows, columns]. Files are named by all that they depend on, so none goes stale."""
        settings = f"{self._vgg.digest}{self._layers}{self._budget}{image.shape}".encode()
        path = self._folder / f"{hashlib.sha256(settings + image.cpu().numpy().tobytes()).hexdigest()[:32]}.safetensors"
        if not path.exists():
            with torch.no_grad():
                maps = self._vgg(image[None], self._layers)
            # Equal shares favour the small, deep layers, which carry most of the gradient.
            share = self._budget * sum(features.numel() for features in maps) / len(maps)
            trains = (decompose(features[0], share / features.numel()) for features in maps)
            cores = {
                f"{layer}.{name}": core
                for layer, train in zip(self._layers, trains, strict=True)
                for name, core in train.cast("cpu", torch.float16)._asdict().items()
            }
            with staged(path) as draft:
                save_file(cores, draft)
        cores = load_file(path)
        return [
            TensorTrain(*(cores[f"{layer}.{name}"] for name in TensorTrain._fields)).cast(image.device)
            for layer in self._layers
        ]
