"""Reads a page as one of a listing: what it lists, what it offers, and the request for the page after it."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from siftwell.document import Document, Format, visible_text
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import PageResult, encode_result
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.steps import Step, StepKind
from siftwell.steps import onward
from siftwell.steps.edges import Edge, Position, Way
from siftwell.steps.follow import search_json
from siftwell.steps.marks import LINKS, ItemMarker, first_links, link_marks
from siftwell.steps.onward import Onward
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.paging import Pager
from siftwell.steps.reading import Job, Reading, Shown
from siftwell.steps.scope import Scope

# How many empty replies in a row are paged past. Some APIs give a cursor for ever, and say no more than that.
_EMPTIES_BY_CURSOR = 2
_EMPTIES_WHEN_TOLD = 1000
_EMPTIES_FILTERED = 100
_FOLDER = re.compile(r"(?:https?://[\w.:-]+)?[./]*[\w-]+[/?]")


class ListingReader:
    def __init__(self, extractor: Extractor, scope: Scope, pagers: Mapping[str, Pager]) -> None:
        self._extractor, recipe = extractor, extractor.recipe
        self._sets = recipe.steps.sets
        self._scope = scope
        self._pagers = pagers
        self._is_coded = all(each.is_coded for each in recipe.records)
        self.marker = ItemMarker(recipe)

    def read(self, step: Step, job: Job, document: Document, result: PageResult, reading: Reading) -> None:
        """Call it once the page's items and links are in the reading."""
        if step.kind not in (StepKind.CRAWL, StepKind.FROM):
            return
        pager = self._pagers.get(step.name) if job.way >= Way.NEXT else None
        reading.in_listing = bool(pager or job.way is Way.NEXT or _next_edges(reading))
        # An item's own page is no listing, unless the recipe pages on from it.
        is_one_item = reading.selected == 1 and not (
            reading.in_listing or any(each.stated for each in result.sets)
        )
        offered, entries = None, step.follow
        if is_one_item:
            entries = tuple(
                entries[each.via] for each in reading.links if each.via is not None and len(each.urls) == 1
            )
        if self._sets and (entries or not is_one_item):
            offered, is_meant = self._offered(step, job, document, entries)
            is_alone = job.way is Way.FIRST and reading.selected > 1 and not (offered or reading.in_listing)
            if is_alone and self._extractor.recipe.crawl.browser is None:
                offered = onward.by_button(document)
            reading.shown = self._shown(step, job, document, result, reading, offered, is_meant)
        if not reading.in_listing:
            return
        linked = _linked(reading)
        self._note_listed(job, document, result, reading, linked)
        position = job.position or Position()
        if not reading.selected and document.format is Format.JSON and offered:
            limit = _EMPTIES_WHEN_TOLD if offered.is_sure else _EMPTIES_BY_CURSOR
            reading.goes_on = not self._is_coded and not linked and position.empties < limit
        if not reading.selected and position.empties < _EMPTIES_FILTERED:
            reading.goes_on |= any(_is_filtered_away(each, document) for each in step.sets)
        if not reading.selected and job.way is Way.NEXT and (why := self._why_not_empty(document, result)):
            reading.fault = Fault(Cause.IMPOSTOR, why)
            return
        if pager and (reading.listed or reading.goes_on):
            for value in self._values_after(step, pager, job, document, result, offered, len(linked)):
                request, after, label = pager.page(job.request, position, value)
                reading.edges.append(Edge(request, step.name, Way.NEXT, job.context, label, after))
        for edge in _next_edges(reading):
            # A link to the page itself is only that. A form or a cursor may bring more each time.
            if not edge.continues and replace(edge.request, repeats=job.request.repeats) == job.request:
                edge.request = replace(job.request, repeats=job.request.repeats + bool(reading.selected))
        empties = position.empties + 1 if reading.goes_on else 0
        for edge in _next_edges(reading) if empties or position.empties else ():
            edge.position = replace(edge.position or Position(), empties=empties)

    def _offered(
        self, step: Step, job: Job, document: Document, entries: Sequence[Follow]
    ) -> tuple[Onward | None, bool]:
        """Also whether a `follow` entry means it."""
        url, by_cursor = job.request.url, bool(step.paginate and step.paginate.cursor)
        try:
            own = onward.in_reply(url, document, job.link, by_cursor=by_cursor)
        except InvalidValue:
            return None, False
        meant = onward.by_entries(url, document, entries, is_later=job.way < Way.FIRST)
        found = own._replace(target=meant.target) if meant and own else meant or own
        if found and found.target.startswith(("http://", "https://")):
            found = found._replace(target=self._scope.normalise(url, found.target) or found.target)
        return found, meant is not None

    def _shown(
        self,
        step: Step,
        job: Job,
        document: Document,
        result: PageResult,
        reading: Reading,
        offered: Onward | None,
        is_meant: bool,
    ) -> Shown | None:
        # The first page's total is the one to reach, and the last page's shows whether items went meanwhile.
        is_outer = offered is None or onward.is_first(job.request.url)
        if is_outer and not self._is_coded:
            self._extractor.with_totals(result, document, least=1 if job.way is Way.NEXT else 2)
        totals = {found.name: found.stated for found in result.sets if found.stated is not None}
        is_paged = offered or job.way is Way.FIRST or onward.is_numbered(job.request.url)
        has_links = reading.matched or (step.follows_everything and is_paged)
        lists_links = has_links and not reading.accepted and reading.selected < 2 and not self._is_coded
        needs_total = job.way is Way.FIRST and any(each.total for each in step.sets)
        is_later = reading.selected and not onward.is_first(job.request.url)
        if not (offered or totals or reading.in_listing or lists_links or needs_total or is_later):
            return None
        shown = Shown({} if self._is_coded or lists_links else self.marker.marks(result), totals)
        if document.format is Format.HTML and b"<html" in job.body[:1000]:
            shown.is_closed = job.body.rfind(b"</html") >= 0
        linked = _linked(reading)
        if offered:
            shown.onward, shown.ahead, shown.is_sure = offered
            shown.is_followed = is_meant or offered.target in linked or bool(_next_edges(reading))
        if lists_links and (urls := onward.others(job.request.url, linked, offered)):
            shown.marks[LINKS] = link_marks(dict.fromkeys(urls))
            if is_paged and is_outer and len(step.sets) == 1 and step.sets[0].total is None:
                shown.totals = _total_beside_links(step, document, reading)
        return shown

    def _note_listed(
        self, job: Job, document: Document, result: PageResult, reading: Reading, linked: list[str]
    ) -> None:
        listed: Any = [
            (first_links(found), self.marker.identities(found)) for found in result.sets if found.rows
        ]
        if not listed and not self._is_coded:
            listed = linked
        has_form = any(edge.request.uses_session for edge in _next_edges(reading))
        if not listed and (reading.selected or has_form or self._is_coded):
            # Neither rejections nor a form say much of a page, so two such pages are alike only if they
            # read alike.
            listed = [visible_text(document.root), linked] if document.format is Format.HTML else job.body
        if listed:
            reading.listed = hashlib.sha256(encode_result(listed)).digest()[:16]

    @staticmethod
    def _values_after(
        step: Step,
        pager: Pager,
        job: Job,
        document: Document,
        result: PageResult,
        offered: Onward | None,
        links: int,
    ) -> list[Any]:
        """The next page's number, offset or cursor."""
        assert step.paginate
        if path := step.paginate.cursor:
            cursor = search_json(path, document)
            if cursor and type(cursor) not in (str, int, Decimal):
                raise ValueError(
                    f'the cursor "{path}" is neither text nor a number; point paginate.cursor at the '
                    "token itself"
                )
            return [cursor] if cursor else []
        # Adverts and pinned cards would stretch an offset that is counted, so the site's own goes first.
        if pager.counts_items and offered:
            given = dict(parse_qsl(offered.target.partition("?")[2])).get(step.paginate.param, "")
            if given.isdecimal():
                return [int(given)]
        counts = (
            len(found.rows) + sum(each.reason is not Reason.SKIPPED for each in found.rejections)
            for found in result.sets
        )
        return pager.numbers_after(job.request, job.position or Position(), max(counts, default=0) or links)

    def _why_not_empty(self, document: Document, result: PageResult) -> str | None:
        """What the reply itself shows. How it compares with other pages is for the crawl to judge."""
        for found in result.sets:
            record_set = self._sets[found.name]
            if record_set.json and not record_set.script:
                if search_json("error || errors || success == `false` || ok == `false`", document):
                    return "it holds an error in place of items"
                if not found.marked_empty and search_json("[@]", document) is None:
                    return "it is not JSON"
            if record_set.empty and not found.marked_empty:
                return f'it has no items, and no "{record_set.empty}" to say that it is empty'
        return None


def _total_beside_links(step: Step, document: Document, reading: Reading) -> dict[str, int]:
    """Where a listing only links to its items, its fullest `follow` entry or folder stands for them."""
    if document.format is not Format.HTML:
        return {}
    sizes = Counter(
        {step.follow[each.via].selector: len(each.urls) for each in reading.links if each.via is not None}
    )
    if step.follows_everything:
        folders = filter(None, map(_FOLDER.match, dict.fromkeys(document.hrefs())))
        sizes.update(f'a[href^="{folder[0]}"]' for folder in folders)
    selector, count = (sizes.most_common(1) or [(None, 0)])[0]
    if selector is None or count < 2 or ":not(" in selector:
        return {}
    from siftwell.extraction.totals import stated_total

    cards = RecordSet(name=step.sets[0].name, fields=step.sets[0].fields, each=selector)
    stated = stated_total(document, cards, count)
    return {} if stated is None else {cards.name: stated}


def _is_filtered_away(record_set: RecordSet, document: Document) -> bool:
    """Whether a reply has items, though none that the record set's filter lets through."""
    unfiltered, has_filter, _ = (record_set.json or "").partition("[?")
    return bool(has_filter and document.format is Format.JSON and search_json(unfiltered or "@", document))


def _next_edges(reading: Reading) -> list[Edge]:
    return [edge for edge in reading.edges if edge.way is Way.NEXT]


def _linked(reading: Reading) -> list[str]:
    linked = [url for links in reading.links for url in links.urls]
    return linked + [edge.request.url for edge in reading.edges if edge.way is Way.LINK]
