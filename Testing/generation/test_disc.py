import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.composition.labels import Region
from CSliceGenLib.generation.description import describe
from CSliceGenLib.generation.disc import REACH, from_disc, stretched_fat, to_disc
from CSliceGenLib.generation.shape import IS_ODD, Shape
from CSliceGenLib.networks.canvas import FramedSlice, positions, sample_labels

HERE = positions(torch.eye(3))


def drawn(wall=(0.7, 0.6), fat=0.12, centre=(0.0, 0.0), spine=(0.0, 0.35)):
    """Regions on the canvas: two ellipses, and a vertebra whose place is in units of the inner one."""
    places = (HERE - torch.tensor(centre)) / torch.tensor(wall)
    regions = torch.where(((HERE - torch.tensor(centre)) / (torch.tensor(wall) + fat)).norm(dim=-1) < 1, 1, 0)
    regions[places.norm(dim=-1) < 1] = Region.MUSCLE_WALL
    regions[(places - torch.tensor(spine)).norm(dim=-1) < 0.16] = Region.BONE
    return regions[None]


bodies = st.builds(
    drawn,
    wall=st.tuples(st.floats(0.5, 0.75), st.floats(0.45, 0.75)),
    fat=st.floats(0.04, 0.2),
    centre=st.tuples(st.floats(-0.04, 0.04), st.floats(-0.04, 0.04)),
    spine=st.tuples(st.floats(-0.1, 0.1), st.floats(0.15, 0.6)),
)


def test_a_shape_gives_the_measures_that_were_drawn():
    shape = Shape.of(drawn(wall=(0.6, 0.6), fat=0.15, centre=(0.03, -0.05), spine=(0.1, 0.5)))
    assert [*shape.centre, *shape.size, *shape.spine] == pytest.approx([0.03, -0.05, 0.6, 0.6, 0.1, 0.5], abs=0.02)
    assert shape.radii(8).numpy() == pytest.approx(np.array([[1.0] * 8, [1.25] * 8]), abs=0.015)


@given(bodies)
def test_every_wall_becomes_the_rim_and_every_spine_lies_in_one_place(regions):
    on_disc, places = sample_labels(regions, from_disc(Shape.of(regions), HERE))[0], REACH * HERE
    assert ((on_disc > Region.SUBCUTANEOUS) == (places.norm(dim=-1) < 1)).float().mean() > 0.96
    assert places[on_disc == Region.BONE].mean(dim=0).tolist() == pytest.approx([0, 0.4], abs=0.04)


@given(bodies)
def test_the_way_to_the_disc_and_back_moves_nothing(regions):
    shape = Shape.of(regions)
    assert (from_disc(shape, to_disc(shape, HERE)) - HERE).abs().max() < 0.001


@pytest.mark.parametrize("fill", [Region.OUTSIDE, Region.SUBCUTANEOUS, Region.BONE])
def test_regions_without_an_anatomy_still_give_a_disc(fill):
    shape = Shape.of(torch.full_like(drawn(), fill))
    assert from_disc(shape, to_disc(shape, HERE)).isfinite().all()


def test_a_mirror_turns_the_sign_of_the_odd_numbers_alone():
    regions = drawn(centre=(0.04, 0.02), spine=(0.1, 0.4))
    regions[..., 30:70, 40:70] = Region.MUSCLE_WALL
    direct, mirrored = (Shape.of(one).numbers for one in (regions, regions.flip(3)))
    torch.testing.assert_close(mirrored, torch.where(torch.tensor(IS_ODD), -direct, direct), atol=1e-4, rtol=0)


def test_fat_that_thickens_gets_the_new_outline_and_keeps_its_skin_thin():
    thin, thick = (Shape.of(drawn(wall=(0.6, 0.6), fat=fat)) for fat in (0.07, 0.25))
    at_the_flank = torch.tensor([[[[0.6, 0], [0.84, 0], [0.85, 0]]]])
    assert from_disc(thin, to_disc(thick, at_the_flank))[0, 0, :, 0] == pytest.approx([0.6, 0.66, 0.67], abs=0.006)
    in_the_fat = to_disc(thick, torch.tensor([[[[0.72, 0]]]]))
    assert stretched_fat(in_the_fat, thin, thick) == 1
    assert stretched_fat(in_the_fat, thick, thin) == stretched_fat(in_the_fat, thick, thick) == 0


def test_the_forecast_shape_is_the_persons_own_at_the_target_and_has_more_fat_lower_down(analyser, result):
    description = describe(FramedSlice.of(result.acquired.axial), result.acquired)
    same, lower = (analyser.models.generator.shape.forecast(description, 1.0, goal) for goal in (1, 4))
    assert torch.equal(same.numbers, description.shape.numbers)
    assert lower.radii(32).diff(dim=0).mean() > 1.2 * same.radii(32).diff(dim=0).mean()
