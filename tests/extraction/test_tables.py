from decimal import Decimal

import pytest

from siftwell import Reason

FLATS = {"id": {"column": "Nr"}, "area": {"column": "Plotas"}}
ROWS = "<tr><td>A1<td>50<tr><td>A2<td>60"
BOTH = [("A1", "50"), ("A2", "60")]


@pytest.fixture
def table(read):
    return lambda rows, fields=FLATS, **more: read(f"<table>{rows}</table>", fields, table="table", **more)


def numbered(count):
    return {f"c{number}": {"column": number} for number in range(1, count + 1)}


@pytest.mark.parametrize(
    "rows",
    [
        f"<tr><th>Nr<th>Plotas{ROWS}",
        f"<tr><td>Nr<td>Plotas{ROWS}",
        f"<tr><th>Nr.<sup>1</sup><th>Plotas<sup>2</sup>{ROWS}",
        f"<tr><td>Nr<td>Plotas<tr><td><td>m²{ROWS}",
        f"<thead><tr><th>Nr<th>Plotas{ROWS}",
        f"<tr><th>Nr<th>Plotas<tr><th><th>m²{ROWS}",
        "<tr><th>Nr<th>Plotas<tr><th>A1<th>50<tr><th>A2<th>60",
        f"<thead><tr><td> NR. <td>plotas, m<sup>2</sup> ▲</thead>{ROWS}",
        f"<tr><th>Nr<th>Plótas<br>(kv. m)<sup><a href='#n'>1</a></sup>{ROWS}",
        f"<caption>Butai</caption><tr><th colspan=2>Kainos<tr><th>Nr<th>Plotas{ROWS}",
        f"<tr><td>Kainos<tr><td><td><tr><td>Nr<td>Plotas{ROWS}",
        f"<tr><th>Kainos<tr><td>Nr<td>Plotas{ROWS}",
        "<tr><th>Plotas<th>Nr<tr><td>50<td>A1<tr><td>60<td>A2",
        "<tr><th>Nr<th>Plotas<tr><th>A1<td>50<tr><th>A2<td>60",
        "<tr><td>Nr<td>Plotas<tr><td>A1<td>50<tr><td>Nr<td>Plotas<tr><td>A2<td>60",
        "<tr><th>Nr<th>Plotas<tr><td>A1<td>50<tr><th>Plotas<th>Nr<tr><td>60<td>A2",
        "<tr><td>Nr<td>Plotas<tr><td>A1<td>50<tr><td>Plotas<td>Nr<tr><td>60<td>A2",
        "<tr><th>Nr<th>Plotas<tr><td>A1<td>50<tr><td>&nbsp;<td><tr><tr><td colspan=2>B<tr><td>A2<td>60",
        f"<thead><tr><th>Nr<th>Plotas<tfoot><tr><th>Nr<th>Plotas<tbody>{ROWS}",
        f"<thead><tr><th>Nr<th>Plotas<tr><td><input><td><select><option>All</select><tbody>{ROWS}",
        "<tr><th>Nr<th>Plotas<tr><td>A1<td hidden>7<td>50<tr><td>A2<td style='display:none'>8<td>60",
        "<tr><th>Nr<th hidden>x<th>Plotas<tr><td>A1<td hidden>7<td>50<tr><td>A2<td hidden>8<td>60",
        "<tr><th>Nr<th>Plotas<th>x<tr><td>A1<td>50<td><table><tr><td>in<td>side</table><tr><td>A2<td>60<td>",
        f"<tr><td>Menu<td><table><tr><th>Nr<th>Plotas{ROWS}</table>",
        f"<tr><th>Nr<th>Plotas</table><table>{ROWS}",
        "<tr><th>Nr<th>Plotas<tr><td>A1<td>50</table><table><tr><th>Plotas<th>Nr<tr><td>60<td>A2",
    ],
)
def test_a_table_reads_the_same_however_it_is_written(table, rows):
    got = table(rows)
    assert (got.rows, got.rejections, got.result.broken) == (BOTH, [], None)


@pytest.mark.parametrize("selector", ["div", "tbody", "//table"])
def test_the_selector_may_name_a_wrapper_or_a_row_group(read, selector):
    html = f"<div><table><thead><tr><th>Nr<th>Plotas<tbody>{ROWS}</table></div>"
    assert read(html, FLATS, table=selector).rows == BOTH


def test_spans_fill_every_place_that_they_cover(table):
    rows = """<tr><td>A1<td rowspan="2">2<td>Sold<tr><td>A2<td rowspan="0">Free
        <tr><td colspan="2">n/k<tr><td>A4<td colspan="x">4"""
    expected = [("A1", "2", "Sold"), ("A2", "2", "Free"), ("n/k", "n/k", "Free"), ("A4", "4", "Free")]
    assert table(rows, numbered(3)).rows == expected


def test_a_span_may_run_from_the_header_into_the_data(table):
    got = table('<tr><th rowspan="2">Block<th>Plan<tr><td>P1', numbered(2))
    assert got.rows == [("Block", "P1")]


@pytest.mark.parametrize("cell", ["th", "td"])
def test_a_header_of_two_rows(table, cell):
    rows = """<tr><X rowspan=2>Nr<X colspan=2>Butas<X colspan=2>Balkonas
        <tr><X>Plotas<X>Kaina<X>Plotas<X>Kryptis<tr><td>A1<td>50<td>9<td>4<td>P""".replace("X", cell)
    named = ["Nr", "Butas Plotas", "Balkonas / Plotas", "Kaina"]
    assert table(rows, {f"f{n}": {"column": name} for n, name in enumerate(named)}).rows == [
        ("A1", "50", "4", "9")
    ]
    twice = table(rows)
    assert twice.reasons == [Reason.AMBIGUOUS] and '"Balkonas Plotas"' in twice.result.broken


@pytest.mark.parametrize(
    "neighbour", ["Kaina, €/m²", "Kaina (sena)", "Sena kaina", "Kaina su apdaila", "Kaina A"]
)
def test_a_column_that_is_gone_is_a_named_fault(table, neighbour):
    got = table(f"<tr><th>Nr<th>{neighbour}{ROWS}", {"id": {"column": "Nr"}, "price": {"column": "Kaina"}})
    assert (got.rows, got.reasons) == ([], [Reason.MISSING_ELEMENT] * 2)
    assert 'no column "Kaina"' in got.result.broken and neighbour in got.result.broken


def test_another_unit_is_another_column(table):
    assert table(f"<tr><th>Nr<th>Area (sq ft){ROWS}", {"a": {"column": "Area (m²)"}}).rows == []


def test_an_optional_column_may_be_absent(table):
    got = table(f"<tr><th>Nr<th>Plotas{ROWS}", {**FLATS, "b": {"column": "Balkonas", "required": False}})
    assert (got.rows[0], got.result.broken) == (("A1", "50", None), None)


def test_a_headers_unit_applies_to_bare_numbers(table):
    fields = {"price": {"column": "Kaina", "type": "money"}, "plot": {"column": "Sklypas", "type": "area"}}
    got = table(
        "<tr><th>Kaina, tūkst. €<th>Sklypas (ha)<tr><td>145,5<td>0,5<tr><td>900 €<td>70 m²",
        fields,
        locale="lt",
    )
    assert got.rows == [(145500, "EUR", 5000), (900, "EUR", 70)]


@pytest.mark.parametrize(
    "extra",
    [
        "<tr><td>Iš viso:<td>110<td>",
        "<tr><td><b>TOTAL</b><td>110<td>flats",
        "<tr><td><td>Total<td>110",
        "<tr><td colspan=2>Career total<td>110",
        "<tr><th>Total area<td>110<td>",
        "<tr><td>Viso butų<td>110<td>",
        "<tr><td>Iš viso A korpuse<td>110<td>2",
        "<tr><td>Total for block A<td>110<td>2",
        "<tfoot><tr><td>All<td>110<td>",
        "<tr><td><b>B korpusas</b><td><td>",
        "<tr><td>B korpusas",
    ],
)
def test_totals_and_headings_are_rejected_not_passed_off(table, extra):
    fields = {"id": {"column": "Nr"}, "area": {"column": "Plotas", "required": False}}
    got = table(f"<tr><th>Nr<th>Plotas<th>Kita{ROWS}{extra}", fields)
    assert (got.rows, got.reasons, got.result.totals) == (BOTH, [Reason.INVALID], 1)


def test_a_row_of_units_in_plain_cells_completes_the_numbers(table):
    got = table("<tr><th>Nr<th>Plotas<tr><td><td>ha<tr><td>A1<td>2", {"a": {"column": 2, "type": "area"}})
    assert (got.rows, got.reasons) == ([(20000,)], [])


def test_a_table_made_of_th_cells_has_records(table):
    got = table("<tr><th>Name<th>City<tr><th>North<th>Rome<tr><th>South<th>Oslo", {"n": {"column": "Name"}})
    assert got.rows == [("North",), ("South",)]


def test_a_record_may_be_called_total(table):
    rows = "<tr><td>Total<td>France<td>200<tr><th>Total Recall<td>USA<td>1990<tr><td>Shell<td>UK<td>300"
    assert len(table(rows, numbered(3)).rows) == 3


def test_an_unmarked_header_over_numbers_is_no_record(table):
    got = table("<tr><td>year<td>deaths<tr><td>2012<td>794<tr><td>2011<td>828", numbered(2))
    assert (got.rows, got.reasons) == ([("2012", "794"), ("2011", "828")], [Reason.INVALID])


def test_a_cell_gives_its_link_attribute_or_inner_element(table):
    fields = {
        "url": {"column": "Nr", "type": "url"},
        "title": {"column": "Nr", "css": "a", "attr": "title"},
        "key": {"attr": "data-key"},
    }
    got = table(
        '<tr><th>Nr<tr data-key="k"><td><a href="/a1" title="t">A1</a>', fields, url="https://x.test/"
    )
    assert got.rows == [("https://x.test/a1", "t", "k")]


def test_a_short_row_lacks_its_last_cell(table):
    got = table("<tr><th>Nr<th>x<th>Plotas<tr><td>A1<td>x<td>50<tr><td>A2<td>x")
    assert (got.rows, got.reasons) == (BOTH[:1], [Reason.MISSING_ELEMENT])


def test_spans_that_would_fill_memory_break_the_page(table, monkeypatch):
    monkeypatch.setattr("siftwell.extraction.grid.MOST_CELLS", 5000)
    assert "5,000 cells" in table("<tr><td colspan=99999999999 rowspan=0>x" + "<tr>" * 9).result.broken


def test_regex_rows_read_their_groups_as_markup(read):
    source = (
        '<li>A&amp;B|12<sup>99</sup> €|/p?a=1&copy=2&amp;b=3\n\n<li>C|ask us|/q\n<li>D|5 €|<a href="/d">d</a>'
    )
    fields = {"name": "name", "price": {"group": 2, "type": "money"}, "url": {"group": 3, "type": "url"}}
    got = read(source, fields, regex=r"<li>(?P<name>.*?)\|(.*?)\|(.*)", url="https://x.test/")
    assert got.rows == [
        ("A&B", Decimal("12.99"), "EUR", "https://x.test/p?a=1&copy=2&b=3"),
        ("D", 5, "EUR", "https://x.test/d"),
    ]
    assert (got.result.lines, got.rejections[0].line) == ([1, 4], 3)


def test_a_group_that_took_no_part_is_missing(read):
    assert read("a1 b", {"n": 1}, regex=r"[ab](\d)?").reasons == [Reason.MISSING_ELEMENT]
