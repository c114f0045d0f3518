"""The training loop that the recipes share: schedule, mixed precision, averaged weights and resuming."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from CSliceGenLib.choices import DEFAULT_BACKBONE
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged
from CSliceGenLib.networks.weights import Network, load_weights, placed, save_weights

_STEPS_BETWEEN_CHECKPOINTS = 250


@dataclass(frozen=True)
class Run:
    """What `cslicegen train` was asked for."""

    data: Path
    models: Path
    device: torch.device
    steps: int | None = None
    hold_out: int = 0
    start_from: Path | None = None
    seed: int = 0
    backbone: str = DEFAULT_BACKBONE

    @property
    def work(self) -> Path:
        return self.models / "work"


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.05
    betas: tuple[float, float] = (0.9, 0.99)


def _has_fast_bfloat16(device: torch.device) -> bool:
    return (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )


def _running_average(averages: list[Tensor], values: list[Tensor], count: Tensor) -> None:
    weight = max(0.004, 5 / (5 + float(count)))
    for average, value in zip(averages, values, strict=True):
        average.copy_(average.lerp(value, weight) if average.is_floating_point() else value)


def fit(
    name: str,
    network: Network,
    draw: Callable[[], Sequence[Tensor]],
    losses: Callable[..., dict[str, Tensor]],
    run: Run,
    schedule: Schedule,
    *,
    helpers: Sequence[nn.Module] = (),
    validate: Callable[[Network], dict[str, float]] | None = None,
) -> None:
    """Minimises the sum of `losses(*draw())` and keeps the running average of `network` in the model folder.

    `helpers`, such as a critic, are trained and checkpointed with it but not shipped.
    """
    steps = run.steps or schedule.steps
    if run.start_from:
        load_weights(network, run.start_from, name)
    trained = placed(nn.ModuleList([network, *helpers]), run.device).train()
    average = AveragedModel(network, multi_avg_fn=_running_average, use_buffers=True).eval()  # type: ignore[arg-type]
    optimiser = torch.optim.AdamW(
        trained.parameters(), betas=schedule.betas, weight_decay=schedule.weight_decay, fused=True
    )
    stateful: dict[str, nn.Module | torch.optim.Optimizer] = {
        "trained": trained,
        "average": average,
        "optimiser": optimiser,
    }
    checkpoint, settings = run.work / f"{name}.checkpoint", {"seed": run.seed, "hold_out": run.hold_out}
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, run.device, weights_only=True)
        if saved["settings"] != settings:
            raise RefusedError(
                f"{checkpoint} was made with {saved['settings']}: repeat those, or train into another folder"
            )
        first = saved["step"]
        for key, part in stateful.items():
            part.load_state_dict(saved[key])

    peak_rate = schedule.learning_rate * (0.3 if run.start_from else 1)
    recent: dict[str, list[float]] = defaultdict(list)
    for step in tqdm(range(first, steps), name, initial=first, total=steps, disable=None):
        torch.manual_seed(run.seed * 10_000_019 + step)  # a resumed run draws the batches that it would have drawn
        optimiser.param_groups[0]["lr"] = peak_rate * min(
            (step + 1) / 100, 0.51 + 0.49 * math.cos(math.pi * step / steps)
        )
        batch = [tensor.to(run.device) for tensor in draw()]
        with torch.autocast(run.device.type, torch.bfloat16, enabled=_has_fast_bfloat16(run.device)):
            terms = losses(*batch)
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        for part in trained:
            nn.utils.clip_grad_norm_(part.parameters(), 2.0)
        optimiser.step()
        average.update_parameters(network)
        for key, value in terms.items():
            recent[key].append(value.item())

        done = step + 1
        if done % _STEPS_BETWEEN_CHECKPOINTS == 0 or done == steps:
            save_weights(average.module, run.models, name)
            with staged(checkpoint) as path:
                states = {key: part.state_dict() for key, part in stateful.items()}
                torch.save({"format_version": 1, "step": done, "settings": settings, **states}, path)
            figures = {key: sum(values) / len(values) for key, values in recent.items()}
            if validate and run.hold_out:
                with torch.inference_mode():
                    figures |= validate(cast(Network, average.module))
            tqdm.write(f"{name} {done}/{steps}: " + ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
            recent.clear()
