"""What each request carries: headers, cookies and a proxy, and which hosts may see them."""

from collections.abc import Sequence
from functools import cached_property
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

from aiohttp import CookieJar
from yarl import URL

from siftwell import __version__
from siftwell.base.urls import host_of, origin_of, without_port
from siftwell.crawl.session.credentials import Credentials, checked_proxy
from siftwell.crawl.visit import SITEMAP_BYTES
from siftwell.fetch.addresses import is_private, resolves_private
from siftwell.fetch.messages import Reply, Request
from siftwell.recipe.crawl_plan import Crawl
from siftwell.steps.paging import post_body
from siftwell.steps.scope import Scope
from siftwell.store.journal import Journal
from siftwell.store.model import Cookie, Kept, Role, Task

USER_AGENT = f"siftwell/{__version__}"


class Client:
    def __init__(
        self, crawl: Crawl, credentials: Credentials, scope: Scope, journal: Journal, *, reads_data: bool
    ) -> None:
        """`reads_data`: whether replies other than HTML are pages too."""
        self._crawl = crawl
        self._credentials = credentials
        self._scope = scope
        self._journal = journal
        self._reads_data = reads_data
        self._proxies = {} if credentials.proxy else getproxies()
        self._routes: dict[str, tuple[dict[str, str], str | None, bool]] = {}
        self._private_starts: frozenset[str] = frozenset()
        self._guarded = True
        self.has_cookies = False
        self.user_agent = credentials.headers.get("User-Agent", USER_AGENT)

    async def prepare(self, start: str, start_hosts: frozenset[str]) -> None:
        """Restore the cookies, and learn whether the crawl starts on the public web."""
        for url, header in self._journal.cookies():
            self._remember(url, [header])
        self._private_starts = frozenset(host for host in start_hosts if is_private(without_port(host)))
        name = without_port(start.split("/", 3)[2])
        self._guarded = not (is_private(name) if self._proxy_for(start) else await resolves_private(name))

    def request(self, url: str, *, any_type: bool = True) -> Request:
        origin = origin_of(url)
        if origin not in self._routes:
            self._routes[origin] = self._route(url)
        common, proxy, public_only = self._routes[origin]
        headers = common.copy()
        if self.has_cookies and (cookies := self._cookies_for(url)):
            # A cookie that the site has set since replaces the recipe's one of that name.
            given = dict(
                pair.strip().partition("=")[::2] for pair in headers.get("Cookie", "").split(";") if pair
            )
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in (given | cookies).items())
        crawl = self._crawl
        return Request(
            url.partition("#")[0], headers, crawl.timeout, crawl.max_body, None, proxy, public_only, any_type
        )

    def request_for(self, task: Task, kept: Kept | None, spelled: str | None = None) -> Request:
        """`spelled` is the URL as a redirect wrote it, ignored parameters and all."""
        request = self.request(
            spelled or task.url, any_type=self._reads_data or bool(task.roles & Role.SITEMAP)
        )
        if task.roles & Role.SITEMAP:
            request.max_body = max(request.max_body, SITEMAP_BYTES)
        if task.roles & Role.POST and self._crawl.post:
            request.body, content_type = post_body(task.url, self._crawl.post, self._crawl.paginate)
            request.headers.setdefault("Content-Type", content_type)
        elif kept and kept.body is not None:
            if kept.etag:
                request.headers["If-None-Match"] = kept.etag
            elif kept.last_modified:
                request.headers["If-Modified-Since"] = kept.last_modified
        return request

    def _route(self, url: str) -> tuple[dict[str, str], str | None, bool]:
        headers = {"User-Agent": USER_AGENT, "Accept": "*/*"}
        host = host_of(url)
        if host in self._credentials.basic:
            headers["Authorization"] = self._credentials.basic[host]
        if self._scope.has_host(url):
            headers |= self._credentials.headers
        # Headers copied from a browser offer Brotli, which could not be unpacked, and a length of their own.
        if headers.get("Accept-Encoding") != "identity":
            headers["Accept-Encoding"] = "gzip, deflate"
        headers.pop("Content-Length", None)
        if len(self._routes) > 500:  # an idle connection to each of so many hosts would use up the file limit
            headers["Connection"] = "close"
        return headers, self._proxy_for(url), self._guarded and host not in self._private_starts

    def _proxy_for(self, url: str) -> str | None:
        scheme, _, host = origin_of(url).partition("://")
        ambient = self._proxies.get(scheme) or self._proxies.get("all")
        if ambient and not proxy_bypass(host):
            return checked_proxy(ambient, f"the environment's {scheme}_proxy")
        return self._credentials.proxy

    def take_cookies(self, url: str, reply: Reply) -> None:
        self._remember(url, reply.set_cookies)
        for header in reply.set_cookies:
            if header.isprintable() and not any(
                secret in unquote(header) for secret in self._credentials.secrets
            ):
                self._journal.keep_cookie(Cookie(url.partition("?")[0], header))

    @cached_property
    def _jar(self) -> CookieJar:
        return CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" only means that IP hosts get cookies too

    def _remember(self, url: str, headers: Sequence[str]) -> None:
        self._jar.update_cookies_from_headers(headers, URL(url, encoded=True))
        self.has_cookies = True

    def _cookies_for(self, url: str) -> dict[str, str]:
        cookies = self._jar.filter_cookies(URL(url, encoded=True))
        return {name: morsel.coded_value for name, morsel in cookies.items()}
