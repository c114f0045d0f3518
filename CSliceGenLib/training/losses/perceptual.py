"""The compressed perceptual loss, as the generator recipes use it."""

from pathlib import Path

import torch
from torch import Tensor

from CSliceGenLib.networks.weights import placed
from CSliceGenLib.training.losses.feature_cache import FeatureCache
from CSliceGenLib.training.losses.vgg import Vgg
from CSliceGenLib.training.run import Run

LAYERS = ("relu2_2", "relu3_3")
BUDGET = 0.11


class PerceptualLoss:
    def __init__(self, vgg: Vgg, cache_folder: Path, budget: float = BUDGET) -> None:
        self.vgg = vgg
        self.cache = FeatureCache(cache_folder, vgg, LAYERS, budget)

    def __call__(self, made: Tensor, targets: Tensor) -> Tensor:
        """Both run from 0 to 1. Cached features cannot follow augmentation, so the caller undoes it on `made`."""
        maps = self.vgg(made, LAYERS)
        with torch.autocast(made.device.type, enabled=False):  # the loss is a small difference of large sums
            terms = [
                train.feature_loss(features[number])
                for number, target in enumerate(targets)
                for train, features in zip(self.cache[target], maps, strict=True)
            ]
        return torch.stack(terms).mean()


def perceptual_loss(run: Run) -> PerceptualLoss | None:
    """None if the run gives it no weight."""
    return PerceptualLoss(placed(Vgg(run.vgg), run.device), run.work / "features") if run.perceptual else None
