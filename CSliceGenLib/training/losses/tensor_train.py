"""One feature map as three cores, and the losses against it, computed from the cores."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tensorly.decomposition import tensor_train
from torch import Tensor

from CSliceGenLib.training.losses.vbmf import vbmf_rank

Purpose = Literal["feature", "style"]


def gram(features: Tensor) -> Tensor:
    """Of a [depth, height, width] map, as a mean over its numbers."""
    flat = features.flatten(1)
    return flat @ flat.T / features.numel()


class TensorTrain(NamedTuple):
    across: Tensor
    """[width, first rank]"""
    middle: Tensor
    """[first rank, height, second rank]"""
    deep: Tensor
    """[second rank, depth]"""

    @property
    def numbers(self) -> int:
        return sum(core.numel() for core in self)

    @property
    def dense_numbers(self) -> int:
        return len(self.across) * self.middle.shape[1] * self.deep.shape[1]

    @property
    def compression_rate(self) -> float:
        """The paper's M."""
        return self.numbers / self.dense_numbers

    def cast(self, device: torch.device | str, dtype: torch.dtype = torch.float32) -> "TensorTrain":
        return TensorTrain(*(core.to(device, dtype).contiguous() for core in self))

    def _spatial_gram(self) -> Tensor:
        weighted = torch.tensordot(self.across.T @ self.across, self.middle, dims=1)
        return self.middle.flatten(0, 1).T @ weighted.flatten(0, 1)

    def feature_loss(self, features: Tensor) -> Tensor:
        """The mean squared difference from a [depth, height, width] map, as |A|² - 2<A, B> + |B|²."""
        projected = torch.tensordot(self.deep, features, dims=1) @ self.across
        inner = (projected * self.middle.permute(2, 1, 0)).sum()
        own = (self._spatial_gram() * (self.deep @ self.deep.T)).sum()
        return (own - 2 * inner + features.square().sum()) / self.dense_numbers

    def style_loss(self, features: Tensor) -> Tensor:
        own = self.deep.T @ self._spatial_gram() @ self.deep / self.dense_numbers
        return (own - gram(features)).square().sum()


def _spectrum(unfolding: Tensor) -> NDArray[np.float64]:
    short = (unfolding if len(unfolding) <= unfolding.shape[1] else unfolding.T).double()
    return torch.linalg.eigvalsh(short @ short.T).flip(0).clamp(min=0).numpy()


def _tails(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """What ranks 1, 2 ... leave out."""
    return values.sum() - values.cumsum()


def choose_ranks(features: Tensor, budget: float | None = None, purpose: Purpose = "feature") -> tuple[int, int]:
    """VBMF's ranks, which bound the useful ones; with a `budget` for M, the pair under them that loses least."""
    depth, height, width = features.shape
    unfoldings = features.flatten(0, 1).T, features.flatten(1)
    across, deep = map(_spectrum, unfoldings)
    most_first = max(1, vbmf_rank(across, (width, height * depth)))
    most_second = max(1, min(vbmf_rank(deep, (depth, height * width)), most_first * height))
    if budget is None:
        return most_first, most_second
    first, second = np.ogrid[1 : most_first + 1, 1 : most_second + 1]
    if purpose == "feature":
        lost = _tails(across)[first - 1] + _tails(deep)[second - 1]
    else:  # cutting columns scales the whole Gram matrix down; cutting channels drops only its weakest part
        lost = (_tails(across)[first - 1] / (across.sum() or 1)) ** 2 * (deep**2).sum() + _tails(deep**2)[second - 1]
    fits = first * width + first * second * height + second * depth <= budget * features.numel()
    best = np.unravel_index(np.where(fits, lost, np.inf).argmin(), fits.shape)
    return int(best[0]) + 1, int(best[1]) + 1


def decompose(features: Tensor, budget: float | None = None, purpose: Purpose = "feature") -> TensorTrain:
    """`features` is [depth, height, width]. The first two cores are orthonormal."""
    dense = features.detach().float().cpu()
    cores = tensor_train(dense.permute(2, 1, 0).numpy(), [1, *choose_ranks(dense, budget, purpose), 1])
    across, middle, deep = map(torch.from_numpy, cores)
    return TensorTrain(across[0], middle, deep[..., 0]).cast(features.device)
