"""WebScraper: a crawl whose records come from the user's own method."""

import inspect
import traceback
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Unpack

import msgspec

from siftwell.base.columns import PROVENANCE
from siftwell.base.paths import StrPath
from siftwell.crawl.handover import Handover, Offer
from siftwell.crawl.page import Page
from siftwell.crawl.request import DEFAULT_CALLBACK, Request
from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.extraction.results import PageResult, Rejection, SetResult, encode_result
from siftwell.jobs.deliver import output_for
from siftwell.jobs.iterator import site_setup
from siftwell.jobs.result import Result, warn_of
from siftwell.jobs.run import conclude
from siftwell.jobs.updates import OnProgress, Updates
from siftwell.recipe.keywords import Seconds, SiteKeywords
from siftwell.recipe.recipe import CODED_SET
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.steps.edges import Edge
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.searches import has_same_path, names_a_page
from siftwell.store.model import Visit
from siftwell.store.state import StateFile

Extracted = Mapping[str, Any] | Request | Iterable[Mapping[str, Any] | Request] | None
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_RESERVED = frozenset(column.name for column in PROVENANCE)


class WebScraper:
    """Subclass it, write `extract_data`, and call `crawl()`. Further keywords are a recipe's `[crawl]` keys.

    `headers` and `delay` may be set on the class or the instance, or be methods.
    With no `state`, the state file goes beside `output`.
    """

    headers: Any = None
    delay: Any = 1.0

    def __init__(
        self,
        url: str,
        start: str | Sequence[str] | None = None,
        state: StrPath | None = None,
        output: StrPath | None = None,
        delay: Seconds | None = None,
        *,
        rejected: StrPath | None = None,
        **crawl: Unpack[SiteKeywords],
    ) -> None:
        if state is None and output is not None and "://" not in str(output):
            state = Path(output).with_suffix(".siftwell")
        self.url = url
        self.start = start
        self.state = state
        self.output = output
        self.__rejected = rejected
        self.__settings: dict[str, Any] = {**crawl} if delay is None else {**crawl, "delay": delay}
        method = type(self).extract_data
        if method is WebScraper.extract_data:
            raise TypeError(f"{type(self).__name__} must define extract_data(self, page)")
        if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
            raise TypeError(f"{type(self).__name__}.extract_data must be a plain method, not an async one")

    def extract_data(self, page: Page) -> Extracted:
        """Give dicts, Requests or None. Raise `siftwell.Reject("why")` to record a rejection."""
        raise NotImplementedError

    def extract_links(self, page: Page) -> Iterable[str] | None:
        """Give the links to follow, relative or absolute. Those out of scope are ignored."""
        return page.links

    def crawl(
        self,
        *,
        max_pages: int | None = None,
        retry_failed: bool = False,
        accept: bool = False,
        progress: OnProgress | None = None,
    ) -> Result[dict[str, Any]]:
        """Resume the unfinished run or start a new one, and write the output."""
        updates = Updates(progress)
        own = {"headers": self.headers, "delay": self.delay}
        settings = {
            name: value() if callable(value) else value for name, value in own.items()
        } | self.__settings
        setup = site_setup(self.url, self.start, settings, has_records=True)
        if max_pages is not None and max_pages < 1:
            raise UsageError("max_pages must be 1 or more")
        output_for(setup.recipe.tables(), self.output, self.__rejected, [self.state])
        with StateFile(self.state, write=True, create=True) as state:
            journal, _ = setup.open_run(state, retry_failed=retry_failed)
            setup.warn_if_old()
            handover = Handover(setup, journal, pause_after=max_pages)
            try:
                while offer := handover.next():
                    _store_records(self, offer)
                    handover.done(offer, _own_links(self, offer))
                    updates(handover.progress)
            finally:
                handover.stop()
            result = conclude(
                setup,
                journal,
                handover.ending,
                lambda stored: output_for(stored.tables, self.output, self.__rejected),
                accept=accept,
            )
        updates.finish(result.account)
        warn_of(result.problems)
        return result


def _store_records(scraper: WebScraper, offer: Offer) -> None:
    """Call the page's method, and put what it gives into the page's reading."""
    found = SetResult(CODED_SET.name)
    result = PageResult(offer.visit.source, [found])
    name = offer.visit.step.partition(":")[2] or DEFAULT_CALLBACK
    asked: list[Edge] = []
    item = 0

    def reject(error: Exception) -> None:
        if isinstance(error, InvalidValue):
            reason, detail = error.reason, error.detail
        else:
            reason, detail = Reason.ERROR, _with_traceback(error)
        detail = str(detail).encode(errors="backslashreplace").decode()
        found.rejections.append(Rejection(found.name, result.source, item, None, None, reason, None, detail))

    try:
        extracted: Any = getattr(scraper, name)(offer.page)
        if inspect.iscoroutine(extracted) or inspect.isasyncgen(extracted):
            raise TypeError(f"{name} must be a plain method, not an async one")
        is_several = isinstance(extracted, Iterable) and not isinstance(extracted, Mapping | str | bytes)
        for given in extracted if is_several else [extracted]:
            if isinstance(given, Request):
                if (url := offer.page.resolve(given.url)) is None:
                    raise ValueError(f'a Request needs an http or https URL, not "{given.url[:100]}"')
                asked.append(given.edge(url, scraper))
            elif given is not None:
                item += 1
                try:
                    found.rows.append((_storable(given),))
                    found.items.append(item)
                except Exception as error:
                    reject(error)
    except Exception as error:  # what a generator gave before it raised is kept
        item += 1
        reject(error)
        if not isinstance(error, InvalidValue):  # nobody knows how much more the page held
            found.broken = f"{name} raised {found.rejections[-1].detail.partition(chr(10))[0]}"
    _carry_search_on(offer.visit, asked)
    offer.reading.edges += asked
    result.requests = [(edge.step, edge.address) for edge in asked]
    if item or result.requests:
        result.sets = result.sets if item else []
        offer.reading.result = encode_result(result)
        offer.reading.selected, offer.reading.accepted = item, len(found.rows)


def _carry_search_on(visit: Visit, asked: list[Edge]) -> None:
    """Mark the Requests that fetch more results of the same search, so that no other search comes between."""
    search = visit.http_request().search
    forms = sum(edge.request.uses_session for edge in asked)
    for edge in asked if search else ():
        request = edge.request
        if request.method == "GET":
            is_pager = edge.step == visit.step or has_same_path(request.url, visit.url)
            edge.continues = is_pager or names_a_page(request.url)
        else:  # a page's only form continues its search, but each of several forms begins a new one
            edge.continues = request.uses_session and forms == 1
        if edge.continues:
            edge.request = msgspec.structs.replace(request, after=search)
            edge.step = edge.step or StepKind.CALLBACK.named(DEFAULT_CALLBACK)


def _storable(record: object) -> Any:
    """A record as the state file will give it back."""
    if not isinstance(record, Mapping):
        raise TypeError(f"a scraper's method must give dicts or Requests, not {type(record).__name__}")
    if reserved := _RESERVED.intersection(record):
        raise TypeError(f"the column {min(reserved)} is siftwell's own; give yours another name")
    # What cannot be read back must fail now, as one rejection, and not when the output is written.
    return _decode(encode_result(dict(record)))


def _own_links(scraper: WebScraper, offer: Offer) -> list[str] | None:
    """The hrefs that an overridden `extract_links` gives. None leaves the page's links as found."""
    if type(scraper).extract_links is WebScraper.extract_links or offer.visit.step != CRAWL:
        return None
    try:
        links = scraper.extract_links(offer.page) or ()
        hrefs = [links] if isinstance(links, str) else [href for href in links if href is not None]
        if wrong := [href for href in hrefs if not isinstance(href, str)]:
            raise TypeError(
                f'extract_links must give strings such as link["href"], not {type(wrong[0]).__name__}'
            )
    except Exception as error:
        offer.reading.fault = Fault(Cause.UNREADABLE, f"extract_links raised {error!r}")
        return []
    return hrefs


def _with_traceback(error: Exception) -> str:
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_exception(error))}"
