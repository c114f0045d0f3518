import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.scan.noise import noise_hu, quietened
from Testing.making import disc, slice_of


def phantom(noise, pixel_mm=1.0):
    """Muscle within fat, in air."""
    side = round(300 / pixel_mm)
    body, muscle = (disc((side, side), side // 2, side // 2, mm / pixel_mm) for mm in (140, 80))
    clean = np.select([muscle, body], [50, -100], -1000)
    return slice_of(clean + np.random.default_rng(0).normal(0, noise, clean.shape), pixel_mm), clean


@given(st.floats(0, 60), st.floats(0.4, 1.6))
def test_the_noise_is_read_off_the_image_whatever_its_pixels(noise, pixel_mm):
    assert noise_hu(phantom(noise, pixel_mm)[0]) == pytest.approx(noise, rel=0.15, abs=0.01)


@pytest.mark.parametrize("hu", [np.full((64, 64), -1000), np.zeros((2, 2))])
def test_an_image_without_a_patch_of_tissue_has_no_noise(hu):
    assert noise_hu(slice_of(hu)) == 0


@pytest.mark.parametrize("pixel_mm", [0.4, 0.8, 1.5])
def test_half_the_noise_goes_and_the_muscles_border_stays(pixel_mm):
    noisy, clean = phantom(40, pixel_mm)
    quiet = quietened(noisy, 40, 0.5)
    assert noise_hu(quiet) == pytest.approx(20, rel=0.15)
    step = np.diff(clean) == 150
    assert np.diff(quiet.hu)[step].mean() > 120


def test_no_share_of_the_noise_changes_nothing():
    noisy, _ = phantom(40)
    np.testing.assert_array_equal(quietened(noisy, 40, 0).hu, noisy.hu)
