"""C-SliceGen as published: a conditional VAE for one target level, with a WGAN-GP critic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.generation.paper import LATENT, SHAPE, PaperGenerator, encoder, field_to_slice, windowed
from CSliceGenLib.levels.registration import most_informative
from CSliceGenLib.levels.scale import target_level
from CSliceGenLib.networks.canvas import positions, sample, to_tone
from CSliceGenLib.networks.weights import load_weights
from CSliceGenLib.training.loop import Review, Schedule, fit
from CSliceGenLib.training.losses.perceptual import perceptual_loss
from CSliceGenLib.training.pairs import is_source, pick
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import StoredScan, abdomens, stored_scans

SCHEDULE = Schedule(20000, 1e-4, weight_decay=1e-4, betas=(0.9, 0.999), fine_tuning_share=0.1, is_plain=True)
_BATCH = 8
_PENALTY_WEIGHT = 10.0
_CRITIC_PACE = {"lr": 1e-4, "betas": (0.0, 0.9)}  # WGAN-GP's own; it must keep ahead of the generator
_NEAR_ENOUGH = 0.3
_MOST_CHECKED = 24


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """From the standard normal, for each code. The paper's equation 3 prints its negative."""
    return 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=1)


def critic_loss(critic: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor) -> Tensor:
    """WGAN-GP. The paper's equation 2 prints the wrong sign for the real images' score."""
    between = torch.lerp(real, fake, torch.rand(len(real), 1, 1, 1).to(real.device)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
    return critic(fake).float().mean() - critic(real).float().mean() + _PENALTY_WEIGHT * penalty


def _random_pose() -> Tensor:
    """The paper's shift, rotation and flip."""
    turn, right, down, flip = 2 * torch.rand(4) - 1
    cos, sin, side = float((0.17 * turn).cos()), float((0.17 * turn).sin()), 1 if flip > 0 else -1
    return torch.tensor([[side * cos, -sin, 0.1 * right], [side * sin, cos, 0.1 * down], [0, 0, 1]])


def _images(scan: StoredScan, indices: list[int], pose: Tensor) -> Tensor:
    return windowed(scan.sampled(indices, positions(field_to_slice(scan.frame(indices[0])) @ pose, SHAPE))[0])


def _targets(scans: list[StoredScan], run: Run) -> dict[StoredScan, int]:
    """The one target slice of each scan that reaches the level. Registration takes the first scan's as reference."""
    misses = {scan: abs(scan.levels - target_level(run.target)) for scan in scans}
    targets = {scan: int(miss.argmin()) for scan, miss in misses.items() if miss.min() < _NEAR_ENOUGH}
    if run.selector == "bpr" or not targets:
        return targets

    def tone(scan: StoredScan, index: int) -> Tensor:
        return to_tone(scan.on_canvas([index], positions(torch.eye(3)))[0])

    reference = tone(*next(iter(targets.items())))
    return {
        scan: most_informative(reference, ((index, tone(scan, index)) for index in range(len(scan.levels))))
        for scan in tqdm(targets, "registering", disable=None)
    }


def train(run: Run) -> None:
    training, held_out = stored_scans(run)
    targets = _targets(abdomens([*training, *held_out]), run)
    scans, checks = ([scan for scan in group if scan in targets] for group in (training, held_out))
    if not scans:
        raise RefusedError(f"no scan in {run.data} reaches {run.target}")
    generator, encode_target = PaperGenerator(target_level(run.target)), encoder(2 * LATENT)
    critic = encoder(1, is_normalised=False)  # the gradient penalty through a normalisation would double a step's time
    if run.start_from and load_weights(PaperGenerator(), run.start_from, "paper").goal != generator.goal:
        raise RefusedError(f"the model in {run.start_from} was trained for another target than {run.target}")
    perceptual = perceptual_loss(run)

    def draw() -> tuple[Tensor, ...]:
        chosen = [(scans[number], _random_pose()) for number in torch.randint(len(scans), [run.batch or _BATCH])]
        pairs = torch.cat(
            [_images(scan, [pick(1.0 * is_source(scan.levels)), targets[scan]], pose) for scan, pose in chosen]
        )
        if not perceptual:
            return pairs.split(1, dim=1)
        plain = torch.cat([_images(scan, [targets[scan]], torch.eye(3)) for scan, _ in chosen])
        return *pairs.split(1, dim=1), plain, torch.cat([positions(pose.inverse(), SHAPE) for _, pose in chosen])

    def losses(source: Tensor, target: Tensor, *plain_and_place: Tensor) -> dict[str, Tensor]:
        condition = generator.encode(source).float()
        mean, log_variance = encode_target(target).float().chunk(2, dim=1)
        posterior, prior = mean + (0.5 * log_variance).exp() * torch.randn_like(mean), torch.randn_like(mean)
        fake = generator.decode(condition.repeat(2, 1), torch.cat([posterior, prior]))
        rebuilt, generated = fake.chunk(2)
        terms = {
            "reconstruction": functional.l1_loss(rebuilt, target),
            "generation": functional.l1_loss(generated, target),
            "divergence": divergence(mean, log_variance).mean() / target[0].numel(),  # per pixel, as the two above
        }
        if run.beta:
            terms["adversarial"] = -run.beta * critic.requires_grad_(False)(fake).float().mean()
            terms["critic"] = critic_loss(critic.requires_grad_(True), target.repeat(2, 1, 1, 1), fake.detach())
        if perceptual:
            plain, unposed = plain_and_place
            terms["perceptual"] = run.perceptual * perceptual(plain + sample(generated - target, unposed), plain)
        return terms

    def review(kept: PaperGenerator) -> Review:
        shown = checks[:_MOST_CHECKED] or scans[:4]
        pairs = [_images(scan, [int(np.argmin(abs(scan.levels - 1))), targets[scan]], torch.eye(3)) for scan in shown]
        source, target = torch.cat(pairs).to(run.device).split(1, dim=1)
        made = kept.decode(kept.encode(source), torch.randn(len(source), LATENT).to(run.device))
        figures = {"generation": float(functional.l1_loss(made, target))} if checks else {}
        return Review(figures, [2 * image - 1 for image in (source, made, target)])

    own_pace: dict[nn.Module, dict[str, Any]] = {critic: _CRITIC_PACE} if run.beta else {}
    fit("paper", generator, draw, losses, review, run, SCHEDULE, helpers=[encode_target], own_pace=own_pace)
