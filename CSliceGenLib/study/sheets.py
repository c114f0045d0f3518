"""Spreadsheets in and out, with every cell as the text that the user saw."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged

MOST_BYTES = 50_000_000
MOST_ROWS = 100_000
_MOST_COLUMNS = 500

Grid = list[list[str]]


def readings_of(path: Path) -> Iterator[Grid]:
    """Each sheet of a workbook, or a text file split at each usual separator. The caller knows its header."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise RefusedError("save the table as .xlsx or as CSV UTF-8")
    _check_bytes(path.stat().st_size)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from _sheets(path)
        return
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t":
            yield _limited(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise RefusedError("the table is not UTF-8 text: save it as CSV UTF-8 or as .xlsx") from error


def _check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise RefusedError(f"the table is larger than {MOST_BYTES // 1_000_000} MB")


def _limited(rows: Iterable[Sequence[str]]) -> Grid:
    remaining = iter(rows)
    grid = [[cell.strip() for cell in row] for row in islice(remaining, MOST_ROWS)]
    if any(any(row) for row in remaining):
        raise RefusedError(f"the table has more than {MOST_ROWS} rows")
    return grid


def _sheets(path: Path) -> Iterator[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(item.file_size for item in archive.infolist()) // 4)  # XML is wordy
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise RefusedError("the workbook is damaged or protected by a password") from error
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()
        yield _limited([_shown(cell) for cell in row[:_MOST_COLUMNS]] for row in sheet.iter_rows())


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0  # an ID shown as 007
        return str(int(value)).zfill(zeros)
    return "" if value is None else str(value)


@contextmanager
def table_writer(stem: Path, columns: Sequence[str]) -> Iterator[Callable[[Sequence[Any]], None]]:
    """Streams rows to stem.csv and stem.xlsx. Only the workbook can make a spreadsheet keep an ID's leading zeros."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet(stem.name)

    def text_cell(text: str) -> Any:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    with ExitStack() as stack:
        as_csv, as_workbook = (stack.enter_context(staged(stem.with_suffix(end))) for end in (".csv", ".xlsx"))
        writer = csv.writer(stack.enter_context(as_csv.open("w", encoding="utf-8", newline="")))

        def write(row: Sequence[Any]) -> None:
            row = [value.encode(errors="replace").decode() if isinstance(value, str) else value for value in row]
            writer.writerow([_inert(value) if isinstance(value, str) else value for value in row])
            sheet.append([text_cell(value) if isinstance(value, str) else value for value in row])

        write(columns)
        yield write
        workbook.save(as_workbook)


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
