import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.generation.resizing import resize_tissues


@given(st.lists(st.floats(0.85, 1.15), min_size=5, max_size=5))
def test_tissues_reach_the_wanted_areas(result, factors):
    wanted = result.acquired.tissue_cm2 * factors
    resized = resize_tissues(result.acquired, wanted, torch.device("cpu"))
    assert resized.tissue_cm2 == pytest.approx(wanted, abs=1.5, rel=0.02)


def test_the_visceral_total_is_reached_even_if_one_compartment_cannot_shrink_enough(result):
    wanted = result.acquired.tissue_cm2 * [1, 1, 0.35, 1, 1]
    resized = resize_tissues(result.acquired, wanted, torch.device("cpu"))
    assert resized.tissue_cm2[2] > wanted[2] + 2
    assert resized.areas_cm2["visceral_fat"] == pytest.approx(wanted[1:3].sum(), abs=2)


def test_a_slice_that_has_the_areas_is_left_alone(result):
    resized = resize_tissues(result.acquired, result.acquired.tissue_cm2, torch.device("cpu"))
    assert np.array_equal(resized.axial.hu, result.acquired.axial.hu)


def test_fat_moves_between_the_compartments_when_the_total_is_already_right(result):
    wanted = np.add(result.acquired.tissue_cm2, [0, -5, 5, 0, 0])
    assert resize_tissues(result.acquired, wanted, torch.device("cpu")).tissue_cm2 == pytest.approx(wanted, abs=1.5)


@pytest.mark.parametrize("factor", [0.935, 0.94, 0.945, 0.975, 0.98])
def test_a_change_that_moves_borders_by_under_a_pixel_is_met_within_half_a_per_cent(result, factor):
    wanted = result.acquired.tissue_cm2 * [factor, 1, 1, 1, 1]
    resized = resize_tissues(result.acquired, wanted, torch.device("cpu"))
    assert resized.tissue_cm2[0] == pytest.approx(wanted[0], rel=0.005)
