import numpy as np
import pytest

from CSliceGenLib import RefusedError
from CSliceGenLib.scan.body import find_body
from Testing.making import disc, scan_of, slice_of, upright_hu, with_arms


def test_an_ellipse_gives_its_centre_and_radii():
    rows, columns = np.indices((400, 400))
    body = find_body(slice_of(np.where(np.hypot((columns - 219.5) / 160, (rows - 189.5) / 110) < 1, 0, -1000)))
    assert body.centre_mm == pytest.approx([20, -10], abs=1)
    assert body.axes_mm == pytest.approx(np.diag([160, 110]), abs=2)


@pytest.mark.parametrize(
    ("depth_mm", "degrees", "followed"), [(110, 12, 12), (110, -20, -20), (110, 80, 0), (156, 12, 0)]
)
def test_the_axes_follow_a_turn_unless_the_body_is_round_or_on_its_side(depth_mm, degrees, followed):
    rows, columns = np.indices((400, 400)) - 199.5
    turned = (columns + 1j * rows) * np.exp(-1j * np.radians(degrees))
    body = find_body(slice_of(np.where(np.hypot(turned.real / 160, turned.imag / depth_mm) < 1, 0, -1000)))
    assert np.angle(complex(*body.axes_mm[:, 0]), deg=True) == pytest.approx(followed, abs=0.5)


def test_the_table_is_left_out_and_bowel_gas_kept(sample):
    mask = find_body(sample).mask_on(sample.hu.shape)
    assert (sample.hu[:100] > -400).sum() > 1000
    assert not mask[:100].any()
    assert (sample.hu[270:330, 300:380] < -800).any()
    assert mask[270:330, 300:380].all()


def test_arms_that_touch_the_trunk_are_left_out():
    plain, armed = (find_body(scan_of(hu).slice(0)) for hu in (upright_hu(), with_arms(upright_hu())))
    assert armed.axes_mm == pytest.approx(plain.axes_mm, abs=4)


def test_a_fold_of_fat_is_not_taken_for_an_arm():
    hu = np.full((400, 500), -1000)
    hu[disc(hu.shape, 200, 370, 45)] = -100
    hu[disc(hu.shape, 200, 220, 130)] = 30
    assert find_body(slice_of(hu)).mask_on(hu.shape)[hu == -100].mean() > 0.99


def test_an_empty_slice_is_refused():
    with pytest.raises(RefusedError, match="no body"):
        find_body(slice_of(np.full((300, 300), -1000)))
