"""Generated areas at L3, cross-validated over a labelled folder's training people: cross_validation.py DATA WORK.

`shape`, `layout` and `areas` are trained afresh in the folder WORK for each fold. The bundled level reader has seen
these people, so their levels are taken from the labels and given the errors that it makes on others. Each
slice is tried with the right count and with both miscounts, since a few drawn miscounts would decide the figures.
"""

import csv
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from CSliceGenLib import Analyser
from CSliceGenLib.choices import VERTEBRAE
from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.evaluation.trials import NEAR, Spine, measured, spines
from CSliceGenLib.generation.generator import Journey
from CSliceGenLib.levels.survey import MISCOUNTS
from CSliceGenLib.networks.canvas import FramedSlice
from CSliceGenLib.networks.device import choose_device
from CSliceGenLib.scan.slices import Floats
from CSliceGenLib.training.dataset import scans_in
from CSliceGenLib.training.ridge import misjudged
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.sequence import train

_FOLDS, _TARGET = 4, "L3"
_LEVEL_SPREAD = 0.1
_COUNT_CHANCES = (0.065, 0.87, 0.065)
_CHANCE_BY_MISCOUNT = dict(zip(MISCOUNTS, _COUNT_CHANCES, strict=True))
_MEASURES = (*MAIN_MEASURES, "intraperitoneal_fat")


class Trial(NamedTuple):
    person: str
    is_near: bool
    miscount: int
    cm2: Floats
    """By measure: the true area, the copy's, the generated one, and the two ends of its interval."""


def without(people: set[str], data: Path, work: Path) -> Path:
    """A data folder whose test split is these people."""
    folder = work / "data"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(data / "levels.csv", folder)
    with (data / "scans.csv").open(encoding="utf-8-sig") as own, (folder / "scans.csv").open("w", newline="") as fold:
        writer = csv.writer(fold)
        writer.writerow(["scan", "subject", "split", "path"])
        for row in csv.DictReader(own):
            if row["split"] == "train":
                split = "test" if row["subject"] in people else "train"
                writer.writerow([row["scan"], row["subject"], split, (data / row["path"]).resolve()])
    return folder


def trials(spine: Spine, analyser: Analyser, seed: int) -> Iterator[Trial]:
    true, models = measured(spine, spine.target, analyser).areas_cm2, analyser.models
    levels = misjudged(spine.survey.levels, seed, _LEVEL_SPREAD)
    for name, index in spine.sources:
        acquired = measured(spine, index, analyser)
        framed = FramedSlice.of(acquired.axial)
        for miscount in _CHANCE_BY_MISCOUNT:
            journey = Journey(float(levels[index]) + miscount, VERTEBRAE[_TARGET], _COUNT_CHANCES, 0)
            made = models.generator.generate(framed, acquired, journey, models.outliner)
            areas, ends = (true, acquired.areas_cm2, made.measured.areas_cm2), made.interval90_cm2 or {}
            cm2 = np.array([[*(one[m] for one in areas), *ends[m]] for m in _MEASURES])
            yield Trial(spine.person, name == NEAR, miscount, cm2)


def report(title: str, chosen: list[Trial]) -> None:
    slices, people = sum(not trial.miscount for trial in chosen), len({trial.person for trial in chosen})
    print(f"{title}: {slices} slices of {people} people")
    chances = np.array([_CHANCE_BY_MISCOUNT[trial.miscount] for trial in chosen])
    by_measure = np.transpose([trial.cm2 for trial in chosen], (1, 2, 0))
    for measure, (true, copy, made, low, high) in zip(_MEASURES, by_measure, strict=True):
        by_trial = [abs(made - true), abs(copy - true), (low <= true) & (true <= high), high - low]
        error, copy_error, coverage, width = np.average(by_trial, axis=1, weights=chances)
        slope = np.polyfit(true, made, 1, w=np.sqrt(chances))[0]
        print(
            f"  {measure}: error over the copy's {error / copy_error:.2f}, slope {slope:.2f}, "
            f"coverage {coverage:.2f}, width over error {width / error:.1f}"
        )


def fold_trials(data: Path, work: Path, fold: int) -> Iterator[Trial]:
    people = np.random.default_rng(0).permutation(sorted({scan.person for scan in scans_in(data)}))
    run = Run(without(set(people[fold::_FOLDS]), data, work), work / "models", choose_device("auto"))
    (run.work / "layout.checkpoint").unlink(missing_ok=True)
    for recipe in ("shape", "layout", "areas"):
        train(recipe, run)
    analyser = Analyser(models=run.models)
    for number, spine in enumerate(spines(scans_in(run.data, "test"), analyser, _TARGET, f"fold {fold + 1}")):
        yield from trials(spine, analyser, seed=number * _FOLDS + fold)


def main(data: Path, work: Path) -> None:
    found = [trial for fold in range(_FOLDS) for trial in fold_trials(data, work, fold)]
    report("From the other vertebrae", [trial for trial in found if not trial.is_near])
    report("From 15 mm away", [trial for trial in found if trial.is_near])
    report("The same, counted rightly", [trial for trial in found if trial.is_near and not trial.miscount])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
