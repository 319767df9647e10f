"""What a field's matches mean in XML, which is written for programs and may carry HTML as text."""

import re
from collections.abc import Sequence
from typing import Any

from siftwell.document import Element, Scope, fragment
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
_SHORT_DATE = re.compile(r"([0-9]{2})-[0-9]{2}-([0-9]{2})")


def as_meant(found: Sequence[Matches], field: Field, root: Scope) -> Sequence[Matches]:
    if field.type not in _NOT_NUMBERS:
        return _for_machines(found, field) if field.read in ("text", "own") else found
    return found if field.attr or field.type == "url" else _with_html(found, field, root)


def _with_html(found: Sequence[Matches], field: Field, root: Scope) -> Sequence[Matches]:
    """A feed keeps HTML as an element's text. Atom says where; in RSS only the field's `read` can."""
    usual = "html" if field.read in ("lines", "html", "markdown") else None

    def opened(match: Any) -> Any:
        is_html = type(match) is Element and (match.attr("type") or usual) in ("html", "text/html")
        if not is_html or match.find() is not None:
            return match
        return match.text if usual else fragment(match.text)

    if not (usual or (field.type == "text" and root.select_one("[type$=html]"))):
        return found
    return [each if isinstance(each, Problem) else list(map(opened, each)) for each in found]


def _for_machines(found: Sequence[Matches], field: Field) -> Sequence[Matches]:
    """A dot is a decimal point, unless the same field also has numbers such as 12,50 or 1.250.000."""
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
