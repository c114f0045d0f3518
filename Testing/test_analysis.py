import numpy as np
import pytest
import SimpleITK as sitk
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from CSliceGenLib import Analyser, RefusedError, read_scan
from CSliceGenLib.choices import TARGETS
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.resources import MODELS, SAMPLE
from Testing.making import disc, main_areas, sample_image, scan_of, upright_hu, with_arms


def test_the_sample_is_upper_abdominal_with_its_spine_at_the_back(result):
    assert 0 < result.level < 2
    assert result.reported is result.generated
    assert not result.warnings
    for measured in (result.acquired, result.generated):
        rows = np.indices(measured.regions.shape)[0]  # stored upside down
        assert rows[measured.regions == Region.BONE].mean() < rows[measured.regions == Region.PERITONEAL_CAVITY].mean()


def test_generated_areas_lie_in_their_intervals(result):
    for measure, area in result.generated.areas_cm2.items():
        low, high = result.interval90_cm2[measure]
        assert 0 <= low < area < high


def test_a_doubtful_count_is_named_and_stretches_the_interval_its_way(analyser):
    def analysed(chances, **given):
        survey = Survey(np.array([2.5]), np.zeros(1), chances)
        return analyser.analyse(read_scan(SAMPLE), survey=survey, **given)

    sure, higher, overruled = analysed((0, 1, 0)), analysed((0.4, 0.6, 0)), analysed((0.4, 0.6, 0), level=2.5)
    assert (sure.warnings, sure.interval90_cm2) == ((), overruled.interval90_cm2)
    assert "one out: this slice may be L1/L2" in higher.warnings[0]
    assert higher.generated.areas_cm2 == sure.generated.areas_cm2
    low_by, high_by = np.subtract(*(one.interval90_cm2["subcutaneous_fat"] for one in (higher, sure)))
    assert high_by > 10 > abs(low_by)  # there is more of it towards the pelvis


def test_the_same_input_gives_the_same_answer(analyser, result):
    assert np.array_equal(analyser.analyse(read_scan(SAMPLE)).generated.axial.hu, result.generated.axial.hu)


def test_another_sample_is_another_picture_of_the_same_areas(analyser, result):
    other = analyser.analyse(read_scan(SAMPLE), sample=1)
    assert abs(other.generated.axial.hu - result.generated.axial.hu)[result.generated.regions > 0].mean() > 5
    assert main_areas(other.generated) == pytest.approx(main_areas(result.generated), rel=0.015)


def test_the_model_is_less_sure_in_the_bowel_than_under_the_skin_and_the_further_it_goes(analyser, result):
    doubt, regions = result.uncertainty, result.generated.regions
    assert doubt[regions == Region.PERITONEAL_CAVITY].mean() > doubt[regions == Region.SUBCUTANEOUS].mean()
    near = analyser.analyse(read_scan(SAMPLE), target="L1", level=1.3)
    assert near.uncertainty.mean() < doubt.mean()
    assert np.ptp(near.interval90_cm2["visceral_fat"]) < np.ptp(result.interval90_cm2["visceral_fat"])


def test_a_failing_gpu_hands_over_to_the_cpu_and_says_so(result, monkeypatch):
    def out_of_memory(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    analyser = Analyser("cpu")
    monkeypatch.setattr(analyser.models.outliner.regions, "probabilities", out_of_memory)
    rescued = analyser.analyse(read_scan(SAMPLE))
    assert rescued.warnings == ("The GPU failed (CUDA out of memory), so the CPU did the work.",)
    assert rescued.generated.areas_cm2 == result.generated.areas_cm2


@pytest.mark.parametrize("target", TARGETS)
def test_the_generated_slice_looks_like_its_target_level(analyser, target):
    generated = analyser.analyse(scan_of(upright_hu()), target=target).generated.axial
    assert analyser.survey(scan_of(generated.hu.clip(-1000))).levels[0] == pytest.approx(TARGETS.index(target), abs=1)


def test_a_slice_said_to_be_at_the_target_is_the_answer_and_comes_back_unchanged(analyser):
    result = analyser.analyse(read_scan(SAMPLE), target="L1", level=1)
    assert (result.reported_source, result.scanned_slice) == ("acquired", 0)
    body = result.acquired.regions > 0
    assert (result.generated.axial.hu == result.acquired.axial.hu)[body].mean() > 0.95
    assert result.generated.tissue_cm2 == pytest.approx(result.acquired.tissue_cm2, abs=1)


@given(st.permutations([0, 1, 2]), st.lists(st.booleans(), min_size=3, max_size=3))
def test_axis_order_and_flips_change_nothing(analyser, result, tmp_path_factory, order, flips):
    path = tmp_path_factory.mktemp("stored") / "a.nii"
    sitk.WriteImage(sitk.PermuteAxes(sitk.Flip(sample_image(), flips), order), path)
    other = analyser.analyse(read_scan(path))
    assert other.level == pytest.approx(result.level, abs=0.03)
    assert main_areas(other.acquired) == pytest.approx(main_areas(result.acquired), rel=0.005)
    assert main_areas(other.generated) == pytest.approx(main_areas(result.generated), rel=0.015)


@pytest.mark.parametrize(
    "change",
    [
        with_arms,
        lambda hu: np.pad(hu, 150, constant_values=-3024),
        lambda hu: hu[110:400, 50:450],
        lambda hu: ndimage.rotate(hu, 10, order=0, cval=-1000),
    ],
    ids=["arms", "wide field", "no table", "rotated"],
)
def test_the_surroundings_hardly_move_the_areas(analyser, result, change):
    other = analyser.analyse(scan_of(change(upright_hu())), level=result.level)
    assert main_areas(other.acquired) == pytest.approx(main_areas(result.acquired), rel=0.03)
    assert main_areas(other.generated) == pytest.approx(main_areas(result.generated), rel=0.03)


def test_the_generated_slice_has_the_persons_skin(result):
    def brightest_under_the_surface(measured):
        depth_mm = ndimage.distance_transform_edt(ndimage.binary_fill_holes(measured.regions > 0), 0.86)
        return np.percentile(measured.axial.hu[(depth_mm > 0) & (depth_mm < 3)], 80)

    assert brightest_under_the_surface(result.generated) == pytest.approx(
        brightest_under_the_surface(result.acquired), abs=15
    )


def test_fuzzy_c_means_is_used_and_recorded(analyser, result):
    fuzzy = analyser.analyse(read_scan(SAMPLE), tissues="fuzzy")
    assert fuzzy.tissue_method == "fuzzy"
    assert fuzzy.generated.ranges == fuzzy.acquired.ranges != result.acquired.ranges
    assert main_areas(fuzzy.generated) == pytest.approx(main_areas(result.generated), rel=0.35)


def test_heavy_noise_is_warned_of_and_is_not_carried_to_another_level(analyser, result):
    noisy = scan_of((upright_hu() + np.random.default_rng(0).normal(0, 40, upright_hu().shape)).round())
    carried, kept = analyser.analyse(noisy), analyser.analyse(noisy, level=1, target="L1")
    assert carried.acquired.noise_hu == pytest.approx(np.hypot(40, result.acquired.noise_hu), rel=0.1)
    assert carried.warnings[0].startswith(f"Noise of {carried.acquired.noise_hu:.0f} HU")
    fat = ndimage.binary_erosion(carried.generated.regions == Region.SUBCUTANEOUS, iterations=5)
    assert carried.generated.axial.hu[fat].std() < 22
    assert kept.generated.tissue_cm2 == pytest.approx(kept.acquired.tissue_cm2, abs=1)
    assert kept.generated.noise_hu == pytest.approx(kept.acquired.noise_hu, rel=0.02)


def test_a_clipped_flank_is_flagged(analyser):
    hu = upright_hu()
    (warning,) = analyser.analyse(scan_of(hu[:, np.flatnonzero(hu[270] > -400)[0] + 6 :])).warnings
    assert "too small: subcutaneous fat" in warning


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: hu + 1024, "not in Hounsfield units"),
        (lambda hu: hu.clip(-125, 275), "windowed"),
        (lambda hu: hu * 4, "not calibrated"),
        (lambda hu: hu[::-1], "orientation"),
        (lambda hu: hu.T, "orientation"),
        (lambda hu: hu[:, :280], "cut off"),
        (lambda hu: np.where(disc(hu.shape, 255.5, 255.5, 120), hu, -1000), "cut off"),
        (lambda hu: np.full_like(hu, -1000), "no body"),
    ],
)
def test_what_the_models_cannot_judge_is_refused(analyser, change, cause):
    with pytest.raises(RefusedError, match=cause):
        analyser.analyse(scan_of(change(upright_hu())))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "T3"}, "target"),
        ({"level": 9}, "level"),
        ({"level": float("nan")}, "level"),
        ({"slice": 1}, "no slice 1"),
        ({"slice": -1}, "no slice"),
        ({"tissues": "x"}, "method"),
    ],
)
def test_bad_options_are_refused(analyser, options, cause):
    with pytest.raises(RefusedError, match=cause):
        analyser.analyse(read_scan(SAMPLE), **options)


def test_missing_models_are_named(tmp_path):
    with pytest.raises(RefusedError, match="regions model is missing"):
        Analyser("cpu", tmp_path)


def test_the_shipped_weights_are_small_safetensors():
    assert {path.suffix for path in MODELS.iterdir()} == {".safetensors"}
    assert sum(path.stat().st_size for path in MODELS.iterdir()) <= 16_000_000


def test_half_precision_agrees_with_float32(result):
    exact = Analyser("cpu", float32=True).analyse(read_scan(SAMPLE))
    for key in ("acquired", "generated"):
        assert main_areas(getattr(exact, key)) == pytest.approx(main_areas(getattr(result, key)), rel=0.005)
