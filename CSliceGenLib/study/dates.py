"""A column of dates as people type them. Where day and month could be either way round, nothing is guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from CSliceGenLib.errors import RefusedError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = re.compile(r"[T\s:]+\d{1,2}:\d{2}.*$")
_FIRST_CT_YEAR = 1971


def _date(fields: list[str], order: str) -> date | None:
    year, month, day = (fields[order.index(part)] for part in "ymd")
    with suppress(ValueError):
        names = [name for name in _MONTHS if len(month) >= 3 and name.startswith(month)]
        number, full = _MONTHS.index(names[0]) + 1 if names else int(month), int(year)
        if len(year) == 2:
            full += 1900 if 2000 + full > date.today().year else 2000
        if len(year) in (2, 4) and len(day) <= 2 and full >= _FIRST_CT_YEAR:
            return date(full, number, int(day))
    return None


def _readings(text: str) -> tuple[str, dict[str, date]]:
    """How the text is written, and the date that each order of day, month and year would make of it."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _TIME.sub("", text).lower())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)(?:\.0|\d{6})?$", r"\1-\2-\3", text)
    fields = re.findall(r"\d+|[a-z]+", text)
    if len(fields) != 3:
        return "", {}
    orders = ["ymd", "dmy", "mdy"]
    if any(field.isalpha() for field in fields):
        orders = orders[1:] if len(fields[0]) < 4 or fields[0].isalpha() else orders[:1]
    elif "." in text:
        orders = orders[:1] if len(fields[0]) == 4 else ["dmy"]  # nobody puts the month first between dots
    style = re.sub(r"\d{1,2}(?!\d)", "9", re.sub(r"\d{4}", "Y", re.sub(r"[a-z]+", "m", text)))
    readings = {order: _date(fields, order) for order in orders}
    return style, {order: day for order, day in readings.items() if day}


def read_dates(texts: Mapping[int, str]) -> dict[int, date]:
    """By row number. One 25/03/2020 settles the order for every date that is written like it."""
    rows = {number: _readings(text) for number, text in texts.items()}
    orders: dict[str, set[str]] = {}
    for number, (style, readings) in rows.items():
        if not readings:
            raise RefusedError(f"row {number}: {texts[number]!r} is not a date; write it as 2020-03-25")
        orders[style] = orders.get(style, set(readings)) & set(readings)
        if not orders[style]:
            raise RefusedError(
                f"row {number}: {texts[number]!r} has day and month the other way round from a row above"
            )
    days = {}
    for number, (style, readings) in rows.items():
        first, *others = sorted({readings[order] for order in orders[style]})
        if others:
            raise RefusedError(
                f"row {number}: the date {texts[number]!r} is ambiguous ({first} or {others[0]}); "
                "write dates as 2020-03-25"
            )
        days[number] = first
    return days
