"""The layout network, from pairs of levels."""

from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.materials import material_maps
from CSliceGenLib.generation.layout import LayoutNetwork
from CSliceGenLib.networks.unet import enlarged
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.pairs import Pairs, augmented_pairs, fixed_pairs, random_choices
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import stored_scans

SCHEDULE = Schedule(steps=1500, learning_rate=6e-3, weight_decay=0.1, uses_muon=True)
_BATCH = 8


def _losses(network: LayoutNetwork, pairs: Pairs) -> dict[str, Tensor]:
    layout = network(pairs.source, pairs.source_regions, pairs.levels)
    tone, materials = functional.avg_pool2d(pairs.target, 2), material_maps(pairs.target, pairs.target_regions)
    chances = layout.expected[:, 1:]
    return {
        "materials": -(materials * (chances + 1e-4).log()).sum(dim=1).mean(),
        "tone": 2 * functional.l1_loss(layout.expected[:, :1], tone),
        "areas": 2 * (chances - materials).mean(dim=(2, 3)).abs().sum(dim=1).mean(),
    }


def train(run: Run) -> None:
    scans, held_out = stored_scans(run)
    network = LayoutNetwork()

    def review(averaged: LayoutNetwork) -> Review:
        pairs = fixed_pairs(held_out, scans, run.device)
        figures = {key: float(value) for key, value in _losses(averaged, pairs).items()} if held_out else {}
        expected = enlarged(averaged(*pairs[:3]).expected[:, :1], pairs.source)
        return Review(figures, [pairs.source, expected, pairs.target])

    def draw() -> Pairs:
        return augmented_pairs(random_choices(scans, run.batch or _BATCH))

    fit("layout", network, draw, lambda *batch: _losses(network, Pairs(*batch)), review, run, SCHEDULE)
