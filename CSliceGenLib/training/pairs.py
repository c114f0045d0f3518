"""Pairs of slices from one scan: a source, and the target that it should become."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS, VERTEBRAE
from CSliceGenLib.levels.scale import SOURCE_RANGE
from CSliceGenLib.networks.canvas import positions, to_tone
from CSliceGenLib.training import augment
from CSliceGenLib.training.slice_store import StoredScan

_MARGIN = 0.4


class Pairs(NamedTuple):
    source: Tensor
    source_regions: Tensor
    levels: Tensor
    target: Tensor
    target_regions: Tensor


def _pick(weights: np.ndarray) -> int:
    return int(torch.multinomial(torch.from_numpy(weights + 1e-9), 1))


def random_pairs(scans: list[StoredScan], count: int) -> Pairs:
    """All pairs of levels, with more of the default target and of near misses."""
    abdomens = [scan for scan in scans if not scan.is_beyond]
    images, levels = [], []
    for number in torch.randint(len(abdomens), [count]):
        scan = abdomens[number]
        is_target = (scan.levels > VERTEBRAE[TARGETS[0]] - _MARGIN) & (scan.levels < VERTEBRAE[TARGETS[-1]] + _MARGIN)
        target = _pick(is_target * (1 + 1.5 * (abs(scan.levels - VERTEBRAE[DEFAULT_TARGET]) < 0.6)))
        distance = abs(scan.levels - scan.levels[target])
        is_source = (
            (scan.levels > SOURCE_RANGE[0] - _MARGIN) & (scan.levels < SOURCE_RANGE[1] + _MARGIN) & (distance > 0)
        )
        source = _pick(is_source * np.exp(-distance / 4))
        images.append(scan.on_canvas([source, target], augment.random_positions(mirror=False)))
        misjudged = 0.2 * min(1.0, distance[source]) * float(torch.randn(()))
        levels.append([float(scan.levels[source] + misjudged), float(scan.levels[target])])
    hu, regions = map(torch.cat, zip(*images, strict=True))
    hu = augment.other_protocol(hu, regions)
    return Pairs(
        to_tone(augment.lower_dose(hu[:, :1], 14)),
        regions[:, :1],
        torch.tensor(levels),
        to_tone(hu[:, 1:]),
        regions[:, 1:],
    )


def fixed_pairs(scans: list[StoredScan], target: str = DEFAULT_TARGET) -> Pairs:
    """Every other target vertebra to `target`, as scanned, where a scan holds both."""
    images, levels = [], []
    for scan in scans:
        nearest = {name: int(abs(scan.levels - VERTEBRAE[name]).argmin()) for name in TARGETS}
        held = {name: index for name, index in nearest.items() if abs(scan.levels[index] - VERTEBRAE[name]) < 0.2}
        for name, index in held.items():
            if target in held and name != target:
                images.append(scan.on_canvas([index, held[target]], positions(torch.eye(3))))
                levels.append(scan.levels[[index, held[target]]].tolist())
    hu, regions = map(torch.cat, zip(*images, strict=True))
    return Pairs(to_tone(hu[:, :1]), regions[:, :1], torch.tensor(levels), to_tone(hu[:, 1:]), regions[:, 1:])
