from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib import Person, RefusedError, read_scan
from CSliceGenLib.composition.border import BorderDrag, border_handles
from CSliceGenLib.composition.labels import Region, Tissue
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.slices import AxialSlice
from Testing.making import corrected, scan_of, upright_hu


def fat_box(turn=None):
    """100 mm wide and all fat, with the retroperitoneum behind row 60."""
    regions = np.zeros((120, 120), np.uint8)
    regions[10:60, 10:110], regions[60:110, 10:110] = Region.PERITONEAL_CAVITY, Region.RETROPERITONEUM
    steps = {None: np.eye(4), "flipped": np.diag([1.0, -1, 1, 1]), "transposed": np.eye(4)[[1, 0, 2, 3]]}[turn]
    regions = {None: regions, "flipped": regions[::-1], "transposed": regions.T}[turn]
    return MeasuredSlice(AxialSlice(np.full(regions.shape, -100, np.float32), steps), regions)


@given(st.integers(-30, 30), st.sampled_from([None, "flipped", "transposed"]))
def test_dragging_a_handle_moves_the_fat_of_its_triangle(back_mm, turn):
    before = fat_box(turn)
    line = border_handles(before)
    dragged = line.copy()
    dragged[3] += np.linalg.solve(before.axial.index_to_plane_mm, [0, back_mm])
    after = before.edited(BorderDrag(before, line).regions(dragged))
    triangle_cm2 = back_mm * np.linalg.norm(line[4] - line[3]) / 100
    assert after.areas_cm2["intraperitoneal_fat"] - 50 == pytest.approx(triangle_cm2, abs=0.25)
    assert after.areas_cm2["visceral_fat"] == pytest.approx(100)


def test_nothing_beyond_the_lines_ends_changes():
    before = fat_box()
    line = border_handles(before)[:5]
    changed = BorderDrag(before, line).regions(line - [0, 20]) != before.regions
    assert changed[:, 10:59].sum(axis=0) == pytest.approx(20, abs=1)
    assert not changed[:, 64:].any()


def test_a_line_that_has_not_moved_changes_nothing(result):
    line = border_handles(result.acquired)
    assert result.acquired.edited(BorderDrag(result.acquired, line).regions(line)) is result.acquired


def test_an_edit_of_the_tissues_survives_an_edit_of_the_regions():
    box = fat_box()
    tissues = box.tissues.copy()
    tissues[10:20] = 0
    both = corrected(box.edited(tissues=tissues))
    assert both.areas_cm2["visceral_fat"] == pytest.approx(90)
    assert np.array_equal(both.automatic.tissues, box.tissues)
    assert not both.edited(box.regions, box.tissues).is_edited


def test_a_correction_feeds_the_next_generation(analyser, result):
    edited = corrected(result.acquired)
    again = analyser.analyse(read_scan(SAMPLE), corrections={0: edited})
    assert np.array_equal(again.acquired.tissues, edited.tissues)
    assert again.columns[0].caption.endswith("edited")
    retro = Tissue.RETROPERITONEAL_FAT - 1
    assert again.generated.tissue_cm2[retro] > result.generated.tissue_cm2[retro] + 1
    assert again.generated.areas_cm2["visceral_fat"] == pytest.approx(
        result.generated.areas_cm2["visceral_fat"], rel=0.1
    )
    with pytest.raises(RefusedError, match="another image"):
        analyser.analyse(scan_of(upright_hu()), corrections={0: edited})


def test_an_interval_moves_with_an_edit(result):
    edited = result.with_slice("generated", corrected(result.generated))
    moved = edited.generated.areas_cm2["retroperitoneal_fat"] - result.generated.areas_cm2["retroperitoneal_fat"]
    assert np.subtract(
        edited.intervals["retroperitoneal_fat"], result.intervals["retroperitoneal_fat"]
    ) == pytest.approx([moved] * 2)


def test_attenuation_is_the_mean_of_each_tissues_pixels(result):
    acquired = result.acquired
    assert acquired.attenuation_hu["visceral_fat"] == pytest.approx(
        acquired.axial.hu[np.isin(acquired.tissues, [2, 3])].mean()
    )
    assert fat_box().attenuation_hu["muscle"] is None


def test_a_cut_off_applies_to_an_acquired_l3_only(result):
    assert Person(2.0, "male").classify(181, "L3", "acquired").startswith("below the cut-off of 45.4 (Derstine 2018")
    assert (
        Person(2.0, "male", cutoff="van-der-werf")
        .classify(181, "L3", "acquired")
        .startswith("not below the cut-off of 41.6")
    )
    known = replace(result, person=Person(1.7, "female"))
    assert known.muscle_class is None
    assert replace(known, scanned_slice=0, target="L2").muscle_class is None
    assert "34.4" in replace(known, scanned_slice=0).muscle_class
