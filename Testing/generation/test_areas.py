import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from scipy import stats

from CSliceGenLib.generation.areas import AreaModel, waves
from CSliceGenLib.generation.intervals import interval90
from CSliceGenLib.generation.trend import SOURCE_NODES, hats
from CSliceGenLib.levels.survey import SURE_COUNT
from CSliceGenLib.networks.weights import load_weights, weights_path
from CSliceGenLib.resources import MODELS
from CSliceGenLib.training.ridge import fitted_slopes


def test_a_ripple_is_told_from_the_trend_along_the_spine():
    sources = np.linspace(0, 5, 400)
    trend = 0.2 * (sources - 3)
    change = (trend + [0.3, -0.1] @ waves(sources - 3))[:, None]
    slopes, ripple = fitted_slopes(np.full((400, 1), 10.0), sources, change, np.ones(400), 3, *waves(sources - 3))
    np.testing.assert_allclose(ripple[:, 0], [0.3, -0.1], atol=0.005)
    np.testing.assert_allclose(10 * hats(sources, SOURCE_NODES) @ slopes[:, 0, 0], trend, atol=0.005)


def test_the_ripple_moves_slices_between_the_vertebrae_and_none_at_a_centre():
    model = AreaModel()
    model.spread.fill_(1)
    model.ripple.fill_(0.1)
    sources = np.array([1, 2, 3, 4, 2.5, 3.5])
    roots = model.roots(np.full((len(sources), len(model.spread)), 0.5), sources, 3, waves(sources - 3))
    np.testing.assert_allclose(roots[:4], 0.5)
    np.testing.assert_allclose(roots[4:], 0.5 - 0.2 * np.exp(-1 / 8))


def test_an_area_model_from_before_the_ripple_opens_with_the_misses_of_a_given_level(tmp_path):
    now = load_weights(AreaModel(), MODELS, "areas").state_dict()
    del now["ripple"]
    save_file(now | {"misses": torch.stack([2 * now["misses"], now["misses"]])}, weights_path(tmp_path, "areas"))
    opened = load_weights(AreaModel(), tmp_path, "areas").state_dict()
    assert not opened.pop("ripple").any()
    torch.testing.assert_close(opened, now)


FORECASTS, MISSES = np.array([[0.0], [10], [20]]), np.array([[3.0], [1], [2]])


def test_a_sure_count_gives_its_own_miss_either_way():
    np.testing.assert_allclose(interval90(FORECASTS, MISSES, np.array(SURE_COUNT)), [[9, 11]], atol=0.005)


@given(st.floats(0, 0.5), st.floats(0, 0.45))
def test_an_interval_leaves_a_twentieth_of_the_outcomes_on_each_side(higher, lower):
    chances = np.array([higher, 1 - higher - lower, lower])
    (ends,) = interval90(FORECASTS, MISSES, chances)
    assert chances @ stats.logistic.cdf(ends, FORECASTS, MISSES / np.log(19)) == pytest.approx([0.05, 0.95], abs=0.005)
