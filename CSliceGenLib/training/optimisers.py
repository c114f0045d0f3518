"""Muon for convolutions, which on a CPU's budget learn several times as fast with it as with Adam.

torch's own Muon always works in bfloat16, which many CPUs do several times more slowly than float32.
"""

import torch
from torch import Tensor, nn

from CSliceGenLib.networks.device import has_fast_bfloat16

_LEFT_TO_ADAM = {"stem", "head"}  # a network's first and last layers
_MOMENTUM = 0.95
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5
_ADAM_STEP_SIZE = 0.2  # the root mean square of Adam's steps, so that the two can share a rate


def _matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row a filter."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _evened(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """With all its singular values brought near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _evened(matrix.T, dtype).T
    first, third, fifth = _QUINTIC
    matrix = (matrix / (matrix.norm() + 1e-7)).to(dtype)
    for _ in range(_ROUNDS):
        squared = matrix @ matrix.T
        matrix = matrix.addmm(squared.addmm(squared, squared, beta=third, alpha=fifth), matrix, beta=first)
    return matrix


class KernelMuon(torch.optim.Optimizer):
    """It uses up its kernels' gradients, so an optimiser of the whole network that steps next leaves them alone."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        kernels = [
            weight
            for name, weight in network.named_parameters()
            if weight.ndim == 4 and _LEFT_TO_ADAM.isdisjoint(name.split("."))
        ]
        super().__init__(kernels, {"weight_decay": weight_decay})
        self._dtype = torch.bfloat16 if has_fast_bfloat16(kernels[0].device) else torch.float32
        for kernel in kernels:
            self.state[kernel]["momentum_buffer"] = torch.zeros_like(_matrix(kernel))

    @torch.no_grad()
    def take_step(self, rate: float) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            matrix, slope, kernel.grad = _matrix(kernel), _matrix(kernel.grad), None
            momentum = self.state[kernel]["momentum_buffer"].lerp_(slope, 1 - _MOMENTUM)
            direction = _evened(slope.lerp(momentum, _MOMENTUM), self._dtype)
            size = _ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
            matrix.mul_(1 - rate * group["weight_decay"]).sub_(direction, alpha=rate * size)
