"""Muon for convolutions, which on a CPU's budget learn several times as fast with it as with Adam."""

import torch
from torch import Tensor, nn

_LEFT_TO_ADAM = {"stem", "head"}  # a network's first and last layers


def _matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row a filter, since torch's Muon takes only matrices."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


class KernelMuon(torch.optim.Muon):
    """It uses up its kernels' gradients, so an optimiser of the whole network that steps next leaves them alone."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._kernels = [
            weight
            for name, weight in network.named_parameters()
            if weight.ndim == 4 and _LEFT_TO_ADAM.isdisjoint(name.split("."))
        ]
        matrices = [_matrix(kernel.detach()) for kernel in self._kernels]
        super().__init__([{"params": matrices}], weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")

    def take_step(self, rate: float) -> None:
        (group,) = self.param_groups
        group["lr"] = rate
        for kernel, matrix in zip(self._kernels, group["params"], strict=True):
            matrix.grad, kernel.grad = None if kernel.grad is None else _matrix(kernel.grad), None
        self.step()
