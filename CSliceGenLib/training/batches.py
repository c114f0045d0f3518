"""Each step's batch, which is the same whichever process draws it, and whenever."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from CSliceGenLib.training import processes
from CSliceGenLib.training.run import Run


def seed_step(run: Run, step: int, *, for_drawing: bool = False) -> None:
    torch.manual_seed(2 * (run.seed * 10_000_019 + step * processes.count() + processes.rank()) + for_drawing)


class _Steps(Dataset[list[Tensor]]):
    def __init__(self, draw: Callable[[], Sequence[Tensor]], run: Run) -> None:
        self._draw, self._run = draw, run

    def __getitem__(self, step: int) -> list[Tensor]:
        seed_step(self._run, step, for_drawing=True)
        return list(self._draw())


def batches(draw: Callable[[], Sequence[Tensor]], run: Run, steps: range) -> Iterator[list[Tensor]]:
    """On the run's device. Workers draw ahead; they are forked, since a recipe's `draw` cannot be sent to them."""
    loader = DataLoader(
        _Steps(draw, run),
        batch_size=None,
        sampler=steps,
        num_workers=run.workers,
        multiprocessing_context="fork" if run.workers else None,
        pin_memory=run.device.type == "cuda",
    )
    for batch in loader:
        yield [tensor.to(run.device, non_blocking=True) for tensor in batch]
