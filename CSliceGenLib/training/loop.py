"""The training loop that the recipes share: schedule, mixed precision, averaged weights, curves and resuming."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.device import has_fast_bfloat16
from CSliceGenLib.networks.weights import load_weights, placed, save_weights
from CSliceGenLib.training import processes
from CSliceGenLib.training.batches import batches, seed_step
from CSliceGenLib.training.checkpoint import Checkpoint, Parts
from CSliceGenLib.training.optimisers import KernelMuon
from CSliceGenLib.training.run import Run


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.05
    betas: tuple[float, float] = (0.9, 0.99)
    fine_tuning_share: float = 0.3
    steps_a_draw: int = 1
    """Where a step is quicker than handing over its batch, each draw's examples are dealt out to several steps."""
    uses_muon: bool = False
    is_plain: bool = False
    """Adam at one rate, with no warm-up, clipping or averaging of weights."""

    def rate(self, step: int, run: Run) -> float:
        shape = min((step + 1) / 100, 0.51 + 0.49 * math.cos(math.pi * step / (run.steps or self.steps)))
        return self.learning_rate * (self.fine_tuning_share if run.start_from else 1) * (1 if self.is_plain else shape)


class Review(NamedTuple):
    """What a recipe has to show at a checkpoint."""

    held_out: dict[str, float]
    pictures: Sequence[Tensor]
    """Batches of one size from -1 to 1, shown as the rows of one sheet."""


class _Step(nn.ModuleList):
    """The trained networks with their losses as the forward pass, which is what DistributedDataParallel wraps."""

    losses: Callable[..., dict[str, Tensor]]

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        return self.losses(*batch)


def _running_average(averages: list[Tensor], values: list[Tensor], count: Tensor) -> None:
    """torch calls it once for each dtype."""
    if averages[0].is_floating_point():
        torch._foreach_lerp_(averages, values, max(0.004, 5 / (5 + float(count))))
    else:
        torch._foreach_copy_(averages, values)


def fit[Network: nn.Module](
    name: str,
    network: Network,
    draw: Callable[[], Sequence[Tensor]],
    losses: Callable[..., dict[str, Tensor]],
    review: Callable[[Network], Review],
    run: Run,
    schedule: Schedule,
    *,
    helpers: Sequence[nn.Module] = (),
    own_pace: Mapping[nn.Module, dict[str, Any]] | None = None,
    finish: Callable[[Network], None] | None = None,
) -> None:
    """Minimises the sum of `losses(*draw())`, then puts the running average of `network` in the model folder.

    `helpers` are trained and checkpointed with it but not shipped.
    So are those in `own_pace`, such as a critic, which take Adam's settings from there and do not follow the schedule.
    """
    steps, leads = run.steps or schedule.steps, processes.rank() == 0
    if run.start_from:
        load_weights(network, run.start_from, name)
    own_pace = own_pace or {}
    checkpoint = Checkpoint(run.work / f"{name}.checkpoint", run.settings)
    trained = _Step([network, *helpers, *own_pace])
    first = checkpoint.restore({"trained": trained})  # before all else, since a network takes the size of its weights
    placed(trained, run.device).train().losses = losses
    average = AveragedModel(network, multi_avg_fn=_running_average, use_buffers=True).eval()  # type: ignore[arg-type]
    kept = cast(Network, average.module)
    scheduled = nn.ModuleList([network, *helpers]).parameters()
    groups = [{"params": scheduled}, *({"params": part.parameters(), **pace} for part, pace in own_pace.items())]
    optimiser = (torch.optim.Adam if schedule.is_plain else torch.optim.AdamW)(
        groups, betas=schedule.betas, weight_decay=schedule.weight_decay, fused=True
    )
    muon = KernelMuon(network, schedule.weight_decay) if schedule.uses_muon else None
    progress: Parts = {"average": average, "optimiser": optimiser, **({"muon": muon} if muon else {})}
    checkpoint.restore(progress)
    shared = DistributedDataParallel(trained, find_unused_parameters=True) if processes.count() > 1 else trained
    if first and leads:
        tqdm.write(f"{name}: resuming after step {first}")

    recent: dict[str, list[float]] = defaultdict(list)
    drawn = batches(draw, run, range(first, steps), schedule.steps_a_draw)
    waited_s, since = 0.0, time.perf_counter()
    for step in tqdm(range(first, steps), name, initial=first, total=steps, disable=None if leads else True):
        asked = time.perf_counter()
        batch = next(drawn)
        waited_s += time.perf_counter() - asked
        seed_step(run, step)
        optimiser.param_groups[0]["lr"] = schedule.rate(step, run)
        with torch.autocast(run.device.type, torch.bfloat16, enabled=has_fast_bfloat16(run.device)):
            terms = shared(*batch)
        total = torch.stack(list(terms.values())).sum()
        if not total.isfinite():
            raise RefusedError(f"the {name} loss is not a number at step {step}: try another --seed in a new folder")
        optimiser.zero_grad()
        total.backward()
        for part in [] if schedule.is_plain else trained:
            nn.utils.clip_grad_norm_(part.parameters(), 2.0)
        if muon:
            muon.take_step(schedule.rate(step, run))
        optimiser.step()
        if schedule.is_plain:
            average.n_averaged.zero_()  # so that the update copies
        average.update_parameters(network)
        for key, value in terms.items():
            recent[key].append(value.item())

        if (step + 1) % run.checkpoint_every == 0 or step + 1 == steps:
            figures = {key: fmean(values) for key, values in recent.items()}
            figures["share of time waiting for data"] = waited_s / (time.perf_counter() - since)
            if leads:
                checkpoint.save(step + 1, {"trained": trained, **progress})
                with torch.inference_mode():
                    _report(name, step + 1, figures, review(kept), run)
            recent.clear()
            waited_s, since = 0.0, time.perf_counter()
    if leads:
        if finish:
            finish(kept)
        save_weights(kept, run.models, name)


def _report(name: str, step: int, training: dict[str, float], review: Review, run: Run) -> None:
    figures = training | {f"held-out {key}": value for key, value in review.held_out.items()}
    with SummaryWriter(run.work / "curves" / name) as writer:
        for key, value in figures.items():
            writer.add_scalar(f"{name}/{key}", value, step)
        if review.pictures:
            sheet = torch.cat([torch.cat(list(row[:6]), dim=2) for row in review.pictures], dim=1)
            writer.add_image(name, (sheet.cpu().clamp(-1, 1) + 1) / 2, step)
    tqdm.write(f"{name} step {step}: " + ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
