"""The one path from a slice to a result, for the panel, the command and Python."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.composition.tissues import tissue_ranges
from CSliceGenLib.composition.truncation import truncation_warnings
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.generation.generator import Journey
from CSliceGenLib.levels.registration import most_similar_slice
from CSliceGenLib.levels.regression import survey_scan
from CSliceGenLib.levels.scale import SOURCE_RANGE, level_name, target_level
from CSliceGenLib.levels.survey import SURE_COUNT, Location, Survey
from CSliceGenLib.models import Models
from CSliceGenLib.networks.batching import in_batches
from CSliceGenLib.networks.canvas import FramedSlice, framer
from CSliceGenLib.networks.device import batch_size, choose_device, is_gpu_failure
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.resources import MODELS, SAMPLE
from CSliceGenLib.result import Result
from CSliceGenLib.scan.reading import read_scan
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.scan.synthetic import signed

_ESTIMATE_MARGIN = 0.5  # a slice at the end of the accepted range is often read a little past it
_LARGEST_MISCOUNT = 1.5
_DOUBTFUL_COUNT, _DOUBTFUL_COUNT_WITHOUT_INTERVAL = 0.3, 0.2
_FAR_VERTEBRAE = 3.5
_SPOILING_NOISE_HU = 30  # it moves an area by about 3%


class Analyser:
    """Holds the models. Make one and use it for many scans.

    `device` is `auto` (CUDA where there is one), `cpu`, `cuda` or `cuda:N`.
    `models` is a folder made by `cslicegen train`.
    The networks run in float16 on a GPU, and in bfloat16 on a CPU that is quick at it, unless `float32` is set.
    """

    def __init__(self, device: str = "auto", models: str | Path = MODELS, *, float32: bool = False) -> None:
        self.device, self._folder, self._float32 = choose_device(device), Path(models), float32
        self._notices: list[str] = []
        self._handing_over = threading.Lock()
        self.models = self._anywhere(self._load)

    def _load(self) -> Models:
        return Models.load(self._folder, self.device, float32=self._float32)

    def _anywhere[Answer](self, work: Callable[[], Answer]) -> Answer:
        try:
            return work()
        except RuntimeError as error:
            if not is_gpu_failure(error):
                raise
            with self._handing_over:  # a whole batch fails together
                if not self._notices:
                    self.device = torch.device("cpu")
                    self.models = self._load()
                    self._notices = [f"The GPU failed ({str(error).splitlines()[0][:80]}), so the CPU did the work."]
        return work()

    def map[Item, Answer](self, work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Like the built-in `map`, for `work` that uses this analyser.

        On a GPU the items are taken in batches, a thread each, and their slices go through the networks together.
        """
        return in_batches(work, items, lambda: batch_size(self.device))

    def survey(self, scan: Scan, progress: Progress = silent) -> Survey:
        """The level of every slice."""
        return self._anywhere(lambda: survey_scan(self.models.level, scan, framer(scan), progress))

    def locate(self, scan: Scan, target: str = DEFAULT_TARGET, progress: Progress = silent) -> Location:
        """The slice nearest the target, by body-part regression."""
        goal, survey = target_level(target), self.survey(scan, progress)
        location = survey.locate(goal)
        _check_in_abdomen(survey.levels[location.slice])
        return location

    def locate_by_registration(
        self, scan: Scan, target: str = DEFAULT_TARGET, reference: Scan | None = None, progress: Progress = silent
    ) -> int:
        """The slice most like `reference`, which by default is the sample carried to the target."""
        if reference is not None and len(reference) > 1:
            raise RefusedError(f"the reference must be one slice, not {len(reference)}")
        axial = reference.slice(0) if reference else self.analyse(read_scan(SAMPLE), target=target).generated.axial
        return most_similar_slice(scan, framer(scan), FramedSlice.of(axial), progress)

    def check_target(self, target: str) -> int:
        goal, only = target_level(target), self.models.generator.only_target
        if only not in (None, goal):
            raise RefusedError(f"these models were trained for {TARGETS[only or 0]} alone, so cannot make {target}")
        return goal

    def analyse(
        self,
        scan: Scan,
        *,
        target: str = DEFAULT_TARGET,
        slice: int | None = None,
        level: float | None = None,
        tissues: str = "hu",
        sample: int = 0,
        person: Person | None = None,
        corrections: Mapping[int, MeasuredSlice] | None = None,
        survey: Survey | None = None,
        progress: Progress = silent,
    ) -> Result:
        """Measures a slice, by default the one nearest the target, and generates the target level from it.

        `level` overrules that slice's estimated level. A `sample` other than 0 draws another plausible slice.
        `corrections` holds edited slices of this scan by their number; their masks replace the network's.
        `survey` saves finding the scan's levels again. Raises `RefusedError` for what the models cannot judge.
        """
        goal, frame = self.check_target(target), framer(scan)
        if level is not None and not SOURCE_RANGE[0] <= level <= SOURCE_RANGE[1]:
            raise RefusedError("the level must be from {:g} (T11) to {:g} (S1), not {:g}".format(*SOURCE_RANGE, level))
        if slice is not None:
            frame(slice)  # a bad choice is refused before the long work
        survey = survey or self._anywhere(lambda: survey_scan(self.models.level, scan, frame, progress))
        index = survey.locate(goal).slice if slice is None else slice
        estimate = float(survey.levels[index])
        source = estimate if level is None else level

        def measured(number: int) -> MeasuredSlice:
            return self._anywhere(lambda: self._measured(frame(number), tissues, (corrections or {}).get(number)))

        progress("Outlining the slice", 0, 2)
        acquired = measured(index)
        warnings = truncation_warnings(acquired.axial, acquired.regions) + _level_warnings(source, estimate, goal)
        warnings += _noise_warnings(acquired.noise_hu)
        if level is None or abs(level - estimate) > _LARGEST_MISCOUNT:
            _check_in_abdomen(estimate)

        progress("Generating", 1, 2)
        journey = Journey(source, goal, survey.count_chances if level is None else SURE_COUNT, sample)
        made = self._anywhere(
            lambda: self.models.generator.generate(frame(index), acquired, journey, self.models.outliner)
        )

        # One slice's estimated level is not sure enough to say that the target was scanned.
        location = survey.overruled(index, source).locate(goal)
        scanned_slice = location.slice if location.is_scanned and (len(scan) > 1 or level is not None) else None
        other = None if scanned_slice in (None, index) else measured(scanned_slice)
        warnings += _count_warnings(journey, is_scanned=scanned_slice is not None)
        if other:
            warnings += [f"Slice {scanned_slice}: {text}" for text in truncation_warnings(other.axial, other.regions)]
        return Result(
            slice=index,
            level=source,
            level_is_given=level is not None,
            target=target,
            acquired=acquired,
            generated=replace(made.measured, axial=acquired.axial.with_hu(signed(made.measured.axial.hu))),
            interval90_cm2=made.interval90_cm2,
            uncertainty=made.uncertainty,
            scanned_target=other,
            scanned_slice=scanned_slice,
            warnings=(*warnings, *self._notices),
            tissue_method=tissues,
            sample=sample,
            model_version=self.models.version,
            device=str(self.device),
            protocol=scan.protocol,
            person=person or Person(),
        )

    def _measured(self, framed: FramedSlice, tissues: str, corrected: MeasuredSlice | None) -> MeasuredSlice:
        regions = self.models.outliner.outline(framed)
        automatic = MeasuredSlice(framed.axial, regions, tissue_ranges(tissues, framed.axial, regions))
        if corrected is None:
            return automatic
        if not np.array_equal(corrected.axial.hu, framed.axial.hu):
            raise RefusedError("the correction was made on another image")
        return automatic.with_edits_of(corrected)


def _check_in_abdomen(level: float) -> None:
    if not SOURCE_RANGE[0] - _ESTIMATE_MARGIN <= level <= SOURCE_RANGE[1] + _ESTIMATE_MARGIN:
        place = "chest" if level < 0 else "pelvis"
        raise RefusedError(f"the slice lies in the {place} ({level_name(level)}); slices from T11 to S1 can be used")


def _count_warnings(journey: Journey, *, is_scanned: bool) -> list[str]:
    higher, _, lower = journey.count_chances
    if higher + lower <= (_DOUBTFUL_COUNT_WITHOUT_INTERVAL if is_scanned else _DOUBTFUL_COUNT):
        return []
    other = level_name(journey.source + (1 if lower > higher else -1))
    return [f"The count of the vertebrae could be one out: this slice may be {other}. If so, give its level."]


def _noise_warnings(noise_hu: float) -> list[str]:
    text = (
        f"Noise of {noise_hu:.0f} HU puts many pixels outside their tissue's range, so muscle, visceral and "
        "subcutaneous fat are too small, and intermuscular fat is too large."
    )
    return [text] if noise_hu > _SPOILING_NOISE_HU else []


def _level_warnings(source: float, estimate: float, goal: int) -> list[str]:
    warnings = []
    if abs(source - estimate) > 1:
        warnings.append(
            f"The level was given as {level_name(source)}, but the slice looks like {level_name(estimate)}."
        )
    if (distance := abs(source - goal)) > _FAR_VERTEBRAE:
        warnings.append(f"The slice is {distance:.1f} vertebrae from the target, so the generated slice is rough.")
    return warnings
