"""What a whole cohort gives: the table, the spaghetti plot and each person's report."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES, MEASURES
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.folder import read_summary
from CSliceGenLib.export.report import embedded, page
from CSliceGenLib.export.summary import Summary, edited_slices
from CSliceGenLib.files import recover, staged
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.slices import Protocol
from CSliceGenLib.study.cohort import OUTDATED, PLAN, Cohort
from CSliceGenLib.study.follow import Point, in_order, protocol_notes, visit_rows
from CSliceGenLib.study.plots import person_plot, spaghetti
from CSliceGenLib.study.preparing import prepare
from CSliceGenLib.study.sheets import table_writer
from CSliceGenLib.study.visit import Visit, safe_name

if TYPE_CHECKING:
    from CSliceGenLib.analysis import Analyser

SPAGHETTI = "spaghetti.png"
_KEPT = "Made with other models than this run's, and kept because a reader has worked on it."
COLUMNS = [
    *("subject", "date", "path", "status", "reason", "target", "slice", "level", "reported_source", "reported_slice"),
    *(f"{kind}_{measure}_cm2" for kind in ("reported", "acquired") for measure in MEASURES),
    *(f"generated_{measure}{end}_cm2" for measure in MEASURES for end in ("", "_low90", "_high90")),
    *(f"{kind}_{measure}_hu" for kind in ("reported", "acquired") for measure in MAIN_MEASURES),
    *("reported_visceral_to_subcutaneous", "reported_muscle_index_cm2_m2", "reported_muscle_class"),
    *("height_m", "weight_kg", "sex", "edited", "review", "warnings"),
    *(field.name for field in fields(Protocol)),
    *("tissues", "model_version", "folder", "noise_hu"),
]


def run_visits(
    cohort: Cohort,
    visits: list[Visit],
    analyser: "Analyser",
    progress: Progress = silent,
    report: bool = False,
    dicom: bool = False,
) -> dict[str, str]:
    """Returns the refusals by visit name. A disk that is full stops the run; it is no fault of the scan's."""
    analyser.check_target(cohort.target)
    cohort.clear_up(visits)

    def refusal(visit: Visit) -> str | None:
        try:
            prepare(cohort, visit, analyser, report=report, dicom=dicom)
        except RefusedError as error:
            return str(error)
        except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
            return f"CSliceGen failed on it ({type(error).__name__})"  # one odd scan must not end a night's run
        return None

    refusals, reasons = {}, analyser.map(refusal, visits)
    for done, visit in enumerate(visits):
        progress("Scans", done, len(visits))
        if reason := next(reasons):
            refusals[visit.name] = reason
    return refusals


def finish(
    cohort: Cohort, analyser: "Analyser", progress: Progress = silent, report: bool = False, dicom: bool = False
) -> Cohort:
    """Does whatever visits are still to do, and writes the outputs from the results as they stand."""
    refusals = run_visits(cohort, cohort.visits, analyser, progress, report, dicom)
    recover(cohort.folder, {PLAN, SPAGHETTI, "cohort.csv", "cohort.xlsx", "people"})
    people: dict[str, list[Point]] = defaultdict(list)
    with table_writer(cohort.folder / "cohort", COLUMNS) as write:
        for done, visit in enumerate(cohort.visits):
            progress("Writing the table", done, len(cohort.visits))
            row = {"subject": visit.subject, "date": str(visit.day or ""), "path": visit.listed_as}
            try:
                summary = {} if visit.name in refusals else read_summary(cohort.result_folder(visit))
            except RefusedError as error:
                refusals[visit.name] = str(error)
            if visit.name in refusals:
                row |= {"status": "refused", "reason": refusals[visit.name].replace(str(cohort.folder), "OUT")}
            else:
                if summary["model_version"] != analyser.models.version:
                    summary["warnings"] = [*summary["warnings"], _KEPT]
                row |= _values(visit, summary) | {"status": "done", "folder": f"scans/{visit.name}"}
                if summary["review"] != "rejected":
                    people[visit.subject].append(Point.of(visit.day, summary))
            write([row.get(column) for column in COLUMNS])
    _write_plots(cohort, {subject: in_order(points) for subject, points in people.items()}, progress, report)
    for name in OUTDATED.values():
        (cohort.folder / name).unlink(missing_ok=True)
    finished = replace(cohort, refusals=refusals)
    finished.save()
    return finished


def _values(visit: Visit, summary: Summary) -> dict[str, Any]:
    reported, intervals = summary["reported"], summary["generated"]["interval90_cm2"] or {}
    person = visit.person_or(Person(**summary["person"]))
    muscle_cm2, index = reported["areas_cm2"]["muscle"], person.muscle_index(reported["areas_cm2"]["muscle"])
    row = {
        **{key: summary[key] for key in ("target", "level", "review", "model_version")},
        **summary["protocol"],
        **vars(person),
        "slice": summary["acquired"]["slice"],
        "noise_hu": summary["acquired"].get("noise_hu"),
        "reported_source": reported["source"],
        "reported_slice": reported["slice"],
        "reported_visceral_to_subcutaneous": reported["visceral_to_subcutaneous"],
        "reported_muscle_index_cm2_m2": index and round(index, 2),
        "reported_muscle_class": person.classify(muscle_cm2, summary["target"], reported["source"]),
        "edited": " ".join(edited_slices(summary)),
        "warnings": " ".join(summary["warnings"]),
        "tissues": summary["settings"]["tissues"],
    }
    for kind in ("reported", "acquired", "generated"):
        row |= {f"{kind}_{measure}_cm2": area for measure, area in summary[kind]["areas_cm2"].items()}
        row |= {f"{kind}_{measure}_hu": hu for measure, hu in (summary[kind]["attenuation_hu"] or {}).items()}
    for measure, (low, high) in intervals.items():
        row |= {f"generated_{measure}_low90_cm2": low, f"generated_{measure}_high90_cm2": high}
    return row


def person_report(subject: str, points: Sequence[Point], target: str) -> str:
    return page(
        "person.html",
        subject=subject,
        target=target,
        plot=embedded(person_plot(points, target), "png"),
        notes=list(protocol_notes(points)),
        tables={title(measure): visit_rows(points, measure, target) for measure in MAIN_MEASURES},
    )


def _write_plots(cohort: Cohort, people: dict[str, list[Point]], progress: Progress, report: bool) -> None:
    if people:
        with staged(cohort.folder / SPAGHETTI) as draft:
            spaghetti(people.values(), cohort.target).save(draft)
    else:
        (cohort.folder / SPAGHETTI).unlink(missing_ok=True)
    folder = cohort.folder / "people"
    if not (report or any(folder.glob("*.report.html"))):
        return
    outdated = set(folder.glob("*.report.html"))
    for done, (subject, points) in enumerate(people.items()):
        progress("Writing reports", done, len(people))
        digest = hashlib.sha256(ascii(subject).encode()).hexdigest()[:8]
        path = folder / f"{safe_name(subject)}_{digest}.report.html"
        with staged(path) as draft:
            draft.write_text(person_report(subject, points, cohort.target), "utf-8", errors="replace")
        outdated.discard(path)
    for path in outdated:
        path.unlink()
