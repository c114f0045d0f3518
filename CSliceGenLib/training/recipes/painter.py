"""The painter, against a critic, on the layouts of the trained layout network."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.materials import material_maps
from CSliceGenLib.generation.layout import Layout, LayoutNetwork, visceral_share
from CSliceGenLib.generation.painter import NOISE_SHAPE, PainterNetwork
from CSliceGenLib.networks.inference import frozen, loader
from CSliceGenLib.networks.resnet import ResNetTrunk
from CSliceGenLib.networks.weights import placed
from CSliceGenLib.training.augment import undone
from CSliceGenLib.training.backbone import load_resnet
from CSliceGenLib.training.critic import Critic
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.losses.organs import haze, lean_share, misplaced_lean
from CSliceGenLib.training.losses.perceptual import perceptual_loss
from CSliceGenLib.training.pairs import Pairs, PlainTargets, augmented_pairs, fixed_pairs, plain_targets, random_choices
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import stored_scans

SCHEDULE = Schedule(steps=12000, learning_rate=2e-3, betas=(0.5, 0.99), fine_tuning_share=0.35, uses_muon=True)
_CRITIC_PACE = {"lr": 1e-3}
_BATCH = 6


def _mean(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack([term.float().mean() for term in terms]).mean()


def train(run: Run) -> None:
    scans, held_out = stored_scans(run)
    layout_network = loader(run.models, run.device)(LayoutNetwork(), "layout")
    trunk = placed(frozen(load_resnet(ResNetTrunk(), run.resnet)), run.device)
    painter, critic, perceptual = PainterNetwork(), Critic(), perceptual_loss(run)

    def draw() -> tuple[Tensor, ...]:
        choices = random_choices(scans, run.batch or _BATCH)
        return *augmented_pairs(choices), *(plain_targets(choices) if perceptual else ())

    @torch.no_grad()
    def laid_out(pairs: Pairs) -> Layout:
        """Given the true amount of fat, the painter learns to paint as much as it is told."""
        layout = layout_network(pairs.source, pairs.source_regions, pairs.levels)
        return layout.with_visceral_fat(visceral_share(material_maps(pairs.target, pairs.target_regions)))

    def paint(network: PainterNetwork, pairs: Pairs, layout: Layout) -> Tensor:
        noise = torch.randn(len(pairs.source), *NOISE_SHAPE).to(run.device)
        return network(pairs.source, layout, pairs.levels, noise).tone

    def losses(*batch: Tensor) -> dict[str, Tensor]:
        pairs = Pairs(*batch[: len(Pairs._fields)])
        layout = laid_out(pairs)
        tone, target, goals = paint(painter, pairs, layout), pairs.target, pairs.levels[:, 1]
        made, real = [tone, *trunk(tone)], [target, *trunk(target)]
        realism = _mean(functional.softplus(-scores) for scores in critic.requires_grad_(False)(made, goals))
        both = [torch.cat([true, false.detach()]) for true, false in zip(real, made, strict=True)]
        judged = [scores.chunk(2) for scores in critic.requires_grad_(True)(both, goals.repeat(2))]
        too_lean = lean_share(tone) - lean_share(target)
        terms = {
            "tone": 6 * functional.l1_loss(tone, target),
            "lean": 6 * too_lean.square().mean(),
            "lean in all": 3 * too_lean.mean(dim=(2, 3)).abs().mean(),
            "lean as laid out": 4 * misplaced_lean(tone, layout),
            "haze": 12 * (haze(tone, layout) - haze(target, layout)).abs().mean(),
            "features": 3 * _mean((false - true).abs() for true, false in zip(real[1:], made[1:], strict=True)),
            "realism": 0.3 * realism,
            "critic": _mean(functional.softplus(-true) + functional.softplus(false) for true, false in judged),
        }
        if perceptual:
            plain = PlainTargets(*batch[len(pairs) :])
            # Only the error is moved back, so that the change of contrast is undone along with the posture.
            unaugmented = plain.tone + undone(tone - target, plain.drawn_at)
            terms["perceptual"] = run.perceptual * perceptual((unaugmented + 1) / 2, (plain.tone + 1) / 2)
        return terms

    def review(averaged: PainterNetwork) -> Review:
        pairs = fixed_pairs(held_out, scans, run.device)
        tone = paint(averaged, pairs, laid_out(pairs))
        figures = {"tone": float(6 * functional.l1_loss(tone, pairs.target))} if held_out else {}
        return Review(figures, [pairs.source, tone, pairs.target])

    fit("painter", painter, draw, losses, review, run, SCHEDULE, own_pace={critic: _CRITIC_PACE})
