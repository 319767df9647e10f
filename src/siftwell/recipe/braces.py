"""Refuses mistyped slots such as `{year` or `{ year }`, which would be sent as they stand."""

import re
from enum import Enum, auto

from siftwell.recipe.templates import SECRET, Lookup, Template, is_graphql

_NAME = r"[^\W\d][\w.-]*"
_OPENED = re.compile(rf"\{{\s*({_NAME})[^{{}}/&]*\}}?")
_CLOSED = re.compile(rf"(?<=[/=])({_NAME})\}}")
_CODE = re.compile(r":(?![<>^=,.0%])|,")  # as in {year: 2020}
_HINT = "write {NAME}, or a format such as {NAME:04d}, {NAME:.2f} or {NAME:%Y}"


class Destination(Enum):
    """The part of a request that a template fills."""

    URL = auto()
    BODY = auto()  # where code may stand, with braces of its own
    OTHER = auto()


def is_one_name(text: str) -> bool:
    return re.fullmatch(rf"\{{{_NAME}(?::[^{{}}]*)?\}}", text) is not None


def check_braces(template: Template, place: Destination, lookup: Lookup) -> None:
    """Raise ValueError for braces that are likely a mistake. `lookup` gives None for an unknown name."""
    for slot in template.slots if place is Destination.URL else ():
        if "#" in slot.before:
            raise ValueError(f"{{{slot.name}}} stands after #, and that part of a URL is never sent")
    if is_graphql(template.text):
        return
    for piece in template.pieces:
        text = SECRET.sub("", piece) if isinstance(piece, str) else ""
        for found in (*_OPENED.finditer(text), *(_CLOSED.finditer(text) if place is Destination.URL else ())):
            is_code = place is Destination.BODY and _CODE.search(found[0])
            if not is_code and lookup(found[1]):
                own = ". A URL's own braces are written %7B and %7D" if place is Destination.URL else ""
                raise ValueError(f'"{found[0]}" is no template; {_HINT.replace("NAME", found[1])}{own}')
