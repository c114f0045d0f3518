import pytest
import torch

from CSliceGenLib.composition.materials import MATERIALS
from CSliceGenLib.generation.layout import Layout
from CSliceGenLib.networks.canvas import CANVAS_SHAPE, to_tone
from CSliceGenLib.training.losses.organs import haze, misplaced_lean

COLUMNS = torch.arange(CANVAS_SHAPE[1]).expand(1, 1, *CANVAS_SHAPE)
LOOPS, LUMP = (to_tone(torch.where(lean, 60.0, -110.0)) for lean in (COLUMNS % 8 < 4, CANVAS_SHAPE[1] // 2 > COLUMNS))
GREY = to_tone(torch.full(COLUMNS.shape, -30.0))


def even_layout(*materials):
    expected = torch.zeros(1, 1 + len(MATERIALS), *(side // 2 for side in CANVAS_SHAPE))
    expected[:, [1 + MATERIALS.index(name) for name in materials]] = 1 / len(materials)
    return Layout(expected, expected, expected[:, :1])


CAVITY = even_layout("peritoneal lean", "intraperitoneal fat")


def test_the_right_amount_of_lean_in_one_lump_is_misplaced_and_in_loops_is_not():
    assert misplaced_lean(LOOPS, CAVITY) < 0.01
    assert misplaced_lean(LUMP, CAVITY) > 0.4


def test_an_even_grey_that_passes_for_half_lean_is_haze():
    assert misplaced_lean(GREY, CAVITY) < 0.01
    assert haze(GREY, CAVITY) == pytest.approx(1, abs=0.03)
    assert haze(LOOPS, CAVITY) < 0.01


def test_neither_counts_outside_the_cavity():
    wall = even_layout("muscle", "intermuscular fat")
    assert misplaced_lean(LUMP, wall) == haze(GREY, wall) == 0
