import io
import zipfile

import pytest
import xlsxwriter

from report import limits
from report.errors import InputError

ORDERS = [["a", "b"], [1.234, "x"], [2.345, "y"]]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return content.getvalue()


def test_the_only_table_is_found_among_notes_and_its_numbers_are_never_ambiguous(load):
    table = load(workbook(Notes=[["Read me"], ["first"]], Orders=ORDERS))
    assert list(table.numbers("a")) == [1.234, 2.345]
    assert table.row_number(0) == 3


def test_several_tables_need_a_sheet(load):
    content = workbook(Orders=ORDERS, Other=[["c", "d"], [1, 2]])
    with pytest.raises(InputError, match=r"sheets 'Orders', 'Other'.*sheet = "):
        load(content)
    assert load(content, sheet="other").names == ("c", "d")
    with pytest.raises(InputError, match="Did you mean 'Orders'"):
        load(content, sheet="Ordres")


def test_numbers_stored_as_text_join_the_others(load):
    assert list(load(workbook(Orders=[*ORDERS, ["7,5", "z"]])).numbers("a")) == [1.234, 2.345, 7.5]


def test_a_row_of_totals_is_refused(load):
    with pytest.raises(InputError, match="row 5 starts with 'Total'"):
        load(workbook(Orders=[*ORDERS, ["Total", 3]]))


def test_a_workbook_that_unpacks_past_the_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        load(workbook(Orders=ORDERS))


def test_a_zip_archive_is_not_taken_for_a_workbook(load):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("orders.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match="zip archive, unpack"):
        load(content.getvalue())
