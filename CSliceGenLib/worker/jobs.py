"""What the panel can ask of the worker. Each function is a kind of job."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from CSliceGenLib.analysis import Analyser
from CSliceGenLib.composition.measures import MeasuredSlice
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.folder import read_summary
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.result import Result
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.study import preparing
from CSliceGenLib.study.cohort import Cohort
from CSliceGenLib.worker.messages import encode

_foreseen: dict[bytes, Result] = {}


@lru_cache(maxsize=1)
def _analyser(models: str) -> Analyser:
    return Analyser(models=models)


def survey(models: str, progress: Progress, scan: Scan) -> tuple[Survey, str]:
    """With the device's name."""
    return _analyser(models).survey(scan, progress), str(_analyser(models).device)


def analyse(
    models: str, progress: Progress, scan: Scan, corrected: tuple[tuple[int, MeasuredSlice], ...] = (), **options: Any
) -> Result:
    """Takes what `foresee` made, if the request and the pixels are still the same."""
    result = _foreseen.pop(_request(models, scan, corrected=corrected, **options), None)
    if result and all(
        np.array_equal(measured.axial.hu, scan.slice(index).hu)
        for index, measured in ((result.slice, result.acquired), (result.scanned_slice, result.scanned_target))
        if measured and index is not None
    ):
        return result
    return _analyser(models).analyse(scan, progress=progress, corrections=dict(corrected), **options)


def foresee(models: str, progress: Progress, scan: Scan, **options: Any) -> None:
    """Does ahead of time the `analyse` that is likely to be asked for."""
    result = analyse(models, silent, scan, **options)
    _foreseen.clear()
    _foreseen[_request(models, scan, **options)] = result


def _request(models: str, scan: Scan, corrected: object = (), **options: Any) -> bytes:
    place = scan.steps_mm, scan.origins_mm, scan.protocol
    return encode(models, place=place, corrected=corrected, options=sorted(options.items()))


def plan(models: str, progress: Progress, listing: str, folder: str, target: str, tissues: str, cutoff: str) -> None:
    _analyser(models).check_target(target)
    Cohort.plan(Path(listing), Path(folder), target, tissues, cutoff, progress)


def prepare(models: str, progress: Progress, folder: str, number: int) -> None:
    cohort = Cohort.open(Path(folder))
    cohort.clear_up([cohort.visits[number]])
    preparing.prepare(cohort, cohort.visits[number], _analyser(models), progress)


def summarise(models: str, progress: Progress, folder: str, subject: str | None) -> list[tuple[int, Summary]]:
    """The results of one person's visits, by number; or of everybody's, with the cohort's table written."""
    from CSliceGenLib.study.outputs import finish, run_visits

    cohort = Cohort.open(Path(folder))
    if subject is None:
        refusals = finish(cohort, _analyser(models), progress).refusals or {}
    else:
        own = [visit for visit in cohort.visits if visit.subject == subject]
        refusals = run_visits(cohort, own, _analyser(models), progress)
    summaries = [
        (number, read_summary(cohort.result_folder(visit)))
        for number, visit in enumerate(cohort.visits)
        if subject in (None, visit.subject) and visit.name not in refusals
    ]
    if not (kept := [(number, summary) for number, summary in summaries if summary["review"] != "rejected"]):
        raise RefusedError("every visit was refused or rejected")
    return kept
