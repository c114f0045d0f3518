"""The region network, from the labelled slices."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample_hu, sample_labels, through, to_tone
from CSliceGenLib.scan.images import read_image
from CSliceGenLib.training import augment
from CSliceGenLib.training.dataset import LabelledSlice, held_out_people, labelled_slices
from CSliceGenLib.training.loop import Run, Schedule, fit

SCHEDULE = Schedule(steps=7000, learning_rate=4e-3)
_BATCH = 8


@dataclass(frozen=True)
class _Example:
    hu: Tensor
    regions: Tensor
    canvas_to_slice: Tensor

    @classmethod
    def read(cls, labelled: LabelledSlice) -> "_Example":
        framed = FramedSlice.of(read_image(labelled.path).slice(0))
        regions = sitk.GetArrayFromImage(sitk.ReadImage(labelled.regions_path))[0].astype(np.uint8)
        return cls(
            torch.from_numpy(framed.coarse_hu())[None, None],
            torch.from_numpy(regions)[None, None],
            framed.canvas_to_slice,
        )

    def at(self, canvas_positions: Tensor) -> tuple[Tensor, Tensor]:
        where = through(self.canvas_to_slice, canvas_positions)
        return sample_hu(self.hu, where), sample_labels(self.regions, where)


def _soft_dice(chances: Tensor, regions: Tensor) -> Tensor:
    truth = torch.zeros_like(chances).scatter_(1, regions, 1)
    overlap, total = (chances * truth).sum(dim=(0, 2, 3)), (chances + truth).sum(dim=(0, 2, 3))
    return (2 * overlap + 1) / (total + 1)


def train(run: Run) -> None:
    slices = labelled_slices(run.data)
    held_out = held_out_people({labelled.person for labelled in slices}, run.hold_out)
    examples = [_Example.read(labelled) for labelled in slices if labelled.person not in held_out]
    checks = [_Example.read(labelled) for labelled in slices if labelled.person in held_out]
    network = RegionNetwork()

    def draw() -> tuple[Tensor, Tensor]:
        drawn = [
            examples[index].at(augment.random_positions(mirror=True))
            for index in torch.randint(len(examples), [_BATCH])
        ]
        hu, regions = map(torch.cat, zip(*drawn, strict=True))
        return augment.other_scanner(hu, regions), regions

    def losses(tone: Tensor, regions: Tensor) -> dict[str, Tensor]:
        logs = network(tone).contiguous().log_softmax(dim=1)
        return {"entropy": functional.nll_loss(logs, regions[:, 0]), "dice": 1 - _soft_dice(logs.exp(), regions).mean()}

    def validate(averaged: RegionNetwork) -> dict[str, float]:
        hu, regions = map(torch.cat, zip(*(check.at(positions(torch.eye(3))) for check in checks), strict=True))
        dice = _soft_dice((averaged(to_tone(hu).to(run.device)).cpu() * 100).softmax(dim=1), regions)
        return {f"held-out {region.name.lower()}": float(dice[region]) for region in Region if region}

    fit("regions", network, draw, losses, run, SCHEDULE, validate=validate)
