"""One network for the wall, the cavity, the retroperitoneum and what lies around them."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from torch import Tensor
from torch.nn import functional

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.networks.canvas import FINENESS, FramedSlice
from CSliceGenLib.networks.unet import UNet

_WIDTHS_BY_FINENESS = {1: (16, 32, 64, 96, 128, 128), FINENESS: (32, 48, 64, 96, 128, 128)}


class RegionNetwork(UNet):
    """It sees and answers on a finer canvas, whose pixels it folds into channels, so the detail costs little."""

    def __init__(self, fineness: int = FINENESS) -> None:
        super().__init__(fineness**2, len(Region) * fineness**2, _WIDTHS_BY_FINENESS[fineness])
        self.fineness = fineness
        self._first_looks: WeakKeyDictionary[FramedSlice, tuple[Tensor, Tensor]] = WeakKeyDictionary()
        self.register_load_state_dict_pre_hook(_take_stored_size)

    def scores(self, tone: Tensor) -> Tensor:
        return _unfolded(self._folded_scores(tone))

    def _folded_scores(self, tone: Tensor) -> Tensor:
        """By image, region, place within a canvas pixel (down, then across), row and column."""
        folded = self(functional.pixel_unshuffle(tone, self.fineness)).contiguous()  # channels-last is slow to unfold
        return folded.unflatten(1, (len(Region), self.fineness, self.fineness))

    def _first_look(self, framed: FramedSlice) -> tuple[Tensor, Tensor]:
        """The canvas and its folded scores, which serve both a lone slice's level and its outline."""
        if framed not in self._first_looks:
            tone = (framed.fine_tone if self.fineness > 1 else framed.tone).to(self.head.weight.device)
            self._first_looks[framed] = tone, self._folded_scores(tone)
        return self._first_looks[framed]

    def probabilities(self, framed: FramedSlice, *, twice: bool = True) -> Tensor:
        """`twice` averages them with the mirror image's, which steadies the borders."""
        tone, folded = self._first_look(framed)
        direct = _unfolded(folded).softmax(dim=1)
        return self.scores(tone.flip(3)).softmax(dim=1).flip(3).add_(direct).div_(2) if twice else direct

    def labels(self, framed: FramedSlice) -> Tensor:
        """On the plain canvas."""
        return _likeliest(self._first_look(framed)[1])

    def rough_labels(self, tone: Tensor) -> Tensor:
        """From the plain canvas, and on it."""
        finer = functional.interpolate(tone, scale_factor=self.fineness, mode="bilinear")
        return _likeliest(self._folded_scores(finer))


def _unfolded(folded: Tensor) -> Tensor:
    return folded.permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)


def _likeliest(folded: Tensor) -> Tensor:
    return folded.sum(dim=(2, 3)).max(dim=1, keepdim=True).indices


def _take_stored_size(network: RegionNetwork, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Model folders and checkpoints from 0.1.0 hold a narrower network that works on the plain canvas."""
    if network.fineness > 1 and len(state.get(f"{prefix}head.bias", ())) == len(Region):
        RegionNetwork.__init__(network, fineness=1)
