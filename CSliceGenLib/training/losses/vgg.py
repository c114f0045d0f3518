"""The convolutions of an ImageNet VGG. Its depth is read from the weights, so VGG-16 and VGG-19 both load."""

import hashlib
from collections.abc import Sequence

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.training.backbone import backbone_file

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Vgg(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, source: str) -> None:
        """`source` is a hub name, such as timm/vgg19.tv_in1k, or a folder with its model.safetensors."""
        super().__init__()
        self.register_buffer("mean", torch.tensor(_MEAN)[:, None, None])
        self.register_buffer("spread", torch.tensor(_SPREAD)[:, None, None])
        self.layers = nn.ModuleDict()
        digest, block, within, before = hashlib.sha256(), 0, 0, -3
        with safe_open(backbone_file(source), "pt") as file:
            keys = file.keys()
            places = sorted({int(key.split(".")[1]) for key in keys if key.startswith("features.")})
            if not places or any("running_mean" in key for key in keys):
                raise RefusedError(f"{source} is not a VGG without batch normalisation")
            for place in places:
                block, within = (block + 1, 1) if place - before == 3 else (block, within + 1)  # a pooling between
                weight, bias = (file.get_tensor(f"features.{place}.{kind}") for kind in ("weight", "bias"))
                layer = self.layers[f"relu{block}_{within}"] = nn.Conv2d(1, 1, 3, padding=1)
                layer.weight, layer.bias = nn.Parameter(weight, False), nn.Parameter(bias, False)
                digest.update(bias.numpy().tobytes())
                before = place
        self.digest = digest.hexdigest()

    def forward(self, images: Tensor, layers: Sequence[str]) -> list[Tensor]:
        """`images` are grey or RGB, from 0 to 1. Runs no deeper than it must."""
        features = ((images - self.mean) / self.spread).contiguous(memory_format=torch.channels_last)
        found: dict[str, Tensor] = {}
        for name, layer in self.layers.items():
            if name.endswith("_1") and name != "relu1_1":
                features = functional.max_pool2d(features, 2)
            features = layer(features).relu_()
            if name in layers:
                found[name] = features.float()
            if len(found) == len(layers):
                break
        return [found[name] for name in layers]
