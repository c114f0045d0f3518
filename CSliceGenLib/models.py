"""The trained models of one folder, loaded onto a device."""

from dataclasses import dataclass
from pathlib import Path

import torch

from CSliceGenLib.composition.outliner import Outliner
from CSliceGenLib.generation.areas import AreaModel
from CSliceGenLib.generation.generator import Generator, LayoutGenerator
from CSliceGenLib.generation.layout import LayoutNetwork
from CSliceGenLib.generation.painter import PainterNetwork
from CSliceGenLib.generation.paper import PaperGenerator
from CSliceGenLib.generation.reshaping import ShapeModel
from CSliceGenLib.levels.reader import LevelReader
from CSliceGenLib.networks.inference import loader
from CSliceGenLib.networks.weights import load_weights, weights_digest, weights_path
from CSliceGenLib.resources import MODEL_NAMES, PAPER_MODEL_NAMES


@dataclass(frozen=True, eq=False)
class Models:
    outliner: Outliner
    level: LevelReader
    generator: Generator
    version: str
    """A digest of the weight files."""

    @classmethod
    def load(cls, folder: Path, device: torch.device, *, float32: bool) -> "Models":
        loaded = loader(folder, device, float32=float32)
        outliner = Outliner.load(loaded)
        level = LevelReader.load(loaded, outliner.regions)
        generator: Generator
        if weights_path(folder, "paper").exists():
            names, generator = PAPER_MODEL_NAMES, loaded(PaperGenerator(), "paper")
        else:
            networks = loaded(LayoutNetwork(), "layout"), loaded(PainterNetwork(), "painter")
            shape, areas = load_weights(ShapeModel(), folder, "shape"), load_weights(AreaModel(), folder, "areas")
            names, generator = MODEL_NAMES, LayoutGenerator(shape, *networks, areas)
        return cls(outliner, level, generator, weights_digest(folder, names)[:12])
