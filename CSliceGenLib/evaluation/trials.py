"""Each vertebra's slice is carried alone to the target level, and compared with the real slice there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from CSliceGenLib.analysis import Analyser
from CSliceGenLib.choices import TARGETS, VERTEBRAE
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.training.dataset import DataScan

NEAR = "near"
_NEAR_MM = 15.0


@dataclass(frozen=True, eq=False)
class Spine:
    """A scan that reaches the target."""

    person: str
    scan: Scan
    survey: Survey
    target: int
    sources: list[tuple[str, int]]
    """The other vertebrae's slices, and as `near` those 15 mm above and below the target."""


def spines(scans: list[DataScan], analyser: Analyser, target: str, stage: str) -> Iterator[Spine]:
    for data in tqdm([data for data in scans if not data.is_beyond], stage, disable=None):
        try:
            scan = data.source.read()
            levels = data.levels(scan.z_mm)
            survey = analyser.survey(scan) if levels is None else Survey(levels, scan.z_mm)
        except (RefusedError, OSError) as error:
            tqdm.write(f"{data.source.path} is skipped: {error}")
            continue
        places = {name: survey.locate(VERTEBRAE[name]) for name in TARGETS}
        goal = places.pop(target)
        if goal.is_scanned:
            sources = [(name, place.slice) for name, place in places.items() if place.is_scanned]
            misses = (abs(scan.z_mm - goal.z_mm - mm) for mm in (-_NEAR_MM, _NEAR_MM))
            sources += [(NEAR, int(miss.argmin())) for miss in misses if miss.min() <= _NEAR_MM / 3]
            yield Spine(data.person, scan, survey, goal.slice, sources)


def measured(spine: Spine, index: int, analyser: Analyser) -> MeasuredSlice:
    axial = spine.scan.slice(index)
    return MeasuredSlice(axial, analyser.models.outliner.outline(FramedSlice.of(axial)))


def carried_alone(spine: Spine, index: int, analyser: Analyser, target: str) -> Result:
    """The models see this one slice, so its level is estimated from it alone."""
    scan, pixels = spine.scan, np.asarray(spine.scan.read_pixels(index))
    alone = replace(scan, origins_mm=scan.origins_mm[[index]], read_pixels=lambda _: pixels, dicom_frames=())
    return analyser.analyse(alone, target=target)
