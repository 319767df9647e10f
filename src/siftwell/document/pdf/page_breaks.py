"""A row that a page break cuts in two.

    2008–   Leverage   Sophie        the last row of one page
    2012               Devereaux     the first row of the next

One of the halves lacks a cell that the table's other rows all have, and its texts could be the rest of the
other's. The halves are joined where it could be no record or heading, and both are doubted otherwise.

In a ruled table, a cell that no rule closes on either page spans rows on both, and each gets its whole text.
"""

from siftwell.document.pdf.lines import UNFINISHED, joined
from siftwell.document.pdf.ruled import PageTable

_DOUBT = "a page break may have cut this row in two"
_NEARLY_ALL = 0.9


def mend_break(upper: PageTable, lower: PageTable) -> None:
    """`upper` closes one page, and `lower` opens the next with the same columns."""
    unclosed = upper.open_below & lower.open_above
    if unclosed and len(unclosed) < len(lower.rows[0]) == len(upper.rows[0]):
        for column in unclosed:
            _join_cell(upper, lower, column)
        return
    below = [at for at in range(lower.header.stop, len(lower.rows)) if any(lower.rows[at])]
    above = [row for row in upper.rows[upper.header.stop :] if any(row)]
    if not (above and below and upper.has_wrapped_cells) or lower.opens_with_heading:
        return
    head, tail = above[-1], lower.rows[below[0]]
    others = [row for row in above[:-1] + [lower.rows[at] for at in below[1:]] if sum(map(bool, row)) > 1]
    if len(head) != len(tail) or len(others) < 2:
        return
    shares = [sum(map(bool, column)) / len(others) for column in zip(*others, strict=True)]
    for part, whole in ((tail, head), (head, tail)):
        lacking = [
            at for at, share in enumerate(shares) if share >= _NEARLY_ALL and whole[at] and not part[at]
        ]
        filled = [at for at, text in enumerate(part) if text]
        if not lacking or not all(whole[at] for at in filled) or (part is head and filled == [0]):
            continue
        if (lacking[0] == 0 and shares[0] == 1) or all(_reads_on(head[at], tail[at]) for at in filled):
            head[:] = [joined(pair) for pair in zip(head, tail, strict=True)]
            tail[:] = [""] * len(tail)
        elif upper.full_columns.issuperset(filled):
            upper.doubts[max(at for at, row in enumerate(upper.rows) if row is head)] = _DOUBT
            lower.doubts[below[0]] = _DOUBT
        return


def _join_cell(upper: PageTable, lower: PageTable, column: int) -> None:
    last = len(upper.rows) - 1
    top = min((one.top for one in upper.merges if (one.left, one.bottom) == (column, last)), default=last)
    upper.rows[top][column] = lower.rows[0][column] = joined([upper.rows[top][column], lower.rows[0][column]])


def _reads_on(start: str, rest: str) -> bool:
    return (start.endswith(UNFINISHED) and len(start) > 1) or (rest[0].islower() and not start[0].islower())
