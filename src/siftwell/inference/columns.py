"""A data table as a record set, with a field for each column."""

from collections import Counter

from msgspec.structs import replace

from siftwell.document import Element, value_text
from siftwell.extraction.grid import TableTooLarge, rows_of
from siftwell.extraction.headers import Header, find_header
from siftwell.inference.names import meanings, slug
from siftwell.inference.selectors import costed_item_selectors
from siftwell.inference.shapes import is_price, named_classes
from siftwell.inference.trial import Probe, Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

_MOST_COLUMNS = 100
_LONGEST_HEADING = 80


def table_source(rows: list[Element]) -> RecordSet | None:
    """The table that holds these rows, unless it only lays out cards. Its fields are its columns."""
    table = rows[len(rows) // 2].closest("table") if rows[0].tag == "tr" else None
    if table is None or _holds_cards(rows):
        return None
    try:
        grid = [row for row in rows_of(table) if not row.is_blank()]
    except TableTooLarge:
        return None
    width = max((len(row.cells) for row in grid if len(row.own) > 1), default=1)
    at = find_header(grid, (), width)
    header = Header(grid[at.start : at.stop])
    is_every_row = len(rows) > 0.6 * (len(grid) - len(at))
    selector = next(costed_item_selectors([table]), None)
    if width < 2 or selector is None or not (header.rows or is_every_row):
        return None
    if not header.rows and _has_section_rows(rows):
        return None  # `each` can leave them out
    fields = tuple(_column(header, number) for number in range(min(width, _MOST_COLUMNS)))
    return RecordSet(name="rows", table=selector.css, fields=fields)


def column_fields(trial: Trial) -> list[Field]:
    """The columns that hold something, and the link and the picture of each row."""
    fields, seen = [], []
    for field in trial.source.fields:
        reading = trial.read(field)
        if reading.filled and reading.found not in seen:  # a cell may span columns in every row
            seen.append(reading.found)
            fields.append(replace(field, name=_name_by_content(reading) or field.name))
    for name, css in (("link", "a[href]"), ("image", "img")):
        tried = [
            trial.read(Field(name=name, column=field.column, css=css, type="url", first=True))
            for field in trial.source.fields
            if any(cell.select_one(css) for found in spread(trial.read(field).found, 8) for cell in found)
        ]
        best = max(tried, key=lambda reading: reading.distinct, default=None)
        if best and best.distinct > max(1, 0.6 * len(best.values)):
            fields.append(replace(best.field, first=bool(best.several)))
    return fields


def _name_by_content(reading: Probe) -> str | None:
    """For a column that has no heading of its own."""
    if not isinstance(reading.field.column, int):
        return None
    if all(map(is_price, reading.filled)) and reading.field.name.startswith("column_"):
        return "price"
    are_links = all(cell.select_one("a[href]") for cell in spread(reading.elements, 8))
    return "title" if are_links and sum(map(len, reading.filled)) > 20 * len(reading.filled) else None


def _column(header: Header, number: int) -> Field:
    above = dict.fromkeys(row.cells[number] for row in header.rows if number < len(row.cells))
    texts = [text for cell in above if cell is not None and (text := value_text(cell))]
    for start in reversed(range(len(texts))):
        heading = " ".join(texts[start:])
        if len(heading) <= _LONGEST_HEADING and header.columns(heading) == [number]:
            name = slug(" ".join(texts)) if len(" ".join(texts)) < 30 else slug(heading)
            is_price_word = meanings(name) == {"price"} and "_" not in name
            return Field(name="price" if is_price_word else name or f"column_{number + 1}", column=heading)
    return Field(name=slug(" ".join(texts)) or f"column_{number + 1}", column=number + 1)


def _has_section_rows(rows: list[Element]) -> bool:
    """Whether a few rows hold only a bold caption in one of their cells, as the letters of an index do."""
    captions = 0
    for row in rows:
        bold = row.select_one("b,strong,h2,h3,h4")
        if bold is not None and bold.text.strip() == row.text.strip() != "" and len(row.select("td")) > 1:
            captions += row.select_one("a[href]") is None
    return 1 < captions < len(rows) / 2


def _holds_cards(rows: list[Element]) -> bool:
    """Whether a usual row has a cell of several named parts, such as an address and a price."""
    crowded = Counter(
        any(_named_parts(cell) > 1 or cell.select_one("table") for cell in row.select(":scope > td"))
        for row in spread(rows, 9)
    )
    return crowded[True] > crowded[False]


def _named_parts(cell: Element) -> int:
    parts = cell.select("h2,h3,h4,:is(div,p,span,a)[class]:not([style*=none],sup *)")[:30]
    named = (one for one in parts if one.tag[0] == "h" or named_classes(one))
    return len({text for one in named if (text := one.text.strip())})
