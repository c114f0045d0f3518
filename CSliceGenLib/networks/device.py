"""Where the networks run."""

import torch

from CSliceGenLib.errors import RefusedError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one, else the CPU."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name == "auto":
        name = "cuda" if gpus else "cpu"
    if name not in available:
        raise RefusedError(f"device {name!r} is not available here: choose from auto, {', '.join(available)}")
    return torch.device(name)
