from datetime import date, datetime, timedelta, timezone

import pandas as pd
import pytest
import xlsxwriter

from report import InputError
from report.config.source import Source
from report.data import parse_expression, read_source

WALL = ["2026-01-31 23:30", "2026-07-01 00:00"]
ZONED = pd.Series(pd.to_datetime(WALL)).dt.tz_localize("America/New_York")
DAYS = [date(2026, 1, 1) + timedelta(days) for days in range(70)]


def spelled(times):
    return [f"{time:%Y-%m-%d %H:%M}" for time in pd.to_datetime(times)]


@pytest.fixture(params=["iso", "words", "format", "parquet", "frame", "objects"])
def zoned(request, cells, load):
    fixed = [time.to_pydatetime().replace(tzinfo=timezone(time.utcoffset())) for time in ZONED]
    return {
        "iso": lambda **keys: cells(*map(str, ZONED), **keys),
        "words": lambda **keys: cells(*ZONED.dt.strftime("%d %b %Y %H:%M %z"), **keys),
        "format": lambda **keys: cells(*ZONED.dt.strftime("%H%M %z %j %Y"), date_format="%H%M %z %j %Y", **keys),
        "parquet": lambda **keys: load(ZONED.to_frame("x").to_parquet(), **keys),
        "frame": lambda **keys: read_source(Source(frame=ZONED.to_frame("x"), **keys)),
        "objects": lambda **keys: read_source(Source(frame=pd.DataFrame({"x": fixed}, dtype=object), **keys)),
    }[request.param]


def test_the_wall_clock_is_kept_beside_the_instant(zoned):
    table = zoned()
    assert spelled(table.column("x")) == WALL
    assert spelled(table.instants("x")) == ["2026-02-01 04:30", "2026-07-01 04:00"]
    assert "in its cells (UTC-05:00, UTC-04:00)" in table.reading_notes()[-1]
    assert parse_expression("x < '2026-02-01'").mask(table).tolist() == [True, False]
    assert parse_expression("x < '2026-02-01T04:00Z'").mask(table).tolist() == [False, False]


def test_timezone_converts(zoned):
    table = zoned(timezone="America/Los_Angeles")
    assert spelled(table.times("x")) == ["2026-01-31 20:30", "2026-06-30 21:00"]
    assert table.reading_notes() == ["column 'x': its times are converted to America/Los_Angeles"]


def test_a_time_without_an_offset_among_several_needs_the_zone(cells):
    texts = [*map(str, ZONED), "2026-08-01 00:00"]
    with pytest.raises(InputError, match=r"row 4.*timezone"):
        cells(*texts).instants("x")
    assert spelled(cells(*texts, timezone="America/New_York").instants("x"))[2] == "2026-08-01 04:00"


def test_the_end_of_the_calendar_can_be_converted(cells):
    table = cells("9999-12-31T23:00:00Z", "", "0001-01-01T00:00:00Z", timezone="Asia/Tokyo")
    assert table.times("x").astype("datetime64[h]").astype(str).tolist() == ["9999-12-31T23", "NaT", "0001-01-01T09"]


def test_an_impossible_offset_is_no_date(cells):
    with pytest.raises(InputError, match="not a date"):
        cells(*map(str, ZONED), "2026-01-01 00:00+99:00").times("x")


def test_an_unknown_zone_is_refused(cells):
    with pytest.raises(ValueError, match="IANA time zone"):
        cells("2026-01-01", timezone="Madrid")


def test_a_colon_may_join_the_day_and_the_time(cells):
    assert spelled(cells("05JAN2025:14:00:00").times("x")) == ["2025-01-05 14:00"]


def test_a_half_converted_workbook_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "m/d/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["key", "x"])
        for row, day in enumerate(DAYS, 1):
            sheet.write_row(row, 0, [row, f"{day:%d/%m/%Y}" if day.day > 12 else datetime(2026, day.day, day.month)])
    with pytest.raises(InputError, match=r"row 14.*day and month swapped"):
        read_source(Source(path=tmp_path / "t.xlsx", date_format="%d/%m/%Y")).times("x")


@pytest.mark.parametrize("sound", [[], ["2025-12-30"]])
@pytest.mark.parametrize(
    ("left", "saved"), [("%d/%m/%Y", "%Y-%m-%d"), ("%m/%d/%Y", "%d.%m.%Y"), ("%d-%m-%Y", "%d-%b-%y")]
)
def test_so_is_a_csv_saved_from_one(cells, left, saved, sound):
    texts = [f"{day:{left}}" if day.day > 12 else f"{date(2026, day.day, day.month):{saved}}" for day in DAYS]
    with pytest.raises(InputError, match="day and month swapped"):
        cells(*sound, *texts).times("x")


def test_two_forms_without_that_pattern_are_read(cells):
    saved_back = [f"{day:%d/%m/%Y}" if day.day > 12 else f"{day.day}/{day.month}/26" for day in DAYS]
    appended = [f"{day:%d/%m/%Y}" if day.month > 1 else str(day) for day in DAYS]
    for texts in (saved_back, appended):
        table = cells(*texts)
        assert table.column("x").dt.date.tolist() == DAYS
        assert table.reading_notes() == ["column 'x': its dates are read with the day first"]
