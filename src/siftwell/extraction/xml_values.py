"""What a field's matches mean in XML, which is written for programs and may carry HTML as text."""

import re
from collections.abc import Sequence
from typing import Any

from siftwell.document import UNSEEN, Element, Scope, fragment, tidy
from siftwell.errors import Reason
from siftwell.extraction.items import Matches
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field
from siftwell.values import MachineText

_NOT_NUMBERS = ("text", "id", "url", "file", "choice", "status", "boolean", "phone", "email")
# The texts that a locale could read otherwise than a program wrote them: 1.250, 24-03-04 and a Unix time.
_DEPENDS_ON_LOCALE = re.compile(r"[0-9]\.[0-9]{3}(?![0-9])|^[0-9]{2}-[0-9]{2}-[0-9]{2}$|^[0-9]{10}")
_ONLY_NUMBERS = re.compile(r"(?:[A-Z]{3} )?[-+]?[0-9][-+0-9.,eE ]*(?:%|[A-Za-z]{1,3})?")
_FOR_PEOPLE = re.compile(r"-?(?:[0-9]+(?:\.[0-9]{3})*,(?![0-9]{3}\b)[0-9]+|[0-9]{1,3}(?:\.[0-9]{3}){2,})\D*")
_BARE_NAME = re.compile(r"[\w-]+")
_HIDDEN_IN_HTML = ",".join(sorted(UNSEEN))
_SHORT_DATE = re.compile(r"([0-9]{2})-[0-9]{2}-([0-9]{2})")


def as_meant(found: Sequence[Matches], field: Field, root: Scope) -> Sequence[Matches]:
    if field.css and not field.many and field.join is None and _BARE_NAME.fullmatch(field.css):
        found = [each if isinstance(each, Problem) or len(each) < 2 else _outermost(each) for each in found]
    if field.type not in _NOT_NUMBERS:
        return _for_machines(found, field) if field.read in ("text", "own") else found
    return found if field.attr or field.type == "url" else _with_html(found, field, root)


def _outermost(matches: Sequence[Element]) -> Matches:
    """The least nested matches, so that an entry's `title` is its own and not that of its `source`."""
    depths = [sum(1 for _ in one.ancestors) for one in matches]
    least = min(depths)
    return [one for one, depth in zip(matches, depths, strict=True) if depth == least]


def _with_html(found: Sequence[Matches], field: Field, root: Scope) -> Sequence[Matches]:
    """Parse the HTML that a feed keeps as text. Atom marks it, and in RSS the field's `read` shows it."""
    usual = "html" if field.read in ("lines", "html", "markdown") else None

    def opened(match: Any) -> Any:
        is_html = type(match) is Element and (match.attr("type") or usual) in ("html", "text/html")
        if type(match) is Element and match.find() is not None:
            # In XML, `title`, `desc` and `style` are names like any other.
            is_data = field.read == "text" and match.attr("type") != "xhtml"
            return tidy(match.text) if is_data and match.select_one(_HIDDEN_IN_HTML) else match
        if not is_html:
            return match
        return match.text if usual else fragment(match.text)

    has_children = any(
        type(one) is Element and one.find() is not None
        for each in found
        if not isinstance(each, Problem)
        for one in each
    )
    if not (usual or has_children or (field.type == "text" and root.select_one("[type$=html]"))):
        return found
    return [each if isinstance(each, Problem) else list(map(opened, each)) for each in found]


def _for_machines(found: Sequence[Matches], field: Field) -> Sequence[Matches]:
    """Mark numbers as having a decimal point, unless the field also has some like 12,50 or 1.250.000."""
    texts = [[] if isinstance(each, Problem) else [_text_of(one, field) for one in each] for each in found]
    column = [text for each in texts for text in each]
    if not any(map(_DEPENDS_ON_LOCALE.search, column)) or any(map(_FOR_PEOPLE.fullmatch, column)):
        return found
    return [_marked(each, written, field) for each, written in zip(found, texts, strict=True)]


def _marked(matches: Matches, texts: list[str], field: Field) -> Matches:
    if isinstance(matches, Problem):
        return matches
    marked = list(matches)
    for at, text in enumerate(texts):
        if (date := _SHORT_DATE.fullmatch(text)) and field.type in ("date", "datetime"):
            if field.date_order or int(date[2]) > 31:
                continue
            if int(date[1]) <= 31 and date[1] != date[2]:
                why = f'"{text}" may start with its year or its day; set date_order = "YMD" or "DMY"'
                return Problem(Reason.AMBIGUOUS, why, text)
        if _DEPENDS_ON_LOCALE.search(text) and _ONLY_NUMBERS.fullmatch(text):
            marked[at] = MachineText(text)
    return marked


def _text_of(match: Any, field: Field) -> str:
    if type(match) is not Element:
        return match.strip() if isinstance(match, str) else ""
    return ((match.attr(field.attr) or "") if field.attr else match.text).strip()
