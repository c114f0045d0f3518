"""Trained networks made quick to run."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from CSliceGenLib.networks.resnet import ResNetTrunk
from CSliceGenLib.networks.unet import UNet
from CSliceGenLib.networks.weights import Network, placed


def for_inference(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Normalisation is folded into the convolutions, which run in `dtype`. Geometry and levels stay float32."""
    for parent in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, nn.Identity())
    for part in network.modules():
        if isinstance(part, UNet | ResNetTrunk):
            part.to(dtype)
    return placed(network, device).requires_grad_(False)
