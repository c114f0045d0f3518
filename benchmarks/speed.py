"""Times each feature through Python and the command, beside the paper's pipeline: speed.py [BASELINE_SCRIPT]."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skfuzzy.cluster import cmeans

from CSliceGenLib import Analyser, Result, read_scan, scan_from_array, write_result
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import tissue_ranges
from CSliceGenLib.generation.description import describe
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.networks.device import inference_precision
from CSliceGenLib.resources import SAMPLE
from CSliceGenLib.scan.slices import Scan

_FURTHER_SLICES = 20
_MANY_SLICES = 32


def once_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def median_ms(work: Callable[[], object], runs: int = 9) -> float:
    work()
    return statistics.median(once_ms(work) for _ in range(runs))


def extra_ms(work: Callable[[], object], part: Callable[[], object], runs: int) -> float:
    """How much longer `work` takes than `part`. They take turns, since a shared machine's speed drifts."""
    return statistics.median(once_ms(work) - once_ms(part) for _ in range(runs))


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def resampled(side: int) -> Scan:
    axial = read_scan(SAMPLE).slice(0)
    return scan_from_array(
        ndimage.zoom(axial.hu, side / 512, order=1)[None], axial.index_to_lps_mm @ np.diag([512 / side] * 2 + [1, 1])
    )


def soft_tissue_hu(acquired: MeasuredSlice) -> NDArray[np.float32]:
    is_soft = ~np.isin(acquired.regions, [Region.OUTSIDE, Region.BONE]) & (abs(acquired.axial.hu + 20) <= 170)
    return acquired.axial.hu[is_soft][None]


def steps_on_the_cpu(result: Result) -> None:
    """Finding both bodies, cutting both slices' tissues once, and describing the source."""
    for measured in (result.generated, result.acquired):
        framed, cut = FramedSlice.of(measured.axial), MeasuredSlice(measured.axial, measured.regions)
        _ = framed.tone, cut.tissue_cm2
    describe(framed, cut)


def timings(analyser: Analyser, folder: Path) -> dict[str, float]:
    scan = resampled(512)
    result, command = analyser.analyse(scan), ("-m", "CSliceGenLib")
    acquired = result.acquired
    volume = scan_from_array(np.broadcast_to(acquired.axial.hu, (500, 512, 512)), acquired.axial.index_to_lps_mm)
    soft = soft_tissue_hu(acquired)
    files = [folder / f"{number}.nii.gz" for number in range(1 + _FURTHER_SLICES)]
    for path in files:
        sitk.WriteImage(sitk.ReadImage(SAMPLE), path)
    one, many = (partial(python, *command, "run", *some, "-o", folder / "out") for some in (files[:1], files))
    in_float32 = {}
    if inference_precision(analyser.device) != torch.float32:
        in_float32["slice of 512 x 512, warm, float32"] = median_ms(partial(Analyser(float32=True).analyse, scan))
    return {
        **{
            f"slice of {side} x {side}, warm": median_ms(partial(analyser.analyse, resampled(side)))
            for side in (256, 512, 1024)
        },
        **in_float32,
        f"each of {_MANY_SLICES} such slices through `map`": median_ms(
            lambda: list(analyser.map(analyser.analyse, [scan] * _MANY_SLICES)), 2
        )
        / _MANY_SLICES,
        "its steps that stay on the CPU beside a GPU": median_ms(partial(steps_on_the_cpu, result)),
        "its level alone": median_ms(partial(analyser.survey, scan)),
        "writing its folder": median_ms(partial(write_result, result, folder / "result")),
        "`run`, each further slice": extra_ms(many, one, 3) / _FURTHER_SLICES,
        "`run`, first result, beyond importing torch": extra_ms(one, partial(python, "-c", "import torch"), 5),
        "`--help`, beyond starting Python": extra_ms(partial(python, *command, "--help"), partial(python, "-c", ""), 9),
        "L3 in 500 slices in memory": median_ms(partial(analyser.locate, volume), 3),
        "fuzzy c-means": median_ms(partial(tissue_ranges, "fuzzy", acquired.axial, acquired.regions)),
        "scikit-fuzzy on all the same pixels": median_ms(partial(cmeans, soft, 2, 2, 1e-4, 100, seed=0), 3),
    }


def fuzzy_dice(acquired: MeasuredSlice) -> float:
    """Of our fat mask with that of scikit-fuzzy on all pixels."""
    soft = soft_tissue_hu(acquired)
    centres, memberships, *_ = cmeans(soft, 2, 2, 1e-4, 100, seed=0)
    theirs = memberships.argmax(axis=0) == centres.argmin()
    ours = soft[0] <= tissue_ranges("fuzzy", acquired.axial, acquired.regions).fat_hu[1]
    return 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())


def main(baseline: str = "") -> None:
    analyser = Analyser()
    print(f"Device {analyser.device}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        figures = timings(analyser, Path(folder))
    for work, milliseconds in figures.items():
        print(f"{milliseconds:8.1f} ms  {work}")
    print(f"{fuzzy_dice(analyser.analyse(read_scan(SAMPLE)).acquired):11.4f}  Dice of the two fuzzy fat masks")
    if baseline:
        paper_ms = json.loads(subprocess.check_output([sys.executable, baseline]))["slice"]
        print(f"{paper_ms:8.0f} ms  the paper's pipeline, one slice")
        for work in (work for work in figures if "512 x 512" in work or "further" in work):
            print(f"{paper_ms / figures[work]:8.0f} x   {work}")


if __name__ == "__main__":
    main(*sys.argv[1:])
