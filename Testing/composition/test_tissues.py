import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt
from skfuzzy.cluster import cmeans

from CSliceGenLib.composition.labels import Region, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import near_gas, tissue_map, tissue_ranges
from Testing.making import slice_of


def test_both_ends_of_each_range_count():
    hu = [[-191, -190, -30, -29, 150, 151]]
    assert tissue_map(slice_of(hu), np.full((1, 6), Region.MUSCLE_WALL, np.uint8)).tolist() == [[0, 5, 5, 1, 1, 0]]


def test_fat_is_named_by_its_region_and_visceral_fat_is_the_total():
    regions = np.repeat(np.array([list(Region)], np.uint8), [1, 2, 3, 4, 5, 6], axis=1)
    measured = MeasuredSlice(slice_of(np.full(regions.shape, -100), pixel_mm=10), regions)
    assert measured.areas_cm2 == pytest.approx(
        {
            "muscle": 0,
            "subcutaneous_fat": 2,
            "intermuscular_fat": 3,
            "intraperitoneal_fat": 4,
            "retroperitoneal_fat": 5,
            "visceral_fat": 9,
        }
    )


@given(st.floats(0.4, 3), st.integers(0, 1000))
def test_the_rim_of_gas_is_two_millimetres_wide(pixel_mm, seed):
    hu = np.where(np.random.default_rng(seed).random((40, 50)) < 0.02, -300, -100)
    assert np.array_equal(near_gas(slice_of(hu, pixel_mm)), distance_transform_edt(hu > -300) * pixel_mm <= 2)


def test_fuzzy_fat_is_what_scikit_fuzzy_finds_on_all_pixels(result):
    axial, regions = result.acquired.axial, result.acquired.regions
    soft = (regions > 0) & (regions != Region.BONE) & (axial.hu >= -190) & (axial.hu <= 150)
    centres, memberships, *_ = cmeans(axial.hu[soft][None].astype(float), 2, 2, 1e-4, 100, seed=0)
    expected = (memberships.argmax(axis=0) == centres.argmin()) & ~near_gas(axial)[soft]
    found = tissue_map(axial, regions, tissue_ranges("fuzzy", axial, regions))[soft] > Tissue.MUSCLE
    assert (found == expected).mean() > 0.999
