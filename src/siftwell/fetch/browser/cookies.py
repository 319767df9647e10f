"""Cookies on their way between the crawl's jar and a tab's profile."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from siftwell.base.urls import host_of, without_port
from siftwell.fetch.cookies import HttpCookie
from siftwell.fetch.messages import Outgoing

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext


async def load_cookies(context: "BrowserContext", request: Outgoing) -> list[HttpCookie]:
    """Give an empty profile the jar's cookies and the recipe's own, and say what it then holds."""
    from playwright.async_api import Error

    host, is_secure = without_port(host_of(request.url)), urlsplit(request.url).scheme == "https"
    pairs = (pair.strip().partition("=")[::2] for pair in request.headers.get("Cookie", "").split(";"))
    in_jar = {(cookie.name, cookie.value) for cookie in request.cookies}
    own = [HttpCookie(*pair, host, "/", secure=is_secure) for pair in pairs if pair[0] and pair not in in_jar]
    if not (cookies := [_for_browser(cookie) for cookie in (*own, *request.cookies)]):
        return []
    try:
        await context.add_cookies(cookies)
    except Error:  # one that no browser would have kept spoils the lot
        for cookie in cookies:
            with suppress(Error):
                await context.add_cookies([cookie])
    return await _held(context)


async def gained_cookies(context: "BrowserContext", url: str, loaded: list[HttpCookie]) -> tuple[str, ...]:
    """What has changed for the URL's host, as Set-Cookie lines."""
    host, now = without_port(host_of(url)), await _held(context)
    removed = [replace(cookie, value="", expires=0) for cookie in loaded if cookie not in now]
    changed = {
        (cookie.name, cookie.domain, cookie.path, cookie.host_only): cookie
        for cookie in (*removed, *(cookie for cookie in now if cookie not in loaded))
        if host == cookie.domain or (not cookie.host_only and host.endswith(f".{cookie.domain}"))
    }
    return tuple(cookie.line() for cookie in changed.values())


def _for_browser(cookie: HttpCookie) -> Any:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain if cookie.host_only else f".{cookie.domain}",
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
        "expires": cookie.expires or -1,
    }


async def _held(context: "BrowserContext") -> list[HttpCookie]:
    return [
        HttpCookie(
            each["name"],
            each["value"],
            each["domain"].removeprefix("."),
            each["path"],
            host_only=not each["domain"].startswith("."),
            secure=each["secure"],
            http_only=each["httpOnly"],
            expires=each["expires"] if each["expires"] > 0 else None,
        )
        for each in await context.cookies()
    ]
