"""The first rows of a table as HTML, for a notebook. Every value is text, and none is a link."""

from collections.abc import Sequence
from html import escape

from siftwell.base.columns import Row, Table
from siftwell.base.terminal import counted, printable, shortened
from siftwell.export.cells import text_of

SHOWN_ROWS = 20
_WIDEST_TEXT = 100


def html_table(table: Table, rows: Sequence[Row], count: int) -> str:
    """An HTML table of the first `rows`, of `count` in all."""
    head = "".join(f"<th>{html_text(column.name)}</th>" for column in table.columns)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    caption = f"{table.name}: {counted(count, 'row')}"
    if count > len(rows):
        caption += f", the first {len(rows)} shown"
    top = f"<caption>{html_text(caption)}</caption><thead><tr>{head}</tr></thead>"
    return f"<table>{top}<tbody>{body}</tbody></table>"


def html_block(parts: Sequence[str]) -> str:
    """Wrap HTML so that MathJax does not take the text between two dollar prices for a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_text(text: str) -> str:
    return escape(printable(text))


def _cell(value: object) -> str:
    return f"<td>{'' if value is None else html_text(shortened(text_of(value), _WIDEST_TEXT))}</td>"
