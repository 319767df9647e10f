"""Signs that a page has not changed, which can be seen without asking for it: its card, and its `lastmod`.

A sign is a number. The same number as last time suggests that the page is as it was.
"""

import re
from datetime import UTC, datetime
from hashlib import blake2b

from siftwell.document import Document, Element, visible_text
from siftwell.extraction.formats import items_of
from siftwell.extraction.results import SetResult, encode_result
from siftwell.extraction.views import distinct_markups
from siftwell.recipe.field import OwnTypes
from siftwell.recipe.layout import read_columns
from siftwell.recipe.plan import RecordSet

_LAST_ZONE = 12 * 3600  # seconds behind UTC
_WHOLE_DAYS = re.compile(r"(\d{4}(?:-\d\d){0,2})(?:T00:00(?::00(?:\.0+)?)?(?:Z|[+-].*)?)?")


def card_signs(plan: RecordSet, types: OwnTypes, document: Document, found: SetResult) -> list[int]:
    """A sign for each row. All of a card's text counts, as the recipe may not read the part that changes."""
    texts = _card_texts(plan, document)
    own = {field.name for field in plan.fields if not field.source and field.scope == "item"}
    columns = read_columns(plan, types)
    places = [place for place, column in enumerate(columns) if column.field in own]

    return [
        _sign(encode_result([texts[item - 1], *(row[place] for place in places)]))
        for item, row in zip(found.items, found.rows, strict=True)
    ]


def _card_texts(plan: RecordSet, document: Document) -> list[str]:
    if document.has_views:
        return distinct_markups(plan, document)
    items = items_of(plan, document)
    return [
        visible_text(card) if isinstance(card, Element) else items.markup(index)
        for index, card in enumerate(items.members)
    ]


def lastmod_sign(lastmod: str, now: float) -> int:
    """The sign for a `lastmod`.

    A date with no time of day would hide a second change on that day. So until the day has ended in every
    time zone, it gets a sign that is never seen again.
    """
    days = _WHOLE_DAYS.fullmatch(lastmod)
    is_open = days and days[1] >= datetime.fromtimestamp(now - _LAST_ZONE, UTC).isoformat()[: len(days[1])]
    return _sign((f"{lastmod} {now}" if is_open else lastmod).encode())


def _sign(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=6).digest())
