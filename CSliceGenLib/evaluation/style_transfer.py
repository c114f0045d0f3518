"""`cslicegen stylize`: the tensor-train paper's experiment, which sets the compressed loss beside the dense one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image, ImageOps
from skimage import data
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.evaluation.metrics import similarity
from CSliceGenLib.files import staged
from CSliceGenLib.training.losses.tensor_train import decompose, gram
from CSliceGenLib.training.losses.vgg import Vgg

# The 10th, then the 1st, 3rd, 5th, 9th and 13th convolution of VGG-19. VGG-16 has layers of the same names.
_CONTENT_LAYER = "relu4_2"
_STYLE_LAYERS = ("relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1")
_LAYERS = (_CONTENT_LAYER, *_STYLE_LAYERS)
_CONTENT_WEIGHT = 1e-6
# Public domain or CC0, and bundled with scikit-image.
_EXPERIMENTS = (("astronaut", "immunohistochemistry"), ("chelsea", "gravel"), ("coffee", "grass"), ("rocket", "brick"))

Loss = Callable[[Tensor], Tensor]
Experiment = tuple[str, Image.Image, Image.Image]


@dataclass(frozen=True)
class Settings:
    size: int
    steps: int
    learning_rate: float
    budget: float


def bundled_experiments() -> Iterator[Experiment]:
    for content, style in _EXPERIMENTS:
        yield content, Image.fromarray(getattr(data, content)()), Image.fromarray(getattr(data, style)())


def own_experiment(content: Path, style: Path) -> Experiment:
    try:
        return content.stem, Image.open(content).convert("RGB"), Image.open(style).convert("RGB")
    except Image.DecompressionBombError as error:
        raise RefusedError("the picture is too large") from error


def _optimised(vgg: Vgg, start: Tensor, losses: list[Loss], settings: Settings, label: str) -> Tensor:
    image = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([image], settings.learning_rate)
    for _ in trange(settings.steps, desc=label, leave=False, disable=None):
        content, *styles = (loss(maps[0]) for loss, maps in zip(losses, vgg(image, _LAYERS), strict=True))
        optimiser.zero_grad()
        (content + torch.stack(styles).sum() / _CONTENT_WEIGHT).backward()
        optimiser.step()
        image.data.clamp_(0, 1)
    return image.detach()


def _gram_loss(target: Tensor, features: Tensor) -> Tensor:
    return (gram(features) - target).square().sum()


def transfer(vgg: Vgg, experiment: Experiment, settings: Settings) -> tuple[dict[str, float], Image.Image]:
    """The figures, and a strip of content, style, and the results of the compressed and the dense loss."""
    name, *pictures = experiment
    squares = (np.array(ImageOps.fit(picture.convert("RGB"), (settings.size,) * 2)) for picture in pictures)
    content, style = (torch.from_numpy(square).permute(2, 0, 1)[None].to(vgg.mean.device) / 255 for square in squares)
    (content_map,), style_maps = vgg(content, [_CONTENT_LAYER]), vgg(style, _STYLE_LAYERS)
    kept = decompose(content_map[0], settings.budget)
    styles = [decompose(maps[0], settings.budget, "style") for maps in style_maps]
    compressed: list[Loss] = [kept.feature_loss, *(train.style_loss for train in styles)]
    dense: list[Loss] = [partial(functional.mse_loss, target=content_map[0])]
    dense += [partial(_gram_loss, gram(maps[0])) for maps in style_maps]
    ours = _optimised(vgg, content, compressed, settings, f"{name}, compressed")
    reference = _optimised(vgg, content, dense, settings, f"{name}, dense")
    trains = [kept, *styles]
    figures = similarity(ours, reference) | {
        "rate": sum(train.numbers for train in trains) / sum(train.dense_numbers for train in trains),
        "content_psnr": similarity(content, reference)["psnr"],
    }
    strip = torch.cat([content, style, ours, reference], dim=3)[0].permute(1, 2, 0)
    return figures, Image.fromarray((255 * strip).round().byte().cpu().numpy())


def stylize(vgg: Vgg, experiments: list[Experiment], settings: Settings, output: Path) -> str:
    """Writes each experiment's strip, and returns the paper's Table 2 as Markdown."""
    rows = {}
    for experiment in experiments:
        rows[experiment[0]], strip = transfer(vgg, experiment, settings)
        with staged(output / f"{experiment[0]}.stylized.png") as draft:
            strip.save(draft)
    rows["Average"] = {key: fmean(row[key] for row in rows.values()) for key in next(iter(rows.values()))}
    lines = [
        "| Experiment | SSIM (%) | PSNR (dB) | M (%) | PSNR of the unstyled content (dB) |",
        "|---|---|---|---|---|",
    ]
    for name, row in rows.items():
        values = (100 * row["ssim"], row["psnr"], 100 * row["rate"], row["content_psnr"])
        lines.append(" | ".join(["", name, *(f"{value:.2f}" for value in values), ""]).strip())
    return "\n".join(lines)
