"""What each request carries: headers, cookies, secrets and a proxy, and which hosts may see them."""

from urllib.parse import unquote

from msgspec.structs import replace

from siftwell import __version__
from siftwell.base.urls import host_of, origin_of, without_port
from siftwell.crawl.session.proxies import ambient_proxy
from siftwell.crawl.setup import Setup
from siftwell.fetch.addresses import is_private, resolves_private
from siftwell.fetch.cookies import CookieJar, HttpCookie
from siftwell.fetch.messages import Outgoing, Reply
from siftwell.fetch.policy import Policy
from siftwell.recipe.step_tree import StepTree
from siftwell.recipe.steps import CRAWL, SITEMAP, Step, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.firsts import written_origins
from siftwell.steps.making import CREDENTIAL_NAME, is_withheld
from siftwell.steps.reader import SITEMAP_BYTES
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal
from siftwell.store.model import Cookie, Kept, Visit

USER_AGENT = f"siftwell/{__version__}"


def _is_public(header: tuple[str, str]) -> bool:
    return not (CREDENTIAL_NAME.search(header[0]) or "${" in header[1])


def _own_hosts(step: Step, tree: StepTree) -> set[str]:
    """The host that a step's URL spells out or, if there is none, that of its parent's step."""
    origins = written_origins([step.origin.url] if step.origin else [])
    if not origins and step.parent:
        return _own_hosts(tree[step.asked_on], tree)
    return {origin.partition("//")[2] for origin in origins}


class Client:
    def __init__(self, setup: Setup, scope: Scope, journal: Journal) -> None:
        self._setup = setup
        self._crawl = setup.crawl
        self._credentials = credentials = setup.credentials
        self._scope = scope
        self._state = HostState(journal)
        self._routes: dict[str, tuple[dict[str, str], str | None, bool]] = {}
        self._policies: dict[tuple[str, Way, bool], Policy] = {}
        self._withheld = {
            step.name: {name.title(): text for name, text in step.headers.items() if is_withheld(name, text)}
            for step in setup.recipe.steps.steps.values()
        }
        tree = setup.recipe.steps
        self._own_hosts = {name: _own_hosts(step, tree) for name, step in tree.steps.items()}
        self._private_starts: frozenset[str] = frozenset()
        self._starts_public = True
        self.jar = CookieJar()
        self.has_cookies = False
        self.user_agent = credentials.headers.get("User-Agent", USER_AGENT)

    async def prepare(self) -> None:
        """Restore the cookies, and learn whether the crawl starts on the public web."""
        for url, header in self._state.cookies():
            self.jar.restore(url, header)
            self.has_cookies = True
        hosts = (origin.partition("//")[2] for origin in self._scope.origins)
        self._private_starts = frozenset(host for host in hosts if is_private(without_port(host)))
        start = self._setup.first_start
        name = without_port(start.split("/", 3)[2])
        self._starts_public = not (
            is_private(name) if self._proxy_for(start) else await resolves_private(name)
        )

    def policy(self, visit: Visit) -> Policy:
        key = visit.step, visit.way, self._is_public_only(visit.host)
        if key not in self._policies:
            crawl, is_sitemap = self._crawl, visit.step == SITEMAP
            max_body = max(crawl.max_body, SITEMAP_BYTES * is_sitemap)
            accepted = () if is_sitemap else crawl.accept_status
            if StepKind.of(visit.step) is StepKind.FILE:
                max_body, accepted = crawl.max_file, ()
            self._policies[key] = Policy(crawl.timeout, max_body, key[2], self._setup.wanted(visit), accepted)
        return self._policies[key]

    def _is_public_only(self, host: str) -> bool:
        return self._starts_public and host not in self._private_starts

    def for_errand(self, request: HttpRequest, least_body: int) -> Outgoing:
        """A request that is no step's, as for robots.txt. Its limit on the body is at least `least_body`."""
        max_body = max(self._crawl.max_body, least_body)
        return self._outgoing(
            request, Policy(self._crawl.timeout, max_body, self._is_public_only(host_of(request.url)))
        )

    def for_visit(
        self, visit: Visit, request: HttpRequest, policy: Policy, kept: Kept | None, spelled: str | None
    ) -> Outgoing:
        """The request of a visit. `spelled` is its URL as a redirect wrote it, ignored parameters and all."""
        if withheld := self._withheld.get(visit.step):
            request = replace(request, headers=(*request.headers, *withheld.items()))
        if request.headers and not self._may_see_credentials(visit.step, request.url):
            request = replace(request, headers=tuple(filter(_is_public, request.headers)))
        outgoing = self._outgoing(replace(request, url=spelled) if spelled else request, policy)
        headers = outgoing.headers
        if request.method != "GET":
            own_type = self._credentials.headers.get("Content-Type")
            if own_type and visit.step == CRAWL and self._crawl.post:
                headers["Content-Type"] = own_type
            return outgoing
        if self._setup.folder and StepKind.of(visit.step) is StepKind.FILE:
            outgoing.destination = self._setup.folder.destination(visit.url)
            headers["Accept-Encoding"] = "identity"
        outgoing.render = visit.step != SITEMAP and not outgoing.destination
        if self._crawl.browser and outgoing.render:
            outgoing.cookies = self._cookies_for_browser(outgoing.url)
            if headers.get("Authorization") in self._credentials.basic.values():
                outgoing.host_only_headers = ("authorization",)
        if kept and kept.ending.body is not None:
            if kept.ending.etag:
                headers["If-None-Match"] = kept.ending.etag
            elif kept.ending.last_modified:
                headers["If-Modified-Since"] = kept.ending.last_modified
        return outgoing

    def _may_see_credentials(self, step: str, url: str) -> bool:
        """Whether a URL gets a step's secret headers. A link or a redirect may have left its host."""
        return self._scope.is_trusted(url) or host_of(url) in self._own_hosts.get(step, ())

    def _cookies_for_browser(self, url: str) -> tuple[HttpCookie, ...]:
        """The cookies for any path of the page's host, and for the crawl's other hosts."""
        others = (cookie for cookie in self.jar if self._scope.is_trusted(f"https://{cookie.domain}/"))
        return tuple(dict.fromkeys((*self.jar.for_host(url), *others)))

    def _outgoing(self, stored: HttpRequest, policy: Policy) -> Outgoing:
        request = self._scope.secrets.revealed(stored)
        url = request.url
        origin = origin_of(url)
        if origin not in self._routes:
            self._routes[origin] = self._route(url)
        common, proxy, is_downgrade = self._routes[origin]
        headers = common.copy()
        own = zip(request.headers, stored.headers, strict=True) if stored.headers else ()
        for (name, value), (_, written) in own:
            is_secret = value != written or CREDENTIAL_NAME.search(name)
            if not (is_downgrade and is_secret) and name not in ("Accept-Encoding", "Content-Length"):
                headers[name] = value
        if self.has_cookies and (cookies := self.jar.for_url(url)):
            # A cookie that the site has set since replaces the recipe's one of that name.
            names = {"", *(cookie.name for cookie in cookies)}
            given = map(str.strip, headers.get("Cookie", "").split(";"))
            pairs = [pair for pair in given if pair.partition("=")[0] not in names]
            headers["Cookie"] = "; ".join(pairs + [f"{cookie.name}={cookie.value}" for cookie in cookies])
        return Outgoing(url, headers, policy, request.method, request.body, proxy)

    def _route(self, url: str) -> tuple[dict[str, str], str | None, bool]:
        """The headers of every request to an origin, its proxy, and whether it is http on an https site."""
        headers = {"User-Agent": USER_AGENT, "Accept": "*/*"}
        credentials = self._credentials
        if basic := credentials.basic.get(host_of(url)):
            headers["Authorization"] = basic
        if self._scope.has_host(url):
            headers |= credentials.headers
        is_downgrade = self._scope.is_downgrade(url)
        if is_downgrade or not self._scope.is_trusted(url):
            private = credentials.private_headers.union(filter(CREDENTIAL_NAME.search, headers))
            headers = {name: value for name, value in headers.items() if name not in private}
        # Headers copied from a browser offer codings that could not be unpacked, and a length of their own.
        if headers.get("Accept-Encoding") != "identity":
            headers["Accept-Encoding"] = "gzip, deflate"
        headers.pop("Content-Length", None)
        return headers, self._proxy_for(url), is_downgrade

    def _proxy_for(self, url: str) -> str | None:
        return self._credentials.proxy or ambient_proxy(url)

    def take_cookies(self, url: str, reply: Reply) -> None:
        """Put a reply's cookies into the jar, and store those that repeat no secret."""
        self.has_cookies = True
        secrets = *self._credentials.secrets, *self._scope.secrets.telling
        for line in reply.set_cookies:
            if (cookie := self.jar.take(url, line)) is None:
                continue
            stored = cookie.stored()
            if not any(secret in text for text in (line, unquote(line), stored) for secret in secrets):
                self._state.keep_cookie(Cookie(f"{origin_of(url)}/", stored))
