"""The data rows of a page's tables, as items."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat

from siftwell.document import Element, fragment
from siftwell.extraction.captions import with_unit
from siftwell.extraction.grid import Row, is_blank, rows_of
from siftwell.extraction.headers import ColumnNames, Header, find_header
from siftwell.extraction.items import ElementItems, Matches, OneEach
from siftwell.extraction.results import Problem
from siftwell.extraction.sections import (
    SurveyedTable,
    TableSection,
    TableSections,
    column_names,
    data_tables,
    headers_hint,
)
from siftwell.recipe.field import Field


class TableItems(ElementItems):
    """The rows of the tables at the matches. With `choose`, only of those that hold the fields' columns."""

    has_columns = True

    def __init__(
        self, matches: Sequence[Element | str], fields: Sequence[Field], *, choose: bool = False
    ) -> None:
        names = column_names(fields)
        surveyed = {
            element: _survey(element, within, names) for element, within in _tables_at(matches).items()
        }
        tables = {element: table for element, table in surveyed.items() if table.rows}
        self._sections = TableSections((_chosen if choose else _plausible)(tables, names), fields)
        super().__init__([row.element for section in self._sections for row in section.rows])
        self._sections.account_for(self)
        if not self.members:
            self.hint = headers_hint(list(tables.values()), names)

    def parts(self, field: Field) -> Sequence[Matches] | None:
        if field.column is None:
            return None
        sections = [_cells_of(field, field.column, section) for section in self._sections]
        return sections[0] if len(sections) == 1 else [cells for section in sections for cells in section]


def _survey(element: Element, within: set[Element], names: ColumnNames) -> SurveyedTable:
    rows = [row for row in rows_of(element) if (row.own and row.own[0].text.strip()) or not row.is_blank()]
    width = max((len(row.cells) for row in rows if len(row.own) > 1), default=1)
    at = find_header(rows, names, width)
    if element not in within:  # only some of its row groups were selected
        rows[at.stop :] = [row for row in rows[at.stop :] if within & {row.element, row.element.parent}]
    return SurveyedTable(rows, width, Header(rows[at.start : at.stop]), at)


def _plausible(tables: dict[Element, SurveyedTable], names: ColumnNames) -> list[SurveyedTable]:
    """Leave out the tables that are plainly about something else, such as the page's layout."""
    named = {element: table for element, table in tables.items() if table.header.count(names)}
    widths = {table.width for table in named.values()}
    holders = {above for element in named for above in element.ancestors}
    return [
        table
        for element, table in tables.items()
        if not named or element in named or (table.width in widths and element not in holders)
    ]


def _chosen(tables: dict[Element, SurveyedTable], names: ColumnNames) -> list[SurveyedTable]:
    """The data tables, each with the headerless tables that carry it on."""
    holders = {above for element in tables for above in element.ancestors}
    found = [table for element, table in tables.items() if names or element not in holders]
    # Any page of a site may have a table that happens to share a name or two.
    wanted = {at for at in data_tables(found, names) if found[at].header.count(names) * 2 >= len(names)}
    for at, table in enumerate(found):
        if at - 1 in wanted and not table.header_rows and table.width == found[at - 1].width:
            wanted.add(at)
    return [found[at] for at in sorted(wanted)]


def _cells_of(field: Field, column: str | int, section: TableSection) -> Sequence[Matches]:
    header, rows = section.header, section.rows
    columns = header.locate(column, many=field.many)
    if isinstance(columns, Problem):
        return [columns] * len(rows)
    at = columns[0]
    under = map(
        _cells_under,
        rows,
        repeat(columns) if section.shifts is None else ([at + by] for by in section.shifts),
    )
    if unit := section.unit_for(field, at):
        return [[with_unit(cell, unit) for cell in cells] for cells in under]
    if len(columns) == 1 and section.shifts is None:
        with suppress(IndexError):
            cells = [row.cells[at] for row in rows]
            if all(cells):
                return OneEach(cells)  # type: ignore[arg-type]
    return list(under)


def _cells_under(row: Row, columns: list[int]) -> list[Element]:
    cells = list(dict.fromkeys(filter(None, (row.cells[at] for at in columns if at < len(row.cells)))))
    return [cell for cell in cells if not is_blank(cell)] or cells[:1]


def _tables_at(matches: Sequence[Element | str]) -> dict[Element, set[Element]]:
    """The table at, inside or around each match, with the parts of it that were matched."""
    tables: dict[Element, set[Element]] = {}
    for found in matches:
        # A string may be a table in a comment, which a script unwraps.
        match = fragment(found) if isinstance(found, str) else found
        if match.tag in ("table", "thead", "tbody", "tr") and (table := match.closest("table")):
            tables.setdefault(table, set()).add(match)
        else:
            for inside in match.select(":scope table:not(:scope table table)"):
                tables.setdefault(inside, set()).add(inside)
    return tables
