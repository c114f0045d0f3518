"""The person's shape at the target level, forecast from the slice's own shape and proportions."""

import numpy as np
import torch

from CSliceGenLib.generation.description import PROPORTIONS, Description
from CSliceGenLib.generation.shape import HARMONIC, NUMBERS, Shape
from CSliceGenLib.generation.trend import Trend
from CSliceGenLib.scan.slices import Floats

_FADING = 0.016  # chosen by cross-validation


def shape_traits(traits: Floats, numbers: Floats) -> Floats:
    return np.concatenate([traits[..., :PROPORTIONS], numbers], axis=-1)


class ShapeModel(Trend):
    def __init__(self) -> None:
        super().__init__(PROPORTIONS + NUMBERS, NUMBERS)

    def numbers(self, traits: Floats, sources: Floats, goal: int) -> Floats:
        """The finer a bulge, such as a rib's or an iliac wing's, the sooner it fades along the spine."""
        fading = np.exp(-_FADING * abs(sources - goal)[:, None] * np.square(HARMONIC))
        return fading * traits[:, PROPORTIONS:] + self.changes(traits, sources, goal)

    def forecast(self, description: Description, source: float, goal: int) -> Shape:
        """On the source's canvas."""
        traits = shape_traits(description.traits, description.shape.numbers.numpy())
        return Shape(torch.from_numpy(self.numbers(traits[None], np.array([source]), goal)[0]).float())
