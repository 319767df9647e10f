"""A table of a page, CSV file, workbook or PDF as a record set, with a field for each column."""

from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.document import value_text
from siftwell.extraction.formats import grids_of
from siftwell.extraction.grid import TableTooLarge, rows_of
from siftwell.extraction.grid_items import largest_table_columns
from siftwell.extraction.headers import Header, find_header
from siftwell.inference.groups import Group
from siftwell.inference.looks import main_look
from siftwell.inference.markers import written_classes
from siftwell.inference.names import BY_LOOK, usual
from siftwell.inference.outline import Box, Outline
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import mean
from siftwell.inference.selectors import list_selectors
from siftwell.inference.spots import HEADINGS
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

_BLOCKS = ("div", "p", "span", "a")
_MOST_COLUMNS = 100
_MOST_COMPARED = 6  # tables
_LONGEST_HEADING = 80
_LONG_TEXT = 20  # characters


def file_source(sample: Sample) -> RecordSet | None:
    """The largest table of a file that is no page."""
    if not sample.document.format.has_grids:
        return None
    columns = largest_table_columns(grids_of(sample.document))[:_MOST_COLUMNS]
    fields = (Field(name=usual(one) if isinstance(one, str) else "", column=one) for one in columns)
    return RecordSet(name="rows", table=True, fields=tuple(fields))


def table_source(group: Group) -> RecordSet | None:
    """The tables that hold these rows, if they have a header and do more than lay out cards."""
    if group.members[0].tag != "tr" or mean(_is_card(row, group.outline) for row in group.sampled) > 0.5:
        return None
    tables = tables_of(group.members)
    fields, has_header = columns_in(tables[0])
    is_every_row = len(tables) == 1 and len(group.members) == len(tables[0].element.select(":scope > * > tr"))
    selector = next(list_selectors(tables, group.outline), None)
    if len(fields) < 2 or selector is None or not (has_header or is_every_row):
        return None
    return RecordSet(name="rows", table=selector.css, fields=fields)


def spans_unlike_tables(group: Group) -> bool:
    """Whether these are the rows of tables with different headers, which are not one list."""
    tables = tables_of(group.members) if group.members[0].tag == "tr" else []
    readings = (columns_in(table) for table in tables[:_MOST_COMPARED] if len(tables) > 1)
    headers = [{field.column for field in fields} for fields, has_header in readings if has_header]
    return any(not (one <= headers[0] or one >= headers[0]) for one in headers)


def tables_of(rows: Sequence[Box]) -> list[Box]:
    tables = (next((box for box in row.lineage() if box.tag == "table"), row) for row in rows)
    return list(dict.fromkeys(tables))


def columns_in(table: Box, names: Sequence[str] = ()) -> tuple[tuple[Field, ...], bool]:
    """A field for each column, and whether there is a header. `names` help to tell the header's row."""
    try:
        grid = [row for row in rows_of(table.element) if not row.is_blank()]
    except TableTooLarge:
        return (), False
    width = max((len(row.cells) for row in grid if len(row.own) > 1), default=1)
    at = find_header(grid, [(name,) for name in names], width)
    header = Header(grid[at.start : at.stop])
    return tuple(_column(header, number) for number in range(min(width, _MOST_COLUMNS))), bool(header.rows)


def column_fields(trial: Trial) -> list[Field]:
    """The columns that hold something."""
    fields: list[Field] = []
    seen = []
    for field in trial.source.fields:
        probe = trial.texts(field)
        if probe.filled and probe.found not in seen:  # a cell may span columns in every row
            seen.append(probe.found)
            is_long = mean(map(len, probe.filled)) > _LONG_TEXT
            by_content = BY_LOOK.get(main_look(probe.filled), "title" * is_long)
            name = (by_content if isinstance(field.column, int) else "") or field.name or by_content
            fields.append(replace(field, name=name or f"column_{len(fields) + 1}"))
    return fields


def _column(header: Header, number: int) -> Field:
    above = dict.fromkeys(row.cells[number] for row in header.rows if number < len(row.cells))
    texts = [text for cell in above if cell is not None and (text := value_text(cell))]
    whole = " ".join(texts)
    for start in reversed(range(len(texts))):
        heading = " ".join(texts[start:])
        if len(heading) <= _LONGEST_HEADING and header.columns(heading) == [number]:
            return Field(name=usual(whole if len(whole) < 2 * _LONG_TEXT else heading), column=heading)
    return Field(name=usual(whole), column=number + 1)


def _is_card(row: Box, outline: Outline) -> bool:
    """Whether a cell has several named parts, such as an address and a price."""
    for cell in outline.children(row):
        parts = [box for box in outline.inside(cell)[1:] if box.count and not box.is_hidden]
        named = [box for box in parts if box.tag in HEADINGS or (box.tag in _BLOCKS and written_classes(box))]
        if any(box.tag == "table" for box in parts) or len({box.start for box in named}) > 2:
            return True
    return False
