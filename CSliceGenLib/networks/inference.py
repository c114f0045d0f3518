"""Trained networks made quick to run."""

from itertools import pairwise
from pathlib import Path
from typing import Protocol

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from CSliceGenLib.networks.batching import Batched
from CSliceGenLib.networks.device import batch_size, inference_precision
from CSliceGenLib.networks.replay import Replayed
from CSliceGenLib.networks.resnet import ResNetTrunk
from CSliceGenLib.networks.unet import UNet
from CSliceGenLib.networks.weights import load_weights, placed


class Loader(Protocol):
    def __call__[Network: nn.Module](self, network: Network, name: str) -> Network: ...


def loader(folder: Path, device: torch.device, *, float32: bool = False) -> Loader:
    """Fills networks from a model folder. They run in 16 bits where the hardware is quick at it, unless `float32`."""
    dtype = torch.float32 if float32 else inference_precision(device)

    def loaded[Network: nn.Module](network: Network, name: str) -> Network:
        return _for_inference(load_weights(network, folder, name), device, dtype)

    return loaded


def frozen[Network: nn.Module](network: Network) -> Network:
    """With its normalisation folded into its convolutions."""
    for parent in list(network.eval().modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, mean, variance, norm.eps, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())
    return network.requires_grad_(False)


def _for_inference[Network: nn.Module](network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """The convolutions run in `dtype`. Geometry and levels stay float32."""
    for part in frozen(network).modules():
        if isinstance(part, UNet | ResNetTrunk):
            part.to(dtype)
            if (rows := batch_size(device)) > 1:
                part.forward = Batched(Replayed(part.forward), rows)  # type: ignore[assignment, method-assign]
    return placed(network, device)
