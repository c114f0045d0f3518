"""Pairs of slices from one scan: a source, and the target that it should become, each on its own disc."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS, VERTEBRAE
from CSliceGenLib.generation.disc import trimmed
from CSliceGenLib.levels.scale import SOURCE_RANGE
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, positions, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.slice_store import StoredScan, abdomens

_MARGIN = 0.4
_MOST_FIXED_PAIRS = 60


class Pairs(NamedTuple):
    source: Tensor
    source_regions: Tensor
    levels: Tensor
    target: Tensor
    target_regions: Tensor


class PlainTargets(NamedTuple):
    """The targets as scanned, whose features can be cached."""

    tone: Tensor
    drawn_at: Tensor
    """Where on the disc the augmented pair was sampled."""


class Choice(NamedTuple):
    scan: StoredScan
    source: int
    target: int
    pose: Tensor


def pick(weights: NDArray[np.number]) -> int:
    return int(torch.multinomial(torch.from_numpy(weights + 1e-9), 1))


def is_source(levels: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (levels > SOURCE_RANGE[0] - _MARGIN) & (levels < SOURCE_RANGE[1] + _MARGIN)


def random_choices(scans: list[StoredScan], count: int) -> list[Choice]:
    """All pairs of levels, with more of the default target and of near misses."""
    scans, choices = abdomens(scans), []
    for number in torch.randint(len(scans), [count]):
        scan = scans[number]
        is_target = (scan.levels > VERTEBRAE[TARGETS[0]] - _MARGIN) & (scan.levels < VERTEBRAE[TARGETS[-1]] + _MARGIN)
        target = pick(is_target * (1 + 1.5 * (abs(scan.levels - VERTEBRAE[DEFAULT_TARGET]) < 0.6)))
        distance = abs(scan.levels - scan.levels[target])
        source = pick((is_source(scan.levels) & (distance > 0)) * np.exp(-distance / 4))
        choices.append(Choice(scan, source, target, augment.random_disc_positions()))
    return choices


def _drawn(choices: list[Choice]) -> tuple[Tensor, Tensor, Tensor]:
    images = [scan.on_disc(index, pose) for scan, source, target, pose in choices for index in (source, target)]
    hu, regions = (torch.cat(same).view(-1, 2, *CANVAS_SHAPE) for same in zip(*images, strict=True))
    return hu, regions, torch.tensor([scan.levels[[source, target]].tolist() for scan, source, target, _ in choices])


def _pairs(hu: Tensor, regions: Tensor, levels: Tensor) -> Pairs:
    tone, regions = trimmed(to_tone(hu), regions)
    return Pairs(tone[:, :1], regions[:, :1], levels, tone[:, 1:], regions[:, 1:])


def augmented_pairs(choices: list[Choice]) -> Pairs:
    hu, regions, levels = _drawn(choices)
    hu = augment.other_protocol(hu, regions)
    levels[:, 0] += 0.2 * levels.diff()[:, 0].abs().clamp(max=1) * torch.randn(len(levels))  # as if misjudged
    hu[:, :1] = augment.lower_dose(hu[:, :1], 14)
    return _pairs(hu, regions, levels)


def plain_targets(choices: list[Choice]) -> PlainTargets:
    plain = [scan.on_disc(target, positions(torch.eye(3))) for scan, _, target, _ in choices]
    hu, regions = map(torch.cat, zip(*plain, strict=True))
    return PlainTargets(trimmed(to_tone(hu), regions)[0], torch.cat([choice.pose for choice in choices]))


def fixed_pairs(held_out: list[StoredScan], training: list[StoredScan], device: torch.device) -> Pairs:
    """From the other vertebrae to the default target, or as near to them as each scan goes; as scanned."""
    choices = []
    for scan in abdomens(held_out) or abdomens(training)[:1]:
        nearest = {name: int(abs(scan.levels - VERTEBRAE[name]).argmin()) for name in TARGETS}
        target = nearest[DEFAULT_TARGET]
        sources = sorted(set(nearest.values()) - {target})
        choices += [Choice(scan, source, target, positions(torch.eye(3))) for source in sources]
    return _pairs(*(tensor.to(device) for tensor in _drawn(choices[:_MOST_FIXED_PAIRS])))
