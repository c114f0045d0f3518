"""Each step's batch, which is the same whichever process draws it, and whenever."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from CSliceGenLib.training import processes
from CSliceGenLib.training.run import Run


def seed_step(run: Run, step: int, *, for_drawing: bool = False) -> None:
    torch.manual_seed(2 * (run.seed * 10_000_019 + step * processes.count() + processes.rank()) + for_drawing)


class _Draws(Dataset[list[Tensor]]):
    def __init__(self, draw: Callable[[], Sequence[Tensor]], run: Run) -> None:
        self._draw, self._run = draw, run

    def __getitem__(self, number: int) -> list[Tensor]:
        seed_step(self._run, number, for_drawing=True)
        return list(self._draw())


def batches(
    draw: Callable[[], Sequence[Tensor]], run: Run, steps: range, steps_a_draw: int = 1
) -> Iterator[list[Tensor]]:
    """On the run's device. Workers draw ahead; they are forked, since a recipe's `draw` cannot be sent to them."""
    numbers = range(steps.start // steps_a_draw, math.ceil(steps.stop / steps_a_draw))
    loader = DataLoader(
        _Draws(draw, run),
        batch_size=None,
        sampler=numbers,
        num_workers=run.workers,
        multiprocessing_context="fork" if run.workers else None,
        pin_memory=run.device.type == "cuda",
    )
    for number, drawn in zip(numbers, loader, strict=True):
        on_device = [tensor.to(run.device, non_blocking=True) for tensor in drawn]
        for turn in range(steps_a_draw):
            if number * steps_a_draw + turn in steps:
                yield [tensor[turn::steps_a_draw] for tensor in on_device]
