"""The two number formats that change what a workbook's cell says: 0.25 shown as 25%, and 2134 as 02134.

The workbook library gives no formats, so they are read here, from each kind of file in its own way. A sheet
is read a second time only if its workbook has such a format.
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from typing import Any
from xml.etree.ElementTree import fromstring, iterparse

from siftwell.document.cells import Percentage, column_number
from siftwell.errors import import_extra

FormattedCell = tuple[int, int, str]  # its row and column from 0, and its format as Excel writes it

_BUILT_IN = {9: "0%", 10: "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_ODS_SIGNS = re.compile(rb'value-type="percentage"|<text:p>0[0-9]+<')
_OFFICE, _TABLE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table"))
# The types of the records in an .xls file.
_END, _FORMAT, _STYLE, _SHEET, _NUMBERS_IN_A_ROW = 0x0A, 0x41E, 0xE0, 0x85, 0xBD
_NUMBER_CELLS = (0x203, 0x27E, 0x06)


def apply_formats(rows: list[list[Any]], body: bytes, kind: str, sheet: str) -> None:
    """Replace each number that has such a format by its text. A percentage is not rounded."""
    find = {"xlsx": _xlsx_cells, "xls": _xls_cells, "ods": _ods_cells}.get(kind)
    for row, column, code in find(body, sheet, len(rows)) if find else ():
        value = rows[row][column] if 0 <= row < len(rows) and column < len(rows[row]) else None
        if type(value) is not float and type(value) is not int:
            continue
        if "%" in code:
            rows[row][column] = Percentage(f"{_plain(f'{value * 100:.14g}')}%")
        elif value >= 0 and value % 1 == 0:
            rows[row][column] = str(int(value)).zfill(len(code))


def _plain(number: str) -> str:
    return f"{Decimal(number):f}" if "e" in number else number


def _telling(codes: dict[int, str], styles: list[int]) -> dict[int, str]:
    """By a style's index, its format if that is one of the two."""
    used = (_LITERALS.sub("x", (_BUILT_IN | codes).get(number, "")).partition(";")[0] for number in styles)
    return {at: code for at, code in enumerate(used) if "%" in code or re.fullmatch("0{2,255}", code)}


def _xlsx_cells(body: bytes, sheet: str, height: int) -> Iterator[FormattedCell]:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return
        root = fromstring(archive.read("xl/styles.xml"))
        codes = {
            int(one.get("numFmtId", 0)): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")
        }
        formats = _telling(codes, [int(one.get("numFmtId", 0)) for one in root.iterfind("{*}cellXfs/*")])
        if not formats:
            return
        markup = archive.read(_path_of(archive, sheet))
    styles = "|".join(map(str, formats)).encode()
    styled_rows = len(re.findall(rb'<row [^>]*? s="(?:%b)"' % styles, markup))
    found = re.findall(rb'<c r="([A-Z]+)([0-9]+)" s="(%b)"' % styles, markup)
    if 0 in formats or len(found) + styled_rows != len(
        re.findall(rb""" s=["'](?:%b)["']""" % styles, markup)
    ):
        yield from _counted_cells(markup, formats)
        return
    for letters, number, style in found:
        yield int(number) - 1, column_number(letters) - 1, formats[int(style)]


def _counted_cells(markup: bytes, formats: dict[int, str]) -> Iterator[FormattedCell]:
    """The slow way, for cells that are not written as Excel writes them."""
    row = 0
    for _, element in iterparse(io.BytesIO(markup)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = column_number(cell.get("r", "").rstrip("0123456789").encode()) or column + 1
                if code := formats.get(int(cell.get("s", 0))):
                    yield row - 1, column - 1, code
            element.clear()


def _path_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    found = next(one for one in sheets if one.get("name") == sheet)
    key = next(value for name, value in found.items() if name.endswith("}id"))
    parts = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.get("Target", "") for one in parts if one.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _ods_cells(body: bytes, sheet: str, height: int) -> Iterator[FormattedCell]:
    """Each cell names its type and holds its text as shown. Equal rows and cells are written once."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        markup = archive.read("content.xml")
    row, name = 0, None
    for event, element in (
        iterparse(io.BytesIO(markup), ("start", "end")) if _ODS_SIGNS.search(markup) else ()
    ):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, name = 0, element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            column, rows = 0, range(row, row := row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            for cell in element if name == sheet else ():
                columns = range(
                    column, column := column + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                )
                shown = cell.findtext("{*}p") or ""
                is_share = cell.get(f"{_OFFICE}value-type") == "percentage"
                if is_share or re.fullmatch("0[0-9]+", shown):
                    code = "0%" if is_share else "0" * len(shown)
                    yield from ((*at, code) for at in product(rows[:height], columns[: 2**14]))
            element.clear()


def _xls_cells(body: bytes, sheet: str, height: int) -> Iterator[FormattedCell]:
    with import_extra("olefile", "excel").OleFileIO(io.BytesIO(body)) as container:
        if not container.exists("Workbook"):  # Excel 95 and older
            return
        stream = container.openstream("Workbook").read()
    codes, styles, start = {}, [], None
    for kind, data in _xls_records(stream, 0):
        if kind == _FORMAT:
            codes[int.from_bytes(data[:2], "little")] = _xls_text(data[4:])
        elif kind == _STYLE:  # a named style is only a template for those that cells use
            styles.append(0 if data[4] & 4 else int.from_bytes(data[2:4], "little"))
        elif kind == _SHEET and _xls_text(data[7:]) == sheet:
            start = int.from_bytes(data[:4], "little")
    formats = _telling(codes, styles)
    for kind, data in _xls_records(stream, start) if formats and start else ():
        if kind in _NUMBER_CELLS or kind == _NUMBERS_IN_A_ROW:
            row, first = struct.unpack_from("<HH", data)
            places = range(4, len(data) - 2, 6) if kind == _NUMBERS_IN_A_ROW else [4]
            for column, place in enumerate(places, first):
                if code := formats.get(data[place] | data[place + 1] << 8):
                    yield row, column, code


def _xls_records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        if kind == _END:
            return
        yield kind, stream[at + 4 : (at := at + 4 + size)]


def _xls_text(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")
