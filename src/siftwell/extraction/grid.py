"""A table's rows with their spans resolved, and what kind of row each is."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from siftwell.document import Element, is_hidden, value_text
from siftwell.document.cells import MOST_CELLS
from siftwell.document.total_labels import PLAIN_TOTAL, TOTAL, TOTAL_WORDS
from siftwell.extraction.captions import opening
from siftwell.values import fold

WIDEST = 1000  # columns; browsers cap a colspan at the same

_NUMBER = re.compile(r"\s*\+?0*([0-9]{1,6})")
_TOTAL_OPENINGS = frozenset(word[:2] for word in TOTAL_WORDS)
_HOLDS_SOMETHING = "img,a[href],input,svg,video,iframe"


class TableTooLarge(ValueError):
    pass


class Remark(NamedTuple):
    """Why a row is no record."""

    why: str
    is_expected: bool = True  # a total or a note is no fault of the recipe or the file


class Row:
    """`cells` has one entry for each column: a spanning cell is repeated, and a gap is None."""

    __slots__ = ("cells", "element", "group", "own")

    remark: Remark | None = None  # what the layout of a file shows of the row

    def __init__(self, element: Element, group: str, own: list[Element], cells: list[Element | None]) -> None:
        self.element = element
        self.group = group  # thead, tbody or tfoot
        self.own = own  # the cells that are written in this row
        self.cells = cells

    def filled(self) -> list[Element]:
        return [cell for cell in self.own if not is_blank(cell)]

    def is_blank(self) -> bool:
        return all(map(is_blank, self.own))

    def is_ordinary(self, header_words: Collection[str]) -> bool:
        """A quick test that the row is no title, heading or total. False only means that it may be one."""
        own = self.own
        first_text = word_of(own[0])
        return (
            own is self.cells
            and first_text not in header_words
            and self.group == "tbody"
            and len(own) > 1
            and own[1].tag == "td"
            and bool(first_text and (own[1].text.strip()))
            and opening(first_text[:2]) not in _TOTAL_OPENINGS
        )

    def has_wide_cell(self) -> bool:
        return any(span(cell, "colspan") > 1 for cell in self.own)

    def is_banner(self, width: int) -> bool:
        """Whether it is a title or a section heading: one cell, stretched over the table."""
        if len(self.own) == len(self.cells) or len(filled := self.filled()) != 1:
            return False
        is_alone = all(is_blank(cell) for cell in self.cells if cell and cell not in self.own)
        stretch = self.cells.count(filled[0])
        return is_alone and stretch > 1 and (stretch >= width - 1 or len(self.own) == 1)

    def is_headings(self) -> bool:
        """Whether the markup calls it a header."""
        if self.group == "thead":
            return True
        if self.own[-1].tag != "th" and (self.own[0].tag != "th" or not is_blank(self.own[-1])):
            return False
        headings = sum(cell.tag == "th" for cell in self.own)
        return headings * 2 >= len(self.own) > 0 and all(cell.tag == "th" for cell in self.filled())

    def is_bold(self) -> bool:
        return all(map(_is_bold, self.filled()))

    def is_total(self, *, is_last: bool) -> bool:
        """Whether it sums up other rows. Its label is not enough, as a company may be called Total."""
        first = next((cell for cell in self.own if cell.text.strip()), None)
        if first is None or len(first.text) > 200:
            return False
        label = fold(first.text)
        word = TOTAL.match(label) or (span(first, "colspan") > 1 and TOTAL.search(label))
        if not word:
            return False
        if span(first, "colspan") > 1 or label.endswith(":"):
            return True
        others = [value_text(cell) for cell in self.own if cell != first]
        has_words = any(text[:1].isalpha() and not any(map(str.isdigit, text)) for text in others)
        rest = label[word.end() :].lstrip()
        if not rest[:1].isalpha():
            return is_last or not has_words or self.is_bold()
        is_plain = PLAIN_TOTAL.match(label) is not None
        return not has_words and (is_plain or self.is_bold() or (is_last and "" in others))


def word_of(cell: Element) -> str:
    """What a cell is compared by, to tell a repeated header."""
    return "".join(cell.text.split()).lower()


def opens_like_total(label: str) -> bool:
    return opening(label[:2]) in _TOTAL_OPENINGS


def may_be_total(label: str) -> bool:
    return opens_like_total(label) and TOTAL.match(fold(label)) is not None


def is_blank(cell: Element) -> bool:
    return not cell.text.strip() and cell.select_one(_HOLDS_SOMETHING) is None


def span(cell: Element, name: str) -> int:
    found = _NUMBER.match(cell.attr(name) or "")
    return int(found[1]) if found else 1


def rows_of(table: Element) -> list[Row]:
    """The table's own rows, in the order in which they are shown."""
    groups = table.select(":scope > :is(thead,tbody,tfoot)")
    groups.sort(key=lambda group: group.tag == "tfoot")
    # A hidden cell takes no place, unless whole columns are hidden, with their headings.
    hidden = {
        cell for cell in table.select(":scope > * > tr > :is([hidden],[style*=none i])") if _is_gone(cell)
    }
    if any(cell.tag == "th" or cell.matches("thead > tr > td") for cell in hidden):
        hidden.clear()
    rows: list[Row] = []
    size = 0
    # With no other rows, a thead was left unclosed and holds the data too.
    is_divided = table.select_one(":scope > tbody > tr") is not None
    for group in groups:
        tag = "tbody" if group.tag == "thead" and not is_divided else group.tag
        for row in _group_rows(group, tag, hidden):
            rows.append(row)
            size += len(row.cells)
            if size > MOST_CELLS:
                raise TableTooLarge(f"a table has over {MOST_CELLS:,} cells once its spans are resolved")
    return rows


def _group_rows(group: Element, tag: str, hidden: set[Element]) -> Iterator[Row]:
    spanning = set(group.select(":scope > tr > :is([colspan],[rowspan])"))
    hanging: dict[int, tuple[Element, int]] = {}  # by column: a cell from above, and its last row
    for number, element in enumerate(group.select(":scope > tr")):
        own = element.select(":scope > :is(td,th)")
        if hidden:
            own = [cell for cell in own if cell not in hidden]
        if not hanging and (not spanning or spanning.isdisjoint(own)):
            yield Row(element, tag, own, own)  # type: ignore[arg-type]
            continue
        placed = {column: cell for column, (cell, _) in hanging.items()}
        column = 0
        for cell in own:
            while column in placed:
                column += 1
            across, down = (span(cell, "colspan") or 1, span(cell, "rowspan")) if cell in spanning else (1, 1)
            for covered in range(column, min(column + across, max(WIDEST, column + 1))):
                placed.setdefault(covered, cell)
                if down != 1:  # zero means to the end of the group
                    hanging[covered] = (cell, number + down - 1 if down else -1)
                column = covered + 1
        hanging = {column: held for column, held in hanging.items() if held[1] != number}
        yield Row(element, tag, own, [placed.get(column) for column in range(max(placed, default=-1) + 1)])


def _is_gone(cell: Element) -> bool:
    return is_hidden(cell) and "visibility" not in (cell.attr("style") or "").lower()


def _is_bold(cell: Element) -> bool:
    if cell.tag == "th" or cell.matches("[style*=bold i],[style*=bold i] > td"):
        return True
    bold = cell.select_one("b,strong")
    return bold is not None and bold.text.strip() == cell.text.strip()
