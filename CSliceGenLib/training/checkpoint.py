"""All that a training run needs to go on where it stopped."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged

FORMAT_VERSION = 1

Parts = Mapping[str, nn.Module | torch.optim.Optimizer]


class Checkpoint:
    def __init__(self, path: Path, settings: dict[str, object]) -> None:
        self._path, self._settings = path, settings

    def restore(self, parts: Parts) -> int:
        """Returns the number of steps done. A part that the checkpoint lacks starts afresh."""
        if not self._path.exists():
            return 0
        saved = torch.load(self._path, "cpu", weights_only=True)
        if others := {key: value for key, value in saved["settings"].items() if self._settings[key] != value}:
            raise RefusedError(f"{self._path} was made with {others}: repeat that, or train into another folder")
        for key in parts.keys() & saved.keys():
            parts[key].load_state_dict(saved[key])
        return saved["step"]

    def save(self, step: int, parts: Parts) -> None:
        states = {key: part.state_dict() for key, part in parts.items()}
        with staged(self._path) as draft:
            torch.save({"format_version": FORMAT_VERSION, "step": step, "settings": self._settings, **states}, draft)
