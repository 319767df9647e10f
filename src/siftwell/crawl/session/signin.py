"""Signs in through the site's own form, and notices when the session has lapsed.

A reply that looks like a refusal is asked for again after a new sign-in. If it comes again straight after
that, it is the real answer for URLs of its shape. Every other reply without the `success` mark is recorded,
and stays unproven until the session is shown to have outlasted it: see proofs.py.
"""

import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import unquote

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import host_of, origin_of, shape_of
from siftwell.crawl.attempt import Attempt, describe, is_transient
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.politeness.hosts import Hosts
from siftwell.crawl.session.base import Session
from siftwell.crawl.session.client import Client
from siftwell.crawl.session.proofs import Proofs
from siftwell.crawl.session.views import PageViewer
from siftwell.crawl.setup import Setup
from siftwell.crawl.visitors import Visitor
from siftwell.document import Document, find_form, read_form
from siftwell.document.page import refresh_of
from siftwell.errors import SiftwellError
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.bodies import inert
from siftwell.steps.forms import submission
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.reader import REFRESH_IS_REDIRECT_SECONDS
from siftwell.steps.reading import Reading
from siftwell.steps.request import MAX_REDIRECTS, REDIRECTS, HttpRequest
from siftwell.steps.scope import absolute
from siftwell.store.journal import Journal

_REFUSALS_OF_ONE_PAGE = 1
_TEMPORARY = (302, 303, 307)
_WAY_IN = lazy_regex(r"log[-_]?[io]n|sign[-_]?[io]n|\b(?:o?auth|authorize|sso|expired)\b", re.I)


class SignIn(Session):
    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        visitor: Visitor,
        client: Client,
        hosts: Hosts,
        frontier: Frontier,
    ) -> None:
        assert setup.crawl.login
        viewer = PageViewer(setup.recipe, journal.state, visitor.reader, client, hosts, self._is_way_in)
        self._proofs = Proofs(journal, frontier, visitor.progress, viewer, is_live=not setup.recipe.records)
        self._login = setup.crawl.login
        self._fields = setup.credentials.login
        self._scope = setup.scope(journal)
        self._hosts = hosts
        self._encoding = setup.crawl.encoding
        self._start = start = setup.first_start
        self.url = absolute(start, setup.credentials.login_url) or start
        # A site whose start page holds the form has no page that is only for signing in.
        self._login_pages = {self.url} - {start}
        self._gates = {start.partition("?")[0], f"{origin_of(start)}/"}  # where strangers may be sent
        self._always_refused: set[tuple[str, str]] = set()  # URL shapes, each with the gate or status it gave
        self._landing: str | None = None  # where the sign-in led, if a GET can ask for that again
        self._unmarked_form: str | None = None  # the login page, if a stranger saw no mark on it
        self._mark_is_usual = False  # `success` has been seen on more than the page that the form led to
        self._unmarked_shapes: set[str] = set()
        self._refusals: Counter[int] = Counter()
        self._fresh = False  # no page has been asked for since signing in, so the next one goes alone
        self._first: Attempt | None = None  # the first attempt since signing in
        self._needs_sign_in = True  # a sign-in is due

    async def when_quiet(self, has_work: Callable[[], bool]) -> None:
        """Check the session and sign in. Both wait for quiet, as a late reply could undo a new session."""
        is_ending = not has_work() and not self._hosts.closed_hosts
        if self._proofs and (self._needs_sign_in or self._proofs.are_due or is_ending):
            holds = await self._proofs.check(self._sign_in)
            self._needs_sign_in |= not holds
        if self._needs_sign_in and has_work():
            await self._sign_in()
            # A query may hold a code that signs us in, and the state file is to hold no login field.
            is_secret = any(
                each and each in unquote(self._landing or "") for each in ("?", *self._fields.values())
            )
            self._proofs.begin(self._landing, self._unmarked_form, may_store=not is_secret)

    async def _sign_in(self) -> None:
        last, page = await self._open(HttpRequest(self.url))
        url = last.url
        element = find_form(page, self._login.form)
        if element is None and not page.select(self._login.success):
            raise self._error(f'the page has no form that matches "{self._login.form}"; set crawl.login.form')
        if element is not None and (form := read_form(page, element)):
            if self._start not in (url, self.url):
                self._login_pages.add(url)
            self._unmarked_form = None if page.select(self._login.success) else url
            try:
                request = submission(form, inert(list(self._fields.items())), url, page, self._scope)
            except ValueError as error:
                raise self._error(str(error)) from None
            last, page = await self._open(request, has_credentials=True)
            if not page.select(self._login.success):
                raise self._error(
                    f'the page that answered the form has no "{self._login.success}". '
                    "Check crawl.login.fields and crawl.login.success"
                )
        self._landing = last.url if last.method == "GET" else None
        self._needs_sign_in, self._fresh = False, True

    async def _open(
        self, first: HttpRequest, *, has_credentials: bool = False
    ) -> tuple[HttpRequest, Document]:
        def check(request: HttpRequest) -> None:
            if (
                has_credentials
                and (request is first or request.body)
                and not self._may_see_credentials(request.url)
            ):
                raise self._error(
                    f"the form would send the credentials to {origin_of(request.url)}, which is out "
                    "of scope or unencrypted. If that host is to be trusted, add it to crawl.hosts"
                )

        last, reply = await self._hosts.errand(first, retries=2, check=check, refresh_in=self._refresh_in)
        if isinstance(reply, Failure) or reply.status >= 400:
            mend = ". Check crawl.login.fields" if has_credentials and last is first else ""
            raise self._error(f"{describe(reply)}{mend}")
        if reply.status in REDIRECTS and reply.location and absolute(last.url, reply.location):
            raise self._error(f"more than {MAX_REDIRECTS} redirects")
        return last, self._document(last.url, reply)

    def _refresh_in(self, url: str, reply: Reply) -> str | None:
        page = self._document(url, reply)
        seconds, moved = refresh_of(reply.refresh) or page.meta_refresh() or (0, None)
        return (
            moved if seconds <= REFRESH_IS_REDIRECT_SECONDS and not page.select(self._login.success) else None
        )

    def _document(self, url: str, reply: Reply) -> Document:
        return Document(reply.body or b"", url=url, content_type=reply.content_type, encoding=self._encoding)

    def admits(self, under_way: int) -> bool:
        is_alone = self._fresh or self._proofs.holds_back(under_way)
        return not (self._needs_sign_in or self._proofs.are_due or (is_alone and under_way))

    def refusal(self, url: str) -> Fault | None:
        return Fault(Cause.LOGIN_PAGE, "the login page") if self._is_login_page(url) else None

    def _may_see_credentials(self, url: str) -> bool:
        downgraded = self.url.startswith("https:") and url.startswith("http:")
        return not downgraded and (self._scope.is_trusted(url) or host_of(url) == host_of(self.url))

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
        if target and host_of(target) != visit.host and (reading or reply.status in _TEMPORARY):
            return self._is_new_refusal(attempt, "another host")
        if reply.status == 403 or (target and self._may_be_gate(visit.url, target)):
            return self._is_new_refusal(attempt, target.partition("?")[0] or "403")
        if reading is None or moved:
            return False
        lapsed = self._is_for_strangers(visit.url, reply, reading)
        if lapsed and visit.hops:
            self._gates.add(visit.url.partition("?")[0])
        return lapsed

    def _is_way_in(self, url: str, target: str) -> bool:
        return (
            self._is_login_page(target) or host_of(target) != host_of(url) or self._may_be_gate(url, target)
        )

    def _may_be_gate(self, url: str, target: str) -> bool:
        return target.partition("?")[0] in self._gates or bool(
            _WAY_IN.search(target) and not _WAY_IN.search(url)
        )

    def _is_new_refusal(self, attempt: Attempt, kind: str) -> bool:
        """Whether a sign-in may mend a refusal. Not if URLs of its shape got it straight after one."""
        refusal = shape_of(attempt.visit.url), kind
        if self._fresh or attempt is self._first:
            self._always_refused.add(refusal)
        return refusal not in self._always_refused

    def suspect(self, attempt: Attempt) -> bool:
        if attempt.replayed or (attempt.reading and attempt.reading.shows_signed_in):
            return False
        is_new = self._is_new_refusal(attempt, "unlike its peers")
        self._needs_sign_in |= is_new
        return is_new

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
        if was_fresh:
            self._first = attempt
        if not attempt.lapsed:
            self._weigh(attempt, was_fresh)
            return None
        self._refusals[attempt.visit.id] += was_fresh
        if self._refusals[attempt.visit.id] > _REFUSALS_OF_ONE_PAGE:
            return Fault(Cause.LOCKED_OUT, "it asks to sign in, even when signed in")
        self._needs_sign_in = True
        return None

    def _weigh(self, attempt: Attempt, is_fresh: bool) -> None:
        """Record whether a reply shows that the session holds, or must wait for a later one to show that."""
        reply, reading = attempt.reply, attempt.reading
        if attempt.replayed or isinstance(reply, Failure) or is_transient(reply, attempt.policy):
            return
        if attempt.visit.step != SITEMAP:
            is_marked = self._mark_is_usual and bool(reading and reading.shows_signed_in)
            self._proofs.add(attempt, is_fresh=is_fresh, is_marked=is_marked)
