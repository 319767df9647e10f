"""Cookies on their way between the engine's jar and a browser profile."""

from contextlib import suppress
from email.utils import formatdate
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Cookie


async def load_cookies(context: "BrowserContext", url: str, header: str) -> list["Cookie"]:
    """Give the URL's host the cookies of a Cookie header, and say what the profile then holds."""
    from playwright.async_api import Error

    parts = urlsplit(url)
    for pair in filter(str.strip, header.split(";")):
        name, _, value = pair.strip().partition("=")
        with suppress(Error):  # one that no browser would have kept
            await context.add_cookies(
                [{"name": name, "value": value, "url": f"{parts.scheme}://{parts.netloc}/"}]
            )
    return await context.cookies() if header else []


async def gained_cookies(context: "BrowserContext", url: str, loaded: list["Cookie"]) -> tuple[str, ...]:
    """What has changed for the URL's host, as Set-Cookie headers."""
    host = urlsplit(url).hostname or ""
    now = [cookie for cookie in await context.cookies() if _belongs(cookie["domain"], host)]
    names = {cookie["name"] for cookie in now}
    removed = [f"{cookie['name']}=; Path=/; Max-Age=0" for cookie in loaded if cookie["name"] not in names]
    return (*removed, *(_set_cookie(cookie) for cookie in now if cookie not in loaded))


def _belongs(domain: str, host: str) -> bool:
    return f".{host}".endswith(domain) if domain.startswith(".") else domain.strip("[]") == host


def _set_cookie(cookie: "Cookie") -> str:
    parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie['path']}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain'][1:]}")
    if cookie["expires"] > 0:
        parts.append(f"Expires={formatdate(cookie['expires'], usegmt=True)}")
    if cookie["secure"]:
        parts.append("Secure")
    return "; ".join(parts)
