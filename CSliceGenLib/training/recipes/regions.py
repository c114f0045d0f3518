"""The region network, from the labelled slices and, self-supervised, from whole scans as they are outlined now."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.networks.canvas import FINENESS, FramedSlice, positions, to_hu, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.pairs import is_source, pick
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import Row, StoredScan, abdomens, stored_scans, stored_slices

SCHEDULE = Schedule(steps=7000, learning_rate=8e-3, fine_tuning_share=0.1, uses_muon=True)
_FINE_TUNING_STEPS_A_SLICE = 20  # more would make it forget everybody else
_BATCH = 8
_MOST_CHECKED = 48
_FEW_PIXELS = 200  # so that a tissue that is all but absent does not rule the loss


def _soft_dice(chances: Tensor, regions: Tensor) -> Tensor:
    truth = torch.zeros_like(chances).scatter_(1, regions, 1)
    overlap, total = (chances * truth).sum(dim=(0, 2, 3)), (chances + truth).sum(dim=(0, 2, 3))
    return (2 * overlap + 1) / (total + 1)


def wall_tissue_dice(wall_chance: Tensor, regions: Tensor, tone: Tensor) -> Tensor:
    """Each image's soft Dice of intermuscular fat, which is too small to count in the wall's own, and of muscle."""
    hu, truth = to_hu(tone), (regions == Region.MUSCLE_WALL).float()
    ranges = STANDARD_RANGES.fat_hu, STANDARD_RANGES.muscle_hu
    within = torch.cat([(hu >= lowest) & (hu <= highest) for lowest, highest in ranges], dim=1)
    overlap, total = ((within * one).sum(dim=(2, 3)) for one in (wall_chance * truth, wall_chance + truth))
    return (2 * overlap + _FEW_PIXELS) / (total + _FEW_PIXELS)


def _fine_row(framed: FramedSlice, regions: LabelMap) -> Row:
    hu = framed.averaged_hu(FINENESS).round().astype(np.int16)
    return {"hu": hu, "regions": regions, "canvas_to_slice": framed.canvas_to_slice.numpy()}


def _drawn(chosen: list[tuple[StoredScan, int, Tensor]], fineness: int) -> tuple[Tensor, Tensor]:
    """HU and regions of each slice in its pose."""
    poses = torch.cat([pose for *_, pose in chosen]).permute(0, 3, 1, 2)
    poses = functional.interpolate(poses, scale_factor=fineness, mode="bilinear").permute(0, 2, 3, 1)
    drawn = [scan.on_canvas([index], pose[None]) for (scan, index, _), pose in zip(chosen, poses, strict=True)]
    hu, regions = map(torch.cat, zip(*drawn, strict=True))
    return hu, regions


def train(run: Run) -> None:
    slices, held_out = stored_slices(run, "fine", _fine_row)
    scans = abdomens(stored_scans(run).training) if run.self_supervised else []
    network, batch = RegionNetwork(), run.batch or _BATCH

    def draw() -> tuple[Tensor, Tensor]:
        outlined = [scans[number] for number in torch.randint(len(scans), [batch // 4])] if scans else []
        chosen = [(scan, pick(1.0 * is_source(scan.levels))) for scan in outlined]
        chosen += [(slices[number], 0) for number in torch.randint(len(slices), [batch - len(chosen)])]
        hu, regions = _drawn([(*one, augment.random_positions()) for one in chosen], network.fineness)
        coarse = regions[..., :: network.fineness, :: network.fineness].byte()
        return augment.other_scanner(augment.fluids(augment.fatty_muscle(hu, coarse), coarse), coarse), regions

    def losses(tone: Tensor, regions: Tensor) -> dict[str, Tensor]:
        logs = network.scores(tone).log_softmax(dim=1)
        chances = logs.exp()
        return {
            "entropy": functional.nll_loss(logs, regions[:, 0]),
            "dice": 1 - _soft_dice(chances, regions).mean(),
            "wall tissues": 1 - wall_tissue_dice(chances[:, [Region.MUSCLE_WALL]], regions, tone).mean(),
        }

    def review(averaged: RegionNetwork) -> Review:
        checked = held_out[:_MOST_CHECKED] or slices[:4]
        hu, regions = _drawn([(one, 0, positions(torch.eye(3))) for one in checked], network.fineness)
        found = averaged.scores(to_tone(hu).to(run.device)).argmax(dim=1, keepdim=True).cpu()
        dice = _soft_dice(torch.zeros(len(hu), len(Region), *hu.shape[2:]).scatter_(1, found, 1), regions)
        figures = {region.name.lower(): float(dice[region]) for region in Region if region and held_out}
        return Review(figures, [to_tone(hu), *(2 * labels / max(Region) - 1 for labels in (found, regions))])

    steps = min(SCHEDULE.steps, _FINE_TUNING_STEPS_A_SLICE * len(slices)) if run.start_from else SCHEDULE.steps
    schedule = replace(SCHEDULE, fine_tuning_share=0.5) if scans else replace(SCHEDULE, steps=steps)
    fit("regions", network, draw, losses, review, run, schedule)
