"""The level network, from the heights of the vertebrae in whole scans."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.levels.network import LevelNetwork
from CSliceGenLib.levels.scale import KNOWN_RANGE
from CSliceGenLib.networks.canvas import positions, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.backbone import load_backbone
from CSliceGenLib.training.loop import Run, Schedule, fit
from CSliceGenLib.training.slice_store import stored_scans

SCHEDULE = Schedule(steps=5000, learning_rate=1e-3)
_BATCH = 16
_TURNED_CHANCE = 0.05


def _turned(canvas_positions: Tensor) -> Tensor:
    """Upside down, or lying on either side."""
    way = int(torch.randint(4, ()))
    return canvas_positions * torch.tensor([1, -1]) if way < 2 else canvas_positions.flip(3) * (1 if way == 2 else -1)


def _with_parts_hidden(tone: Tensor, regions: Tensor) -> Tensor:
    """Organs lie higher in one person than in another; hiding them teaches reading the skeleton and the wall."""
    in_cavity = (regions == Region.PERITONEAL_CAVITY) | (regions == Region.RETROPERITONEUM)
    patches = augment.smooth_noise(len(tone), 1, (4, 5)) > augment.uniform(-2.0, 1.0, len(tone))
    return torch.where(
        in_cavity & patches & augment.sometimes(0.5, len(tone)), augment.uniform(-0.4, 0.2, len(tone)), tone
    )


def train(run: Run) -> None:
    scans, held_out = stored_scans(run)
    slices = [(scan, index) for scan in scans for index in range(len(scan.levels))]
    network = LevelNetwork()
    load_backbone(network.trunk, run.backbone)

    def draw() -> tuple[Tensor, Tensor, Tensor]:
        chosen = [slices[number] for number in torch.randint(len(slices), [_BATCH])]
        turned = torch.rand(_BATCH) < _TURNED_CHANCE
        poses = [augment.random_positions(mirror=True) for _ in chosen]
        drawn = [
            scan.on_canvas([index], _turned(pose) if turn else pose)
            for (scan, index), pose, turn in zip(chosen, poses, turned, strict=True)
        ]
        hu, regions = map(torch.cat, zip(*drawn, strict=True))
        levels = torch.tensor([float(scan.levels[index]) for scan, index in chosen])
        return _with_parts_hidden(augment.other_scanner(hu, regions), regions), levels, turned.float()

    def losses(tone: Tensor, levels: Tensor, turned: Tensor) -> dict[str, Tensor]:
        reading, upright = network(tone), 1 - turned
        # Past the known range any answer past it is right.
        wanted = torch.where(levels < KNOWN_RANGE[0], reading.coarse.detach().clamp(max=KNOWN_RANGE[0]), levels)
        wanted = torch.where(levels > KNOWN_RANGE[1], reading.coarse.detach().clamp(min=KNOWN_RANGE[1]), wanted)
        angle = 2 * math.pi * levels
        phase = torch.stack([angle.cos(), angle.sin()], dim=1) * ((levels > -2.3) & (levels < 6.2))[:, None]
        return {
            "level": (functional.smooth_l1_loss(reading.coarse, wanted, reduction="none", beta=0.4) * upright).mean(),
            "phase": ((reading.phase - phase).square().sum(dim=1) * upright).mean(),
            "turned": 0.5 * functional.binary_cross_entropy_with_logits(reading.turned, turned),
        }

    def validate(averaged: LevelNetwork) -> dict[str, float]:
        coarse_errors, phase_errors = [], []
        for scan in held_out:
            indices = np.flatnonzero((scan.levels > -0.5) & (scan.levels < 5.5))[::2].tolist()
            if not indices:
                continue
            hu = torch.cat([scan.on_canvas([index], positions(torch.eye(3)))[0] for index in indices])
            reading, levels = (
                averaged(to_tone(hu).to(run.device)),
                torch.tensor(scan.levels[indices], device=run.device),
            )
            coarse_errors.append(reading.coarse - levels)
            phase_errors.append(
                (torch.atan2(reading.phase[:, 1], reading.phase[:, 0]) / (2 * math.pi) - levels + 0.5) % 1 - 0.5
            )
        return {
            "held-out level": float(torch.cat(coarse_errors).abs().mean()),
            "held-out phase": float(torch.cat(phase_errors).abs().mean()),
        }

    fit("level", network, draw, losses, run, SCHEDULE, validate=validate)
