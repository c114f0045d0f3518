"""The navel, which belongs to one level only: at any other, the fat and skin beside it take its place."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from CSliceGenLib.composition.labels import LabelMap, Region
from CSliceGenLib.composition.tissues import STANDARD_RANGES
from CSliceGenLib.generation.shape import Shape
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, FramedSlice, positions, sample_hu, sample_labels, through
from CSliceGenLib.scan.slices import SOLID_HU, Floats

_LEVELS, _HEIGHT_VERTEBRAE = (2.5, 5.7), 0.5
# The front of the belly is searched on a strip of pixels of one millimetre, in which all these are given.
_STRIP = (220, 161)
_OFF_CENTRE, _WIDEST, _ROOM, _SKIN = 28, 51, 4, 4
_NOTCH, _RIM, _STALK = 3.0, 1.0, 5.0
_COLUMNS = np.arange(_STRIP[1])
_IS_CENTRAL = abs(_COLUMNS - _STRIP[1] // 2) <= _OFF_CENTRE


def _usual(rows: Floats) -> Floats:
    """The parabola that a line follows on both sides of the middle."""
    return np.vander(_COLUMNS, 3) @ np.polyfit(_COLUMNS[~_IS_CENTRAL], rows[~_IS_CENTRAL], 2)


def leaves_navel(source: float, target: float) -> bool:
    """Whether the source can show a navel that the target is too far away to share."""
    return _LEVELS[0] < source < _LEVELS[1] and abs(source - target) > _HEIGHT_VERTEBRAE


class Navel(NamedTuple):
    strip_to_canvas: Tensor
    first: int
    last: int
    """The sound columns on either side."""
    skin: Floats
    wall: Floats
    """The row of each in every column."""

    @classmethod
    def find(cls, framed: FramedSlice, regions: LabelMap, shape: Shape) -> "Navel | None":
        """A notch in the skin or a stalk through the fat, near the middle of the front."""
        down, across = np.divide(_STRIP, framed.canvas_pixel_mm * CANVAS_SHAPE).tolist()
        left, back = shape.centre.tolist()
        to_canvas = torch.tensor([[across, 0, left], [0, down, back - down], [0, 0, 1]])
        at = positions(framed.canvas_to_slice @ to_canvas, _STRIP)
        hu = sample_hu(torch.from_numpy(framed.body_hu)[None, None], at)[0, 0].numpy()
        labels = sample_labels(torch.from_numpy(regions)[None, None], at)[0, 0].numpy()
        skin, wall = (
            (~np.logical_or.accumulate(is_in)).sum(axis=0).astype(float)
            for is_in in (hu > SOLID_HU, labels > Region.SUBCUTANEOUS)
        )
        rows = np.arange(_STRIP[0])[:, None]
        in_layer = (rows >= skin + _SKIN) & (rows < wall - _SKIN)
        stalk = (in_layer & ((hu > STANDARD_RANGES.fat_hu[1]) | (hu < SOLID_HU))).sum(axis=0)
        notch = ndimage.white_tophat(ndimage.gaussian_filter1d(skin - _usual(skin), 1.5), _WIDEST)
        strength = np.maximum(notch / _NOTCH, stalk / np.maximum(_STALK, in_layer.sum(axis=0) / 2)) * _IS_CENTRAL
        if strength.max() < 1:
            return None
        middle = strength.argmax()
        runs, _ = ndimage.label(ndimage.maximum_filter1d((notch > _RIM) | (stalk > _RIM), 2 * _ROOM + 1))
        first, last = np.flatnonzero((runs == runs[middle]) & (abs(_COLUMNS - middle) <= _WIDEST / 2))[[0, -1]]
        return cls(to_canvas, int(first), int(last), skin, wall)

    def avoided(self, at: Tensor) -> Tensor:
        """Canvas positions, of which those in the navel are mirrored to its nearer side, at their depth in the fat."""
        sides = np.array(_STRIP[::-1])
        on_strip = through(self.strip_to_canvas.inverse().to(at.device), at).view(-1, 2)
        low, high = (2 * np.array([self.first, self.last]) + 1) / sides[0] - 1
        near = ((on_strip[:, 0] > low) & (on_strip[:, 0] < high) & (on_strip[:, 1] < 1)).nonzero()[:, 0]
        column, row = ((on_strip[near].cpu().numpy() + 1) * sides / 2 - 0.5).T
        donor = 2 * np.where(2 * column < self.first + self.last, self.first, self.last) - column
        skin, wall = (np.interp(column, _COLUMNS, self._bridged(line)) for line in (self.skin, self.wall))
        donor_skin, donor_wall = (
            np.interp(donor, _COLUMNS, ndimage.gaussian_filter1d(line, 1.5)) for line in (self.skin, self.wall)
        )
        depth = ((row - skin - _SKIN) / np.maximum(1, wall - skin - _SKIN)).clip(0)
        moved = np.column_stack([donor, row + (1 - depth) * (donor_skin - skin) + depth * (donor_wall - wall)])
        in_fat = depth < 1
        donors = through(self.strip_to_canvas, torch.from_numpy((2 * moved[in_fat] + 1) / sides - 1).float())
        changed = near[torch.from_numpy(in_fat).to(at.device)]
        return at.reshape(-1, 2).index_copy(0, changed, donors.to(at.device)).view_as(at)

    def _bridged(self, line: Floats) -> Floats:
        """The usual curve, made to meet the line on both sides of the navel."""
        usual, ends = _usual(line), [self.first, self.last]
        return usual + np.interp(_COLUMNS, ends, (ndimage.gaussian_filter1d(line, 1.5) - usual)[ends])
