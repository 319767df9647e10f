"""Which of a run's missing pages matter: those that may have hidden others."""

import re
from collections import Counter
from collections.abc import Hashable
from functools import cached_property

from siftwell.base.terminal import counted
from siftwell.base.urls import shape_of
from siftwell.recipe.crawl_plan import Crawl
from siftwell.store.model import PAST_THE_END, ROBOTS_UNREADABLE, SET_ASIDE, Outcome, PageRow, Role
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.checks import check_bad_pages
from siftwell.verdict.summary import Summary

_STRAY = "page"
_PARAMETER = re.compile(r"[?&]([^=&?]*)=")
_LOOKS_PAGED = re.compile(
    r"(?:\b|_)(?:pages?|paged|pg|offset|list|seite|puslapis|strona)[-_/=]?\d|[?&]p=\d", re.I
)


def check_losses(stored: StoredRun, crawl: Crawl, summary: Summary) -> None:
    examples: dict[str, PageRow] = {}
    counts: Counter[str] = Counter()
    roles = _Roles(stored, crawl)
    for page in stored.pages(Outcome.FAILED, Outcome.GONE, Outcome.SKIPPED):
        if (group := roles.group_of(page)) is not None:
            examples.setdefault(group, page)
            counts[group] += 1
    stray = examples.pop(_STRAY, None)
    summary.problems += [_tell(group, page, counts[group]) for group, page in examples.items()]
    check_bad_pages(summary, counts[_STRAY], f"{stray.url} ({stray.note})" if stray else None)
    if crawl.follow and stored.recipe.records:
        _check_dead_ends(stored, roles, summary)


def _check_dead_ends(stored: StoredRun, roles: "_Roles", summary: Summary) -> None:
    """A block page sent as a 200 ends a chain of next links, and so does an honest empty last page."""
    marked = {record_set.name for record_set in stored.recipe.records if record_set.empty}
    for page, result in stored.dead_ends():
        is_blank = not any(found.rows or found.rejections or found.marked_empty for found in result.sets)
        if is_blank and page.roles == Role.PAGE and roles.is_listing(page):
            sentence = f"The listing page {page.url} has no items and no links to follow"
            if any(found.broken or found.name in marked for found in result.sets):
                summary.problems.append(f"{sentence}, nor an `empty` mark, so it may hide other pages.")
            else:
                summary.notes.append(f"{sentence}. If it is not the end, later pages are missing.")
            return


def _tell(group: str, page: PageRow, count: int) -> str:
    if group.startswith(SET_ASIDE):
        return (
            f"URLs like {group.removeprefix(SET_ASIDE)} kept giving nothing new, so {counted(count, 'URL')} "
            f"of that shape, such as {page.url}, went unvisited. If they are a trap, add them to "
            "crawl.deny; if not, raise crawl.max_barren."
        )
    if group == ROBOTS_UNREADABLE:
        return f"{page.note}; {counted(count, 'URL')} went unvisited. --retry-failed tries again."
    others = f" (and {count - 1:,} more)" if count > 1 else ""
    mend = " --retry-failed tries again." if page.outcome == Outcome.FAILED else ""
    return f"The {group} {page.url}{others} was lost, and may hide other pages: {page.note}.{mend}"


def _kin(url: str, via: int | None) -> tuple[Hashable, ...]:
    """The groups of pages that a page is like, closest first. `?page=2` is not like `?id=2`."""
    shape = (shape_of(url), frozenset(_PARAMETER.findall(url)))
    return (shape,) if via is None else ((shape, via), shape, via)


class _Roles:
    def __init__(self, stored: StoredRun, crawl: Crawl) -> None:
        self._stored = stored
        self._crawl = crawl
        # A plain list of pages, from which nothing is followed, has no page that leads to others.
        self._starts_lead = not crawl.start_file or bool(crawl.follow or crawl.paginate or crawl.sitemaps)

    def group_of(self, page: PageRow) -> str | None:
        """What kind of loss this is; None for an ordinary dead or skipped link."""
        note, failed = page.note or "", page.outcome == Outcome.FAILED
        if note.startswith(SET_ASIDE):
            return note
        if ROBOTS_UNREADABLE in note:
            return ROBOTS_UNREADABLE
        if page.roles & Role.SITEMAP:
            return "sitemap"
        if page.roles & Role.START and self._starts_lead:
            return "start page"
        if page.roles & Role.NEXT and page.outcome != Outcome.GONE and note != PAST_THE_END:
            return "next page"
        if failed and page.roles == Role.PAGE and self._leads_on(page):
            return "listing page"
        return _STRAY if failed else None

    def is_listing(self, page: PageRow) -> bool:
        """Of a page that was fetched, and so counts among its own kin."""
        pages, leading = self._offspring
        kin = _kin(page.url, page.via)[0]
        return 2 * leading[kin] > pages[kin] - 1 if pages[kin] > 1 else self._looks_paged(page)

    def _leads_on(self, page: PageRow) -> bool:
        """Judge by the pages like it that did arrive: did most of them lead to new ones?"""
        if not self._crawl.follow and not self._crawl.follows_everything:
            return False
        pages, leading = self._offspring
        closest, *others = _kin(page.url, page.via)
        for kin in (closest, *others):
            if pages[kin]:
                return 2 * leading[kin] > pages[kin] or (kin != closest and self._looks_paged(page))
        return page.via is not None or self._looks_paged(page)

    @staticmethod
    def _looks_paged(page: PageRow) -> bool:
        return _LOOKS_PAGED.search(page.url) is not None

    @cached_property
    def _offspring(self) -> tuple[Counter[Hashable], Counter[Hashable]]:
        pages: Counter[Hashable] = Counter()
        leading: Counter[Hashable] = Counter()
        for url, via, has_offspring in self._stored.fetched_with_offspring():
            for kin in _kin(url, via):
                pages[kin] += 1
                leading[kin] += has_offspring
        return pages, leading
