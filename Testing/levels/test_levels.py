import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib import read_scan
from CSliceGenLib.levels.fitting import fit_levels
from CSliceGenLib.levels.regression import survey_scan
from CSliceGenLib.levels.scale import depth_mm, level_at_depth, level_name
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.networks.canvas import framer, to_hu
from CSliceGenLib.progress import silent
from CSliceGenLib.resources import SAMPLE
from Testing.making import disc, scan_of


@pytest.mark.parametrize(
    ("level", "name"),
    [(0, "T12"), (0.4, "T12/L1"), (3.2, "L3"), (5.5, "L5/S1"), (-2.4, "above T10"), (6.4, "below S1")],
)
def test_levels_are_named(level, name):
    assert level_name(level) == name


@pytest.mark.parametrize(("level", "mm"), [(-12, -268), (-2, 0), (-1.5, 13.4), (6, 248.6), (56, 1598.6)])
def test_depths_carry_on_straight_past_both_ends_of_the_spine(level, mm):
    assert (depth_mm(level), level_at_depth(mm)) == pytest.approx((mm, level), abs=1e-6)


def phases(levels):
    return np.exp(2j * np.pi * np.asarray(levels))


@pytest.mark.parametrize(("phase", "expected"), [(0, 2.3), (phases(2.5), 2.5), (phases(2.1), 2.1)])
def test_the_phase_moves_one_slice_to_its_place_in_the_vertebra(phase, expected):
    assert fit_levels(np.array([2.3]), np.array([phase]), np.zeros(1), np.zeros(1)).levels[0] == pytest.approx(
        expected, abs=0.06
    )


@given(st.floats(0.85, 1.15), st.floats(-0.3, 0.3), st.integers(0, 1000))
def test_a_spine_is_recovered_from_biased_and_noisy_readings(stature, bias, seed):
    random, z_mm = np.random.default_rng(seed), np.arange(0, -240, -6.0)
    true = level_at_depth(depth_mm(-1) - z_mm / stature)
    coarse = true + bias + random.normal(0, 0.2, true.size)
    coarse[:2] = 7.5
    fitted = fit_levels(coarse, 0.8 * phases(true + random.normal(0, 0.08, true.size)), z_mm, z_mm).levels
    assert abs(fitted - true).mean() < 0.06
    assert (np.diff(fitted) > 0).all()


@pytest.mark.parametrize(("coarse", "likelier"), [(2.55, 0), (3.45, 2)])
def test_a_slice_between_two_counts_gives_the_other_its_chance(coarse, likelier):
    sure, torn = (fit_levels(np.array([one]), phases([3]), np.zeros(1), np.zeros(1)) for one in (3.0, coarse))
    assert sure.count_chances[1] > 0.9
    assert sum(torn.count_chances) == pytest.approx(1)
    assert torn.count_chances[likelier] > 0.3 > 0.05 > torn.count_chances[2 - likelier]


def test_a_level_counts_as_scanned_within_five_millimetres_only():
    survey = Survey(np.array([3.5, 3.0, 2.5]), np.array([0.0, 16, 32]))
    assert (survey.locate(3.1).slice, survey.locate(3.1).is_scanned) == (1, True)
    assert survey.locate(2.8).distance_mm == pytest.approx(6.4)
    assert not survey.locate(2.8).is_scanned
    assert not survey.locate(4).is_scanned
    assert survey.overruled(0, 4).locate(3).slice == 2


class FixedReader:
    def __init__(self, coarse, counted):
        self.coarse, self.counted = coarse, counted

    def read(self, tones, **_):
        return [(self.coarse, 0j, -9.0)] * len(tones)

    def count_lone(self, framed):
        return np.array([self.counted])


@pytest.mark.parametrize(
    ("coarse", "counted", "expected"), [(2.0, 3.0, 2.5), (2.0, -4.0, 1.25), (-2.0, 3.0, -2.0), (6.6, 3.0, 6.6)]
)
def test_the_count_moves_a_level_halfway_but_brings_no_chest_or_pelvis_into_the_abdomen(coarse, counted, expected):
    scan = read_scan(SAMPLE)
    survey = survey_scan(FixedReader(coarse, counted), scan, framer(scan), silent)
    assert survey.levels[0] == pytest.approx(expected, abs=0.15)


class SpineReader:
    """Reads a slice's level off its brightness, and nothing outside the trunk."""

    def __init__(self):
        self.levels = []

    def count(self, tones):
        return np.array([float(to_hu(tone)[0, 0, 80, 112]) / 4 for tone in tones])

    def read(self, tones, **_):
        levels = self.count(tones)
        self.levels += levels.tolist()
        return [(level.clip(-4, 8), phases(level) * (-2 < level < 6), -9.0) for level in levels]


@pytest.mark.parametrize(("above_mm", "below_mm", "most"), [(0, 250, 14), (250, 400, 20), (550, 1250, 24)])
def test_a_scan_of_any_length_has_a_dozen_slices_of_its_abdomen_read(above_mm, below_mm, most):
    true = level_at_depth(np.arange(-above_mm, below_mm, 2.0))[::-1]
    body_hu = (4 * true.clip(-20, 20))[:, None, None]
    scan, reader = scan_of(np.where(disc((48, 48), 24, 24, 20), body_hu, -1000), 5.0, 2.0), SpineReader()
    levels = survey_scan(reader, scan, framer(scan), silent).levels
    assert abs(levels - true)[(true > 0) & (true < 5)].max() < 0.05
    assert sum(-1.1 < level < 6.1 for level in reader.levels) >= 12
    assert len(reader.levels) <= most
