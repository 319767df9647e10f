"""CSV files and workbooks, through the logic of HTML tables."""

import gzip
import io
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter

from siftwell.document import Document
from siftwell.errors import Reason
from siftwell.extraction.formats import grids_of
from siftwell.extraction.grid_items import largest_table_columns

FIELDS = {"name": {"column": "Name"}, "price": {"column": "Price", "type": "number"}}
GOODS = [("Ąsotis", Decimal("4.5")), ("Mug, large", Decimal("12.25"))]


def workbook(sheets, change=None):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "dd.mm.yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if change:
            change(sheet)
    return stream.getvalue()


def as_csv(rows):
    return "".join(";".join(map(str, row)) + "\n" for row in rows)


def as_workbook(rows):
    return workbook({"Goods": rows})


@pytest.mark.parametrize(
    "body",
    [
        'Name,Price\nĄsotis,4.5\n"Mug, large",12.25',
        "Name;Price\r\nĄsotis;4,5\r\nMug, large;12,25\r\n".encode("utf-8-sig"),
        "NAME\tPrice (€)\rĄsotis\t4.50\rMug, large\t12.25\r".encode("utf-16"),
        'Goods of 2024\n\n,,\n,Name,Price\n,Ąsotis,4.5\n,,\n,Name,Price\n,"Mug,\nlarge", 12.25 \n',
        as_workbook(
            [
                ["Goods"],
                [],
                ["", "Name", "Price"],
                ["", "Ąsotis", 4.5],
                ["", " ", "\xa0", " "],
                ["", "Mug, large", "12,25"],
            ]
        ),
    ],
    ids=range(5),
)
def test_a_file_as_people_save_it_gives_the_same_rows(read, body):
    got = read(body, FIELDS, table=True)
    assert (got.rows, got.rejections, got.result.broken) == (GOODS, [], None)


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_totals_and_notes_are_rejected_with_their_lines(read, save):
    rows = [
        ["Name", "Kind", "Price"],
        ["Jug", "", 4],
        ["Total Recall", "film", 2],
        ["Total", "", 6],
        [],
        ["Our own count", "", ""],
    ]
    got = read(save(rows), FIELDS, table=True)
    assert got.rows == [("Jug", 4), ("Total Recall", 2)]
    assert ([rejection.line for rejection in got.rejections], got.result.totals) == ([4, 6], 2)


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_a_record_with_one_cell_is_a_record(read, save):
    rows = [["Name", "Kind", "Price"], ["Jug", "a", 4], ["Urn", "", ""], ["Mug", "b", 0], ["Pot", "", ""]]
    got = read(save(rows), {**FIELDS, "price": {**FIELDS["price"], "required": False}}, table=True)
    assert got.rows == [("Jug", 4), ("Urn", None), ("Mug", 0), ("Pot", None)]


GROUPED = [
    ["Name", "Price, €", "", "Area", ""],
    ["", "Net", "Gross", "Net", "Gross"],
    ["A", 1, 2, 3, 4],
    ["B", 5, 6, 7, 8],
]


def merge_groups(sheet):
    for cells, name in {"A1:A2": "Name", "B1:C1": "Price, €", "D1:E1": "Area"}.items():
        sheet.merge_range(cells, name)


@pytest.mark.parametrize(
    "body", [as_csv(GROUPED), as_workbook(GROUPED), workbook({"A": GROUPED}, merge_groups)], ids=range(3)
)
def test_a_merged_header_names_the_columns_under_it(read, body):
    fields = {
        "name": {"column": "Name"},
        "area": {"column": "Area Gross"},
        "price": {"column": "Price, € Net", "type": "money"},
    }
    assert read(body, fields, table=True).rows == [("A", "4", 1, "EUR"), ("B", "8", 5, "EUR")]
    assert "fits columns 3 and 5" in read(body, {"x": {"column": "Gross"}}, table=True).result.broken


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_a_second_table_is_not_read_under_the_first_ones_header(read, save):
    got = read(
        save([["Name", "Price"], ["Jug", 4], ["Mug", 5], [], ["Zone", "Days"], ["North", 2]]),
        FIELDS,
        table=True,
    )
    assert got.rows == [("Jug", 4), ("Mug", 5)]
    assert len(got.rejections) == 2 and not got.result.totals


def test_a_row_with_an_unquoted_separator_is_rejected(read):
    got = read("Name,Price,Note\nJug,4,\nMug,12,25,\nUrn,7,new\n", FIELDS, table=True)
    assert got.rows == [("Jug", 4), ("Urn", 7)]
    assert "4 cells under 3 headers" in got.rejections[0].detail


def test_columns_may_be_numbered(read):
    assert read("Name,Price\nJug,4\nMug,5\n", {"name": 1, "price": 2}, table=True).rows == [
        ("Jug", "4"),
        ("Mug", "5"),
    ]
    assert read("Goods\nName,Price\nJug,4\nMug,5\n", {"name": 1}, table=True).rows == [("Jug",), ("Mug",)]
    assert read("Jug,4\nMug,5\n", {"name": 1}, table=True).rows == [("Jug",), ("Mug",)]


def test_a_header_alone_is_an_empty_result(read):
    got = read("Name,Price\n", FIELDS, table=True)
    assert (got.result.marked_empty, got.result.broken) == (True, None)


def test_a_workbooks_cells_keep_their_types_whatever_the_locale(read):
    def add(sheet):
        sheet.write_url("E2", "https://shop.test/jug", string="Jug")
        sheet.write_formula("A3", "=1/0", value="#DIV/0!")

    rows = [
        ["N", "Day", "At", "Code", "Link"],
        [1.234, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), 12],
        ["", date(2024, 2, 1)],
    ]
    types = {"N": "number", "Day": "date", "At": "datetime", "Code": "text", "Link": "url"}
    got = read(
        workbook({"A": rows}, add),
        {name: {"column": name, "type": kind} for name, kind in types.items()},
        table=True,
        locale="de",
    )
    assert got.rows == [
        (Decimal("1.234"), date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), "12", "https://shop.test/jug")
    ]
    assert [(one.reason, one.raw) for one in got.rejections] == [(Reason.INVALID, "#DIV/0!")]


def test_a_cell_merged_down_gives_its_value_to_each_row(read):
    body = workbook(
        {"A": [["Name", "Price"], ["", 4], ["", 5]]}, lambda sheet: sheet.merge_range("A2:A3", "Jug")
    )
    assert read(body, FIELDS, table=True).rows == [("Jug", 4), ("Jug", 5)]


def test_the_sheets_with_the_columns_are_read_unless_one_is_named(read):
    sheets = {
        "Notes": [["Name", "Phone"], ["Sales", 1]],
        "2023": [["Name", "Price"], ["Jug", 4]],
        "2024": [["Price", "Name"], [5, "Mug"]],
        "Old": [["Name", "Price"], ["Urn", 1]],
    }
    body = workbook(sheets, lambda sheet: sheet.hide())
    assert read(body, FIELDS, table=True).rows == [("Jug", 4), ("Mug", 5)]
    assert read(body, FIELDS, table=True, sheet=2024).rows == [("Mug", 5)]
    assert read(body, FIELDS, sheet="old").rows == [("Urn", 1)]
    assert 'no sheet "New"; it has "Notes", "2023"' in read(body, FIELDS, sheet="New").result.broken


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (
            "Town,Code\nRiga,1\n",
            'no table has a column "Name"; the headers of the largest are "Town", "Code"',
        ),
        ("Name,Cost\nJug,1\n", 'price: the table has no column "Price"'),
        ('Name,Price\nMug,1\nUrn,2\n"Jug,1\nMug,2\n', "line 4: a quotation mark is not closed"),
        (as_workbook([["Name"]])[:-40], "cut short or damaged"),
        (
            workbook({"A": [["Name"]]}, lambda sheet: sheet.write(90_000, 1000, "x")),
            "more than 20,000,000 cells",
        ),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_broken(read, body, why):
    assert why in read(body, FIELDS, table=True).result.broken


def test_skip_looks_at_a_files_row_as_at_a_tables(read):
    got = read("Name,Price\nJug,4\nMug,sold\n", FIELDS, table=True, skip='td:contains("sold")')
    assert (got.rows, got.reasons) == ([("Jug", 4)], [Reason.SKIPPED])


def test_the_data_tables_of_a_page_are_those_with_the_columns(read):
    page = """<table><tr><td>Home<td>Shop<tr><td colspan=2>
    <table><tr><th>Name<th>Phone<th>Fax<tr><td>Sales<td>1<td>2</table>
    <table><tr><th>Name<th>Price<tr><td>Jug<td>4</table>
    <table><tr><th>Zone<th>Days<tr><td>North<td>2</table></table>"""
    got = read(page, FIELDS, table=True)
    assert (got.rows, got.rejections, got.result.broken) == ([("Jug", 4)], [], None)


@pytest.mark.parametrize(
    "body",
    [
        "Name,Price,,Name,Price\nAsh,3,,Elm,5\nFir,4,,,\n",
        "<table><tr><th>Name<th>Price<th>Name<th>Price<tr><td>Ash<td>3<td>Elm<td>5<tr><td>Fir<td>4<td><td></table>",
    ],
)
def test_a_list_folded_side_by_side_is_unfolded(read, body):
    got = read(body, FIELDS, table=True)
    assert (got.rows, got.rejections) == ([("Ash", 3), ("Elm", 5), ("Fir", 4)], [])


def test_a_page_with_a_table_about_something_else_is_not_broken_unless_it_is_named(read):
    page, fields = (
        "<table><tr><th>Name<th>Phone<tr><td>Sales<td>1</table>",
        {**FIELDS, "n": {"column": "Stock"}},
    )
    got = read(page, fields, table=True)
    assert (got.rows, got.rejections, got.result.broken) == ([], [], None)
    named = read(page, fields, table=True, pages="list", url="https://a.test/list")
    assert 'no table has a column "Price"' in named.result.broken


def test_a_value_that_a_merged_cell_covers_is_not_read(read):
    def cover(sheet):
        sheet.merge_range("A2:A3", "Jug")
        sheet.write("A3", "Old")

    body = workbook({"A": [["Name", "Price"], ["", 4], ["", 5]]}, cover)
    assert read(body, FIELDS, table=True).rows == [("Jug", 4), ("Jug", 5)]


def test_a_stated_decimal_comma_leaves_a_sheets_numbers_alone(read):
    body = as_workbook([["Price"], [1.234], ["1.234"], [1e-7]])
    got = read(body, {"price": {"column": "Price", "type": "number", "decimal": ","}}, table=True)
    assert got.rows == [(Decimal("1.234"),), (1234,), (Decimal("0.0000001"),)]


@pytest.mark.parametrize("header", ["Name,Room,Note", "Name,Room,"])
def test_records_of_words_are_not_taken_for_a_merged_header(read, header):
    got = read(
        f"{header}\nAnn,Attic,new\nBob,Hall,\nCy,Loft,old\nDee,12,\n",
        {"name": {"column": "Name"}},
        table=True,
    )
    assert (got.rows, got.rejections) == ([("Ann",), ("Bob",), ("Cy",), ("Dee",)], [])
    got = read(f"{header}\nAnn,Attic,new\nDee,12,\n", {"name": {"column": "Name"}}, table=True)
    assert got.rows == [("Ann",), ("Dee",)]


@pytest.mark.parametrize(
    ("body", "columns"),
    [
        ("Staff\nName,Town\nAnn,Riga\n", ["Name", "Town"]),
        ("Jug,4\nMug,5\n", [1, 2]),
        (as_workbook(GROUPED), ["Name", "Price, € Net", "Price, € Gross", "Area Net", "Area Gross"]),
    ],
    ids=range(3),
)
def test_a_files_columns_can_be_listed(body, columns):
    assert largest_table_columns(grids_of(Document(body))) == columns


@pytest.mark.parametrize(
    "body", ["Goods\nName;Cost\nJug;4\n", "<table><tr><td>Name<td>Cost<tr><td>Jug<td>4</table>"]
)
def test_any_of_a_fields_alternatives_tells_the_header(read, body):
    fields = {
        "price": [{"column": "Price"}, {"column": "Cost"}],
        "stock": {"column": "Stock", "default": "0"},
    }
    got = read(body, fields, table=True)
    assert (got.rows, got.result.broken) == ([("4", "0")], None)


def test_a_cells_line_breaks_are_kept_when_asked_for(read):
    fields = {"a": {"column": "About"}, "b": {"column": "About", "read": "lines"}}
    assert read('N,About\n1,"one\r\ntwo"\n', fields, table=True).rows == [("one two", "one\ntwo")]


def test_a_percentage_reads_as_it_does_in_csv(read):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Name", "Share"])
        formats = [(0.25, 9), (0.12345, "0.0%"), (-0.07, "0%;[Red]-0%"), (3, '0" %"'), (0.5, "0.00")]
        for row, (share, code) in enumerate(formats, 1):
            sheet.write(row, 0, "Jug")
            sheet.write(row, 1, share, book.add_format({"num_format": code}))
    share = {"column": "Share", "type": "number"}
    fields = {"text": {"column": "Share"}, "number": share, "comma": {**share, "decimal": ","}}
    got = read(stream.getvalue(), fields, table=True, locale="de")
    texts = ["25%", "12.345%", "-7%", "3", "0.5"]
    assert got.rows == [(text, Decimal(text.rstrip("%")), Decimal(text.rstrip("%"))) for text in texts]


@pytest.mark.parametrize(
    ("name", "sheet"),
    [("shares.xls", "Žemė"), ("shares.ods", "Žemė"), ("shares.xlsb", "Shares"), ("shares95.xls", "Shares")],
)
def test_other_workbooks_show_percentages_and_zeros_too(read, name, sheet):
    body = gzip.decompress((Path(__file__).parent / "workbooks" / f"{name}.gz").read_bytes())
    got = read(body, {"code": {"column": "Code"}, "a": {"column": "A"}, "b": {"column": "B"}}, sheet=sheet)
    assert got.rows == [("007", "25%", "25%"), ("007", "25%", "25%"), ("120", "12.345%", "0.5")]


@pytest.mark.parametrize("code", ['="007"', '"=""007"""'])
def test_a_code_that_is_guarded_against_a_spreadsheet_is_its_text(read, code):
    got = read(f"Code,Name\n{code},Jug\n=A1,Mug\n", {"code": {"column": "Code"}}, table=True)
    assert got.rows == [("007",), ("=A1",)]


BODY = "Name,Code,Price\nJug,J,4.5\nMug,M,2\n"


@pytest.mark.parametrize(
    "written",
    [
        "# a notice, with commas; and more\n" * 300 + BODY,
        "# made today\n# " + BODY,
        "A note on the data\n" * 40 + BODY,
        "| Name | Price |\n|------|---:|\n| Jug | 4.5 |\n| Mug | 2 |\n",
        BODY.replace("Price\n", "Price\n#item,#code,#value+usd\n"),
        BODY + "__________\nSource: the shop\n",
        BODY + "\nFootnotes\n1,Prices are net\n2,Codes may change\n",
        "'Name','Code','Price'\n'Jug','J, ''big''','4.5'\n'Mug','M',2\n",
        BODY.replace(",J,", ',"a \\"big\\" one, blue",'),
        BODY.replace(",J,", ",<b>J</b>,"),
        BODY.replace(",", "^"),
        BODY.replace("Price\n", "Price\n1,2,3\n"),
        BODY.replace(",2\n", ",2.0\n") + "\n,,6.5\n",
    ],
    ids=range(13),
)
def test_exports_with_notes_and_odd_quotes_give_the_rows_of_a_clean_file(read, written):
    got = read(written.encode(), FIELDS, table=True)
    assert got.rows == [("Jug", Decimal("4.5")), ("Mug", 2)]
    assert (len(got.rejections), got.result.broken) == (got.result.totals, None)


def test_a_second_table_that_shares_one_heading_is_not_read_as_the_first(read):
    got = read("Name,Price,Stock\nJug,4,1\nMug,2,1\n\nDay,Price\nMonday,6\n", FIELDS, table=True)
    assert (got.rows, len(got.rejections), got.result.totals) == ([("Jug", 4), ("Mug", 2)], 2, 0)


@pytest.mark.parametrize(("more", "count"), [(",,7\n", 3), ("\nNot priced\nPot,P\n", 3)])
def test_a_short_last_row_that_is_no_sum_or_footnote_is_a_record(read, more, count):
    fields = {name: {**field, "required": False} for name, field in FIELDS.items()}
    assert len(read(BODY + more, fields, table=True).rows) == count


TEXTS = {"name": {"column": "Name"}, "price": {"column": "Price", "required": False}}
RECORDS = "Jug,3,4.5,red\nMug,7,2,blue\nUrn,1,9,grey\n"


@pytest.mark.parametrize(
    ("above", "below", "rejected"),
    [
        ("Product name,Units in stock,Net price,Its colour\n", "", 1),
        ("Ticker,ACME,ACME,ACME\n", "", 1),
        ("(1),(2),(3),(4)\n", "", 1),
        ("1,2,3=2x1.5,4\n", "", 1),
        ("", "Some,,,\n,like to write,,\n,,at the,bottom\n", 3),
        ("", ",Reported before,15.5,\n", 1),
    ],
)
def test_more_header_and_scattered_notes_are_no_records(read, above, below, rejected):
    got = read(f"Name,Stock,Price,Colour\n{above}{RECORDS}{below}", TEXTS, table=True)
    assert (got.rows, len(got.rejections)) == ([("Jug", "4.5"), ("Mug", "2"), ("Urn", "9")], rejected)


@pytest.mark.parametrize("row", ["Cup,NA,n/a,red", "Cup,4,on request,red", "Cup,,,red", "Cup,,,"])
def test_a_first_or_last_record_may_lack_its_numbers(read, row):
    got = read(f"Name,Stock,Price,Colour\n{row}\n{RECORDS}{row}\n", TEXTS, table=True)
    assert [name for name, _ in got.rows] == ["Cup", "Jug", "Mug", "Urn", "Cup"]


def test_addresses_are_no_column_of_numbers(read):
    body = "Name,Street\nAda,1 Mill Road\nBen,22 High Street\nCy,3 Long Lane\n\nDi,The Old Forge\n"
    assert len(read(body, {"name": {"column": "Name"}}, table=True).rows) == 4


def test_alternatives_that_look_at_the_whole_page_read_a_files_text(read):
    year = {"regex": r"Prices of (\d+)", "scope": "page"}
    fields = {"name": {"column": "Name"}, "one": year, "either": [{"column": "Year"}, year]}
    got = read("Prices of 2024,\nName,Price\nJug,4\nMug,5\n", fields, table=True)
    assert got.rows == [("Jug", "2024", "2024"), ("Mug", "2024", "2024")]
