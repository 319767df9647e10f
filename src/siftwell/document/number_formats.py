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
# The same in an .xlsb file.
_XLSB_ROW, _XLSB_FORMAT, _XLSB_STYLE, _XLSB_SHEET = 0, 44, 47, 156
_XLSB_CELLS, _XLSB_NEXT_CELLS = range(1, 12), range(12, 19)  # the latter leave out their column
_XLSB_RECORD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")


def apply_formats(rows: list[list[Any]], body: bytes, kind: str, sheet: int) -> None:
    """Replace each number that has such a format by its text. A percentage is not rounded."""
    find = {"xlsx": _xlsx_cells, "xlsb": _xlsb_cells, "xls": _xls_cells, "ods": _ods_cells}[kind]
    for row, column, code in find(body, sheet, len(rows)):
        value = rows[row][column] if 0 <= row < len(rows) and column < len(rows[row]) else None
        if type(value) is not float and type(value) is not int:
            continue
        if "%" in code:
            rows[row][column] = Percentage(f"{_plain(f'{value * 100:.14g}')}%")
        elif value >= 0 and value % 1 == 0:
            rows[row][column] = str(int(value)).zfill(len(code))


def _plain(number: str) -> str:
    return f"{Decimal(number):f}" if "e" in number else number


def _formats_to_apply(codes: dict[int, str], styles: list[int]) -> dict[int, str]:
    """The formats that show a percentage or leading zeros, by the index of their style."""
    used = (_LITERALS.sub("x", (_BUILT_IN | codes).get(number, "")).partition(";")[0] for number in styles)
    return {at: code for at, code in enumerate(used) if "%" in code or re.fullmatch("0{2,255}", code)}


def _xlsx_cells(body: bytes, sheet: int, height: int) -> Iterator[FormattedCell]:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return
        root = fromstring(archive.read("xl/styles.xml"))
        codes = {
            int(one.get("numFmtId", 0)): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")
        }
        used = [int(one.get("numFmtId", 0)) for one in root.iterfind("{*}cellXfs/*")]
        if not (formats := _formats_to_apply(codes, used)):
            return
        entry = fromstring(archive.read("xl/workbook.xml")).findall("{*}sheets/*")[sheet]
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        markup = _part(archive, "workbook.xml", key)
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


def _part(archive: zipfile.ZipFile, index: str, key: str) -> bytes:
    parts = fromstring(archive.read(f"xl/_rels/{index}.rels"))
    target = next(one.get("Target", "") for one in parts if one.get("Id") == key)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _xlsb_cells(body: bytes, sheet: int, height: int) -> Iterator[FormattedCell]:
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        codes, styles, row, column = {}, [], 0, -1
        has_styles = "xl/styles.bin" in archive.namelist()
        for kind, data in _xlsb_records(archive.read("xl/styles.bin") if has_styles else b""):
            if kind == _XLSB_FORMAT:
                codes[_number(data[:2])] = _xlsb_text(data[2:])
            elif kind == _XLSB_STYLE and data[:2] != b"\xff\xff":  # a named style has no parent
                styles.append(_number(data[2:4]))
        if not (formats := _formats_to_apply(codes, styles)):
            return
        sheets = [
            data for kind, data in _xlsb_records(archive.read("xl/workbook.bin")) if kind == _XLSB_SHEET
        ]
        stream = _part(archive, "workbook.bin", _xlsb_text(sheets[sheet][8:]))
    for kind, data in _xlsb_records(stream):
        if kind == _XLSB_ROW:
            row, column = _number(data[:4]), -1
        elif kind in _XLSB_CELLS or kind in _XLSB_NEXT_CELLS:
            column, style = (_number(data[:4]), data[4:7]) if kind in _XLSB_CELLS else (column + 1, data[:3])
            if code := formats.get(_number(style)):
                yield row, column, code


def _xlsb_records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    """A record starts with its type and its size, each in groups of seven bits."""
    at = 0
    while start := _XLSB_RECORD.match(stream, at):
        kind, size = (sum((byte & 127) << 7 * n for n, byte in enumerate(part)) for part in start.groups())
        yield kind, stream[start.end() : (at := start.end() + size)]


def _xlsb_text(data: bytes) -> str:
    return data[4 : 4 + 2 * _number(data[:4])].decode("utf-16-le", "replace")


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _ods_cells(body: bytes, sheet: int, height: int) -> Iterator[FormattedCell]:
    """Each cell names its type and holds its text as shown. Equal rows and cells are written once."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        markup = archive.read("content.xml")
    row, number = 0, -1
    for event, element in (
        iterparse(io.BytesIO(markup), ("start", "end")) if _ODS_SIGNS.search(markup) else ()
    ):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, number = 0, number + 1
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            column, rows = 0, range(row, row := row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            for cell in element if number == sheet else ():
                columns = range(
                    column, column := column + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                )
                shown = cell.findtext("{*}p") or ""
                is_share = cell.get(f"{_OFFICE}value-type") == "percentage"
                if is_share or re.fullmatch("0[0-9]+", shown):
                    code = "0%" if is_share else "0" * len(shown)
                    yield from ((*at, code) for at in product(rows[:height], columns[: 2**14]))
            element.clear()


def _xls_cells(body: bytes, sheet: int, height: int) -> Iterator[FormattedCell]:
    with import_extra("olefile", "excel").OleFileIO(io.BytesIO(body)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    is_excel_95 = _number(stream[4:6]) < 0x600
    codes, styles, starts = {}, [], []
    for kind, data in _xls_records(stream, 0):
        if kind == _FORMAT:
            codes[_number(data[:2])] = data[3:].decode("latin-1") if is_excel_95 else _xls_text(data[4:])
        elif kind == _STYLE:  # a named style is only a template for those that cells use
            styles.append(0 if data[4] & 4 else _number(data[2:4]))
        elif kind == _SHEET:
            starts.append(_number(data[:4]))
    formats = _formats_to_apply(codes, styles)
    for kind, data in _xls_records(stream, starts[sheet]) if formats else ():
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
