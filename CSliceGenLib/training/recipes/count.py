"""The count network, from the coarse maps and levels of whole scans' slices."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.coarse_maps import MAP_CELLS, MAPS
from CSliceGenLib.generation.description import PROPORTIONS
from CSliceGenLib.levels.count import CountNetwork
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import StoredScan, stored_scans

SCHEDULE = Schedule(steps=2000, learning_rate=2e-3, weight_decay=0.1, steps_a_draw=16)
_LEARNT_LEVELS = (-2.5, 7.5)
_SCANS, _SLICES_A_SCAN = 32, 2 * SCHEDULE.steps_a_draw
_BULK, _NOISE = 0.06, 0.15  # in a whole map and in each cell; they stand in for the people who are missing
_MOST_CHECKED = 30


def _between(scan: StoredScan, highest: float, lowest: float) -> NDArray[np.intp]:
    return np.flatnonzero((scan.levels > highest) & (scan.levels < lowest))


def _examples(chosen: list[tuple[StoredScan, NDArray[np.intp]]]) -> tuple[Tensor, Tensor]:
    maps = np.concatenate([scan["traits"][indices, PROPORTIONS:] for scan, indices in chosen], dtype=np.float16)
    levels = np.concatenate([scan.levels[indices] for scan, indices in chosen])
    return torch.from_numpy(maps).view(-1, len(MAPS), MAP_CELLS), torch.from_numpy(levels).float()


def train(run: Run) -> None:
    training, held_out = stored_scans(run)
    known = [(scan, _between(scan, *_LEARNT_LEVELS)) for scan in training]
    weights = torch.tensor([min(len(indices), 20.0) for _, indices in known], dtype=torch.float32)
    network = CountNetwork()

    def draw() -> tuple[Tensor, Tensor]:
        chosen = [known[number] for number in torch.multinomial(weights, _SCANS, replacement=True)]
        return _examples([(scan, at[torch.randint(len(at), [_SLICES_A_SCAN]).numpy()]) for scan, at in chosen])

    def losses(maps: Tensor, levels: Tensor) -> dict[str, Tensor]:
        maps = maps.float()
        varied = maps * (1 + _BULK * torch.randn_like(maps[..., :1])) + _NOISE * torch.randn_like(maps)
        return {"level": functional.smooth_l1_loss(network(varied), levels, beta=0.4)}

    def review(averaged: CountNetwork) -> Review:
        if not held_out:
            return Review({}, [])
        maps, levels = _examples([(scan, _between(scan, -0.5, 5.5)) for scan in held_out[:_MOST_CHECKED]])
        return Review({"level": float((averaged(maps.to(run.device).float()).cpu() - levels).abs().mean())}, [])

    network.usual[:] = torch.cat([draw()[0] for _ in range(2)]).float().mean(dim=0)
    fit("count", network, draw, losses, review, run, SCHEDULE)
