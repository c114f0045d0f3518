"""Where the networks run."""

import torch

from CSliceGenLib.errors import RefusedError

_GPU_BATCH = 16


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one, else the CPU."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name == "auto":
        name = "cuda" if gpus else "cpu"
    if name not in available:
        raise RefusedError(f"device {name!r} is not available here: choose from auto, {', '.join(available)}")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def inference_precision(device: torch.device) -> torch.dtype:
    """16 bits where they are quick. A GPU has float16, which rounds eight times more finely than bfloat16."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


def batch_size(device: torch.device) -> int:
    """How many images go through a network together. One slice keeps a CPU busy."""
    return _GPU_BATCH if device.type == "cuda" else 1


def is_gpu_failure(error: RuntimeError) -> bool:
    """Out of memory, or a fault in the driver or one of its libraries. torch has no one class for these."""
    return isinstance(error, torch.OutOfMemoryError) or any(word in str(error) for word in ("CUDA", "cuDNN", "cuFFT"))
