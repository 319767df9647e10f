"""The zeros that a workbook shows before a code: under the format `00000`, 02134 is stored as 2134.

The library gives no formats, so they are read here. Only a workbook that has such a format pays for it.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring, iterparse

_ZEROS = re.compile(rb'formatCode="00+"')


def padded_cells(body: bytes, sheet: str) -> Iterator[tuple[str, int, int]]:
    """The column's letters, the row's number and the least number of digits, for each in an `.xlsx` sheet."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        widths = _widths(archive.read("xl/styles.xml")) if "xl/styles.xml" in archive.namelist() else {}
        if not widths:
            return
        with archive.open(_path_of(archive, sheet)) as part:
            for _, element in iterparse(part):
                if element.tag.endswith("}row"):
                    for cell in element:
                        width = widths.get(cell.get("s", "0"))
                        if width and (place := re.fullmatch(r"([A-Z]+)([0-9]+)", cell.get("r", ""))):
                            yield place[1], int(place[2]), width
                    element.clear()


def _widths(styles: bytes) -> dict[str, int]:
    """By the number of a style."""
    if not _ZEROS.search(styles):
        return {}
    root = fromstring(styles)
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in root.iterfind("{*}cellXfs/*"))
    return {str(at): len(code) for at, code in enumerate(used) if re.fullmatch("0{2,255}", code)}


def _path_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    found = next(one for one in sheets if one.get("name") == sheet)
    key = next(value for name, value in found.items() if name.endswith("}id"))
    parts = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.get("Target", "") for one in parts if one.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"
