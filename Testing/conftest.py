import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import settings

from CSliceGenLib import Analyser, read_scan
from CSliceGenLib.choices import DEFAULT_VGG, TARGETS
from CSliceGenLib.resources import SAMPLE
from Testing.making import scan_of, small_sample

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CSLICEGEN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "scans.csv").exists():
        pytest.skip("needs real scans: set CSLICEGEN_DATA")
    return folder


@pytest.fixture(scope="session")
def analyser():
    return Analyser("cpu")


@pytest.fixture(scope="session")
def sample():
    return read_scan(SAMPLE).slice(0)


@pytest.fixture(scope="session")
def result(analyser):
    return analyser.analyse(read_scan(SAMPLE))


@pytest.fixture(scope="session")
def vgg():
    from CSliceGenLib.training.losses.vgg import Vgg  # Slicer's Python has no `train` extra

    return Vgg(DEFAULT_VGG)


@pytest.fixture(scope="session")
def volumes(analyser, tmp_path_factory):
    """Unlabelled volumes of four sizes of person, stacked from the sample's generated levels, and a damaged one."""
    folder, source = tmp_path_factory.mktemp("volumes"), scan_of(sitk.GetArrayFromImage(small_sample()), 1.71875)
    slices = [analyser.analyse(source, target=target).generated.axial.hu.clip(-1000) for target in TARGETS]
    image = sitk.GetImageFromArray(np.repeat(slices[::-1], 3, axis=0).astype(np.int16))
    for number, pixel_mm in enumerate([1.6, 1.7, 1.8, 1.9]):
        image.SetSpacing([pixel_mm, pixel_mm, 11])
        sitk.WriteImage(image, folder / f"person{number}.nii.gz")
    (folder / "person0").mkdir()
    (folder / "person0" / "damaged.nii.gz").write_bytes(b"not a scan")
    return folder
