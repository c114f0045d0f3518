"""Several scans worked on at once, a thread each, whose calls to a network go through it as one batch.

The path from a slice to a result is thus written once, for one slice, and its steps on the CPU overlap.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor

type _Call = tuple[Sequence[Tensor], Future[Any]]


@dataclass(frozen=True, eq=False)
class Batched:
    """A network's forward pass, which takes tensors and gives a tensor or a list of them, one row an image.

    Every pass is filled up to `rows`. A GPU picks its kernels by shape, and they round differently, so otherwise
    a slice's result would depend on its company.
    """

    forward: Callable[..., Any]
    rows: int

    def __call__(self, *inputs: Tensor) -> Any:
        group = _group.get(None)
        return group.call(self, inputs) if group else self.answers([inputs])[0]

    @torch.inference_mode()
    def answers(self, calls: list[Sequence[Tensor]]) -> list[Any]:
        sizes = [len(inputs[0]) for inputs in calls]
        sizes.append(-sum(sizes) % self.rows)
        filled = [
            torch.cat([*same, same[0].new_zeros(sizes[-1], *same[0].shape[1:])]) for same in zip(*calls, strict=True)
        ]
        passes = [self.forward(*inputs) for inputs in zip(*(one.split(self.rows) for one in filled), strict=True)]
        if isinstance(passes[0], Tensor):
            return list(torch.cat(passes).split(sizes)[:-1])
        return list(zip(*(torch.cat(same).split(sizes)[:-1] for same in zip(*passes, strict=True)), strict=True))


class _Group:
    """A network runs when every thread that is still at work has come to one."""

    def __init__(self) -> None:
        self._busy, self._lock = 0, threading.Lock()
        self._waiting: dict[Batched, list[_Call]] = {}

    def work_on[Item, Answer](self, work: Callable[[Item], Answer], item: Item) -> Answer:
        _group.set(self)
        with self._lock:
            self._busy += 1
        try:
            return work(item)
        finally:
            with self._lock:
                self._rest()

    def call(self, network: Batched, inputs: Sequence[Tensor]) -> Any:
        answer: Future[Any] = Future()
        with self._lock:
            self._waiting.setdefault(network, []).append((inputs, answer))
            self._rest()
        return answer.result()

    def _rest(self) -> None:
        self._busy -= 1
        if self._busy or not self._waiting:
            return
        network = max(self._waiting, key=lambda one: len(self._waiting[one]))  # the others may yet get company
        inputs, futures = zip(*self._waiting.pop(network), strict=True)
        self._busy = len(futures)
        try:
            answers = network.answers(list(inputs))
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, answer in zip(futures, answers, strict=True):
                future.set_result(answer)


_group: ContextVar[_Group] = ContextVar("group")


def in_batches[Item, Answer](
    work: Callable[[Item], Answer], items: Iterable[Item], size: Callable[[], int]
) -> Iterator[Answer]:
    """Like `map`, with `size()` items in hand at a time."""
    remaining = iter(items)
    while batch := list(islice(remaining, size())):
        if len(batch) == 1:
            yield work(batch[0])
            continue
        group = _Group()
        with ThreadPoolExecutor(len(batch)) as threads:
            futures = [threads.submit(group.work_on, work, item) for item in batch]
        yield from (future.result() for future in futures)
