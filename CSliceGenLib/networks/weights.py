"""A model folder: one safetensors file a model."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged


def weights_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"


def weights_digest(folder: Path, names: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for name in names:
        digest.update(weights_path(folder, name).read_bytes())
    return digest.hexdigest()


def save_weights(network: nn.Module, folder: Path, name: str) -> None:
    """Parameters are stored as float16; running statistics can exceed it and keep their own type."""
    parameters = dict(network.named_parameters())
    tensors = {
        key: (value.half() if key in parameters else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    with staged(weights_path(folder, name)) as path:
        path.write_bytes(save(tensors, {"format_version": "1"}))


def load_weights[Network: nn.Module](network: Network, folder: Path, name: str) -> Network:
    path = weights_path(folder, name)
    try:
        network.load_state_dict(load_file(path))
    except FileNotFoundError as error:
        raise RefusedError(f"the {name} model is missing: there is no {path}") from error
    except (SafetensorError, RuntimeError) as error:
        raise RefusedError(f"{path} is damaged or is not a {name} model") from error
    return network.eval()


def placed[Network: nn.Module](network: Network, device: torch.device) -> Network:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
