"""A table of a page, CSV file, workbook or PDF as a record set, with a field for each column."""

from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.extraction.formats import grids_of
from siftwell.extraction.grid import TableTooLarge, rows_of
from siftwell.extraction.grid_items import largest_table_columns
from siftwell.extraction.headers import Header, find_header
from siftwell.inference.lists import Group
from siftwell.inference.looks import SHORT, main_look
from siftwell.inference.names import BY_LOOK, usual
from siftwell.inference.outline import Box, Outline
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import FEW, MANY, mean, most
from siftwell.inference.selectors import HEADINGS, list_selectors, names_of
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

_BLOCKS = ("div", "p", "span", "a")


def file_source(sample: Sample) -> RecordSet | None:
    """The largest table of a file that is no page."""
    if not sample.document.format.has_grids:
        return None
    columns = largest_table_columns(grids_of(sample.document))[:MANY]
    fields = (Field(name=usual(one) if isinstance(one, str) else "", column=one) for one in columns)
    return RecordSet(name="rows", table=True, fields=tuple(fields))


def table_source(tables: Sequence[Box], css: str, *, is_whole: bool = True) -> RecordSet | None:
    """The tables, if they have a header. A lone table needs none if it `is_whole`: all rows are items."""
    fields, has_header = columns_in(tables[0]) if {box.tag for box in tables} == {"table"} else ((), False)
    is_data = len(fields) > 1 and (has_header or (is_whole and len(tables) == 1))
    return RecordSet(name="rows", table=css, fields=fields) if is_data else None


def source_of_rows(group: Group) -> RecordSet | None:
    """The tables that hold these rows, if they do more than lay out cards."""
    if group.members[0].tag != "tr" or most(_is_card(row, group.outline) for row in group.sampled):
        return None
    tables = tables_of(group.members)
    selector = next(list_selectors(tables, group.outline), None)
    is_whole = len(group.members) == len(tables[0].element.select(":scope > * > tr"))
    return selector and table_source(tables, selector.text, is_whole=is_whole)


def spans_unlike_tables(group: Group) -> bool:
    """Whether these are the rows of tables with different headers, which are not one list."""
    tables = tables_of(group.members)[:FEW] if group.members[0].tag == "tr" else []
    headers = [{one.column for one in own} for own, has in map(columns_in, tables[1:] and tables) if has]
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
    return tuple(_column(header, number) for number in range(min(width, MANY))), bool(header.rows)


def column_fields(trial: Trial) -> list[Field]:
    """The columns that hold something. One with no heading is named by what it holds."""
    fields, seen = list[Field](), []
    for field in trial.source.fields:
        probe = trial.texts(field)
        if probe.filled and probe.found not in seen:  # a cell may span columns in every row
            seen.append(probe.found)
            by_content = BY_LOOK.get(
                main_look(probe.filled), "title" * (2 * mean(map(len, probe.filled)) > SHORT)
            )
            name = (field.name or by_content) if isinstance(field.column, str) else (by_content or field.name)
            fields.append(replace(field, name=name or f"column_{len(fields) + 1}"))
    return fields


def _column(header: Header, number: int) -> Field:
    """By its heading, if no other column has it, or else by its number."""
    heading = header.name(number)
    is_own = 0 < len(heading) <= 2 * SHORT and header.columns(heading) == [number]
    return Field(name=usual(heading), column=heading if is_own else number + 1)


def _is_card(row: Box, outline: Outline) -> bool:
    """Whether a cell has several named parts, such as an address and a price."""
    for cell in outline.children(row):
        parts = [box for box in outline.inside(cell)[1:] if box.count and not box.is_hidden]
        named = [box for box in parts if box.tag in HEADINGS or (box.tag in _BLOCKS and names_of(box))]
        if any(box.tag == "table" for box in parts) or len({box.start for box in named}) > 2:
            return True
    return False
