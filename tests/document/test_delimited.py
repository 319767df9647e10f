import tracemalloc

import pytest
import xlsxwriter

from siftwell.document.delimited import read_records
from siftwell.errors import InvalidValue
from siftwell.steps.start_file import read_start_file

TOWNS = [{"town": "Šiauliai", "lat": "55,93"}, {"town": "Panevėžys", "lat": "55,73"}]


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=()):
        path = tmp_path / "points.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_records(path, wanted))

    return read


@pytest.mark.parametrize(
    "content",
    [
        'town,lat\nŠiauliai,"55,93"\nPanevėžys,"55,73"',
        "town;lat\r\nŠiauliai;55,93\r\nPanevėžys;55,73\r\n",
        "town\tlat\rŠiauliai\t55,93\rPanevėžys\t55,73\r".encode("utf-16"),
        "\ufefftown | lat\nŠiauliai | 55,93\nPanevėžys | 55,73\n\x1a",
        "Towns, 2024;\n;\ntown;lat\nŠiauliai;55,93;\n\n;\ntown;lat\nPanevėžys;55,73\n",
        "```csv\ntown;lat\nŠiauliai;55,93\nPanevėžys;55,73\n```",
        'sep=;\n"town" ; "lat"\n"Šiauliai" ; "55,93"\n"Panevėžys" ; "55,73"\n',
    ],
)
@pytest.mark.parametrize("wanted", [(), ("town", "lat")])
def test_a_file_as_people_save_it_gives_the_same_cells(read, content, wanted):
    assert [cells for _, cells in read(content, wanted)] == TOWNS


def test_names_match_in_any_case_and_rows_carry_their_lines(read):
    rows = read('Note, Post Code \n"two\nlines",01100\n\nshort\n,02\n', ["post_code"])
    assert rows == [(2, {"post_code": "01100"}), (6, {"post_code": "02"})]


def test_one_column_keeps_its_commas(read):
    assert read("lat\n55,93\n55,73\n", ["lat"]) == [(2, {"lat": "55,93"}), (3, {"lat": "55,73"})]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("town,lon\nA,1\n", 'has no column "lat"; its header, in line 1, has "town", "lon"'),
        ("Lat,LAT\n1,2\n", 'columns 1 and 2 are both named "lat"'),
        ("town,lat\nA,55,93\n", "line 2: has 3 cells under 2 headers"),
        ('town,lat\n"A,1\nB,2\n"C",3\n', "line 2: a quotation mark is not closed"),
        ('town,lat\nA,"1', "line 2: a quotation mark is not closed"),
        (b"\x89PNG\0\0\0", "not a text file"),
        ("\n\n", "is empty"),
    ],
)
def test_what_is_not_certain_is_refused(read, content, why):
    with pytest.raises(InvalidValue, match=why):
        read(content, ["lat"])


def test_rows_are_streamed(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("lat,note\n" + f"55.93,{'x' * 1000}\n" * 10_000)
    tracemalloc.start()
    count = sum(1 for _ in read_records(path, ["lat"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000 and peak < 4_000_000


def test_a_workbook_gives_its_first_sheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "points.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [["Towns"], ["URL", "Lat", "Note"], ["https://a.test/", 55.93, '"a", b']]
        ):
            sheet.write_row(number, 0, row)
    assert list(read_records(path, ["lat", "note"])) == [(3, {"lat": "55.93", "note": '"a", b'})]
    assert list(read_start_file(path)) == ["https://a.test/"]


def test_a_code_keeps_the_zeros_that_its_workbook_shows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "towns.xlsx") as book:
        sheet, zeros = book.add_worksheet("A & B"), book.add_format({"num_format": "00000"})
        sheet.write_row(1, 1, ["Zip", "People"])
        sheet.write_column(2, 1, [2134, 90210, "none", None], zeros)
        sheet.write_column(2, 2, [7, 8, 9])
    records = [tuple(record.values()) for _, record in read_records(path)]
    assert records == [("02134", "7"), ("90210", "8"), ("none", "9")]
