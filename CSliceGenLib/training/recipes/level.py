"""The level network: from the levels of whole scans' slices, or self-supervised from their spacing alone."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import in_cavity
from CSliceGenLib.levels.network import LevelNetwork, LevelReading
from CSliceGenLib.levels.scale import KNOWN_RANGE, depth_mm
from CSliceGenLib.networks.canvas import positions, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.backbone import load_resnet
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import StoredScan, abdomens, stored_scans

SCHEDULE = Schedule(steps=5000, learning_rate=1e-3)
_BATCH = 16
_SLICES_A_SCAN = 4
_TURNED_CHANCE = 0.05
_MOST_SCANS_READ = 30
_VERTEBRA_MM = float(depth_mm(5) - depth_mm(0)) / 5


def _turned(canvas_positions: Tensor) -> Tensor:
    """Upside down, or lying on either side."""
    way = int(torch.randint(4, ()))
    return canvas_positions * torch.tensor([1, -1]) if way < 2 else canvas_positions.flip(3) * (1 if way == 2 else -1)


def _with_parts_hidden(tone: Tensor, regions: Tensor) -> Tensor:
    """Organs lie higher in one person than in another; hiding them teaches reading the skeleton and the wall."""
    patches = augment.smooth_noise(len(tone), 1, (4, 5)) > augment.uniform(-2.0, 1.0, len(tone))
    hidden = in_cavity(regions) & patches & augment.sometimes(0.5, len(tone))
    return torch.where(hidden, augment.uniform(-0.4, 0.2, len(tone)), tone)


def _supervised_losses(reading: LevelReading, levels: Tensor, upright: Tensor) -> dict[str, Tensor]:
    # Past the known range any answer past it is right.
    wanted = torch.where(levels < KNOWN_RANGE[0], reading.coarse.detach().clamp(max=KNOWN_RANGE[0]), levels)
    wanted = torch.where(levels > KNOWN_RANGE[1], reading.coarse.detach().clamp(min=KNOWN_RANGE[1]), wanted)
    angle = 2 * math.pi * levels
    phase = torch.stack([angle.cos(), angle.sin()], dim=1) * ((levels > -2.3) & (levels < 6.2))[:, None]
    return {
        "level": (functional.smooth_l1_loss(reading.coarse, wanted, reduction="none", beta=0.4) * upright).mean(),
        "phase": ((reading.phase - phase).square().sum(dim=1) * upright).mean(),
    }


def self_supervised_losses(scores: Tensor, z_mm: Tensor, upright: Tensor) -> dict[str, Tensor]:
    """Within a scan, scores must rise towards the feet, and in proportion to the distance."""
    scores, z_mm, upright = (values.view(-1, _SLICES_A_SCAN, 1) for values in (scores, z_mm, upright))
    rise, drop, counts = scores - scores.mT, (z_mm.mT - z_mm) / _VERTEBRA_MM, upright * upright.mT
    return {
        "order": (functional.softplus(-4 * rise) * (drop > 0) * counts).mean(),
        "distance": (functional.smooth_l1_loss(rise, drop, reduction="none", beta=0.4) * counts).mean(),
    }


@torch.no_grad()
def _read(network: LevelNetwork, scans: list[StoredScan]) -> tuple[LevelReading, Tensor]:
    """Readings of abdominal slices, and their levels."""
    readings, levels = [], []
    for scan in abdomens(scans)[:_MOST_SCANS_READ]:
        indices = np.flatnonzero((scan.levels > -0.5) & (scan.levels < 5.5))[::2].tolist()
        hu = torch.cat([scan.on_canvas([index], positions(torch.eye(3)))[0] for index in indices])
        readings.append(network(to_tone(hu).to(network.coarse.weight.device)))
        levels += scan.levels[indices].tolist()
    return LevelReading(*(torch.cat(parts).cpu() for parts in zip(*readings, strict=True))), torch.tensor(levels)


def train(run: Run) -> None:
    scans, held_out = stored_scans(run)
    sizes = torch.tensor([float(len(scan.levels)) for scan in scans])
    network = LevelNetwork()
    if not run.start_from:
        load_resnet(network.trunk, run.resnet)

    def draw() -> tuple[Tensor, Tensor, Tensor]:
        together = _SLICES_A_SCAN if run.self_supervised else 1
        numbers = torch.multinomial(sizes, (run.batch or _BATCH) // together, replacement=True).repeat_interleave(
            together
        )
        chosen = [(scans[number], int(torch.randint(len(scans[number].levels), ()))) for number in numbers]
        turned = torch.rand(len(chosen)) < _TURNED_CHANCE
        poses = [augment.random_positions() for _ in chosen]
        drawn = [
            scan.on_canvas([index], _turned(pose) if turn else pose)
            for (scan, index), pose, turn in zip(chosen, poses, turned, strict=True)
        ]
        hu, regions = map(torch.cat, zip(*drawn, strict=True))
        places = [float((scan["z_mm"] if run.self_supervised else scan.levels)[index]) for scan, index in chosen]
        return _with_parts_hidden(augment.other_scanner(hu, regions), regions), torch.tensor(places), turned.float()

    def losses(tone: Tensor, places: Tensor, turned: Tensor) -> dict[str, Tensor]:
        reading = network(tone)
        orientation = {"turned": 0.5 * functional.binary_cross_entropy_with_logits(reading.turned, turned)}
        if run.self_supervised:
            return self_supervised_losses(reading.coarse, places, 1 - turned) | orientation
        return _supervised_losses(reading, places, 1 - turned) | orientation

    def review(averaged: LevelNetwork) -> Review:
        if not held_out:
            return Review({}, [draw()[0]])
        reading, levels = _read(averaged, held_out)
        errors = reading.coarse - levels
        if run.self_supervised:
            return Review({"level": float((errors - errors.median()).abs().mean())}, [draw()[0]])
        phases = torch.atan2(reading.phase[:, 1], reading.phase[:, 0]) / (2 * math.pi)
        phase_errors = (phases - levels + 0.5) % 1 - 0.5
        return Review({"level": float(errors.abs().mean()), "phase": float(phase_errors.abs().mean())}, [draw()[0]])

    @torch.no_grad()
    def anchor(averaged: LevelNetwork) -> None:
        """Self-supervised scores have no zero and know no discs. One offset puts them on the vertebral scale."""
        reading, levels = _read(averaged, scans)
        averaged.shift(float((levels - reading.coarse).median()))
        for parameter in averaged.phase.parameters():
            parameter.zero_()

    fit("level", network, draw, losses, review, run, SCHEDULE, finish=anchor if run.self_supervised else None)
