"""The region network, from the labelled slices and, self-supervised, from whole scans as they are outlined now."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.networks.canvas import positions, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.pairs import is_source, pick
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import abdomens, stored_scans, stored_slices

SCHEDULE = Schedule(steps=7000, learning_rate=4e-3, fine_tuning_share=0.2)
_FINE_TUNING_STEPS_A_SLICE = 20  # more would make it forget everybody else
_BATCH = 8
_MOST_CHECKED = 48


def _soft_dice(chances: Tensor, regions: Tensor) -> Tensor:
    truth = torch.zeros_like(chances).scatter_(1, regions, 1)
    overlap, total = (chances * truth).sum(dim=(0, 2, 3)), (chances + truth).sum(dim=(0, 2, 3))
    return (2 * overlap + 1) / (total + 1)


def train(run: Run) -> None:
    slices, held_out = stored_slices(run)
    scans = abdomens(stored_scans(run).training) if run.self_supervised else []
    network = RegionNetwork()

    def draw() -> tuple[Tensor, Tensor]:
        outlined = [scans[number] for number in torch.randint(len(scans), [_BATCH // 2])] if scans else []
        chosen = [(scan, pick(1.0 * is_source(scan.levels))) for scan in outlined]
        chosen += [(slices[number], 0) for number in torch.randint(len(slices), [_BATCH - len(chosen)])]
        drawn = [one.on_canvas([index], augment.random_positions(mirror=True)) for one, index in chosen]
        hu, regions = map(torch.cat, zip(*drawn, strict=True))
        return augment.other_scanner(augment.fatty_muscle(hu, regions), regions), regions

    def losses(tone: Tensor, regions: Tensor) -> dict[str, Tensor]:
        logs = network(tone).contiguous().log_softmax(dim=1)
        return {"entropy": functional.nll_loss(logs, regions[:, 0]), "dice": 1 - _soft_dice(logs.exp(), regions).mean()}

    def review(averaged: RegionNetwork) -> Review:
        drawn = [one.on_canvas([0], positions(torch.eye(3))) for one in held_out[:_MOST_CHECKED] or slices[:4]]
        hu, regions = map(torch.cat, zip(*drawn, strict=True))
        found = averaged(to_tone(hu).to(run.device)).argmax(dim=1, keepdim=True).cpu()
        dice = _soft_dice(torch.zeros(len(hu), len(Region), *hu.shape[2:]).scatter_(1, found, 1), regions)
        figures = {region.name.lower(): float(dice[region]) for region in Region if region and held_out}
        return Review(figures, [to_tone(hu), *(2 * labels / max(Region) - 1 for labels in (found, regions))])

    steps = min(SCHEDULE.steps, _FINE_TUNING_STEPS_A_SLICE * len(slices)) if run.start_from else SCHEDULE.steps
    schedule = replace(SCHEDULE, fine_tuning_share=0.5) if scans else replace(SCHEDULE, steps=steps)
    fit("regions", network, draw, losses, review, run, schedule)
