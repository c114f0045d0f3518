"""All that a training run needs to go on where it stopped."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged

FORMAT_VERSION = 1


class Checkpoint:
    def __init__(
        self, path: Path, parts: Mapping[str, nn.Module | torch.optim.Optimizer], settings: dict[str, object]
    ) -> None:
        self._path, self._parts, self._settings = path, parts, settings

    def restore(self) -> int:
        """Returns the number of steps done."""
        if not self._path.exists():
            return 0
        saved = torch.load(self._path, "cpu", weights_only=True)
        if others := {key: value for key, value in saved["settings"].items() if self._settings[key] != value}:
            raise RefusedError(f"{self._path} was made with {others}: repeat that, or train into another folder")
        for key, part in self._parts.items():
            part.load_state_dict(saved[key])
        return saved["step"]

    def save(self, step: int) -> None:
        states = {key: part.state_dict() for key, part in self._parts.items()}
        with staged(self._path) as draft:
            torch.save({"format_version": FORMAT_VERSION, "step": step, "settings": self._settings, **states}, draft)
