"""Reads one reply for one step: its items, and the requests that it leads to. No I/O.

A crawl and `extract` both read with this, so kept replies always give what they gave in the crawl.
"""

import hashlib
from datetime import date
from decimal import Decimal
from typing import Any

from siftwell.document import Document, Format, compiled_selector, visible_text
from siftwell.errors import InvalidValue, UsageError
from siftwell.extraction.context import shared_values
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import PageResult, SavedPage, SetResult, encode_result, first_url
from siftwell.extraction.sheet import Trace
from siftwell.extraction.wanted import Wanted, wanted_by
from siftwell.recipe.layout import read_columns
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, SITEMAP, Step, StepKind
from siftwell.steps.edges import Edge, Links, Position, Way
from siftwell.steps.firsts import FirstRequests
from siftwell.steps.follow import Follower, search_json
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope, base_of

SITEMAP_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit
# A page that waits longer before it moves on is meant to be read.
REFRESH_IS_REDIRECT_SECONDS = 10


def wanted_for(step: Step) -> Wanted | None:
    """The formats that a step can use; None for any at all."""
    if step.kind in (StepKind.SITEMAP, StepKind.CALLBACK):
        return None
    sets = [each for each in step.sets if not each.is_coded]
    return wanted_by(sets, json=any(entry.json for entry in step.follow))


class Reader:
    def __init__(self, recipe: Recipe, scope: Scope, today: date) -> None:
        self._recipe = recipe
        self._tree = recipe.steps
        self.scope = scope
        self._is_coded = all(each.is_coded for each in recipe.records)
        self.extractor = Extractor(recipe)
        self._firsts = FirstRequests(recipe, scope, today)
        self.follower = Follower(scope, self._firsts.makers)
        self._identities = _identity_columns(recipe)

    def read(
        self,
        job: Job,
        page: SavedPage,
        document: Document,
        *,
        leads_on: bool = True,
        trace: Trace | None = None,
    ) -> tuple[PageResult, Reading]:
        """Unless it `leads_on`, no link or next page is looked for."""
        step, reading = self._tree[job.step], Reading()
        result = PageResult(page.source)
        if step.kind is StepKind.SITEMAP:
            self._read_sitemap(job, reading)
            return result, reading
        try:
            if fault := self._error_shown(document):
                return result, Reading(fault=fault)
            if not self._is_coded:
                result = self._read_items(step, job, page, document, reading, trace)
            if leads_on and job.way > Way.NAMED:
                self.follower.follow(step, job, document, reading)
                self._read_listing(step, job, document, result, reading)
        except UsageError:
            raise
        except ValueError as error:  # an XPath or a JMESPath can fail on the page that it meets
            reading.fault = Fault(Cause.UNREADABLE, str(error))
        if leads_on:
            self._read_refresh(step, job, document, reading)
        return result, reading

    def identities(self, found: SetResult) -> list[list[Any]]:
        """For each row, the values that tell its item from others, whichever page shows it."""
        columns = self._identities[found.name]
        return [[row[place] for place in columns] for row in found.rows]

    def _read_items(
        self, step: Step, job: Job, page: SavedPage, document: Document, reading: Reading, trace: Trace | None
    ) -> PageResult:
        extractor, url = self.extractor, job.request.url
        result = extractor.extract(
            page, step.name, document=document, named_only=job.way is Way.NAMED, trace=trace
        )
        reading.edges = self._firsts.of_items(step, url, document, result, shared_values(job.context))
        if step.kind is not StepKind.DETAIL:
            reading.accepted = sum(len(found.rows) for found in result.sets)
            reading.selected = reading.accepted + sum(len(found.rejections) for found in result.sets)
        elif any(extractor.names(each.name, page.url) for each in self._tree[CRAWL].sets):
            reading.links.append(Links([url], CRAWL, Way.NAMED))
        return result

    def _error_shown(self, document: Document) -> Fault | None:
        for mark in self._recipe.crawl.fail_if:
            if mark.css:
                is_markup = document.format in (Format.HTML, Format.XML)
                found: Any = is_markup and compiled_selector(mark.css).find(document.root)
            else:
                found = search_json(mark.json or "", document)
            # As in JMESPath, though an error code of 0 is no error either.
            if found and found != ["false"]:
                return Fault(Cause.ERROR_PAGE, f'it matches fail_if "{mark.css or mark.json}"')
        return None

    def _read_refresh(self, step: Step, job: Job, document: Document, reading: Reading) -> None:
        seconds, href = document.meta_refresh() or (0, "")
        target = href and self.scope.normalise(base_of(job.request.url, document), href)
        if not target or target == job.request.url:
            return
        if seconds <= REFRESH_IS_REDIRECT_SECONDS and not reading.accepted:
            reading.refresh = target
        elif step.follows_everything and self.scope.admits(target):
            reading.links.append(Links([target], step.name, Way.LINK, job.context))

    def _read_listing(
        self, step: Step, job: Job, document: Document, result: PageResult, reading: Reading
    ) -> None:
        pager = self._firsts.pagers.get(step.name) if job.way >= Way.NEXT else None
        goes_on = any(edge.way is Way.NEXT for edge in reading.edges)
        if not (pager or goes_on or job.way is Way.NEXT):
            return
        reading.in_listing = True
        linked = [url for links in reading.links for url in links.urls]
        linked += [edge.request.url for edge in reading.edges if edge.way is Way.LINK]
        listed: Any = [(_first_links(found), self.identities(found)) for found in result.sets if found.rows]
        if not listed and not self._is_coded:
            listed = linked
        has_form = any(edge.way is Way.NEXT and edge.request.uses_session for edge in reading.edges)
        if not listed and (reading.selected or has_form or self._is_coded):
            # Neither rejections nor a form say much of a page, so two such pages are alike only if they
            # read alike.
            listed = [visible_text(document.root), linked] if document.format is Format.HTML else job.body
        if listed:
            reading.listed = hashlib.sha256(encode_result(listed)).digest()[:16]
        if not reading.selected and job.way is Way.NEXT and (why := self._why_not_the_end(document, result)):
            raise ValueError(why)
        if not (pager and listed and step.paginate):
            return
        position = job.position or Position()
        if (path := step.paginate.cursor) is None:
            items = max((len(found.rows) + len(found.rejections) for found in result.sets), default=0)
            values: list[Any] = pager.numbers_after(job.request, position, items or len(linked))
        else:
            values = [cursor] if (cursor := search_json(path, document)) else []
            if cursor and type(cursor) not in (str, int, Decimal):
                raise ValueError(
                    f'the cursor "{path}" is neither text nor a number; point paginate.cursor at the '
                    "token itself"
                )
        for value in values:
            request, onward, label = pager.page(job.request, position, value)
            reading.edges.append(Edge(request, step.name, Way.NEXT, job.context, label, onward))

    def _why_not_the_end(self, document: Document, result: PageResult) -> str | None:
        """A block page, or an error sent as a 200, has no items either, but hides the pages after it."""
        for found in result.sets:
            record_set = self._tree.sets[found.name]
            if found.marked_empty:
                continue
            if record_set.empty:
                return f'it has no items, and no "{record_set.empty}" to say that it is empty'
            if record_set.json and not record_set.script:
                if search_json("[@]", document) is None:
                    return "it is not JSON"
                if search_json("error || errors", document):
                    return "it holds an error in place of items"
        return None

    def _read_sitemap(self, job: Job, reading: Reading) -> None:
        from siftwell.steps.sitemaps import read_sitemap

        try:
            sitemap = read_sitemap(job.body, max_bytes=max(self._recipe.crawl.max_body, SITEMAP_BYTES))
        except InvalidValue as error:
            reading.fault = Fault(Cause.UNREADABLE, error.detail)
            return
        url = job.request.url
        nested = (self.scope.normalise(url, location) for location in sitemap.sitemaps)
        reading.links = [
            Links(self.follower.resolver.resolve(url, sitemap.pages), CRAWL, Way.LINK),
            Links(list(filter(None, nested)), SITEMAP, Way.FIRST),
        ]


def _first_links(found: SetResult) -> list[str | None]:
    return list(map(first_url, next(iter(found.edges.values()), [])))


def _identity_columns(recipe: Recipe) -> dict[str, list[int]]:
    identities = {}
    for record_set in recipe.records:
        columns = read_columns(record_set, recipe.types, on_detail_page=False)
        own = {column.field for column in columns}
        of_item = {field.name for field in record_set.fields if not field.source and field.scope == "item"}
        names = set(record_set.key) if record_set.key and set(record_set.key) <= own else of_item & own or own
        identities[record_set.name] = [
            place for place, each in enumerate(columns) if each.field in names and not each.is_unit
        ]
    return identities
