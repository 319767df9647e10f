"""The sheets of an Excel or OpenDocument workbook, as grids of typed cells."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from siftwell.document.cells import CellGrid, Merge, check_size, column_number, name_key
from siftwell.document.number_formats import apply_formats
from siftwell.errors import InvalidValue, UsageError, import_extra

MAX_UNPACKED_BYTES = 2**30

_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_SURELY_SMALL = 2_000_000  # cells


def read_workbook(body: bytes, sheet: str | None = None, *, with_links: bool = False) -> list[CellGrid]:
    """The sheet of that name, or else each visible sheet."""
    calamine = import_extra("python_calamine", "excel")
    try:
        kind = _checked_kind(body)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(body)) as book:
            grids, size = [], 0
            for name in _sheet_names(book, sheet, calamine):
                options = {
                    "load_merged_cells": kind != "ods",
                    "load_hyperlinks": with_links and kind == "xlsx",
                }
                found = book.get_sheet_by_name(name, **options)
                if found.end:
                    check_size(size := size + (found.end[0] + 1) * (found.end[1] + 1))
                    merges = found.merged_cell_ranges if options["load_merged_cells"] else []
                    grids.append(_grid(found, merges, found.hyperlinks if options["load_hyperlinks"] else []))
                    apply_formats(grids[-1].rows, body, kind, book.sheet_names.index(name))
            return grids
    except calamine.PasswordError:
        raise InvalidValue("the workbook is locked with a password") from None
    except (InvalidValue, UsageError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust library is no Exception
        if "EncryptedPackage".encode("utf-16-le") in body:
            raise InvalidValue("the workbook is locked with a password") from None
        raise InvalidValue(f"the workbook is cut short or damaged ({error})") from None


def _sheet_names(book: Any, wanted: str | None, calamine: Any) -> list[str]:
    sheets = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [one.name for one in sheets if one.visible == calamine.SheetVisibleEnum.Visible]
    names = [one.name for one in sheets]
    fits = [wanted] if wanted in names else [name for name in names if name_key(name) == name_key(wanted)]
    if len(fits) != 1:
        known = ", ".join(f'"{name}"' for name in names[:30])
        raise InvalidValue(f'the workbook has no sheet "{wanted}"; it has {known}')
    return fits


def _grid(sheet: Any, merged: list[Any], hyperlinks: list[Any]) -> CellGrid:
    # From A1, so that a column's number is its letter's place in the alphabet.
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    last_row, last_column = sheet.end
    merges = [
        Merge(top, left, min(bottom, last_row), min(right, last_column))
        for (top, left), (bottom, right) in merged
        if top <= last_row and left <= last_column
    ]
    check_size(sum((one.bottom - one.top + 1) * (one.right - one.left + 1) for one in merges))
    links = {link.range[0]: link.target for link in hyperlinks if link.target}
    return CellGrid(rows, range(1, len(rows) + 1), merges, links)


def _checked_kind(body: bytes) -> str:
    """The workbook's kind, such as "xlsx". One that is too large is refused before it is loaded."""
    if not body.startswith(b"PK"):
        return "xls"  # at most 65,536 rows of 256 cells
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InvalidValue(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES // 2**20:,} MiB")
            names = archive.namelist()
            for name in names:
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    _check_extent(archive, name)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InvalidValue("the workbook is cut short or damaged") from None
    return "xlsx" if "xl/workbook.xml" in names else "ods" if "content.xml" in names else "xlsb"


def _check_extent(archive: zipfile.ZipFile, name: str) -> None:
    with archive.open(name) as part:
        stated = _EXTENT.search(part.read(4096))
    if stated and column_number(stated[1]) * int(stated[2]) < _SURELY_SMALL:
        return
    # The stated extent counts cells that only have a format, often to the sheet's very end.
    width = 0
    for cells in _filled_cells(archive, name):
        width = max(width, *map(column_number, {letters for letters, _ in cells}))
        check_size(width * int(cells[-1][1]))


def _filled_cells(archive: zipfile.ZipFile, name: str) -> Iterator[list[tuple[bytes, bytes]]]:
    with archive.open(name) as part:
        while chunk := part.read(1 << 22):
            if cells := _FILLED_CELL.findall(chunk):
                yield cells
