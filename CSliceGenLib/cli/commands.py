"""The commands that need no extra. Each returns the exit code."""

import json
import os
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from CSliceGenLib.analysis import Analyser
from CSliceGenLib.cli.reporting import complain, library_messages_hidden, working_on
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.export.folder import SUMMARY, write_result
from CSliceGenLib.export.labels import worked_on, write_labels
from CSliceGenLib.export.wording import area_text
from CSliceGenLib.result import Result
from CSliceGenLib.scan.reading import read_scan, scan_name
from CSliceGenLib.study.cohort import PLAN, Cohort


def _headline(result: Result) -> str:
    column = result.reported_column
    areas = (f"{title(measure).lower()} {area_text(result, column, measure)}" for measure in MAIN_MEASURES)
    return f"{'synthetic' if column.is_synthetic else 'acquired'} {result.target}, in cm2: {', '.join(areas)}"


def _folder_names(inputs: list[Path]) -> dict[Path, str]:
    """Inputs of one name are told apart by the part of their paths that differs."""
    namesakes = defaultdict(list)
    for path in {os.path.abspath(path): path for path in inputs}.values():  # noqa: PTH100  (links keep their names)
        namesakes[scan_name(path).casefold()].append(path)
    names: dict[Path, str] = {}
    taken: set[str] = set()
    for paths in namesakes.values():
        whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
        shared = len(Path(os.path.commonpath([one.parent for one in whole])).parts)
        for path, full in zip(paths, whole, strict=True):
            name = "-".join([*full.parent.parts[shared:], scan_name(path)])
            while name.casefold() in taken:
                name += "-2"
            taken.add(name.casefold())
            names[path] = name
    return {path: names[path] for path in inputs if path in names}


def run(options: Namespace) -> int:
    analyser, person = (
        Analyser(options.device, options.models),
        Person(options.height, options.sex, None, options.cutoff),
    )
    settings = {name: getattr(options, name) for name in ("target", "slice", "level", "tissues", "sample")}
    names = _folder_names(options.inputs)

    def outcome(path: Path) -> str | RefusedError:
        folder = options.output / names[path]
        try:
            with working_on(path) as progress:
                scan = read_scan(path, options.series, progress)
                result = analyser.analyse(scan, person=person, progress=progress, **settings)
                write_result(result, folder, report=options.report, dicom=scan if options.dicom else None)
        except RefusedError as error:
            return error
        return "\n  ".join([f"{folder}: {_headline(result)}", *result.warnings])

    refused = False
    with library_messages_hidden():  # around the whole batch, whose threads would restore the stream out of turn
        outcomes = analyser.map(outcome, names)
        for said in tqdm(outcomes, total=len(names), unit="scan", disable=None if len(names) > 1 else True):
            if isinstance(said, RefusedError):
                complain(str(said))
                refused = True
            else:
                tqdm.write(said)
    return int(refused)


demo = run


def locate(options: Namespace) -> int:
    analyser, reference = Analyser(options.device, options.models), None
    if options.reference:
        with working_on(options.reference) as progress:
            if options.method != "registration":
                raise RefusedError("a reference is used only with --method registration")
            reference = read_scan(options.reference, progress=progress)
    with working_on(options.volume) as progress:
        scan = read_scan(options.volume, options.series, progress)
        if options.method == "registration":
            index = analyser.locate_by_registration(scan, options.target, reference, progress)
        else:
            location = analyser.locate(scan, options.target, progress)
            index = location.slice
            if not location.is_scanned:
                distance = f"the nearest slice is about {location.distance_mm:.0f} mm from it"
                complain(f"{options.volume}: {options.target} was not scanned; {distance}")
    print(json.dumps({"slice": index, "z_mm": round(float(scan.z_mm[index]), 2)}))
    return 0


def cohort(options: Namespace) -> int:
    from CSliceGenLib.study.outputs import finish, run_visits  # matplotlib is slow to import

    analyser = Analyser(options.device, options.models)
    analyser.check_target(options.target)
    with working_on(options.table) as progress:
        study = Cohort.plan(options.table, options.output, options.target, options.tissues, options.cutoff, progress)
    with working_on(options.output) as progress:
        if options.shard:
            visits = study.visits[options.shard[0] - 1 :: options.shard[1]]
            refusals = run_visits(study, visits, analyser, progress, options.report, options.dicom)
        else:
            visits = study.visits
            refusals = finish(study, analyser, progress, options.report, options.dicom).refusals or {}
    for visit in visits:
        if visit.name in refusals:
            complain(f"{visit.listed_as}: {refusals[visit.name]}")
    outcome = "run once more without --shard for the table" if options.shard else options.output / "cohort.csv"
    print(f"{len(visits) - len(refusals)} of {len(visits)} scans done: {outcome}")
    return int(bool(refusals))


def labels(options: Namespace) -> int:
    with working_on(options.results) as progress:
        if (options.results / PLAN).exists():
            folders = Cohort.open(options.results).folders()
        else:
            folders = [(path.parent.name, path.parent) for path in sorted(options.results.rglob(SUMMARY))]
        count = write_labels(worked_on(folders, progress), options.output)
    print(f"{count} corrected slices are in {options.output}")
    return 0
