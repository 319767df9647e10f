"""A page as the browser rendered it, read back into the very tree that it was written from.

Scripts can build trees that no HTML gives: a parser ends the `p` of `<p>a<div>b</div></p>` before the `div`.
A rendered page starts with MARK, and closes each of its elements itself. So its tags are parsed under names
that HTML has no rules for, and get their own back afterwards.

Where a button swapped a list, the part that changed stands once for each view:

    <h1>Jugs</h1><ul><!--view 1--><li>A</li><!--/view--><!--view 2--><li>B</li><!--/view--></ul>
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import turbohtml

from siftwell.base.patterns import lazy_regex

MARK = "<!DOCTYPE html><!--rendered-->"
VOID = "area|base|br|col|embed|frame|hr|img|input|link|meta|source|track|wbr"

# Anywhere else, the writer escapes "<" and ">".
_VERBATIM = r"<!--.*?(?:-->|\Z)|<script[ >].*?(?:</script>|\Z)|<style[ >].*?(?:</style>|\Z)"
_TOKEN = lazy_regex(rf"{_VERBATIM}|<[^>]*>|[^<]+", re.S)
_AROUND_VERBATIM = lazy_regex(f"({_VERBATIM})", re.S)
_CHILDLESS = lazy_regex(rf"[^<]|<!|<(?:{VOID}|script|style)[ >]")
_VOID_TAG = lazy_regex(rf"<({VOID})(?: [^<>]*)?>")
_VIEW = lazy_regex(r"<!--view ([0-9]{1,4})-->(.*?)(?:<!--/view-->|\Z)", re.S)
_ALIAS = "x-"
_MARK_BYTES = MARK.encode()


def is_rendered(body: bytes | str) -> bool:
    return body.startswith(_MARK_BYTES) if isinstance(body, bytes) else body.startswith(MARK)


def has_views(body: bytes | str) -> bool:
    return b"<!--view 1-->" in body if isinstance(body, bytes) else "<!--view 1-->" in body


def parse_rendered(source: str) -> turbohtml.Document:
    parts = _AROUND_VERBATIM.split(source.removeprefix(MARK))
    for index in range(0, len(parts), 2):
        closed = _VOID_TAG.sub(r"\g<0></\1>", parts[index])
        parts[index] = closed.replace("<", f"<{_ALIAS}").replace(f"<{_ALIAS}/", f"</{_ALIAS}")
    root = turbohtml.parse(MARK + "".join(parts))
    if root.root is not None and (html := root.select_one(f"body > {_ALIAS}html")) is not None:
        root.root.replace_with(html.extract())
    for template in root.select(f"{_ALIAS}template"):  # no part of the page
        template.replace_with(turbohtml.Element("template", dict(template.attrs)))
    for element in root.select("*"):
        if element.tag.startswith(_ALIAS):
            element.tag = element.tag.removeprefix(_ALIAS)
    return root


def tokens_of(source: str) -> list[str]:
    """Tags and texts. A comment, a script or a style is one token."""
    return _TOKEN.findall(source)


def depth_change(token: str) -> int:
    return -1 if token.startswith("</") else 0 if _CHILDLESS.match(token) else 1


def join_views(views: Sequence[str]) -> str:
    """One page from its views. The head is taken by itself, or a new title would repeat all the rest."""
    if len(views) == 1:
        return views[0]
    pages = list(map(tokens_of, views))
    ends = [page.index("</head>") + 1 if "</head>" in page else 0 for page in pages]
    heads, bodies = zip(
        *((page[:end], page[end:]) for page, end in zip(pages, ends, strict=True)), strict=True
    )
    return _joined(heads) + _joined(bodies)


def _joined(views: Sequence[list[str]]) -> str:
    first = views[0]
    for index, token in enumerate(first[:3]):  # a class on `html` or `body` comes and goes
        for view in views if token.startswith(("<html", "<body")) else ():
            if index < len(view) and view[index][:5] == token[:5]:
                view[index] = token
    if all(view == first for view in views):
        return "".join(first)
    start = _shared_length(views)
    rest = _shared_length([view[start:][::-1] for view in views])
    depths = [list(accumulate(map(depth_change, view), initial=0)) for view in views]
    # Widened to whole siblings, and from a bare text to its element.
    level = min(min(each[start : len(each) - rest]) for each in depths)
    level -= not any(token[0] == "<" for view in views for token in view[start : len(view) - rest])
    while start and depths[0][start] > level:
        start -= 1
    while rest and depths[0][-rest - 1] > level:
        rest -= 1
    parts = (
        f"<!--view {number}-->{''.join(view[start : len(view) - rest])}<!--/view-->"
        for number, view in enumerate(views, 1)
    )
    return "".join((*first[:start], *parts, *first[len(first) - rest :]))


def _shared_length(views: Sequence[list[str]]) -> int:
    differing = (index for index, tokens in enumerate(zip(*views, strict=False)) if len(set(tokens)) > 1)
    return next(differing, min(map(len, views)))


def split_views(source: str) -> Iterator[str]:
    """Each view as a page of its own. A page that had only one gives none."""
    pieces = _VIEW.split(source)
    views: dict[str, list[tuple[int, str]]] = {}
    for index in range(1, len(pieces), 3):
        views.setdefault(pieces[index], []).append((index, pieces[index + 1]))
    shared = [(index, pieces[index]) for index in range(0, len(pieces), 3) if pieces[index]]
    return ("".join(text for _, text in sorted(shared + own)) for own in views.values())
