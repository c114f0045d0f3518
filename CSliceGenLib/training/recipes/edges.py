"""The edge network, from the labelled slices at their own resolution, wherever the region network is in doubt."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.edges import Border, EdgeNetwork, in_doubt
from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.regions import RegionNetwork
from CSliceGenLib.networks.canvas import FramedSlice, sample
from CSliceGenLib.networks.inference import loader
from CSliceGenLib.networks.weights import weights_digest
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import Row, StoredScan, stored_slices

SCHEDULE = Schedule(steps=5000, learning_rate=6e-3, weight_decay=0.02, steps_a_draw=48)
_SLICES, _POINTS_A_SLICE = 48, 32 * SCHEDULE.steps_a_draw
_NOISE_HU = 12.0
_MOST_CHECKED = 48


def train(run: Run) -> None:
    coarse, network = loader(run.models, run.device)(RegionNetwork(), "regions"), EdgeNetwork()

    @torch.inference_mode()
    def doubts(framed: FramedSlice, regions: LabelMap) -> Row:
        """Each doubtful pixel twice: as scanned, and as at a lower dose."""
        chances = coarse.probabilities(framed).cpu()
        at = framed.slice_on_canvas(chances.device)
        doubtful = in_doubt(sample(chances, at)[0, Region.MUSCLE_WALL])
        noise_hu = _NOISE_HU * np.random.default_rng(0).standard_normal(regions.shape, np.float32)
        noisy = replace(framed, axial=framed.axial.with_hu(framed.axial.hu + noise_hu))
        evidence = [Border.of(chances, one).evidence(at[0, doubtful]) for one in (framed, noisy)]
        return {"evidence": torch.cat(evidence).half().numpy(), "truth": np.tile(regions[doubtful.numpy()], 2)}

    slices, held_out = stored_slices(run, f"edges{weights_digest(run.models, ['regions'])}", doubts)
    sizes = torch.tensor([float(one["truth"].size) for one in slices])

    def examples(chosen: list[StoredScan], count: int) -> list[Tensor]:
        picks = [(one, torch.randint(one["truth"].size, [count]).numpy()) for one in chosen]
        evidence, truth = (
            np.concatenate([one[name][0, rows] for one, rows in picks]) for name in ("evidence", "truth")
        )
        return [torch.from_numpy(evidence).float(), torch.from_numpy(truth).long()]

    def draw() -> list[Tensor]:
        return examples([slices[number] for number in torch.multinomial(sizes, _SLICES, True)], _POINTS_A_SLICE)

    def losses(evidence: Tensor, truth: Tensor) -> dict[str, Tensor]:
        return {"entropy": functional.cross_entropy(network(evidence), truth)}

    def review(averaged: EdgeNetwork) -> Review:
        if not held_out:
            return Review({}, [])
        evidence, truth = (one.to(run.device) for one in examples(held_out[:_MOST_CHECKED], 2000))
        scores = {"share right": averaged(evidence), "share right without it": evidence[:, : len(Region)]}
        return Review({key: float((one.argmax(dim=1) == truth).float().mean()) for key, one in scores.items()}, [])

    fit("edges", network, draw, losses, review, run, SCHEDULE)
