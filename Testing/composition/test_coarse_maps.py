import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.composition.coarse_maps import MAPS, coarse_maps
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.materials import MATERIALS, material_maps
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, positions


def phantom(size=0.7, back=0.0, spine_back=0.4):
    """A wall around a cavity, with a spine and a psoas either side of it, in a fixed outline of fat."""
    across, down = positions(torch.eye(3))[0].unbind(dim=-1)
    regions = (torch.hypot(across, down) < 0.95).long()
    across, down = across / size, (down - back) / size
    regions[torch.hypot(across, down) < 1] = Region.MUSCLE_WALL
    regions[torch.hypot(across, down) < 0.85] = Region.PERITONEAL_CAVITY
    regions[torch.hypot(abs(across) - 0.3, down - spine_back) < 0.13] = Region.MUSCLE_WALL
    regions[torch.hypot(across, down - spine_back) < 0.17] = Region.BONE
    return material_maps(torch.zeros(1, 1, *CANVAS_SHAPE), regions[None, None])


def difference(one, other, grid, material):
    return float((coarse_maps(one) - coarse_maps(other))[0, MAPS.index((grid, material))].abs().max())


@given(st.floats(0.55, 0.75), st.floats(-0.1, 0.1))
def test_the_wall_is_in_the_same_cells_however_much_fat_lies_around_it(size, back):
    assert difference(phantom(size, back), phantom(), "wall", "muscle") < 0.04
    assert difference(phantom(size - 0.15, back), phantom(), "body", "subcutaneous") > 0.1


def test_the_spine_is_in_the_same_cells_however_deep_it_lies():
    deep = phantom(spine_back=0.1)
    assert difference(deep, phantom(), "spine", "bone") < 0.03
    assert difference(deep, phantom(), "wall", "bone") > 0.3


def test_a_mirror_image_has_the_same_maps():
    lopsided = phantom().roll(5, dims=3)
    assert coarse_maps(lopsided.flip(3)) == pytest.approx(coarse_maps(lopsided), abs=1e-4)


def test_an_empty_canvas_has_finite_maps():
    nothing = torch.zeros(1, 1, *CANVAS_SHAPE)
    assert coarse_maps(material_maps(nothing, nothing.long())).isfinite().all()


def test_muscle_that_turns_to_fat_leaves_the_count_as_it_was(analyser):
    lean, fatty = phantom(), phantom()
    muscle, fat = MATERIALS.index("muscle"), MATERIALS.index("intermuscular fat")
    fatty[:, fat], fatty[:, muscle] = 0.7 * lean[:, muscle], 0.3 * lean[:, muscle]
    levels = analyser.models.level.counter(coarse_maps(torch.cat([lean, fatty])))
    assert difference(lean, fatty, "spine", "muscle") > 0.2
    assert float(levels[0]) == pytest.approx(float(levels[1]), abs=1e-3)
