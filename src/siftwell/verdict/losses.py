"""Which of a run's missing pages matter: those that may have hidden others."""

import re
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.base.terminal import counted
from siftwell.base.urls import parameter_names, shape_of
from siftwell.recipe.steps import StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.reading import Proof
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.checks import GONE_SHARE, check_bad_pages
from siftwell.verdict.listings import check_listings
from siftwell.verdict.summary import Summary

_LOOKS_PAGED = lazy_regex(
    r"(?:\b|_)(?:pages?|paged|pg|offset|list|seite|puslapis|strona)[-_/=]?\d|[?&]p=\d", re.I
)


class _LostPages(NamedTuple):
    """Lost pages that are reported together."""

    noun: str
    cause: Cause | None = None  # set for the causes that have a message of their own


_STRAY = _LostPages("page")  # a failed page that led to no others, and so cost only its own rows


def check_losses(stored: StoredRun, summary: Summary) -> None:
    examples: dict[_LostPages, Visit] = {}
    requests: dict[_LostPages, set[int]] = {}
    kinds, ends = _PageKinds(stored), check_listings(stored, summary)
    for page in stored.visits("page.outcome IN ('failed', 'gone', 'skipped')"):
        group = None if page.id in ends.harmless else kinds.group_of(page, is_next=page.id in ends.lost)
        if group is not None:
            examples.setdefault(group, page)
            requests.setdefault(group, set()).add(page.request)
    stray = examples.pop(_STRAY, None)
    summary.problems += [_tell(group, page, len(requests[group])) for group, page in examples.items()]
    if unread := list(stored.visits(f"page.proof = {Proof.UNREAD}")):
        selection = next((each.selection for each in stored.recipe.steps[unread[0].step].sets), None)
        summary.problems.append(
            f"{selection or 'The recipe'} finds no item on {counted(len(unread), 'page')} "
            f"laid out like those with items, such as {unread[0].source}. "
            "If such a page really has none, name its mark with empty."
        )
    if stored.recipe.is_coded:
        _check_requests(stored, summary)
    check_bad_pages(
        summary, len(requests.get(_STRAY, ())), f"{stray.source} ({stray.note})" if stray else None
    )


def _check_requests(stored: StoredRun, summary: Summary) -> None:
    """Report the Requests of the user's own code that found no page, as those of a `from` step are."""
    asked = f"way = {Way.FIRST} AND rank IS NULL AND parent NOT NULL"
    gone: dict[str, list[Visit]] = {}
    for page in sorted(stored.visits_as_found(f"{asked} AND outcome = 'gone'"), key=attrgetter("source")):
        gone.setdefault(page.step, []).append(page)
    made = Counter(page.step for page in stored.visits_as_found(f"{asked} AND hops = 0")) if gone else {}
    for step, pages in gone.items():
        told = summary.problems if len(pages) > GONE_SHARE * made[step] else summary.notes
        told.append(
            f"{len(pages):,} of {counted(made[step], 'Request')} for {stored.recipe.steps[step].title} "
            f"found no page, such as {pages[0].source}."
        )


def _tell(group: _LostPages, page: Visit, count: int) -> str:
    if group.cause is Cause.SET_ASIDE:
        return (
            f"URLs like {group.noun} kept giving nothing new, so {counted(count, 'URL')} "
            f"of that shape, such as {page.url}, went unvisited. If they are a trap, add them to "
            "crawl.deny; if not, raise crawl.max_barren."
        )
    if group.cause is Cause.ROBOTS_UNREADABLE:
        return f"{page.note}; {counted(count, 'URL')} went unvisited. --retry-failed tries again."
    if group.cause is Cause.IMPOSTOR:
        return (
            f"The site did not send what was asked for on {counted(count, 'page')}, such as "
            f"{page.source}: {page.note}. "
            "If it is blocking the crawl, wait, raise crawl.delay and use --retry-failed."
        )
    others = f" (and {count - 1:,} more)" if count > 1 else ""
    mend = " --retry-failed tries again." if page.outcome is Outcome.FAILED else ""
    return f"The {group.noun} {page.source}{others} was lost, and may hide other pages: {page.note}.{mend}"


def _groups_of(url: str, step: str, via: int | None) -> tuple[Hashable, ...]:
    """The groups of pages that a page is like, closest first. `?page=2` is not like `?id=2`."""
    shape = (shape_of(url), parameter_names(url))
    return (shape,) if via is None else ((shape, step, via), shape, (step, via))


class _PageKinds:
    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored
        self._tree = stored.recipe.steps
        crawl = stored.recipe.crawl
        # A plain list of pages, from which nothing is followed, has no page that leads to others.
        self._starts_lead = not crawl.start_file or bool(crawl.follow or crawl.paginate or crawl.sitemaps)

    def group_of(self, page: Visit, *, is_next: bool) -> _LostPages | None:
        """What kind of loss this is; None for an ordinary dead or skipped link."""
        step, failed = self._tree[page.step], page.outcome is Outcome.FAILED
        if page.cause in (Cause.SET_ASIDE, Cause.ROBOTS_UNREADABLE):
            return _LostPages(shape_of(page.url) if page.cause is Cause.SET_ASIDE else "", page.cause)
        if page.cause in (Cause.DENIED, Cause.REPLACED):
            return None
        if is_next:
            return _LostPages("next page")
        if page.cause is Cause.UNLISTED:
            return None
        if step.kind is StepKind.SITEMAP:
            return _LostPages("sitemap")
        is_start = step.kind is StepKind.CRAWL and page.way is Way.FIRST and page.rank is not None
        if is_start and self._starts_lead:
            return _LostPages("start page")
        if page.way >= Way.NEXT and not is_start and not step.kind.is_joined:
            if page.outcome is Outcome.GONE or page.cause is Cause.PAST_THE_END:
                return None
            return _LostPages("next page" if page.way is Way.NEXT else f"request for {step.title}:")
        if failed and page.way is Way.LINK and self._leads_on(page):
            return _LostPages("listing page")
        if page.cause is Cause.IMPOSTOR:
            return _LostPages("page", page.cause)
        return _STRAY if failed else None

    def _leads_on(self, page: Visit) -> bool:
        """Whether a lost page may have led to others, as most of the fetched pages like it did."""
        if not (step := self._tree[page.step]).follow and not step.follows_everything:
            return False
        pages, leading = self._offspring
        groups, looks_paged = _groups_of(page.url, page.step, page.via), bool(_LOOKS_PAGED.search(page.url))
        for group in groups:
            if pages[group]:
                return 2 * leading[group] > pages[group] or (group != groups[0] and looks_paged)
        return page.via is not None or looks_paged

    @cached_property
    def _offspring(self) -> tuple[Counter[Hashable], Counter[Hashable]]:
        """By group, how many pages were fetched, and how many of them led to new ones."""
        pages: Counter[Hashable] = Counter()
        leading: Counter[Hashable] = Counter()
        for url, step, via, has_offspring in self._stored.fetched_with_offspring():
            for group in _groups_of(url, step, via):
                pages[group] += 1
                leading[group] += has_offspring
        return pages, leading
