"""The painter, against a critic, on the layouts of the trained layout network."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.generation.layout import LayoutNetwork
from CSliceGenLib.generation.painter import NOISE_SHAPE, PainterNetwork
from CSliceGenLib.networks.canvas import to_tone
from CSliceGenLib.networks.resnet import ResNetTrunk
from CSliceGenLib.networks.weights import load_weights, placed
from CSliceGenLib.training.backbone import load_backbone
from CSliceGenLib.training.critic import Critic
from CSliceGenLib.training.loop import Run, Schedule, fit
from CSliceGenLib.training.pairs import random_pairs
from CSliceGenLib.training.slice_store import stored_scans

SCHEDULE = Schedule(steps=12000, learning_rate=1e-3, weight_decay=0.01, betas=(0.5, 0.99))
_BATCH = 6


def _mean(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack([term.float().mean() for term in terms]).mean()


def _lean_share(tone: Tensor) -> Tensor:
    """How much of each neighbourhood is denser than fat."""
    return functional.avg_pool2d(torch.sigmoid(20 * (tone - float(to_tone(torch.tensor(-30.0))))), 8)


def train(run: Run) -> None:
    scans, _ = stored_scans(run)
    layout_network = placed(load_weights(LayoutNetwork(), run.models, "layout"), run.device)
    trunk = placed(load_backbone(ResNetTrunk(), run.backbone), run.device).eval().requires_grad_(False)
    painter, critic = PainterNetwork(), Critic()

    def losses(source: Tensor, source_regions: Tensor, levels: Tensor, target: Tensor, _: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            layout = layout_network(source, source_regions, levels)
            real = [target, *trunk(target)]
        tone = painter(source, layout, levels, torch.randn(_BATCH, *NOISE_SHAPE).to(run.device)).tone
        made = [tone, *trunk(tone)]
        realism = _mean(functional.softplus(-scores) for scores in critic.requires_grad_(False)(made))
        judged = critic.requires_grad_(True)(
            [torch.cat([true, false.detach()]) for true, false in zip(real, made, strict=True)]
        )
        return {
            "tone": 6 * functional.l1_loss(tone, target),
            "lean": 6 * functional.mse_loss(_lean_share(tone), _lean_share(target)),
            "features": 3 * _mean((false - true).abs() for true, false in zip(real[1:], made[1:], strict=True)),
            "realism": 0.5 * realism,
            "critic": _mean(
                functional.softplus(-scores[:_BATCH]) + functional.softplus(scores[_BATCH:]) for scores in judged
            ),
        }

    fit("painter", painter, lambda: random_pairs(scans, _BATCH), losses, run, SCHEDULE, helpers=[critic])
