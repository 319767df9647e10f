"""Every kind of SOURCE as one run of pages: files, folders, archives and state files."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

from ada_url import join_url

from siftwell.errors import UsageError
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.sources.files import read_pages
from siftwell.sources.saved import ArchivedPage, Moved, Unreadable
from siftwell.store.connection import is_state_file
from siftwell.store.model import Outcome, PageRow
from siftwell.store.spool import Spool
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun, saved_page

_UNREADABLE_KEPT = 1000


class Shelved(NamedTuple):
    page: SavedPage
    detail_only: bool = False  # a crawl fetched it only to complete a card


class Stowed(NamedTuple):
    """A page in a state file. A worker process reads it from there, which is quicker than being sent it."""

    state: StateFile
    row: PageRow

    @property
    def page(self) -> SavedPage:
        return saved_page(self.state, self.row)

    @property
    def detail_only(self) -> bool:
        return self.row.detail_only


class Shelf:
    """Use it in a `with` block. A state file gives the pages of its latest run.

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
        self._parts: list[StoredRun | Spool | list[str]] = []
        with ExitStack() as stack:
            for is_state, group in groupby(sources, _is_state):
                if is_state:
                    for path, number in map(split_run, group):
                        state = stack.enter_context(StateFile(path))
                        self._parts.append(StoredRun(state, state.run(number)))
                elif findable:
                    self._parts.append(spool := stack.enter_context(closing(Spool())))
                    for page in self._read(list(group), partial(_keep_redirect, spool)):
                        spool.add(address_of(page), page, detail_only=_is_detail(page))
                else:
                    self._parts.append(list(group))
            self._stack = stack.pop_all()
        self.runs = [part for part in self._parts if isinstance(part, StoredRun)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def __iter__(self) -> Iterator[Shelved]:
        return (Shelved(each.page, each.detail_only) for each in self.unopened())

    def unopened(self) -> Iterator[Shelved | Stowed]:
        """The same pages, with those of state files left there until they are wanted."""
        for part in self._parts:
            if isinstance(part, StoredRun):
                yield from _kept_pages(part)
            elif isinstance(part, Spool):
                yield from map(Shelved._make, part)
            else:
                yield from (Shelved(page, _is_detail(page)) for page in self._read(part))

    def _read(
        self, sources: list[str], on_redirect: Callable[[Moved], None] | None = None
    ) -> Iterator[SavedPage]:
        for page in read_pages(sources, url=self._url, wanted=self._wanted, on_redirect=on_redirect):
            if isinstance(page, SavedPage):
                self.files_read += 1
                yield page
            else:
                self.unreadable_count += 1
                if len(self.unreadable) < _UNREADABLE_KEPT:
                    self.unreadable.append(page)

    def find(self, address: str) -> SavedPage | str:
        """The page at a URL or an `address_of`, or why there is none."""
        why = "it is not among the saved pages"
        for part in self._parts:
            if isinstance(part, Spool) and (page := part.get(address)):
                return page
            if isinstance(part, StoredRun) and part.page(address):
                arrived = part.arrival(address)
                if not isinstance(arrived, str):
                    return part.saved(arrived)
                why = arrived
        return why


def _is_detail(page: SavedPage) -> bool:
    return isinstance(page, ArchivedPage) and page.use == "detail"


def _keep_redirect(spool: Spool, moved: Moved) -> None:
    with suppress(ValueError):  # a broken location leads nowhere
        spool.add_redirect(moved.url, join_url(moved.url, moved.location).partition("#")[0])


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


def _kept_pages(stored: StoredRun) -> Iterator[Stowed]:
    for page in stored.pages(Outcome.FETCHED):
        if page.body is not None and page.gives_rows:
            yield Stowed(stored.state, page)


def check_some_exist(sources: Sequence[str]) -> None:
    """A slip in the only path given is a usage error, not a page that failed."""
    if not any(source == "-" or os.path.lexists(split_run(source)[0]) for source in sources):
        raise UsageError(str(next(read_pages(sources))))
