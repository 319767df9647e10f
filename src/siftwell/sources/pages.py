"""Presents the SOURCE arguments of a command as one sequence of pages, and finds the page of a request.

A source is a file, a folder, an archive or a state file. When pages must be found by their requests, as
detail pages are, files and archives are first loaded into a temporary state file.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

from ada_url import join_url
from msgspec.structs import replace

from siftwell.base.masks import masked
from siftwell.base.urls import host_of
from siftwell.errors import UsageError
from siftwell.extraction.context import pack, unpack
from siftwell.extraction.joins import NOT_SAVED
from siftwell.extraction.results import Absence, Absent, SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.steps import CRAWL, SITEMAP, StepKind
from siftwell.sources.files import read_pages
from siftwell.sources.saved import ArchivedPage, Moved, PassedOver, Unreadable
from siftwell.sources.uses import visit_for
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.request import HttpRequest, redirect_chain
from siftwell.steps.spelling import Speller
from siftwell.store.connection import is_state_file
from siftwell.store.loose_pages import LoosePages
from siftwell.store.model import Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun, page_or_absence, saved_page

_UNREADABLE_KEPT = 1000
# In SQL, the visits to read: all those of the start pages' step, and one for each page that only other steps
# fetched.
_READ_ONCE = f"""page.cause = '{Cause.READ}' AND page.body IS NOT NULL AND page.step != '{SITEMAP}'
AND page.step NOT LIKE '{StepKind.FILE}:%' AND (
    page.step = '' AND {{own}} OR page.step != '' AND NOT EXISTS (
        SELECT 1 FROM visits WHERE run = page.run AND request = page.request AND cause = '{Cause.READ}'
        AND (step = '' AND way > {Way.LINK} OR step = '' AND {{unmixed}} OR step != '' AND id < page.id)
    )
)"""


class SourcePage(NamedTuple):
    """A saved page, with how the crawl came to it if a crawl did."""

    page: SavedPage
    step: str = CRAWL  # the step for which a crawl fetched it
    way: Way = Way.LINK
    context: str = ""

    @property
    def named_only(self) -> bool:
        """Whether a record set reads the page only if its `pages` names it: it was fetched for an item."""
        return self.way is Way.NAMED or StepKind.of(self.step).adds_fields


class StoredPage(NamedTuple):
    """A page in a state file. A worker process reads it from there, which is quicker than sending it."""

    state: StateFile
    visit: Visit

    def opened(self) -> SourcePage:
        visit = self.visit
        return SourcePage(saved_page(self.state, visit), visit.step, visit.way, visit.context)


class Landing(NamedTuple):
    """The request at the end of a chain of redirects, and its page."""

    request: HttpRequest
    page: SavedPage
    link: str | None


class Sources:
    """The open sources of one command, for use in a `with` block. A state file gives its latest run.

    With `findable`, files are read up front, so that `find` can reach any of them.
    """

    def __init__(
        self,
        sources: Sequence[str],
        *,
        url: str | None = None,
        wanted: Wanted = ANY_FORMAT,
        findable: bool = False,
    ) -> None:
        self._url = url
        self._wanted = wanted
        self.files_read = 0
        self.unreadable_count = 0
        self.unreadable: list[Unreadable] = []  # the first of them
        self.passed_over: list[PassedOver] = []
        self.runs: list[StoredRun] = []  # of the state files
        self.origins: set[str] = set()  # of the pages that can be found
        self._parts: list[StoredRun | list[str]] = []
        self._spell = Speller(Crawl()).spell_whole
        # Other archivers spell a URL as its link did. This maps a crawl's spelling to theirs.
        self._written: dict[str, str] = {}
        with ExitStack() as stack:
            for is_state, group in groupby(sources, _is_state):
                if is_state:
                    for path, number in map(split_run, group):
                        state = stack.enter_context(StateFile(path))
                        self.runs.append(stored := StoredRun(state, state.run(number)))
                        self._parts.append(stored)
                        self.origins |= state.origins(stored.run.id)
                elif findable:
                    self._parts.append(self._stored(list(group), stack))
                else:
                    self._parts.append(list(group))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def __iter__(self) -> Iterator[SourcePage]:
        return (each.opened() if isinstance(each, StoredPage) else each for each in self.unopened())

    def unopened(self, variables: Collection[str] = ()) -> Iterator[SourcePage | StoredPage]:
        """Iterate over the pages, but leave those of state files unread until they are needed.

        Each page's context is given the `variables`, even if the crawl that stored it did not carry them.
        """
        for part in self._parts:
            if isinstance(part, list):
                read = (pair for pair in self._read(part) if _is_page(pair[1]))
                yield from (SourcePage(page, visit.step, visit.way, visit.context) for page, visit in read)
                continue
            own = part.own_pages
            for visit in part.visits(_READ_ONCE.format(own=own, unmixed=int(own == "1"))):
                if variables and not unpack(visit.context).keys() >= set(variables):
                    visit = replace(visit, context=_with_variables(part, visit))
                stored = StoredPage(part.state, visit)
                yield stored if part.state.path else stored.opened()

    def _read(
        self, sources: list[str], on_redirect: Callable[[Moved], None] | None = None
    ) -> Iterator[tuple[SavedPage, Visit]]:
        """The pages of files and archives, each with its visit. Unreadable sources are counted."""
        for page in read_pages(
            sources,
            url=self._url,
            wanted=self._wanted,
            on_redirect=on_redirect,
            on_passed_over=self.passed_over.append,
        ):
            if isinstance(page, SavedPage):
                use = page.use if isinstance(page, ArchivedPage) else ""
                try:
                    visit = visit_for(page.url or "", use, Cause.READ)
                except ValueError:
                    page = Unreadable(page.source, "its Siftwell-Use header is damaged")
                else:
                    self.files_read += _is_page(visit)
                    yield replace(page, source=page.source + visit.label), visit
                    continue
            self.unreadable_count += 1
            if len(self.unreadable) < _UNREADABLE_KEPT:
                self.unreadable.append(page)

    def _stored(self, sources: list[str], stack: ExitStack) -> StoredRun:
        """Load files and archives into a temporary state file, in which `find` can look them up."""
        loose = LoosePages()
        stack.callback(loose.state.close)
        for page, visit in self._read(sources, partial(self._keep_redirect, loose)):
            visit.url, visit.content_type = address_of(page), page.content_type
            self._note_spelling(visit.url)
            if page.source != visit.source:
                visit.label = f"={page.source}"
            if page.url:
                self.origins.add(f"{page.url.partition('//')[0]}//{host_of(page.url)}")
            fetched_at = page.fetched_at.timestamp() if page.fetched_at else 0.0
            loose.add(visit, page.content if visit.outcome is Outcome.FETCHED else None, fetched_at)
        return loose.stored

    def _keep_redirect(self, loose: LoosePages, moved: Moved) -> None:
        with suppress(ValueError):  # a broken location leads nowhere
            visit = visit_for(moved.url, moved.use, Cause.MOVED)
            visit.status = moved.status
            visit.location = (
                moved.location if moved.use else join_url(moved.url, moved.location).partition("#")[0]
            )
            self._note_spelling(visit.url)
            loose.add(visit)

    def _note_spelling(self, url: str) -> None:
        if (spelled := self._spell(url)) != url:
            self._written.setdefault(spelled, url)

    def find(self, request: HttpRequest, step: str) -> Landing | Absent:
        """The page that a request ends at, whichever step it was fetched for."""
        absent = NOT_SAVED
        for part in self._parts:
            if isinstance(part, StoredRun):
                found = _landing(part, request, step)
                if found is NOT_SAVED and (written := self._written.get(self._spell(request.url))):
                    found = _landing(part, replace(request, url=written), step)
                if isinstance(found, Landing):
                    return found
                absent = absent if found is NOT_SAVED else found
        return absent


def _is_page(visit: Visit) -> bool:
    return visit.cause is Cause.READ and StepKind.of(visit.step) not in (StepKind.SITEMAP, StepKind.FILE)


def _landing(stored: StoredRun, first: HttpRequest, step: str) -> Landing | Absent:
    def target_of(request: HttpRequest) -> HttpRequest | None:
        visit = stored.visit_of(request.url, request.variant, step)
        if visit and visit.outcome is Outcome.REDIRECTED and visit.location:
            return request.redirected(visit.status or 302, visit.location)
        return None

    last = redirect_chain(first, target_of)[-1]
    if (visit := stored.visit_of(last.url, last.variant, step)) is None:
        return NOT_SAVED
    if isinstance(page := page_or_absence(visit), Absent):
        return page
    if page.cause in (Cause.EMPTY_PAGE, Cause.REPEATED_PAGE) and page.way is not Way.FIRST:
        return Absent(Absence.GONE, page.note or "")  # the crawl took no rows from it, and no link
    if page.body is None:
        return NOT_SAVED
    link = page.link and masked(page.link, stored.state.body_and_masks(page.body)[2])
    return Landing(last, stored.saved(page), link)


def _with_variables(stored: StoredRun, visit: Visit) -> str:
    """A visit's context, with the values that its start page was made from."""
    start = visit
    while start.position is None and start.parent is not None:
        start = stored.visit(start.parent)
    position = start.paging() if start.step == CRAWL else None
    return pack(unpack(position.values if position else "") | unpack(visit.context))


def address_of(page: SavedPage) -> str:
    return page.url or Path(page.source).resolve().as_uri()


def split_run(source: str) -> tuple[str, int | None]:
    """`books.siftwell@3` is run 3 of that state file."""
    path, at, number = source.rpartition("@")
    if at and number.isdecimal() and not os.path.lexists(source) and os.path.lexists(path):
        return path, int(number)
    return source, None


def _is_state(source: str) -> bool:
    source = split_run(source)[0]
    # Peeking into a pipe would use up its first bytes.
    try:
        return Path(source).is_file() and (source.endswith(".siftwell") or is_state_file(Path(source)))
    except OSError:
        return False


def check_some_exist(sources: Sequence[str]) -> None:
    """Raise UsageError if no source exists: a mistyped path is a slip in the command, not a failed page."""
    if not any(source == "-" or os.path.lexists(split_run(source)[0]) for source in sources):
        raise UsageError(str(next(read_pages(sources))))
