"""Crossed-out values, such as an old price beside the current one."""

import re
from collections.abc import Sequence
from typing import Any

from siftwell.base.patterns import lazy_regex
from siftwell.document import Element, Scope, is_struck
from siftwell.document.text import has_struck_text, is_inside_struck
from siftwell.errors import Reason
from siftwell.extraction.items import OneValue
from siftwell.extraction.outcomes import FieldValues, shown
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field

_OLD_PRICE = lazy_regex(
    r"(?<![a-z])(?:del|s|was|old|list|rrp|uvp|msrp)(?![a-z])"
    r"|old.?price|strik|through|cross|regular|compare|orig|before",
    re.I,
)


def asks_for_old_price(field: Field) -> bool:
    names = (field.name, field.css, field.xpath, field.label, field.column)
    return _OLD_PRICE.search(" ".join(str(name) for name in names if name)) is not None


def current_matches(matches: Sequence[Any]) -> Sequence[Any]:
    """Leave out the crossed-out matches, unless no other has any text."""
    current = [match for match in matches if not (isinstance(match, Element) and is_struck(match))]
    if len(current) < len(matches) and any(
        match.text.strip() for match in current if isinstance(match, Scope)
    ):
        return current
    return matches


def refuse_struck(outcome: FieldValues) -> None:
    """Reject a price that is crossed out and has none beside it, unless the field selects such prices."""
    if type(outcome.found) is OneValue:
        return
    only = outcome.found[0] if len(outcome.found) == 1 else None
    if type(only) is list and len(only) == 1 and (type(only[0]) is not Element or only[0].find() is None):
        return  # nothing inside it can be crossed out, and if it is itself, it was asked for
    found = [matches for matches in outcome.found if not isinstance(matches, Problem) and matches]
    first = found[0][0] if found else None
    if not isinstance(first, Element):
        return
    # For many items, one look at the whole page is quicker than a look at each.
    if len(found) > 1 and not has_struck_text(first.closest("html") or first):
        return
    struck = [
        index
        for index, matches in enumerate(outcome.found)
        if not isinstance(matches, Problem)
        and matches
        and all(isinstance(match, Element) and is_struck(match) for match in matches)
    ]
    if len(struck) == len(found) and (len(found) > 1 or is_inside_struck(first)):
        return
    for index in struck:
        why = "its only price is crossed out; to read that one, select the crossed-out element itself"
        outcome.reads[index] = Problem(Reason.INVALID, why, shown(outcome.reads[index]))
