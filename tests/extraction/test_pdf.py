from decimal import Decimal

import pytest
from drawn import SCAN, pdf, rows, rule, ruled, text

FIELDS = {"name": {"column": "Product"}, "price": {"column": "Price", "type": "number"}}
HEADER = ("Product", "Stock", "Price")


def goods(first, count):
    return [(f"Jug {number}", str(number), f"{number}.50") for number in range(first, first + count)]


def expected(table):
    return [(" ".join(name.split()), Decimal(price)) for name, _, price in table]


@pytest.mark.parametrize("draw", [rows, ruled])
@pytest.mark.parametrize("again", [[], [HEADER]], ids=["bare", "headed"])
def test_a_table_goes_on_over_pages(read, draw, again):
    pages = [[HEADER, *goods(1, 20)], [*again, *goods(21, 20)], [*again, *goods(41, 1)]]
    margins = [
        text(50, 40, "Price list")
        + text(320, 40, "2024")
        + text(50, 810, "Shop")
        + text(320, 810, f"Page {n} of 3")
        for n in (1, 2, 3)
    ]
    got = read(
        pdf(*(margin + draw(page) for margin, page in zip(margins, pages, strict=True))), FIELDS, table=True
    )
    assert (got.rows, got.rejections, got.result.broken) == (expected(goods(1, 41)), [], None)
    assert got.result.lines == [1] * 20 + [2] * 20 + [3]


def test_a_page_whose_columns_moved_goes_on_and_one_with_other_columns_is_rejected(read):
    first = rows([HEADER, *goods(1, 45)])
    moved = read(pdf(first, rows(goods(46, 5), xs=(150, 400, 500))), FIELDS, table=True)
    assert moved.rows == expected(goods(1, 50))
    wider = read(
        pdf(first, rows([(*row, "7") for row in goods(46, 5)], xs=(50, 150, 250, 400))), FIELDS, table=True
    )
    assert wider.rows == expected(goods(1, 45))
    assert len(wider.rejections) == 5 and not wider.result.totals


@pytest.mark.parametrize("draw", [rows, ruled])
def test_another_table_and_prose_are_left_out_and_a_total_is_rejected(read, draw):
    page = text(
        50, 80, "These prices hold for all of our shops until the end of the year, unless marked otherwise."
    )
    page += draw([HEADER, *goods(1, 3), ("Total", "6", "7.50")])
    page += draw([("Zone", "Days", "Postage"), ("North", "2", "4.00"), ("South", "3", "5.00")], top=400)
    got = read(pdf(page), FIELDS, table=True)
    assert got.rows == expected(goods(1, 3))
    assert (len(got.rejections), got.result.totals) == (1, 1)


def test_a_wrapped_cell_is_one_value(read):
    table = [("Large glazed stoneware jug with\ntwo handles", "1", "9.50"), *goods(2, 3)]
    assert read(pdf(ruled([HEADER, *table])), FIELDS, table=True).rows == expected(table)
    lines = [HEADER, ("Large glazed stoneware jug with", "1", "9.50"), ("two handles",), *goods(2, 3)]
    assert read(pdf(rows(lines)), FIELDS, table=True).rows == expected(table)


def test_a_heading_is_not_taken_for_the_rest_of_a_cell_or_of_the_header(read):
    got = read(pdf(rows([HEADER, ("Kitchen",), *goods(1, 3), ("Garden",), *goods(4, 3)])), FIELDS, table=True)
    assert got.rows == expected(goods(1, 6))
    assert [rejection.raw for rejection in got.rejections] == ["Kitchen", "Garden"]


def test_a_first_row_with_no_number_is_not_taken_into_the_header(read):
    got = read(pdf(rows([HEADER, ("Urn", "none", "ask us"), *goods(1, 4)])), FIELDS, table=True)
    assert got.rows == expected(goods(1, 4))
    assert [rejection.raw for rejection in got.rejections] == ["ask us"]


def test_a_frame_with_no_rules_between_its_rows_gives_each_row(read):
    frame = "".join(rule(x, 88, x, 200) for x in (50, 220, 320, 420))
    frame += "".join(rule(50, y, 420, y) for y in (88, 104, 200))
    assert read(pdf(frame + rows([HEADER, *goods(1, 6)])), FIELDS, table=True).rows == expected(goods(1, 6))


def test_a_header_of_two_lines_a_footnote_mark_and_a_row_of_dots(read):
    page = rows([("", "In", "Net"), ("Product", "stock", "price")], top=86, pitch=12) + rows(
        goods(1, 3), top=114
    )
    page += (
        text(53, 156, "Mug" + "." * 45)
        + text(223, 156, "4")
        + text(323, 156, "4.50")
        + text(343, 152, "1", size=6)
    )
    got = read(pdf(page), {"name": {"column": "Product"}, "price": {"column": "Net price"}}, table=True)
    assert got.rows == [("Jug 1", "1.50"), ("Jug 2", "2.50"), ("Jug 3", "3.50"), ("Mug", "4.50¹")]


def test_a_page_that_is_printed_sideways(read):
    page = "0 1 -1 0 842 0 cm\n" + ruled([HEADER, *goods(1, 3)], top=300)
    assert read(pdf(page), FIELDS, table=True).rows == expected(goods(1, 3))


def test_a_regex_reads_the_text_and_its_lines_are_pages(read):
    body = pdf(text(50, 100, "Lot 7: R&D <b> sold"), text(50, 100, "Lot 8: Mug") + text(200, 100, "sold"))
    got = read(body, {"lot": 1, "what": 2}, regex=r"Lot (\d+): (.*) sold")
    assert (got.rows, got.result.lines) == ([("7", "R&D <b>"), ("8", "Mug")], [1, 2])


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (pdf(SCAN), "is scanned"),
        (pdf(rows([HEADER, *goods(1, 3)]), SCAN), "page 2 of the PDF is scanned"),
        (pdf(rows([HEADER, *goods(1, 3)]))[:-200], "cut short"),
        (b"%PDF-1.4\nnothing\n%%EOF", "damaged"),
        (
            pdf(rows([("Town", "Code"), ("Riga", "1")])),
            'no table has a column "Product"; the headers of the largest are "Town"',
        ),
        (pdf(*[text(50, 50, "a")] * 4), "more than 3 pages"),
        (pdf(" " * 2**21), "unpacks to more than 1 MiB"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_broken(read, monkeypatch, body, why):
    monkeypatch.setattr("siftwell.document.pdf.file.MAX_PAGES", 3)
    monkeypatch.setattr("siftwell.document.pdf.file.MAX_STREAM_BYTES", 2**20)
    assert why in read(body, FIELDS, table=True).result.broken


def cell(x, y, words):
    return "".join(text(x, y + 12 * at, line) for at, line in enumerate(words.splitlines()))


def test_the_order_of_drawing_tells_wrapped_lines_from_rows_that_are_spaced_alike(read):
    table = [HEADER, ("Jug", "1", "1.50"), ("Big\nBlue\nMug", "In\nStock", "2.50"), ("Tea\nPot", "3", "3.50")]
    page, top = "", 100
    for row in [*table, *goods(4, 3)]:
        height = max(words.count("\n") for words in row)
        for x, words in zip((50, 220, 320), row, strict=True):  # each cell stands at the foot of its row
            page += cell(x, top + 12 * (height - words.count("\n")), words)
        top += 12 * height + 15
    got = read(pdf(page), FIELDS, table=True)
    assert (got.rows, got.rejections) == (expected(table[1:] + goods(4, 3)), [])


def test_a_table_that_is_drawn_column_by_column_keeps_its_rows(read):
    table = [HEADER, *goods(1, 6)]
    columns = zip((50, 220, 320), zip(*table, strict=True), strict=True)
    page = "".join(cell(x, 100, "\n".join(column)) for x, column in columns)
    assert read(pdf(page), FIELDS, table=True).rows == expected(table[1:])


def cut_by_a_page_break(read, start, rest):
    first = [HEADER, ("Jug with\na lid", "1", "1.50"), *goods(2, 3), (start, "5", "5.50")]
    fields = {name: {**field, "required": False} for name, field in FIELDS.items()}
    return read(pdf(ruled(first, top=600), ruled([(rest, "", ""), *goods(6, 3)], top=40)), fields, table=True)


def test_a_row_that_a_page_break_cuts_is_joined(read):
    got = cut_by_a_page_break(read, "Teapot with", "a lid")
    assert (len(got.rows), got.rows[4], got.rejections) == (8, ("Teapot with a lid", Decimal("5.50")), [])


def test_both_halves_of_a_row_that_may_be_cut_are_rejected(read):
    got = cut_by_a_page_break(read, "Teapot", "Deluxe")
    assert len(got.rows) == 7 and not got.result.totals
    assert [one.detail for one in got.rejections] == ["a page break may have cut this row in two"] * 2


def test_a_table_beside_another_with_other_spacing_keeps_its_rows(read):
    zones = [("Zone", "Postage"), *((f"Zone {number}", f"{number}.00") for number in range(6))]
    body = pdf(rows([HEADER, *goods(1, 12)], xs=(40, 140, 200)) + rows(zones, xs=(350, 450), pitch=17))
    assert read(body, FIELDS, table=True).rows == expected(goods(1, 12))
    assert read(body, {"zone": {"column": "Zone"}}, table=True).rows == [row[:1] for row in zones[1:]]


def test_a_typed_report_has_dashes_for_rules_and_columns_one_space_apart(read):
    lines = ["Product    Stock Price", "-" * 22, *(f"{a:<10} {b:>5} {c}" for a, b, c in goods(1, 6))]
    page = "".join(text(50, 100 + 12 * at, line) for at, line in enumerate(lines))
    body = pdf(page).replace(b"/Helvetica ", b"/Courier   ")
    assert read(body, FIELDS, table=True).rows == expected(goods(1, 6))


def test_prose_or_a_table_with_two_rows_of_headings_does_not_carry_on_the_one_before(read):
    prose = [("these prices hold for all our shops", "and they may change at any time")] * 4
    other = [("Zone", "Terms", ""), ("", "Days", "Postage"), ("North", "2", "4.00"), ("South", "3", "5.00")]
    for following in (rows(prose, xs=(50, 300)), ruled(other)):
        got = read(pdf(ruled([HEADER, *goods(1, 22)]), following), FIELDS, table=True)
        assert (got.rows, got.rejections) == (expected(goods(1, 22)), [])


def test_amounts_that_are_one_space_apart_are_two_cells(read):
    page = rows([("Product", "Net", "Price")], xs=(50, 220, 252))
    page += rows([(f"Jug {n}", f"{n},200.5 {n}4.50") for n in range(1, 4)], xs=(50, 213), top=114)
    assert [str(price) for _, price in read(pdf(page), FIELDS, table=True).rows] == [
        "14.50",
        "24.50",
        "34.50",
    ]


def test_a_heading_that_stands_further_left_is_no_part_of_a_long_name(read):
    table = [*goods(1, 2), ("Large glazed stoneware jug", "1", "9.50")]
    page = rows([HEADER, *table]) + text(43, 156, "Garden") + rows(goods(4, 3), top=170)
    assert read(pdf(page), FIELDS, table=True).rows == expected([*table, *goods(4, 3)])


def test_two_records_in_one_ruled_row_are_rejected(read):
    table = [HEADER, *goods(1, 2), ("Mug\nCup", "1\n2", "3.50\n4.50"), *goods(3, 2)]
    got = read(pdf(ruled(table)), {"name": {"column": "Product"}, "price": {"column": "Price"}}, table=True)
    assert (len(got.rows), len(got.rejections), got.result.totals) == (4, 1, 0)


def test_an_optional_column_is_missed_only_if_its_words_are_in_the_header(read):
    body = pdf(rows([("Product", "Stock Code", "Price"), *goods(1, 4)]))

    def broken(column):
        return read(body, {**FIELDS, "x": {"column": column, "required": False}}, table=True).result.broken

    assert broken("Colour") is None
    assert '"Code" heads no column' in broken("Code")


def test_a_column_that_lacks_its_rules_still_has_a_cell_in_each_row(read):
    table = [HEADER, *goods(1, 5)]
    page = "".join(rule(x, 100, x, 220) for x in (50, 220, 320, 420))
    page += "".join(rule(50 if y in (100, 120, 220) else 220, y, 420, y) for y in range(100, 221, 20))
    assert read(pdf(page + rows(table, top=114, pitch=20)), FIELDS, table=True).rows == expected(table[1:])


def test_a_lone_cell_of_a_ruled_table_is_a_heading(read):
    fields = {**FIELDS, "price": {**FIELDS["price"], "required": False}}
    got = read(pdf(ruled([HEADER, ("Kitchen", "", ""), *goods(1, 4)])), fields, table=True)
    assert (got.rows, got.result.totals) == (expected(goods(1, 4)), 1)


def test_a_lone_cell_beside_cells_that_span_down_is_a_record(read):
    page = "".join(rule(x, 100, x, 220) for x in (50, 220, 320, 420))
    page += "".join(rule(50, y, 220 if y == 200 else 420, y) for y in range(100, 221, 20))
    page += rows([HEADER, *goods(1, 4), ("Mug",)], top=114, pitch=20)
    assert read(pdf(page), FIELDS, table=True).rows == expected([*goods(1, 4), ("Mug", "4", "4.50")])
