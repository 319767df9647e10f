"""Signs in through the site's own form, and notices when the session has lapsed."""

import re
from collections import Counter

from siftwell.base.urls import host_of, origin_of, shape_of
from siftwell.crawl.attempt import Attempt, describe
from siftwell.crawl.politeness.hosts import Hosts
from siftwell.crawl.setup import Setup
from siftwell.document import Document, find_form, read_form
from siftwell.errors import SiftwellError
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.crawl_plan import Login
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.bodies import inert
from siftwell.steps.forms import submission
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.reader import REFRESH_IS_REDIRECT_SECONDS
from siftwell.steps.reading import Reading
from siftwell.steps.request import MAX_REDIRECTS, REDIRECTS, HttpRequest
from siftwell.steps.scope import Scope, absolute

_REFUSALS_OF_ONE_PAGE = 1
_WAY_IN = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|\b(?:o?auth|authorize|sso|expired)\b", re.I)


class Session:
    """What the engine asks of a session. This one is for a site that needs no signing in."""

    async def when_quiet(self) -> None:
        """Called while there is work to do and none under way."""

    def admits(self, under_way: int) -> bool:
        """Whether another visit may start."""
        return True

    def refusal(self, url: str) -> Fault | None:
        return None

    def has_lapsed(self, attempt: Attempt) -> bool:
        return False

    def after(self, attempt: Attempt) -> Fault | None:
        """Called for each attempt. One that has lapsed is made again, unless this gives up on it."""
        return None

    def before_last_round(self) -> None:
        pass


def open_session(setup: Setup, scope: Scope, hosts: Hosts) -> Session:
    return SignIn(setup.crawl.login, setup, scope, hosts) if setup.crawl.login else Session()


class SignIn(Session):
    def __init__(self, login: Login, setup: Setup, scope: Scope, hosts: Hosts) -> None:
        self._login = login
        self._fields = setup.credentials.login
        self._scope = scope
        self._hosts = hosts
        self._encoding = setup.crawl.encoding
        self._start = start = setup.first_start
        self.url = absolute(start, setup.credentials.login_url) or start
        # A site whose start page holds the form has no page that is only for signing in.
        self._login_pages = {self.url} - {start}
        self._gates = {start.partition("?")[0], f"{origin_of(start)}/"}  # where strangers may be sent
        self._always_refused: set[tuple[str, str]] = set()  # URL shapes, each with the gate or status it gave
        self._landing: str | None = None
        self._mark_is_usual = False  # `success` has been seen on more than the page that the form led to
        self._unmarked_shapes: set[str] = set()
        self._refusals: Counter[int] = Counter()
        self._fresh = False  # no page has been asked for since signing in, so the next one goes alone
        self._needed = True

    async def when_quiet(self) -> None:
        """Not sooner, since a late reply to the old session could undo the new one."""
        if not self._needed:
            return
        url, page = await self._open(HttpRequest(self.url))
        element = find_form(page, self._login.form)
        if element is None and not page.select(self._login.success):
            raise self._error(f'the page has no form that matches "{self._login.form}"; set crawl.login.form')
        if element is not None and (form := read_form(page, element)):
            if self._start not in (url, self.url):
                self._login_pages.add(url)
            try:
                request = submission(form, inert(list(self._fields.items())), url, page, self._scope)
            except ValueError as error:
                raise self._error(str(error)) from None
            url, page = await self._open(request, has_credentials=True)
            if not page.select(self._login.success):
                raise self._error(
                    f'the page that answered the form has no "{self._login.success}". '
                    "Check crawl.login.fields and crawl.login.success"
                )
        self._landing = url
        self._needed, self._fresh = False, True

    async def _open(self, first: HttpRequest, *, has_credentials: bool = False) -> tuple[str, Document]:
        def check(request: HttpRequest) -> None:
            if (
                has_credentials
                and (request is first or request.body)
                and not self._may_see_credentials(request.url)
            ):
                raise self._error(
                    f"the form would send the credentials to {origin_of(request.url)}, which is out "
                    "of scope or "
                    "unencrypted. If that host is to be trusted, add it to crawl.hosts"
                )

        last, reply = await self._hosts.errand(first, retries=2, check=check, refresh_in=self._refresh_in)
        if isinstance(reply, Failure) or reply.status >= 400:
            mend = ". Check crawl.login.fields" if has_credentials and last is first else ""
            raise self._error(f"{describe(reply)}{mend}")
        if reply.status in REDIRECTS and reply.location and absolute(last.url, reply.location):
            raise self._error(f"more than {MAX_REDIRECTS} redirects")
        return last.url, self._document(last.url, reply)

    def _refresh_in(self, url: str, reply: Reply) -> str | None:
        page = self._document(url, reply)
        seconds, moved = page.meta_refresh() or (0, None)
        return (
            moved if seconds <= REFRESH_IS_REDIRECT_SECONDS and not page.select(self._login.success) else None
        )

    def _document(self, url: str, reply: Reply) -> Document:
        return Document(reply.body or b"", url=url, content_type=reply.content_type, encoding=self._encoding)

    def admits(self, under_way: int) -> bool:
        return not (self._needed or (self._fresh and under_way))

    def refusal(self, url: str) -> Fault | None:
        return Fault(Cause.LOGIN_PAGE, "the login page") if self._is_login_page(url) else None

    def _may_see_credentials(self, url: str) -> bool:
        downgraded = self.url.startswith("https:") and url.startswith("http:")
        return not downgraded and (self._scope.has_host(url) or host_of(url) == host_of(self.url))

    def _error(self, why: str) -> SiftwellError:
        return SiftwellError(f"could not sign in at {self._login.url}: {why}.")

    def _is_login_page(self, url: str) -> bool:
        return url in self._login_pages or url.partition("?")[0] in self._login_pages

    def has_lapsed(self, attempt: Attempt) -> bool:
        reply, reading, visit = attempt.reply, attempt.reading, attempt.visit
        if isinstance(reply, Failure) or attempt.replayed or visit.step == SITEMAP:
            return False
        moved = reading.refresh if reading else reply.status in REDIRECTS and reply.location
        target = (moved and absolute(visit.url, moved)) or ""
        if reply.status == 401 or self._is_login_page(target):
            return True
        address = target.partition("?")[0]
        if reply.status == 403 or (target and self._may_be_gate(visit.url, target)):
            return self._is_new_refusal((shape_of(visit.url), address or "403"))
        if reading is None or moved:
            return False
        lapsed = self._is_for_strangers(visit.url, reply, reading)
        if lapsed and visit.hops:
            self._gates.add(visit.url.partition("?")[0])
        return lapsed

    def _may_be_gate(self, url: str, target: str) -> bool:
        return target.partition("?")[0] in self._gates or bool(
            _WAY_IN.search(target) and not _WAY_IN.search(url)
        )

    def _is_new_refusal(self, refusal: tuple[str, str]) -> bool:
        """A refusal that comes straight after signing in has some other cause than the session."""
        if self._fresh:
            self._always_refused.add(refusal)
        return refusal not in self._always_refused

    def before_last_round(self) -> None:
        """A lapse may have hidden among the refusals that were taken as they came."""
        self._needed |= bool(self._always_refused)

    def _is_for_strangers(self, url: str, reply: Reply, reading: Reading) -> bool:
        if reading.shows_signed_in:
            self._mark_is_usual |= url != self._landing
            return False
        if reading.shows_login_form:
            return True
        # Some sites show a stranger the same page with less on it. But a page that lacks the mark
        # straight after signing in is of a kind that never has it.
        if self._fresh:
            self._unmarked_shapes.add(shape_of(url))
        is_html = "html" in (reply.content_type or "")
        return is_html and self._mark_is_usual and shape_of(url) not in self._unmarked_shapes

    def after(self, attempt: Attempt) -> Fault | None:
        """Asks for a new sign-in, unless this page keeps being turned away straight after one."""
        was_fresh, self._fresh = self._fresh, self._fresh and attempt.replayed
        if not attempt.lapsed:
            return None
        self._refusals[attempt.visit.id] += was_fresh
        if self._refusals[attempt.visit.id] > _REFUSALS_OF_ONE_PAGE:
            return Fault(Cause.LOCKED_OUT, "it asks to sign in, even when signed in")
        self._needed = True
        return None
