"""Whether real change survives harmonisation, and nuisance does not, in a labelled folder: robustness.py DATA PLOT."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from CSliceGenLib import Analyser, scan_from_array
from CSliceGenLib.composition.labels import Tissue
from CSliceGenLib.composition.measures import MAIN_MEASURES, MEASURES, MeasuredSlice
from CSliceGenLib.evaluation.trials import NEAR, Spine, carried_alone, measured, spines
from CSliceGenLib.export.summary import summary
from CSliceGenLib.generation.resizing import resize_tissues
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import AIR_HU, SOLID_HU, AxialSlice, Floats
from CSliceGenLib.study.follow import Point
from CSliceGenLib.study.plots import spaghetti
from CSliceGenLib.training.dataset import scans_in


def main_areas(one: MeasuredSlice) -> Floats:
    return np.array([one.areas_cm2[measure] for measure in MAIN_MEASURES])


def with_arms(axial: AxialSlice) -> AxialSlice:
    """Discs of fat, muscle and bone, pressed against both flanks."""
    body, hu = np.argwhere(FramedSlice.of(axial).body_mask & (axial.hu > SOLID_HU)), axial.hu.copy()
    pixels_mm = np.indices(hu.shape).transpose(1, 2, 0) * axial.spacing_mm
    for flank, outwards_mm in ((body[:, 1].argmin(), -38), (body[:, 1].argmax(), 38)):
        distance_mm = np.linalg.norm(pixels_mm - body[flank] * axial.spacing_mm - [0, outwards_mm], axis=2)
        for radius_mm, value in ((43, -100), (34, 50), (10, 800)):
            hu[(distance_mm < radius_mm) & (axial.hu < SOLID_HU)] = value
    return axial.with_hu(hu)


def nuisances(axial: AxialSlice) -> Iterator[tuple[str, AxialSlice]]:
    wide = np.pad(axial.hu, len(axial.hu) // 4, constant_values=AIR_HU)
    for hu in (20, 40):
        yield f"noise of {hu} HU", axial.with_hu(axial.hu + np.random.default_rng(0).normal(0, hu, axial.hu.shape))
    yield "turned by 10 degrees", axial.with_hu(ndimage.rotate(wide, 10, reshape=False, order=0, cval=AIR_HU))
    yield "a wider field", axial.with_hu(wide)
    yield "no table", axial.with_hu(np.where(FramedSlice.of(axial).body_mask, axial.hu, AIR_HU))
    yield "arms beside the body", with_arms(axial.with_hu(wide))
    finer = ndimage.zoom(axial.hu, 1.5, order=0, grid_mode=True, mode="nearest")
    yield "smaller pixels", AxialSlice(finer, axial.index_to_lps_mm @ np.diag([1 / 1.5, 1 / 1.5, 1, 1]))


def from_each_lumbar_level(spine: Spine, analyser: Analyser) -> list[Result]:
    """L3 itself comes last."""
    lumbar = [index for name, index in spine.sources if name not in (NEAR, "T12")]
    return [carried_alone(spine, index, analyser, "L3") for index in (*lumbar, spine.target)]


def trials(
    results: list[Result], analyser: Analyser, analyse: Callable[[AxialSlice], Result]
) -> Iterator[tuple[str, Floats]]:
    before, after = (
        np.std([main_areas(getattr(one, key)) for one in results], axis=0) for key in ("acquired", "generated")
    )
    yield "spread over L1 to L5, acquired (cm2)", before
    yield "spread over L1 to L5, harmonised (cm2)", after
    for result in results[:-1]:
        usual = main_areas(result.generated)
        for name, axial in nuisances(result.acquired.axial):
            yield f"{name} moves it (%)", 100 * abs(main_areas(analyse(axial).generated) / usual - 1)
    for result in results[1:-1:2]:
        follows = []
        for number, measure in enumerate(MAIN_MEASURES):
            factors = np.where(np.isin(list(Tissue), MEASURES[measure]), 0.1, 0)
            changed = (
                resize_tissues(result.acquired, result.acquired.tissue_cm2 * (1 + sign * factors), analyser.device)
                for sign in (1, -1)
            )
            thick, thin = (main_areas(analyse(one.axial).generated)[number] for one in changed)
            follows.append(50 * (thick - thin) / main_areas(result.generated)[number])
        yield "10% more or less in the input gives (%)", np.array(follows)


def main(data: str, plot: str) -> None:
    analyser, figures, people = Analyser(), defaultdict(list), []

    def analyse(axial: AxialSlice) -> Result:
        return analyser.analyse(scan_from_array(axial.hu[None], axial.index_to_lps_mm))

    for spine in spines(scans_in(Path(data), "test"), analyser, "L3", "test scans"):
        results = from_each_lumbar_level(spine, analyser)
        downwards = sorted(results, key=lambda one: -one.acquired.axial.index_to_lps_mm[2, 3])
        people.append([Point.of(None, summary(one)) for one in downwards])
        for name, values in trials(results, analyser, analyse):
            figures[name].append(values)
    spaghetti(people, "L3").save(plot)
    print(f"{'Means over the test scans':45}{'  '.join(MAIN_MEASURES)}")
    for name, found in figures.items():
        print(f"{name:45}{np.mean(found, axis=0).round(1)}")
    repeats = list(spines(scans_in(Path(data), "visits"), analyser, "L3", "repeat scans"))
    real = [main_areas(measured(spine, spine.target, analyser)) for spine in repeats]
    print(f"{len(repeats)} repeat scans, spread of the real L3 (cm2): {np.std(real, axis=0).round(1)}")
    results = [
        carried_alone(spine, index, analyser, "L3")
        for spine in repeats
        for name, index in spine.sources
        if name != "T12"
    ]
    for key in ("acquired", "generated"):
        spread = np.std([main_areas(getattr(one, key)) for one in results], axis=0)
        print(f"  of their {key} areas from L1 to L5: {spread.round(1)}")
    scans = scans_in(Path(data), "test")
    for scan in (scan for scan in scans if sum(other.person == scan.person for other in scans) > 1):
        result = analyser.analyse(scan.source.read())
        areas = (main_areas(one).round(1) for one in (result.acquired, result.reported))
        print("{} at level {:.1f}: {}, and at L3 {}".format(scan.source.path.name, result.level, *areas))


if __name__ == "__main__":
    main(*sys.argv[1:])
