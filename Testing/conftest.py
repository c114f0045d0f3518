import os
from pathlib import Path

import pytest
from hypothesis import settings

from CSliceGenLib import Analyser, read_scan
from CSliceGenLib.resources import SAMPLE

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
