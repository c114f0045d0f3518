import numpy as np
import pytest

from CSliceGenLib.choices import TARGETS
from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.generation.areas import waves
from CSliceGenLib.generation.description import TRAITS
from CSliceGenLib.training.recipes.areas import _fitted, _Slices

L3, SLICES_A_PERSON = TARGETS.index("L3"), 60


def people_with(ripple, count):
    """They are all alike, and their scans reach no target but L3."""
    levels = np.tile(np.linspace(1, 5, SLICES_A_PERSON), count)
    wanted = np.full((len(levels), len(TARGETS), len(Tissue)), np.nan)
    wanted[:, L3] = (0.4 + ripple * waves(levels - L3)[0])[:, None] ** 2
    people, weights = np.arange(count).repeat(SLICES_A_PERSON), np.full(len(levels), 1 / SLICES_A_PERSON)
    return _Slices(people, weights, levels, np.full((len(levels), TRAITS), 0.4), np.ones(len(levels)), wanted)


@pytest.fixture(scope="module")
def start():
    return _fitted(people_with(0.02, 30), None)


def test_fine_tuning_on_the_same_people_keeps_the_ripple(start):
    assert start.ripple[L3, 0, 0] > 0.015
    np.testing.assert_allclose(_fitted(people_with(0.02, 30), start).ripple, start.ripple, atol=0.0005)


def test_three_people_move_the_ripple_only_a_little_of_the_way_to_their_own(start):
    moved = _fitted(people_with(0, 3), start).ripple[L3, 0, 0] / start.ripple[L3, 0, 0]
    assert 0.75 < moved < 0.95
