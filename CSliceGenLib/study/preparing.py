"""A visit's result: made once, then kept for as long as it stands."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from CSliceGenLib import __version__
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export import folder as results
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.slices import Scan
from CSliceGenLib.study.cohort import Cohort
from CSliceGenLib.study.visit import Visit

if TYPE_CHECKING:
    from CSliceGenLib.analysis import Analyser


def prepare(
    cohort: Cohort,
    visit: Visit,
    analyser: "Analyser",
    progress: Progress = silent,
    report: bool = False,
    dicom: bool = False,
) -> None:
    """Sees that the visit has a result from its present input, settings and weights.

    One that a reader has worked on outlasts the weights and the release that made it.
    Raises `RefusedError` for a bad scan, and `OSError` only when the result cannot be written.
    """
    if cohort.refusals is not None:
        if visit.name in cohort.refusals:
            raise RefusedError(cohort.refusals[visit.name])
        return
    folder, origin = cohort.result_folder(visit), cohort.origin(visit, __version__, analyser.models.version)
    stored = results.stored_summary(folder)
    is_whole = all((folder / name).exists() for name in stored.get("sha256", ()))
    stands = is_whole and stored.get("origin") == origin
    work = None if stands else results.work_in(folder)
    if stored.get("regenerated"):
        work = work or f"a reader generated the result in {folder} again"
    if not stands and stored and is_whole and (work or _departs_from_row(stored, visit)):
        stands = cohort.is_from(stored, visit)
    if stands:
        _update(cohort, visit, stored, report, dicom)
        return
    if work:
        raise RefusedError(
            f"{work}, but its input or settings have changed since: move that folder away to redo the scan"
        )
    scan = _read(visit, progress)
    person = visit.person_or(Person(**stored["person"])) if stored else visit.person
    options: dict[str, Any] = {"slice": visit.slice, "level": visit.level, "person": person}
    result = analyser.analyse(scan, target=cohort.target, tissues=cohort.tissues, progress=progress, **options)
    source = scan if dicom and scan.dicom_frames else None
    results.write_result(replace(result, origin=origin), folder, report=report, dicom=source)


def _update(cohort: Cohort, visit: Visit, stored: Summary, report: bool, dicom: bool) -> None:
    """Brings a result that is kept into line with the person's details and the files asked for."""
    folder, person = cohort.result_folder(visit), visit.person_or(Person(**stored["person"]))
    if results.is_edited_elsewhere(folder, stored):
        return  # those files are left exactly as they are
    page = folder / results.REPORT
    is_page_due = visit.name not in page.read_text("utf-8", "replace") if page.exists() else report
    is_outdated = vars(person) != stored["person"] or is_page_due
    has_dicom = (folder / results.DICOM).exists()
    scan = _read(visit, silent) if (dicom and not has_dicom) or (has_dicom and is_outdated) else None
    source = scan if scan and scan.dicom_frames else None
    if is_outdated or source:
        results.update_result(replace(results.read_result(folder), person=person), folder, report=report, dicom=source)


def _departs_from_row(stored: Summary, visit: Visit) -> bool:
    """How a reader's choice shows in a result from before 0.4.0, which does not say who made it."""
    settings, picked = stored["settings"], stored["acquired"]["slice"]
    level = stored["level"] if settings["level"] == "given" else None
    if settings["sample"] or level != (visit.level and round(visit.level, 3)):
        return True
    if visit.slice is not None:
        return picked != visit.slice
    return level is None and picked != stored["reported"]["slice"]  # left to itself, a cohort picks the reported one


def _read(visit: Visit, progress: Progress) -> Scan:
    try:
        return visit.source.read(progress)
    except OSError as error:
        raise RefusedError(f"it cannot be read: {error.strerror}") from error
