"""Other postures, builds, contrast phases and doses than the training scans have. Randomness is torch's.

Regions lie on the canvas, and the HU that go with them may lie on the fine one.
"""

import math
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region, in_cavity
from CSliceGenLib.generation.disc import REACH
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, positions, sample, to_tone
from CSliceGenLib.networks.unet import enlarged


def uniform(low: float, high: float, count: int) -> Tensor:
    """One value an image, shaped to broadcast over a batch."""
    return low + (high - low) * torch.rand(count, 1, 1, 1)


def sometimes(chance: float, count: int) -> Tensor:
    return torch.rand(count, 1, 1, 1) < chance


def smooth_noise(count: int, channels: int, cells: tuple[int, int]) -> Tensor:
    half = functional.interpolate(
        torch.randn(count, channels, *cells), [side // 8 for side in CANVAS_SHAPE], mode="bicubic"
    )
    return functional.interpolate(half, CANVAS_SHAPE, mode="bilinear")


def _box(images: Tensor, side: int = 3) -> Tensor:
    """The mean of each pixel's square neighbourhood, several times quicker than by pooling."""
    rows, columns = images.shape[2:]
    padded = functional.pad(images, [side // 2] * 4, "replicate")
    down = reduce(torch.add, (padded[:, :, step : step + rows] for step in range(side)))
    return reduce(torch.add, (down[..., step : step + columns] for step in range(side))) / side**2


def random_positions() -> Tensor:
    """The canvas's pixel positions, turned, stretched, shifted, bent and half the time mirrored."""
    turn, wider, deeper, right, down = (2 * torch.rand(5) - 1).tolist()
    cos, sin, aspect = math.cos(0.22 * turn), math.sin(0.22 * turn), CANVAS_SHAPE[1] / CANVAS_SHAPE[0]
    side = -1 if torch.rand(()) < 0.5 else 1
    pose = torch.tensor([[cos, -sin / aspect, 0.03 * right], [sin * aspect, cos, 0.03 * down], [0, 0, 1]])
    stretch = torch.diag(torch.tensor([side * (1 + 0.07 * wider), 1 + 0.07 * deeper, 1]))
    grid = positions(pose @ stretch).permute(0, 3, 1, 2).contiguous()
    # Squeezing the middle against the rim stands for more or less subcutaneous fat.
    build = 0.16 * (2 * torch.rand(()) - 1) * (0.72 - grid.square().sum(dim=1, keepdim=True)).clamp(min=0)
    return (grid * (1 + build) + 0.02 * smooth_noise(1, 2, (4, 5))).permute(0, 2, 3, 1)


def random_disc_positions() -> Tensor:
    """The disc's pixel positions, turned a little and bent, most where the organs are. The rim stays the rim."""
    turn = 0.1 * (2 * float(torch.rand(())) - 1)
    cos, sin = math.cos(turn), math.sin(turn)
    grid = positions(torch.tensor([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])).permute(0, 3, 1, 2).contiguous()
    depth = (1 - REACH**2 * grid.square().sum(dim=1, keepdim=True)).clamp(min=0)
    from_spine = (grid - torch.tensor([0, 0.4])[:, None, None]).square().sum(dim=1, keepdim=True)
    freedom = depth.clamp(max=0.6) * (0.35 + 2 * from_spine).clamp(max=1)
    return (grid + 0.09 * freedom * smooth_noise(1, 2, (4, 5))).permute(0, 2, 3, 1)


def other_protocol(hu: Tensor, regions: Tensor) -> Tensor:
    """Another contrast phase and calibration. Channels are slices of one scan, and change alike."""
    count = len(hu)
    enhancement = (hu - uniform(20, 45, count)).clamp(min=0)
    washed_out = sometimes(0.4, count) * (uniform(0.6, 1.1, count) + 0.15 * smooth_noise(count, 1, (3, 4))).clamp(
        max=0.95
    )
    hu = hu - enhancement * enlarged(_box(in_cavity(regions).float()) * (washed_out + uniform(-0.15, 0.0, count)), hu)
    fatness = (-hu / 100).clamp(0, 1)
    shifted = hu + uniform(-12, 12, count) * fatness + uniform(-12, 8, count) * (1 - fatness)
    return torch.where(hu > -500, shifted, hu)


def fatty_muscle(hu: Tensor, regions: Tensor) -> Tensor:
    """Streaks of fat, up to a whole muscle's replacement, as in old age. A thin fascia stays."""
    count, wall = len(hu), (regions == Region.MUSCLE_WALL).float()
    depth = _box(wall) ** uniform(1, 4, count) * _box(wall, 9)
    backwards = torch.linspace(-1, 1, wall.shape[2])[:, None]
    patches = (0.7 * smooth_noise(count, 1, (4, 5)) + 1.5 * backwards + uniform(-0.8, 0.8, count)).clamp(0, 1.4)
    streaks = 1 + 1.2 * _box(torch.randn_like(wall))
    replaced = (1.3 * depth * wall * patches * streaks).clamp(0, 1) * sometimes(0.35, count)
    return torch.lerp(hu, uniform(-110, -70, count).expand_as(hu), enlarged(replaced, hu))


def fluids(hu: Tensor, regions: Tensor) -> Tensor:
    """Oedema in the subcutaneous fat, and contrast in the bowel: neither is muscle or bone."""
    count = len(hu)

    def patches(region: Region, cells: tuple[int, int]) -> Tensor:
        inside = (regions == region).float()
        return (2 * smooth_noise(count, 1, cells) - 1).clamp(0, 1) * inside * _box(inside) ** 3 * sometimes(0.15, count)

    oedema = patches(Region.SUBCUTANEOUS, (5, 6)) * (uniform(0.3, 0.8, count) + _box(torch.randn(regions.shape)))
    hu = torch.lerp(hu, hu.clamp(min=10), enlarged(oedema.clamp(0, 1), hu))
    contrast = patches(Region.PERITONEAL_CAVITY, (10, 14)) * uniform(50, 300, count)
    return hu + enlarged(contrast, hu) * (hu / 40 + 0.5).clamp(0, 1)


def lower_dose(hu: Tensor, most_noise_hu: float = 22.0) -> Tensor:
    count = len(hu)
    noise = torch.randn_like(hu) * most_noise_hu * uniform(0, 1, count) ** 2
    return hu + noise * (hu > -500)


def other_scanner(hu: Tensor, regions: Tensor) -> Tensor:
    """Another protocol and dose, and a softer or sharper reconstruction, as the networks' tone."""
    fineness = hu.shape[2] / CANVAS_SHAPE[0]  # smaller pixels are noisier, and the same blur spans more of them
    tone = to_tone(lower_dose(other_protocol(hu, regions), 22 * fineness**0.5))
    return torch.lerp(tone, _box(tone), uniform(-0.5, min(1, 0.6 * fineness), len(tone))).clamp(-1, 1)


def undone(images: Tensor, drawn_at: Tensor) -> Tensor:
    """`images` were sampled at `drawn_at`, which is near the identity. Returns them as if sampled at the identity."""
    wanted_at = positions(torch.eye(3, device=images.device), images.shape[2:]).expand_as(drawn_at)
    field, at = drawn_at.permute(0, 3, 1, 2), wanted_at
    for _ in range(10):
        at = at + wanted_at - sample(field, at).permute(0, 2, 3, 1)
    return sample(images, at)
