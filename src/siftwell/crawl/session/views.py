"""What a page shows to a member or to a stranger, in a form that can be compared part by part.

    ours        {STATUS: 200, SIGN_OUT: True,  ("teas", 0, "name"): "Sencha", ("teas", 0, "price"): 8}
    stranger's  {STATUS: 200, SIGN_OUT: False, ("teas", 0, "name"): "Sencha", ("teas", 0, "price"): 9}
    only ours   {SIGN_OUT: True, ("teas", 0, "price"): 8}

The rest of a page is left out, since its tokens and adverts differ at every request.
"""

import time
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from siftwell.crawl.attempt import fill, is_transient
from siftwell.crawl.politeness.hosts import Hosts
from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.session.client import Client
from siftwell.document import Document
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.recipe import Recipe
from siftwell.steps.outcomes import Outcome
from siftwell.steps.reading import Job, Reading
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import absolute
from siftwell.store.codec import ResultDecoder
from siftwell.store.model import Visit
from siftwell.store.state import StateFile

_RETRIES = 2
_STEADY_TIMES = 8


class PagePart(Enum):
    STATUS = auto()  # for a redirect, the URL that it leads to
    MARK = auto()
    SIGN_OUT = auto()
    LINKS = auto()
    ROW_COUNT = auto()


class RowCell(NamedTuple):
    record_set: str
    row: int
    column: str
    is_price: bool


PageView = dict[PagePart | RowCell, object]  # empty where no answer could be had
_OF_MEMBERS = {PagePart.STATUS, PagePart.MARK, PagePart.SIGN_OUT}


def only_in(ours: PageView, theirs: PageView) -> PageView:
    return {part: value for part, value in ours.items() if theirs and theirs.get(part) != value}


def in_both(ours: PageView, theirs: PageView) -> PageView:
    return {part: value for part, value in ours.items() if part in theirs and theirs[part] == value}


def is_telling(own: PageView) -> bool:
    """Whether a difference is one that the same visitor would not meet by asking twice."""
    is_of_prices = bool(own) and all(isinstance(part, RowCell) and part.is_price for part in own)
    return is_of_prices or not _OF_MEMBERS.isdisjoint(own)


def is_slight(own: PageView, whole: PageView) -> bool:
    """Whether a difference is in fewer than half of a page's rows."""
    some, every = ({part[:2] for part in view if isinstance(part, RowCell)} for view in (own, whole))
    return _OF_MEMBERS.isdisjoint(own) and 2 * len(some) < len(every)


def _has_place(page: Visit) -> bool:
    """Whether the answer depends on a search or a place that the site keeps in the session."""
    request = page.http_request()
    return bool(request.after or request.repeats)


class PageViewer:
    def __init__(
        self,
        recipe: Recipe,
        state: StateFile,
        reader: CrawlReader,
        client: Client,
        hosts: Hosts,
        is_way_in: Callable[[str, str], bool],
    ) -> None:
        """`is_way_in` says whether a redirect, from one URL to another, asks the visitor to sign in."""
        self._recipe = recipe
        self._state = state
        self._reader = reader
        self._client = client
        self._hosts = hosts
        self._is_way_in = is_way_in
        self._now = time.time()  # one for all views, so that "2 hours ago" is always the same time

    def stored(self, page: Visit) -> PageView:
        body = self._state.bodies.content(page.body) if page.body else None
        reply = Reply(page.status or 0, page.content_type, body, page.location, link=page.link)
        return self._view(page, reply) if page.status else {}

    def is_file(self, page: Visit) -> bool:
        return self._recipe.steps[page.step].file is not None

    def has_rows(self, page: Visit, reading: Reading) -> bool:
        return reading.selected > 0 or self._recipe.steps[page.step].kind.is_joined

    def can_compare(self, page: Visit) -> bool:
        """Whether the stored reply can be held against a new one."""
        is_at_hand = page.outcome is not Outcome.FETCHED or bool(page.body and not self.is_file(page))
        return is_at_hand and not _has_place(page)

    async def ask(self, page: Visit | str, *, cookies: bool = True) -> PageView:
        """Ask for a page, and keep nothing of it. Redirects are not followed, so this is one request."""
        if isinstance(page, str):
            outgoing = self._client.for_errand(HttpRequest(page), 0)
        elif _has_place(page):
            return {}
        else:
            outgoing = self._client.for_visit(
                page, page.http_request(), self._client.policy(page), None, None
            )
            outgoing.destination = None
        if not cookies:
            outgoing.headers.pop("Cookie", None)
            outgoing.render = False  # the browser has the cookies too
        reply = await self._hosts.send(outgoing, _RETRIES, cookies)
        if isinstance(reply, Failure) or is_transient(reply, outgoing.policy):
            return {}
        return self._view(page, reply) if isinstance(page, Visit) else self._view_of_mark(page, reply)

    async def ask_as_stranger(self, page: Visit) -> PageView:
        """What a lapsed session would get. Empty if the answer may be due to the lack of other cookies."""
        request = page.http_request()
        view = {} if request.uses_session else await self.ask(page, cookies=False)
        if request.method != "GET" and view.get(PagePart.STATUS) == 403:  # for want of a CSRF cookie
            return {}
        is_page = PagePart.MARK in view and not self._recipe.crawl.browser
        return view if is_page or self.turns_away(page.url, view) else {}

    async def never_for_strangers(self, page: Visit, own: PageView) -> PageView:
        """The parts in which a stranger sees one other value, time after time. An advert would vary."""
        first = await self.ask_as_stranger(page)
        own = only_in(own, first)
        for _ in range(_STEADY_TIMES - 1):
            again = await self.ask_as_stranger(page) if own else {}
            own = {part: value for part, value in own.items() if again and again.get(part) == first.get(part)}
        return own

    def turns_away(self, url: str, view: PageView) -> bool:
        status = view.get(PagePart.STATUS)
        return self._is_way_in(url, status) if isinstance(status, str) else status in (401, 403, 404, 410)

    def _view_of_mark(self, url: str, reply: Reply) -> PageView:
        """The view of a page that is no step's, and so has no rows."""
        crawl = self._recipe.crawl
        assert crawl.login
        page = Document(reply.body or b"", url=url, content_type=reply.content_type, encoding=crawl.encoding)
        status = (reply.location and absolute(url, reply.location)) or reply.status
        return {PagePart.STATUS: status, PagePart.MARK: bool(page.select(crawl.login.success))}

    def _view(self, page: Visit, reply: Reply) -> PageView:
        job = Job(
            page.http_request(), page.step, page.way, page.context, page.label, page.paging(), self._now
        )
        reading = self._reader(job) if fill(job, reply, self._client.policy(page)) else None
        moved = reading.refresh if reading else reply.location
        status: PageView = {PagePart.STATUS: (moved and absolute(page.url, moved)) or reply.status}
        return status if moved or reading is None or reading.fault else status | self._parts(page, reading)

    def _parts(self, page: Visit, reading: Reading) -> PageView:
        urls = [url for links in reading.links for url in links.urls]
        view: PageView = {
            PagePart.MARK: reading.shows_signed_in,
            PagePart.SIGN_OUT: bool(reading.sign_outs),
            PagePart.LINKS: frozenset(urls + [edge.request.url for edge in reading.edges]),
            PagePart.ROW_COUNT: reading.accepted,
        }
        columns_of = self._recipe.steps.columns
        for found in ResultDecoder(columns_of)(reading.result, page.step).sets if reading.result else ():
            columns = columns_of(page.step, found.name)
            prices = {column.field for column in columns if column.part == "currency"}
            for number, row in enumerate(found.rows):
                for column, value in zip(columns, row, strict=False):
                    is_price = column.field in prices and not column.is_unit
                    view[RowCell(found.name, number, column.name, is_price)] = value
        return view
