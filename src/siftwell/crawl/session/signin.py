"""Signs in through the site's own form, and notices when the session has lapsed."""

import re
from collections import Counter
from urllib.parse import urlencode

from siftwell.base.urls import host_of, origin_of, shape_of
from siftwell.crawl.politeness.hosts import Manners
from siftwell.crawl.reader import REFRESH_IS_REDIRECT_SECONDS
from siftwell.crawl.recorder import REDIRECTS, describe
from siftwell.crawl.session.client import Client
from siftwell.crawl.session.credentials import Credentials
from siftwell.crawl.visit import Reading, Visit
from siftwell.document import Document, read_form
from siftwell.errors import SiftwellError
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.crawl_plan import Login
from siftwell.steps.scope import Scope, absolute
from siftwell.store.model import Role
from siftwell.store.stored_run import MAX_REDIRECTS

_REFUSALS_OF_ONE_PAGE = 1
_WAY_IN = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|\b(?:o?auth|authorize|sso|expired)\b", re.I)


class SignIn:
    def __init__(
        self,
        login: Login,
        credentials: Credentials,
        start: str,
        scope: Scope,
        client: Client,
        manners: Manners,
    ) -> None:
        self._login = login
        self._fields = credentials.login
        self._scope = scope
        self._client = client
        self._manners = manners
        self.url = absolute(start, credentials.login_url) or start
        self._start = start
        # A site whose start page holds the form has no page that is only for signing in.
        self._login_pages = {self.url} - {start}
        self._gates = {start.partition("?")[0], f"{origin_of(start)}/"}  # where strangers may be sent
        self._always_refused: set[tuple[str, str]] = set()  # URL shapes, each with the gate or status it gave
        self._landing: str | None = None
        self._mark_is_usual = False  # `success` has been seen on more than the page that the form led to
        self._unmarked_shapes: set[str] = set()
        self._refusals: Counter[int] = Counter()
        self.fresh = False  # no page has been asked for since signing in, so the next one goes alone
        self.needed = True

    async def sign_in(self) -> None:
        url, page = await self._open(self.url)
        form = read_form(page, self._login.form)
        if form is None and not page.select(self._login.success):
            raise self._error(f'the page has no form that matches "{self._login.form}"; set crawl.login.form')
        if form is not None:
            if self._start not in (url, self.url):
                self._login_pages.add(url)
            action = absolute(page.base_url or url, form.action or url) or url
            sent = [pair for pair in form.fields if pair[0] not in self._fields] + list(self._fields.items())
            encoded = urlencode(sent, encoding=page.encoding or "utf-8", errors="xmlcharrefreplace")
            if form.method.upper() == "POST":
                url, page = await self._open(action, encoded.encode(), referrer=url)
            else:
                url, page = await self._open(
                    f"{action.partition('?')[0]}?{encoded}", referrer=url, secret=True
                )
            if not page.select(self._login.success):
                raise self._error(
                    f'the page that answered the form has no "{self._login.success}". '
                    "Check crawl.login.fields and crawl.login.success"
                )
        self._landing = url
        self.needed, self.fresh = False, True

    async def _open(
        self, url: str, body: bytes | None = None, *, referrer: str | None = None, secret: bool = False
    ) -> tuple[str, Document]:
        for _ in range(MAX_REDIRECTS + 1):
            if (body or secret) and not self._may_see_credentials(url):
                raise self._error(
                    f"the form would send the credentials to {origin_of(url)}, which is out of scope or "
                    "unencrypted. If that host is to be trusted, add it to crawl.hosts"
                )
            request = self._client.request(url)
            if referrer and not secret and origin_of(referrer) == origin_of(url):
                request.headers |= {"Referer": referrer, "Origin": origin_of(referrer)}
            if body is not None:
                request.body = body
                request.headers["Content-Type"] = "application/x-www-form-urlencoded"
            reply = await self._manners.errand(request, retries=0 if body else 2)
            if isinstance(reply, Failure) or reply.status >= 400:
                mend = ". Check crawl.login.fields" if body or secret else ""
                raise self._error(f"{describe(reply)}{mend}")
            page = Document(reply.body or b"", url=url, content_type=reply.content_type)
            seconds, moved = (
                (0, reply.location) if reply.status in REDIRECTS else page.meta_refresh() or (0, None)
            )
            target = absolute(url, moved) if moved and seconds <= REFRESH_IS_REDIRECT_SECONDS else None
            if target is None or (reply.status == 200 and page.select(self._login.success)):
                return url, page
            url, body, secret = target, body if reply.status in (307, 308) else None, False
        raise self._error(f"more than {MAX_REDIRECTS} redirects")

    def _may_see_credentials(self, url: str) -> bool:
        downgraded = self.url.startswith("https:") and url.startswith("http:")
        return not downgraded and (self._scope.has_host(url) or host_of(url) == host_of(self.url))

    def _error(self, why: str) -> SiftwellError:
        return SiftwellError(f"could not sign in at {self._login.url}: {why}.")

    def is_login_page(self, url: str) -> bool:
        return url in self._login_pages or url.partition("?")[0] in self._login_pages

    def has_lapsed(self, visit: Visit) -> bool:
        reply, reading, task = visit.reply, visit.reading, visit.task
        if isinstance(reply, Failure) or visit.replayed or task.roles & Role.SITEMAP:
            return False
        moved = reading.refresh if reading else reply.status in REDIRECTS and reply.location
        target = (moved and absolute(task.url, moved)) or ""
        if reply.status == 401 or self.is_login_page(target):
            return True
        address = target.partition("?")[0]
        if reply.status == 403 or (target and self._may_be_gate(task.url, target)):
            return self._is_new_refusal((shape_of(task.url), address or "403"))
        if reading is None or moved:
            return False
        lapsed = self._is_for_strangers(task.url, reply, reading)
        if lapsed and task.hops:
            self._gates.add(task.url.partition("?")[0])
        return lapsed

    def _may_be_gate(self, url: str, target: str) -> bool:
        return target.partition("?")[0] in self._gates or bool(
            _WAY_IN.search(target) and not _WAY_IN.search(url)
        )

    def _is_new_refusal(self, refusal: tuple[str, str]) -> bool:
        """A refusal that comes straight after signing in has some other cause than the session."""
        if self.fresh:
            self._always_refused.add(refusal)
        return refusal not in self._always_refused

    def before_last_retry(self) -> None:
        """A lapse may have hidden among the refusals that were taken as they came."""
        self.needed |= bool(self._always_refused)

    def _is_for_strangers(self, url: str, reply: Reply, reading: Reading) -> bool:
        if reading.shows_signed_in:
            self._mark_is_usual |= url != self._landing
            return False
        if reading.shows_login_form:
            return True
        # Some sites show a stranger the same page with less on it. But a page that lacks the mark
        # straight after signing in is of a kind that never has it.
        if self.fresh:
            self._unmarked_shapes.add(shape_of(url))
        is_html = "html" in (reply.content_type or "")
        return is_html and self._mark_is_usual and shape_of(url) not in self._unmarked_shapes

    def may_try_again(self, visit: Visit) -> bool:
        """Ask for a new sign-in, unless this page keeps being turned away straight after one."""
        self._refusals[visit.task.id] += self.fresh
        if self._refusals[visit.task.id] > _REFUSALS_OF_ONE_PAGE:
            return False
        self.needed = True
        return True
