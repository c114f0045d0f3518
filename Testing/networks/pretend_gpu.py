"""CUDA's rules for where tensors lie, played on the CPU, so that a tensor left behind fails without a GPU too.

It shows nothing of a real GPU's speed or arithmetic.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
_MAY_MIX = {"copy_", "__getitem__", "__setitem__", "__set__", "_has_compatible_shallow_copy_type"}


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


class PretendGpu(TorchFunctionMode):
    """A mode holds for one thread, so each must enter its own."""

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if function == torch.Tensor.device.__get__:
            return CUDA if on_gpu(args[0]) else CPU
        if name == "_parse_to":
            return function(*args, **kwargs)
        given = _tensors((args, kwargs))
        is_on_gpu = any(map(on_gpu, given))
        if name == "numpy" and is_on_gpu:
            raise RuntimeError("a tensor on the GPU cannot become an array")
        if is_on_gpu and name not in _MAY_MIX and any(one.ndim and not on_gpu(one) for one in given):
            raise RuntimeError(f"{name} was given tensors on two devices")
        if name == "__getitem__" and is_on_gpu and not on_gpu(args[0]):
            raise RuntimeError("a tensor on the CPU was indexed by one on the GPU")

        asked = CPU if name == "cpu" else kwargs.get("device")
        if name == "to" and args[1:] and isinstance(args[1], torch.device):
            asked, args = args[1], (args[0], CPU, *args[2:])
        if kwargs.get("device"):
            kwargs["device"] = CPU
        made = function(*args, **kwargs)
        if asked and (torch.device(asked).type == "cuda") != is_on_gpu:
            made, is_on_gpu = made.clone(), not is_on_gpu
        for tensor in _tensors(made):
            tensor.untyped_storage().on_gpu = is_on_gpu
        return made
