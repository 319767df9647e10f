"""WebScraper: a crawl whose records come from the user's own method."""

import inspect
import traceback
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from siftwell.base.columns import PROVENANCE
from siftwell.crawl.handover import Handover, Offer
from siftwell.crawl.page import Page
from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.extraction.results import PageResult, Rejection, SetResult
from siftwell.jobs.deliver import StrPath, output_for
from siftwell.jobs.iterator import site_setup
from siftwell.jobs.result import Result
from siftwell.jobs.run import conclude, warn_of
from siftwell.store.codec import encode_result
from siftwell.store.model import Style
from siftwell.store.state import StateFile
from siftwell.store.stored_run import SCRAPER_TABLE

Extracted = Mapping[str, Any] | Iterable[Mapping[str, Any]] | None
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
        delay: float | None = None,
        *,
        rejected: StrPath | None = None,
        **crawl: Any,
    ) -> None:
        if state is None and output is not None and "://" not in str(output):
            state = Path(output).with_suffix(".siftwell")
        self.url = url
        self.start = start
        self.state = state
        self.output = output
        self.__rejected = rejected
        self.__settings = crawl if delay is None else {**crawl, "delay": delay}
        method = type(self).extract_data
        if method is WebScraper.extract_data:
            raise TypeError(f"{type(self).__name__} must define extract_data(self, page)")
        if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
            raise TypeError(f"{type(self).__name__}.extract_data must be a plain method, not an async one")

    def extract_data(self, page: Page) -> Extracted:
        """Give a dict, several dicts or None. Raise `siftwell.Reject("why")` to record a rejection."""
        raise NotImplementedError

    def extract_links(self, page: Page) -> Iterable[str] | None:
        """Give the links to follow, relative or absolute. Those out of scope are ignored."""
        return page.links

    def crawl(
        self, *, max_pages: int | None = None, retry_failed: bool = False, accept: bool = False
    ) -> Result:
        """Resume the unfinished run or start a new one, and write the output."""
        own = {"headers": self.headers, "delay": self.delay}
        settings = {
            name: value() if callable(value) else value for name, value in own.items()
        } | self.__settings
        setup = site_setup(self.url, self.start, Style.SCRAPER, settings)
        if max_pages is not None and max_pages < 1:
            raise UsageError("max_pages must be 1 or more")
        output_for([SCRAPER_TABLE._replace(columns=())], self.output, self.__rejected, [self.state])
        with StateFile(self.state, write=True, create=True) as state:
            journal, _ = setup.open_run(state, retry_failed=retry_failed)
            handover = Handover(setup, journal, pause_after=max_pages)
            try:
                while offer := handover.next():
                    _store_records(self, offer)
                    handover.done(offer, _own_links(self, offer))
            finally:
                handover.stop()
            result = conclude(
                setup,
                journal,
                handover.ending,
                lambda stored: output_for(stored.tables, self.output, self.__rejected),
                accept=accept,
            )
        warn_of(result.problems)
        return result


def _store_records(scraper: WebScraper, offer: Offer) -> None:
    found = SetResult(SCRAPER_TABLE.name)
    url, item = offer.page.url, 0

    def reject(error: Exception) -> None:
        reason, detail = (
            (error.reason, error.detail) if isinstance(error, InvalidValue) else (Reason.ERROR, _told(error))
        )
        detail = str(detail).encode(errors="backslashreplace").decode()
        found.rejections.append(Rejection(found.name, url, item, None, None, reason, None, detail))

    try:
        extracted: Any = scraper.extract_data(offer.page)
        is_several = isinstance(extracted, Iterable) and not isinstance(extracted, Mapping | str | bytes)
        for record in extracted if is_several else [extracted]:
            if record is None:
                continue
            item += 1
            try:
                found.rows.append((_storable(record),))
                found.items.append(item)
            except Exception as error:
                reject(error)
    except Exception as error:  # the records that a generator gave before it raised are kept
        item += 1
        reject(error)
    if item:
        offer.reading.result = encode_result(PageResult(url, [found]))
        offer.reading.selected, offer.reading.accepted = item, len(found.rows)


def _storable(record: object) -> Any:
    if not isinstance(record, Mapping):
        raise TypeError(f"extract_data must give dicts, not {type(record).__name__}")
    if reserved := _RESERVED.intersection(record):
        raise TypeError(f"the column {min(reserved)} is siftwell's own; give yours another name")
    # What cannot be read back must fail now, as one rejection, and not when the output is written.
    return _decode(encode_result(dict(record)))


def _own_links(scraper: WebScraper, offer: Offer) -> list[str] | None:
    if type(scraper).extract_links is WebScraper.extract_links:
        return None
    try:
        links = scraper.extract_links(offer.page) or ()
        hrefs = [links] if isinstance(links, str) else [href for href in links if href is not None]
        if wrong := [href for href in hrefs if not isinstance(href, str)]:
            raise TypeError(
                f'extract_links must give strings such as link["href"], not {type(wrong[0]).__name__}'
            )
    except Exception as error:
        offer.reading.unreadable = f"extract_links raised {error!r}"
        return []
    return hrefs


def _told(error: Exception) -> str:
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_exception(error))}"
