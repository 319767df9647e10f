"""Keeps the replies that nothing has yet shown to be a member's, and takes them back if the session is lost.

A 404, or a page without the `success` mark, may be the real answer or the one for strangers. A session that
has ended does not come back, so whatever shows it alive proves all the replies that came before:

    sign in   /1      /2   /3 (404)   /4 (mark)   /5   /6   check fails   sign in   /5   /6   check passes
              fresh   └─ proven by /4 ┘           └─ taken back ┘

So one check is enough, when the crawl ends or pauses. It asks for a witness: a page that shows a member
something which a stranger is not shown. A crawled page with the mark is one. Otherwise these are tried, first
without cookies and then with them: the page that the sign-in led to, the last page, the login page, and the
first few pages. The last page needs no second request if it has just come and the difference is telling.

If none is a witness, the session may have lapsed before the first page on which strangers see other values.
Then each page is asked for in a new session, and must show nothing that both we and a stranger lacked.

After a lapse, a bisection saves the replies that came before it. From then on, and in the next run, a check
is due after a number of replies. That number halves at each lapse and doubles when a check passes.
"""

import math
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from siftwell.base.urls import shape_of
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.progress import Progress
from siftwell.crawl.session.views import (
    PagePart,
    PageView,
    PageViewer,
    in_both,
    is_slight,
    is_telling,
    only_in,
)
from siftwell.steps.listings import ASKED_TWICE
from siftwell.steps.outcomes import Outcome
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.unproven import ReplyContent, UnprovenReplies, UnprovenReply

MOST_UNPROVEN = 100  # between two checks, where they are periodic
_FIRST_PAGES_TRIED = 8
_WORTH_BISECTING = 20  # fewer replies are as quickly asked for again
_RECENT_SECONDS = 60  # after that, the site itself may have changed
_MARKED: PageView = {PagePart.MARK: True}


class Witness(NamedTuple):
    page: Visit | str
    own: PageView  # what a member is shown there, and a stranger is not


class Proofs:
    def __init__(
        self, journal: Journal, frontier: Frontier, progress: Progress, viewer: PageViewer, *, is_live: bool
    ) -> None:
        """`is_live` says that the user's code gets each page at once, so that checks are always periodic."""
        self._journal = journal
        self._frontier = frontier
        self._progress = progress
        self._viewer = viewer
        self._stored = stored = UnprovenReplies(journal)
        self._landing = stored.landing()
        if self._landing is None:
            stored.forget()
        self._count = len(stored)
        self._allowed = MOST_UNPROVEN if is_live or stored.has_lapsed_lately() else math.inf
        self._login_page: str | None = None
        self._first: UnprovenReply | None = None  # the session's first reply, which is a member's
        self._witness: Witness | None = None
        self._has_looked_past_end = False

    def __len__(self) -> int:
        return self._count

    @property
    def are_due(self) -> bool:
        return self._count >= self._allowed

    def holds_back(self, under_way: int) -> bool:
        """Whether the next visit is the last, and should wait for the others so that it can prove them."""
        return self._witness is None and self._progress.found - self._progress.done == under_way + 1

    def begin(self, landing: str | None, login_page: str | None, *, may_store: bool) -> None:
        """Note a new session. `landing` has shown the mark, and `login_page` has shown a stranger none."""
        self._landing, self._login_page = landing, login_page
        self._stored.keep_landing((may_store and landing) or "")

    def add(self, attempt: Attempt, *, is_fresh: bool, is_marked: bool) -> None:
        visit, reading = attempt.visit, attempt.reading
        content = ReplyContent.NO_PAGE
        if reading and attempt.is_page and not (attempt.impostor or self._viewer.is_file(visit)):
            content = ReplyContent.ROWS if self._viewer.has_rows(visit, reading) else ReplyContent.PAGE
            self._has_looked_past_end |= bool(reading.shown and reading.shown.empties)
        reply = UnprovenReply(visit.id, content, attempt.job.now, time.time())
        if is_fresh:
            self._first = reply
        elif not is_marked:
            self._stored.add(visit.request, reply)
            self._count += 1
        if reading and is_marked:
            if attempt.job.request.is_plain:
                self._witness = Witness(visit, _MARKED)
            if self._count and reading.digest != attempt.job.known_digest:  # a kept page proves nothing
                self._prove(attempt.job.now)

    async def check(self, sign_in: Callable[[], Awaitable[None]]) -> bool:
        """Prove the replies, or have them asked for again. False if the crawl must sign in to go on."""
        requests = self._journal.effort.requests
        doubts: list[Witness] = []
        holds = await self._prove_all(doubts)
        if not holds and (self._witness is None or self._count >= _WORTH_BISECTING):
            self._stored.keep_landing(None)  # the new cookies must not vouch for these replies after a kill
            await sign_in()
            if self._witness or await self._finds_lapse(doubts, sign_in):
                await self._bisect()
            else:
                self._prove(math.inf)
        self._stored.keep_check(self._journal.effort.requests - requests, has_lapsed=self._count > 0)
        if self._count:
            self._take_back()
        else:
            self._allowed = min(2 * self._allowed, max(self._allowed, MOST_UNPROVEN))
        return holds

    async def _prove_all(self, doubts: list[Witness]) -> bool:
        """Check the old session. `doubts` gains the pages that failed as witnesses, perhaps for a lapse."""
        if self._witness and await self._confirm(self._witness):
            self._prove(math.inf)
            return True
        for page in self._candidates():
            witness, stranger = await self._compare(page)
            if isinstance(page, UnprovenReply) and page.content and is_telling(witness.own):
                self._prove_up_to(page, witness, stranger)
            if not self._count or await self._confirm(witness):
                self._prove(math.inf)
                return True
            doubts.append(witness)
        return False

    def _candidates(self) -> list[UnprovenReply | str]:
        """The pages to try as witnesses. The order is the one that most often takes two requests at most."""
        replies = self._stored.in_order()
        last = max(reversed(replies), key=lambda each: each.content)
        if self._witness:  # it has failed, so all that is left to learn is whether the lapse came later
            return [last]
        # A listing that has looked past an empty page has one request left, and the landing takes two.
        hurried = replies[-1] if self._has_looked_past_end else None
        firsts = [each for each in replies if each.content == last.content][:_FIRST_PAGES_TRIED]
        pages = hurried, self._landing, last, self._login_page, self._first, *firsts
        return [page for page in dict.fromkeys(pages) if page]

    async def _compare(self, asked: UnprovenReply | str) -> tuple[Witness, PageView]:
        """What we were shown of a page and a stranger is not, and all that the stranger is shown."""
        page = asked if isinstance(asked, str) else self._journal.visit(asked.visit)
        if isinstance(page, Visit):
            ours, stranger = self._viewer.stored(page), await self._viewer.ask_as_stranger(page)
        elif page == self._login_page:  # a stranger has seen it already. A member may be sent on.
            onward: PageView = {PagePart.STATUS: self._landing} if page != self._landing else {}
            return Witness(page, _MARKED | onward), {}
        else:
            stranger = await self._viewer.ask(page, cookies=False)
            ours = _MARKED | ({PagePart.STATUS: 200} if self._viewer.turns_away(page, stranger) else {})
        return Witness(page, only_in(ours, stranger)), stranger

    def _prove_up_to(self, last: UnprovenReply, witness: Witness, stranger: PageView) -> None:
        """Prove a member's page, all before it, and later replies of its kind that were not turned away."""
        assert isinstance(witness.page, Visit)
        if time.time() - last.arrived_at > _RECENT_SECONDS:
            return
        self._witness = self._witness or witness
        self._stored.remove(witness.page.request)
        self._prove(last.asked_at)
        for later in self._stored.in_order() if PagePart.STATUS in witness.own else ():
            visit = self._journal.visit(later.visit)
            is_other = visit.location is None and visit.status != stranger[PagePart.STATUS]
            if is_other and shape_of(visit.url) == shape_of(witness.page.url):
                self._stored.remove(visit.request)
        self._count = len(self._stored)

    async def _confirm(self, witness: Witness) -> bool:
        """Whether this session is shown what is a member's."""
        view = await self._viewer.ask(witness.page) if witness.own else {}
        return await self._adopt(witness.page, in_both(witness.own, view), view)

    async def _adopt(self, page: Visit | str, own: PageView, whole: PageView) -> bool:
        """Take a page for the witness, unless its `own` part is empty or only an advert that rotates."""
        if own and isinstance(page, Visit) and is_slight(own, whole):
            own = await self._viewer.never_for_strangers(page, own)
        if own and self._witness is None:
            self._witness = Witness(page, own)
        return bool(own)

    async def _finds_lapse(self, doubts: list[Witness], sign_in: Callable[[], Awaitable[None]]) -> bool:
        """Whether a new session is shown something that the old one lacked at its end."""
        for witness in doubts:
            if await self._confirm(witness):
                return True
        # The last pages go first, since the old session was surest at its start and this one is too.
        pages = (self._journal.visit(each.visit) for each in reversed(self._stored.in_order()))
        for number, page in enumerate(filter(self._viewer.can_compare, pages), 1):
            if number % MOST_UNPROVEN == 0:
                await sign_in()
            if await self._shows_more(page):
                return True
        return False

    async def _shows_more(self, page: Visit) -> bool:
        then, now = self._viewer.stored(page), await self._viewer.ask(page)
        if not now:
            return True  # it could not be asked for, so nothing speaks for the old reply
        if PagePart.MARK not in now or not (new := only_in(now, then)):
            return False
        if not (stranger := await self._viewer.ask_as_stranger(page)):
            return bool(in_both(new, await self._viewer.ask(page)))
        # Where a stranger does not see what we saw either, the site itself has changed.
        own = {part: value for part, value in new.items() if stranger.get(part) == then.get(part)}
        return await self._adopt(page, own, now)

    async def _bisect(self) -> None:
        """Prove the replies up to the last page that is found to have been a member's."""
        pages = [each for each in self._stored.in_order() if each.content == ReplyContent.ROWS]
        low, high = 0, len(pages) if self._count >= _WORTH_BISECTING else 0
        while low < high:
            middle = (low + high) // 2
            witness, _ = await self._compare(pages[middle])
            if await self._confirm(witness):
                self._prove(pages[middle].asked_at)
                low = middle + 1
            else:
                high = middle

    def _prove(self, asked_at: float) -> None:
        """Prove the replies that had arrived when a request was sent which found the session alive."""
        self._stored.remove_until(asked_at)
        self._count = len(self._stored)

    def _take_back(self) -> None:
        """Drop every unproven reply, and ask for its page again."""
        if self._allowed == 1:  # no session is that short, so the witness may have changed
            self._witness = None
        self._allowed = max(1, min(self._allowed, self._count, 2 * MOST_UNPROVEN) // 2)
        undone, self._count = self._stored.forget(), 0
        self._progress.done -= len(undone)
        self._progress.failed -= sum(visit.outcome is Outcome.FAILED for visit in undone)
        self._progress.fetched -= len({visit.request for visit in undone if visit.outcome is Outcome.FETCHED})
        for visit in undone:
            if visit.http_request().repeats:  # the site keeps the place, and will not give that page again
                self._journal.listing_of(visit).claim(ASKED_TWICE)
            self._frontier.put_back(self._journal.visit(visit.id))
