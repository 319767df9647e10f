"""One page put through a recipe, to be looked at. Nothing is written but the page's own cache."""

import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from siftwell.base.urls import host_of
from siftwell.crawl.reader import Reader
from siftwell.crawl.visit import Job
from siftwell.document import Document
from siftwell.errors import SiftwellError, UsageError
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger, Tally
from siftwell.extraction.results import ItemTrace, PageResult, SavedPage, SetResult
from siftwell.extraction.wanted import HTML_ONLY
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.sources.files import read_pages
from siftwell.steps.scope import Scope, absolute
from siftwell.store.model import Role

_WHOLE_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)


@dataclass(frozen=True)
class SetTrial:
    plan: RecordSet
    applies: bool  # False: `pages` does not match the URL, so a run would not read the page for this set
    items: list[ItemTrace]
    tally: Tally  # detail pages aside
    result: SetResult
    as_detail: ItemTrace | None  # the page read as this set's detail page, where it seems to be one

    @property
    def is_broken(self) -> bool:
        if self.as_detail:
            return self.as_detail.rejection is not None
        return self.applies and bool(self.result.broken or (self.items and not self.tally.accepted))


@dataclass(frozen=True)
class LinkTrial:
    origin: str  # what in the recipe leads to these
    matches: int | None  # how many links a selector finds, in scope or not
    urls: list[str]


@dataclass(frozen=True)
class PageTrial:
    page: SavedPage
    sets: list[SetTrial]
    links: list[LinkTrial]
    is_script_shell: bool

    @property
    def is_broken(self) -> bool:
        """A page that only leads to others is sound. One that gives neither items nor links is not."""
        expected = [one for one in self.sets if one.applies and not one.result.marked_empty]
        gives = any(one.items or one.as_detail for one in self.sets) or any(one.urls for one in self.links)
        return any(one.is_broken for one in self.sets) or bool(expected and not gives)


def cache_beside(recipe: Path) -> Path:
    return recipe.with_name(f".{recipe.stem}.try.siftwell")


def page_for(recipe: Recipe, target: str, *, cache: Path, url: str | None, refresh: bool) -> SavedPage:
    """The page at a URL, fetched at most once, or the one in a saved file."""
    if _WHOLE_URL.match(target):
        from siftwell.jobs.fetch_one import fetch_page

        if url:
            raise UsageError("--url says where a saved file came from; leave it out when you give a URL")
        return fetch_page(target, recipe.crawl, cache=cache, refresh=refresh)
    if url and absolute(url, url) is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{url}"')
    if target != "-" and not os.path.lexists(target):
        raise UsageError(f"{target} is neither a file nor a URL; a URL starts with http:// or https://")
    first, *others = islice(read_pages([target], url=url), 2)
    if not isinstance(first, SavedPage):
        raise SiftwellError(str(first))
    if others:
        raise UsageError(f"{target} holds several pages; try one, or use `siftwell extract --verbose`")
    return first


def try_page(recipe: Recipe, page: SavedPage, *, as_detail: bool = False) -> PageTrial:
    document = Document(page.body, url=page.url, content_type=page.content_type)
    sets = [_try_set(recipe, plan, page, document, as_detail) for plan in recipe.records]
    is_shell = not any(one.tally.accepted for one in sets) and document.is_script_shell()
    return PageTrial(page, sets, _links(recipe, page, document), is_shell)


def _try_set(recipe: Recipe, plan: RecordSet, page: SavedPage, document: Document, forced: bool) -> SetTrial:
    applies = not (plan.pages and page.url) or bool(re.search(plan.pages, page.url))
    alone = replace(recipe, records=(plan if applies else replace(plan, pages=None),))
    traces: list[ItemTrace] = []
    read = Extractor(alone).extract(page, document=document, details=[plan.name], trace=traces.append)
    result = read.sets[0]
    detail = next((item for item in traces if item.is_detail), None)
    if detail and not forced and (result.rows or not any(field.matches for field in detail.fields)):
        detail = None

    # The detail pages are not at hand, so a key that needs them cannot be checked.
    has_key = set(plan.key) <= {field.name for field in plan.fields}
    cards = replace(plan, detail=None, key=plan.key if has_key else ())
    ledger = Ledger([cards], replace(recipe, records=(cards,)).tables())
    (settled,) = ledger.settle(PageResult(page.source, [result]))
    rejections = {rejection.item: rejection for rejection in settled.rejections}
    items = [replace(item, rejection=rejections.get(item.item)) for item in traces if not item.is_detail]
    return SetTrial(plan, applies, items, ledger.tallies[plan.name], result, detail)


def _links(recipe: Recipe, page: SavedPage, document: Document) -> list[LinkTrial]:
    crawl = recipe.crawl
    follows = crawl.follow or ()
    hrefs = [document.hrefs(str(one)) if one.css or one.xpath else None for one in follows]
    if page.url is None:  # with nothing to resolve them against, links are shown as written
        if crawl.follows_everything:
            return [LinkTrial("every link in scope", None, list(dict.fromkeys(document.hrefs())))]
        return [
            LinkTrial(f'follow "{follow}"', len(found), list(dict.fromkeys(found)))
            for follow, found in zip(follows, hrefs, strict=True)
            if found is not None
        ]

    hosts = frozenset(host_of(whole) for url in crawl.start if (whole := absolute(url, url)))
    if not Scope(crawl, hosts).has_host(page.url):  # as under `run --start`
        hosts = frozenset([host_of(page.url)])
    body = page.body if isinstance(page.body, bytes) else page.body.encode()
    roles = Role.PAGE | (Role.NEXT if crawl.paginate else 0) | (Role.POST if crawl.post else 0)
    fetched_at = page.fetched_at.timestamp() if page.fetched_at else 0
    job = Job(page.url, roles, page.url, fetched_at, body=body, content_type=page.content_type)
    reader = Reader(recipe, hosts, keep_bodies=False)
    reading = reader.read(job, document)

    found: list[LinkTrial] = []
    for links in sorted(reading.links, key=lambda links: links.roles):
        urls = [url for url in dict.fromkeys(links.urls) if not reader.scope.why_skip(url, HTML_ONLY)]
        if links.via is not None:
            written = hrefs[links.via]
            matches = None if written is None else len(written)
            found.append(LinkTrial(f'follow "{follows[links.via]}"', matches, urls))
        elif links.roles == Role.PAGE:
            found.append(LinkTrial("every link in scope", None, urls))
        else:
            plan = recipe.records[(links.roles // Role.DETAIL).bit_length() - 1]
            found.append(LinkTrial(f"detail pages of {plan.name}", None, urls))
    if reading.next_pages:
        found.append(LinkTrial("the next page", None, reading.next_pages))
    if reading.refresh:
        found.append(LinkTrial("the page's meta refresh", None, [reading.refresh]))
    return found
