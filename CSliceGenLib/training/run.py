"""What `cslicegen train` was asked for."""

from dataclasses import dataclass
from pathlib import Path

import torch

from CSliceGenLib.choices import DEFAULT_RESNET, DEFAULT_TARGET, DEFAULT_VGG


@dataclass(frozen=True)
class Run:
    data: Path
    models: Path
    device: torch.device
    steps: int | None = None
    batch: int | None = None
    hold_out: int = 0
    start_from: Path | None = None
    seed: int = 0
    checkpoint_every: int = 250
    workers: int = 0
    resnet: str = DEFAULT_RESNET
    vgg: str = DEFAULT_VGG
    perceptual: float = 0.0
    self_supervised: bool = False
    target: str = DEFAULT_TARGET
    selector: str = "bpr"
    beta: float = 0.0

    @property
    def work(self) -> Path:
        return self.models / "work"

    @property
    def settings(self) -> dict[str, object]:
        """What a resumed run must repeat."""
        names = ("batch", "hold_out", "seed", "perceptual", "self_supervised", "target", "selector", "beta")
        facts = {"data": self.data.resolve().name, "fine_tuning": self.start_from is not None}
        return facts | {name: getattr(self, name) for name in names}
