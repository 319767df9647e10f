"""The Siftwell-Use header of a WARC record: what a crawl made of a reply, where that is not a plain page."""

import json

import msgspec

from siftwell.extraction.context import pack, unpack
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause
from siftwell.store.model import Visit

_TOLD = ("variant", "step", "context", "label", "cause", "note", "link")


def use_of(visit: Visit) -> str:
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
    """`cause` is what the record itself shows. Raises ValueError for a header that is damaged."""
    # The first archives said only this of a detail page.
    told = (
        {"step": StepKind.DETAIL.named("")}
        if use == "detail"
        else msgspec.json.decode(use or "{}", type=dict)
    )
    known = {name: told[name] for name in (*_TOLD, "way") if name in told}
    visit = msgspec.convert({"id": 0, "url": url, "cause": cause, **known}, Visit)
    StepKind.of(visit.step), unpack(visit.context)
    return visit
