"""A cohort's visits, from its table or from a folder of scans."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from CSliceGenLib import typed
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.progress import Progress, silent
from CSliceGenLib.scan.source import Source
from CSliceGenLib.study.dates import read_dates
from CSliceGenLib.study.sheets import readings_of
from CSliceGenLib.study.visit import Visit

_NEEDED = ("subject", "date", "path")
_OPTIONAL = ("series", "slice", "level", "height", "weight", "sex")
_HEADING = re.compile(r"(height|weight)[\s_(\[]+(?:in\s+(?=\w))?([a-z]+)[)\]]?")
_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "-", ".")


def list_visits(path: Path, cutoff: str, skipping: Path, progress: Progress = silent) -> list[Visit]:
    """`skipping` is the output folder, which may lie among the scans."""
    if not path.exists():
        raise RefusedError("there is no such file or folder")
    visits = _from_folder(path, skipping, progress) if path.is_dir() else _from_table(path)
    return [replace(visit, person=replace(visit.person, cutoff=cutoff)) for visit in visits]


def _from_folder(folder: Path, skipping: Path, progress: Progress) -> list[Visit]:
    from CSliceGenLib.scan.finding import find_scans  # pydicom is slow to import

    folder = folder.resolve()
    visits = []
    for found in find_scans(folder, progress, skipping):
        first = (found.source.files or [found.source.path])[0].relative_to(folder).as_posix()
        listed_as = f"{first} ({found.detail})" if len(found.source.files) > 1 else first
        visits.append(Visit(found.subject, found.day, found.source, listed_as))
    return visits


def _heading(cell: str) -> tuple[str, str]:
    """The column's name, and its unit if it gives one."""
    match = _HEADING.fullmatch(cell.lower())
    return (match[1], match[2]) if match else (cell.lower(), "")


def _from_table(path: Path) -> list[Visit]:
    for grid in readings_of(path):
        for top, cells in enumerate(grid):
            headings = [_heading(cell) for cell in cells]
            if set(_NEEDED) <= {name for name, _ in headings}:
                rows = {number: row for number, row in enumerate(grid[top + 1 :], top + 2) if any(row)}
                return _visits(headings, rows, path.resolve().parent)
    raise RefusedError(f"no row of the table has the headings {', '.join(_NEEDED)}")


def _visits(headings: list[tuple[str, str]], rows: dict[int, list[str]], base: Path) -> list[Visit]:
    names, units = [name for name, _ in headings], dict(headings)
    if twice := [name for name in (*_NEEDED, *_OPTIONAL) if names.count(name) > 1]:
        raise RefusedError(f"the table has two {twice[0]} columns")
    if not rows:
        raise RefusedError("the table has headings but no rows")
    records = {number: dict(zip(names, row, strict=False)) for number, row in rows.items()}
    for number, record in records.items():
        if any(rows[number][len(names) :]):
            raise RefusedError(f"row {number} has more cells than there are headings; is a comma inside a value?")
        if lacking := [name for name in ("subject", "date") if not record.get(name)]:
            raise RefusedError(f"row {number} has no {lacking[0]}")
    days = read_dates({number: record["date"] for number, record in records.items()})
    visits: dict[str, tuple[int, Visit]] = {}
    for number, record in records.items():
        try:
            visit = _visit(record, days[number], units, base)
        except RefusedError as error:
            raise RefusedError(f"row {number}: {error}") from error
        first, same = visits.setdefault(visit.name, (number, visit))
        if same != visit:
            raise RefusedError(f"rows {first} and {number} list one scan twice, with different details")
    return [visit for _, visit in visits.values()]


def _visit(record: dict[str, str], day: date, units: dict[str, str], base: Path) -> Visit:
    def cell(name: str, parse: Callable[..., Any], *unit: str) -> Any:
        return None if record.get(name, "").lower() in _EMPTY else parse(record[name], *unit)

    listed_as = record.get("path", "").strip('"').replace("\\", "/")
    person = Person(
        cell("height", typed.height_m, units.get("height", "")),
        cell("sex", typed.sex),
        cell("weight", typed.weight_kg, units.get("weight", "")),
    )
    source = Source(base / Path(listed_as).expanduser(), series=cell("series", typed.count))
    return Visit(
        record["subject"], day, source, listed_as, cell("slice", typed.count), cell("level", typed.level), person
    )
