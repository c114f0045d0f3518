from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from CSliceGenLib import RefusedError, typed
from CSliceGenLib.study.dates import read_dates
from CSliceGenLib.study.listing import list_visits
from Testing.making import write_dicom

CLEAN = "subject,date,path,level,height,sex\n007,2020-03-25,a.dcm,2.5,1.72,female\n7,2021-04-03,scans/b.dcm,,,\n"


def visits(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list_visits(folder / name, "derstine", folder / "out")


def test_a_clean_table(tmp_path):
    first, second = visits(tmp_path, CLEAN)
    assert (first.subject, first.day, first.level) == ("007", date(2020, 3, 25), 2.5)
    assert (first.person.height_m, first.person.sex, second.person.height_m) == (1.72, "female", None)
    assert second.source.path == tmp_path / "scans" / "b.dcm"


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffSubject;DATE;Path;Level;Height;Sex\r\n007;25.03.2020;a.dcm;2,5;1,72;F\r\n7;03.04.2021;scans\\b.dcm;;;\r\n",
        "sep=;\nAgeing study, wave 2\n\n subject ;date;path;level;Height (cm);sex;notes\n;;;\n"
        '007;25/03/2020;a.dcm;L2/L3;172;w;"a; b"\n\n7;3/4/2021;scans/b.dcm;NA;;\n;;;;\n',
        "path\tsubject\tdate\tlevel\theight\tsex\n"
        "a.dcm\t007\t3/25/20 0:00\tl2-3\t172 cm\tFemale\nscans/b.dcm\t7\t4/3/21\n",
        "subject, date, path, level, height_m, sex\r"
        '007, "March 25th, 2020", a.dcm, "2,5", 1.72, f\r7, 03-Apr-21, scans/b.dcm\r',
        "subject,date,path,level,height,sex\n"
        "007,25MAR2020:10:30:00,a.dcm,L2\u2013L3,1.72,f\n7,20210403.0,scans/b.dcm,.,NULL,#N/A\n",
        CLEAN.replace("2020-03-25", "20200325").replace("2021-04-03", "2021/4/3") + CLEAN.splitlines()[1],
    ],
    ids=["european", "title and gaps", "tabs", "words", "statistics packages", "a row twice"],
)
def test_tables_as_spreadsheets_save_them_give_the_same_visits(tmp_path, content):
    assert visits(tmp_path, content) == visits(tmp_path, CLEAN)


def test_a_workbook_gives_the_same_visits(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (
        ["Wave 2"],
        [],
        CLEAN.split()[0].upper().split(","),
        [7, datetime(2020, 3, 25), "a.dcm", 2.5, 172, "F"],
    ):
        sheet.append(row)
    sheet.append([7.0, "2021-04-03", "scans/b.dcm"])
    sheet["A4"].number_format = "000"
    workbook.save(tmp_path / "table.xlsx")
    assert list_visits(tmp_path / "table.xlsx", "derstine", tmp_path / "out") == visits(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("subject,date,path\na,03/04/2020,a.dcm", "row 2: the date '03/04/2020' is ambiguous"),
        ("subject,date,path\na,25/03/2020,a.dcm\na,03/25/2021,a.dcm", "row 3: .* other way round"),
        ("subject,date,path\na,2020-02-30,a.dcm", "row 2: '2020-02-30' is not a date"),
        ("subject,date,path\na,.,a.dcm", "row 2: '.' is not a date"),
        ("subject,date,path\na,43915,a.dcm", "is not a date"),
        ("subject,date,path\n,2020-02-03,a.dcm", "row 2 has no subject"),
        ("subject,date,path,height\na,2020-02-03,a.dcm,68", "row 2: the height '68' is ambiguous"),
        ("subject,date,path,height\na,2020-02-03,a.dcm,1,72", "more cells than there are headings"),
        ("subject,date,path,sex\na,2020-02-03,a.dcm,1", "sex '1' is ambiguous"),
        ("subject,date,path,slice\na,2020-02-03,a.dcm,1.5", "whole number"),
        ("subject,date,path,level\na,2020-02-03,a.dcm,2\na,2020-02-03,a.dcm,3", "rows 2 and 3 list one scan twice"),
        ("subject,date,path,Date\na,2020-02-03,a.dcm,x", "two date columns"),
        ("subject,when,path\na,2020-02-03,a.dcm", "no row of the table has the headings"),
        ("subject,date,path\n", "no rows"),
        ("subject,date,path\nMüller,2020-02-03,a.dcm".encode("cp1252"), "not UTF-8"),
        ("subject,date,path\n" + "a,b,c\n" * 100_000, "more than 100000 rows"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "bytes",
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, cause):
    with pytest.raises(RefusedError, match=cause):
        visits(tmp_path, content)


def test_a_damaged_workbook_is_refused(tmp_path):
    with pytest.raises(RefusedError, match="damaged"):
        visits(tmp_path, CLEAN, "table.xlsx")


@given(
    st.lists(st.dates(date(1980, 1, 1), date(2026, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M"]),
)
def test_dates_are_read_right_or_not_at_all(days, spelling):
    try:
        read = list(read_dates({row: day.strftime(spelling) for row, day in enumerate(days)}).values())
    except RefusedError as error:
        read = days if "ambiguous" in str(error) and spelling[2] in "/-" and "T" not in spelling else error
    assert read == days


@pytest.mark.parametrize(
    "text",
    ["1.7272", "172,72", "172.72cm", "1.7272E+02", "68 in", "5'8\"", "5 FT 8", "5\u20198\u201d", "5\u20328\u2033"],
)
def test_heights_in_any_stated_unit(text):
    assert typed.height_m(text) == 1.7272


@given(st.text("0125.,/-: 'eLTcm", max_size=12))
@example(".")
def test_any_cell_is_read_or_refused_by_its_text(text):
    for read in (typed.count, typed.level, typed.height_m, typed.weight_kg, lambda cell: read_dates({2: cell})[2]):
        try:
            answer = read(text)
        except RefusedError as error:
            answer = repr(text) in str(error) or error
        assert isinstance(answer, int | float | date)


def test_a_folder_is_grouped_by_patient_id_and_series(tmp_path):
    for number, (subject, day) in enumerate([("b", "20210101"), ("a", "20200101"), ("b", "20190101")]):
        write_dicom(tmp_path / f"{number}", PatientID=subject, StudyDate=day, SeriesInstanceUID=f"1.{number}")
    (tmp_path / "out").mkdir()
    write_dicom(tmp_path / "out" / "earlier result.dcm")
    found = list_visits(tmp_path, "derstine", tmp_path / "out")
    assert [(visit.subject, visit.day.year, visit.listed_as) for visit in found] == [
        ("a", 2020, "1"),
        ("b", 2019, "2"),
        ("b", 2021, "0"),
    ]


def test_linked_folders_are_listed_once_and_a_broken_link_is_not_overlooked(tmp_path):
    study = tmp_path / "study"
    for folder in (tmp_path / "archive", study / "own", study / "out"):
        folder.mkdir(parents=True)
        write_dicom(folder / "slice.dcm", PatientID=folder.name)
    links = {"linked": "../archive", "twice": "../archive", "alias": "own", "up": "..", "lost": "../unmounted"}
    for name, target in (links | {"results": "out", "own/loop": ".."}).items():
        (study / name).symlink_to(target)
    found = list_visits(study, "derstine", study / "out")
    assert [(visit.subject, visit.listed_as) for visit in found] == [
        ("lost", "lost"),
        ("archive", "linked/slice.dcm"),
        ("own", "own/slice.dcm"),
    ]
