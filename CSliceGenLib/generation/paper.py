"""C-SliceGen as published (Yu et al., MICCAI 2022): the slice is squeezed into a code, and one target drawn from it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.outliner import Outliner
from CSliceGenLib.generation.generator import Generated, Journey
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample, sample_hu
from CSliceGenLib.scan.slices import AIR_HU

WINDOW_HU = (-125.0, 275.0)
SHAPE = (256, 256)
LATENT = 128
_WIDTHS = (1, 32, 64, 128, 256, 256, 256)  # the paper gives none
_AIR_BELOW = 0.015


def windowed(hu: Tensor) -> Tensor:
    return (hu.clamp(*WINDOW_HU) - WINDOW_HU[0]) / (WINDOW_HU[1] - WINDOW_HU[0])


def field_to_slice(canvas_to_slice: Tensor) -> Tensor:
    """The paper looks at the whole field of view. Only its way up is taken from the canvas."""
    return torch.block_diag(functional.normalize(canvas_to_slice[:2, :2], dim=0), torch.ones(1, 1))


def encoder(outputs: int, *, is_normalised: bool = True) -> nn.Sequential:
    stages = [
        nn.Sequential(
            nn.Conv2d(fine, coarse, 4, 2, 1),
            nn.GroupNorm(4, coarse) if is_normalised else nn.Identity(),
            nn.LeakyReLU(0.2, inplace=True),
        )
        for fine, coarse in pairwise(_WIDTHS)
    ]
    return nn.Sequential(*stages, nn.Conv2d(_WIDTHS[-1], outputs, 4), nn.Flatten())


class PaperGenerator(nn.Module):
    """The condition's encoder and the decoder. The target's encoder and the critic are needed only in training."""

    goal: Tensor

    def __init__(self, goal: int = 0) -> None:
        super().__init__()
        self.register_buffer("goal", torch.tensor(goal))
        self.encode = encoder(LATENT)
        stages = [
            nn.Sequential(nn.BatchNorm2d(coarse), nn.ReLU(inplace=True), nn.ConvTranspose2d(coarse, fine, 4, 2, 1))
            for coarse, fine in pairwise(_WIDTHS[::-1])
        ]
        self.decoder = nn.Sequential(nn.ConvTranspose2d(2 * LATENT, _WIDTHS[-1], 4), *stages)

    @property
    def only_target(self) -> int:
        return int(self.goal)

    def decode(self, condition: Tensor, latent: Tensor) -> Tensor:
        return self.decoder(torch.cat([condition, latent], dim=1)[..., None, None]).float().sigmoid()

    @torch.inference_mode()
    def generate(self, framed: FramedSlice, acquired: MeasuredSlice, journey: Journey, outliner: Outliner) -> Generated:
        device, field = self.goal.device, field_to_slice(framed.canvas_to_slice)
        source = windowed(sample_hu(torch.from_numpy(framed.coarse_hu)[None, None], positions(field, SHAPE)))
        prior = torch.randn(1, LATENT, generator=torch.Generator().manual_seed(journey.sample))
        made = self.decode(self.encode(source.to(device)), prior.to(device)).cpu()
        # The window's floor is both air and the darkest fat; only air is flat there.
        is_air = functional.avg_pool2d(made, 3, 1, 1) < _AIR_BELOW
        hu = torch.where(is_air, AIR_HU, WINDOW_HU[0] + made * (WINDOW_HU[1] - WINDOW_HU[0]))
        axial = framed.axial.with_hu(
            sample(hu, positions(field.inverse(), framed.axial.hu.shape)).round()[0, 0].numpy()
        )
        return Generated(MeasuredSlice(axial, outliner.outline(FramedSlice.of(axial)), acquired.ranges))
