"""Writes and reads the Siftwell-Use header of a WARC record.

The header is JSON that says what a crawl fetched a reply for, such as its step and context. With it, an
archive gives the same rows as the run. A page that an ordinary link led to has no such header.
"""

import json

import msgspec

from siftwell.extraction.context import pack, unpack
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause
from siftwell.store.model import Visit

_TOLD = ("variant", "step", "context", "label", "cause", "note", "link")


def use_of(visit: Visit) -> str:
    """The header's value for a visit; empty if there is nothing to say."""
    use = {name: value for name in _TOLD if (value := getattr(visit, name))}
    if visit.cause in (Cause.READ, Cause.MOVED, Cause.TURNED_AWAY):
        del use["cause"]
    if visit.step == CRAWL:
        position = visit.paging()
        context = pack(unpack(position.values if position else "") | unpack(visit.context))
        use |= {"context": context} if context else {}
        use |= {} if visit.way is Way.LINK else {"way": visit.way}
        use.pop("link", None)
    if visit.body is not None and (visit.status or 0) >= 400:
        use["status"] = visit.status
    return json.dumps(use) if use else ""


def visit_for(url: str, use: str, cause: Cause) -> Visit:
    """The visit that a header describes, or ValueError if it is damaged. It may override `cause`."""
    if use == "detail":  # the whole header of a detail page in an archive of version 0.1
        told = {"step": StepKind.DETAIL.named("")}
    else:
        told = msgspec.json.decode(use or "{}", type=dict)
    known = {name: told[name] for name in (*_TOLD, "way") if name in told}
    visit = msgspec.convert({"id": 0, "url": url, "cause": cause, **known}, Visit)
    StepKind.of(visit.step), unpack(visit.context)  # each raises ValueError for a damaged value
    return visit
