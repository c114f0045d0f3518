"""A network's kernels recorded once as a CUDA graph, since launching them one by one takes longer than they run."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_recording = threading.Lock()  # CUDA records one graph at a time


class Replayed:
    """Every call must have the first one's shapes. It gives a tensor or a list of them, as `forward` does."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self._forward, self._in_use = forward, threading.Lock()
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Any:
        with self._in_use, torch.cuda.device(inputs[0].device):
            self._graph = self._graph or self._record(inputs)
            for own, given in zip(self._inputs, inputs, strict=True):
                own.copy_(given)
            self._graph.replay()
            return self._output.clone() if isinstance(self._output, Tensor) else [one.clone() for one in self._output]

    def _record(self, inputs: tuple[Tensor, ...]) -> torch.cuda.CUDAGraph:
        self._inputs, graph = [one.clone() for one in inputs], torch.cuda.CUDAGraph()
        self._forward(*self._inputs)  # the libraries set themselves up, which cannot be recorded
        with _recording, torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            self._output = self._forward(*self._inputs)
        return graph
