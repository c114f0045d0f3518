"""The first three stages of ResNet-18 for one grey channel, named so that ImageNet weights load."""

from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (64, 128, 256)


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return change.add_(self.downsample(features)).relu_()


class ResNetTrunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, WIDTHS[0], 7, 2, 3, bias=False), nn.BatchNorm2d(WIDTHS[0])
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(inputs, width), _Block(width, width))
            for inputs, width in zip((WIDTHS[0], *WIDTHS), WIDTHS, strict=False)
        )

    def forward(self, tone: Tensor) -> list[Tensor]:
        """Feature maps at a quarter, an eighth and a sixteenth of the canvas."""
        features = functional.max_pool2d(self.bn1(self.conv1(2 * tone.to(self.conv1.weight.dtype))), 3, 2, 1).relu_()
        return [features := stage(features) for stage in (self.layer1, self.layer2, self.layer3)]
