"""Reads a page as one of a listing: what it lists, what it offers, and the request for the page after it."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.document import Document, visible_text
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import PageResult, encode_result
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.steps import Step
from siftwell.steps.edges import Edge, Position, Way
from siftwell.steps.filters import Filters
from siftwell.steps.follow import search_json
from siftwell.steps.listings import empties_allowed
from siftwell.steps.marks import LINKS, ItemMarker, first_links, link_marks
from siftwell.steps.onward import Onward, OnwardFinder
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.page_numbers import is_first, is_numbered, without_pager
from siftwell.steps.paging import Pager
from siftwell.steps.reading import Job, Reading, Shown
from siftwell.steps.scope import Scope

_FILTERED_IN_A_ROW = 100  # pages that are paged past though the recipe's filter leaves nothing of them
_FOLDER = lazy_regex(r"(?:https?://[\w.:-]+)?[./]*[\w-]+[/?]")
_ONE_LIST = lazy_regex(r'[\w.@"]*(?:\[\*?\])?')  # a JMESPath that neither filters nor flattens


class ListingReader:
    def __init__(self, extractor: Extractor, scope: Scope, pagers: Mapping[str, Pager]) -> None:
        self._extractor, recipe = extractor, extractor.recipe
        self._crawl = recipe.crawl
        self._sets = recipe.steps.sets
        self._scope = scope
        self._pagers = pagers
        self._is_coded = all(each.is_coded for each in recipe.records)
        steps = recipe.steps.steps.items()
        self._filters = {name: Filters(step) for name, step in steps if not step.kind.is_joined}
        self._names_a_total = any(each.total for each in recipe.records)
        self.marker = ItemMarker(recipe)

    def read(self, step: Step, job: Job, document: Document, result: PageResult, reading: Reading) -> None:
        """Add what the page shows of its listing to a reading that already has its items and links."""
        if step.name not in self._filters:
            return
        pager = self._pagers.get(step.name) if job.way >= Way.NEXT else None
        reading.in_listing = bool(pager or job.way is Way.NEXT or (reading.edges and _next_edges(reading)))
        # A page with one item is that item's own, unless the recipe pages on from it.
        entries, is_one_item = step.follow, reading.selected == 1 and not reading.in_listing
        if is_one_item and not (self._names_a_total and _totals_of(result)):
            entries = entries and _single_links(step, reading)
            if not entries:
                return
        left_out = None if reading.selected else self._filters[step.name].left_out(document, result, reading)
        offered = None
        if self._sets:
            offered, is_meant = self._offered(step, job, document, entries, reading)
            reading.shown = self._shown(step, job, document, result, reading, offered, is_meant)
        if left_out:
            reading.shown = replace(reading.shown or Shown(), is_filtered=True)
            for found in result.sets:
                found.marked_empty, found.broken = True, None
        if reading.in_listing:
            reading.listed = _digest(left_out or self._listed(job, document, result, reading))
            self._page_on(step, pager, job, document, result, reading, offered)

    def _offered(
        self, step: Step, job: Job, document: Document, entries: Sequence[Follow], reading: Reading
    ) -> tuple[Onward | None, bool]:
        """The way on, and whether a `follow` entry selects it."""
        cursor = step.paginate.cursor if step.paginate else None
        finder = OnwardFinder(job.request.url, document, self._scope, cursor=cursor)
        try:
            plain = finder.offered(job.link)
        except InvalidValue:
            return None, False
        if meant := finder.meant_by(entries, is_later_page=job.way < Way.FIRST):
            return plain._replace(target=meant.target) if plain else meant, True
        # An entry with one link may select a next link that nothing marks as such.
        if plain or reading.selected < 2 or _single_links(step, reading):
            return plain, False
        is_only_page = job.way is Way.FIRST and not reading.in_listing and self._crawl.browser is None
        return finder.hinted(is_only_page=is_only_page), False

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
        url = job.request.url
        # The first page's total is the one to reach, and the last page's shows whether items went meanwhile.
        is_outer = offered is None or is_first(url)
        if reading.selected and not self._is_coded:
            if is_outer:
                self._extractor.with_totals(result, document, least=1 if job.way is Way.NEXT else 2)
            # Some APIs count only the page in that header.
            if job.total is not None and (
                job.total > reading.selected or not (offered or reading.in_listing)
            ):
                self._take_header_total(job.total, result, reading.selected)
        totals = _totals_of(result)
        is_paged = offered or job.way is Way.FIRST or is_numbered(url)
        has_links = reading.matched or (step.follows_everything and is_paged)
        lists_links = has_links and not reading.accepted and reading.selected < 2 and not self._is_coded
        needs_total = job.way is Way.FIRST and any(each.total for each in step.sets)
        is_later = reading.selected and not is_first(url)
        if not (offered or totals or reading.in_listing or lists_links or needs_total or is_later):
            return None
        shown = Shown({} if self._is_coded or lists_links else self.marker.marks(result), totals)
        if job.body.find(b"<html", 0, 1000) >= 0 and document.format.is_page:
            shown.is_closed = job.body.rfind(b"</html") >= 0
        linked = _linked(reading)
        if offered:
            shown.onward, shown.ahead, shown.sign = offered
            shown.is_followed = is_meant or offered.target in linked or bool(_next_edges(reading))
        if lists_links and (urls := without_pager(linked, url, shown.onward)):
            shown.marks[LINKS] = link_marks(dict.fromkeys(urls))
            if is_paged and is_outer and len(step.sets) == 1 and step.sets[0].total is None:
                shown.totals = _total_beside_links(step, document, reading)
        return shown

    def _take_header_total(self, total: int, result: PageResult, count: int) -> None:
        """Take a header's count as the total, if the recipe reads the reply's one list and nothing else."""
        if len(result.sets) == 1 and (found := result.sets[0]).stated is None and total >= count:
            plan = self._sets[found.name]
            if plan.total is None and plan.json and not plan.each and _ONE_LIST.fullmatch(plan.json):
                found.stated = total

    def _listed(self, job: Job, document: Document, result: PageResult, reading: Reading) -> object:
        """What must be equal for a page to be a repeat of another."""
        listed: Any = [
            (first_links(found), self.marker.identities(found)) for found in result.sets if found.rows
        ]
        if not listed and not self._is_coded:
            listed = _linked(reading)
        has_form = any(edge.request.uses_session for edge in _next_edges(reading))
        if not listed and (reading.selected or has_form or self._is_coded):
            # Neither rejections nor a form say much of a page, so its whole text is compared.
            return [visible_text(document.root), _linked(reading)] if document.format.is_page else job.body
        return listed

    def _page_on(
        self,
        step: Step,
        pager: Pager | None,
        job: Job,
        document: Document,
        result: PageResult,
        reading: Reading,
        offered: Onward | None,
    ) -> None:
        """Add the request for the next page, unless the listing ends here."""
        position, shown = job.position or Position(), reading.shown
        if not reading.selected and shown:
            if job.way is Way.NEXT and (why := self._error_in(document, result)):
                reading.fault = Fault(Cause.IMPOSTOR, why)
                return
            if shown.is_filtered:
                reading.goes_on = position.empties < _FILTERED_IN_A_ROW
            elif offered and not reading.listed and not self._is_coded:
                shown.empties = position.empties + 1
                reading.goes_on = shown.empties <= empties_allowed(self._crawl, shown)
                for found in result.sets:
                    found.broken = None if reading.goes_on and job.way is Way.NEXT else found.broken
        if pager and (reading.listed or reading.goes_on):
            for value in _values_after(step, pager, job, document, result, offered, len(_linked(reading))):
                request, after, label = pager.page(job.request, position, value)
                reading.edges.append(Edge(request, step.name, Way.NEXT, job.context, label, after))
        empties = position.empties + 1 if reading.goes_on else 0
        for edge in _next_edges(reading):
            # The same request again may bring more each time, where the site keeps the listing's place.
            if not edge.continues and replace(edge.request, repeats=job.request.repeats) == job.request:
                edge.request = replace(job.request, repeats=job.request.repeats + bool(reading.selected))
            if empties or position.empties:
                edge.position = replace(edge.position or Position(), empties=empties)

    def _error_in(self, document: Document, result: PageResult) -> str | None:
        """Why an API's reply with no items is an error, where that shows without any other page."""
        for found in result.sets:
            record_set = self._sets[found.name]
            if record_set.json and not record_set.script:
                if search_json("error || errors || success == `false` || ok == `false`", document):
                    return "it holds an error in place of items"
                if not found.marked_empty and search_json("[@]", document) is None:
                    return "it is not JSON"
        return None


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
                f'the cursor "{path}" is neither text nor a number; point paginate.cursor at the token itself'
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


def _total_beside_links(step: Step, document: Document, reading: Reading) -> dict[str, int]:
    """The total of a listing of links. Its fullest `follow` entry or folder is taken for its items."""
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


def _totals_of(result: PageResult) -> dict[str, int]:
    return {found.name: found.stated for found in result.sets if found.stated is not None}


def _single_links(step: Step, reading: Reading) -> tuple[Follow, ...]:
    """The `follow` entries that found exactly one link, as one for a next page does."""
    return tuple(
        step.follow[each.via] for each in reading.links if each.via is not None and len(each.urls) == 1
    )


def _digest(listed: object) -> bytes | None:
    return hashlib.sha256(encode_result(listed)).digest()[:16] if listed else None


def _next_edges(reading: Reading) -> list[Edge]:
    return [edge for edge in reading.edges if edge.way is Way.NEXT]


def _linked(reading: Reading) -> list[str]:
    linked = [url for links in reading.links for url in links.urls]
    return linked + [edge.request.url for edge in reading.edges if edge.way is Way.LINK]
