"""A cookie jar by RFC 6265.

A cookie is known by its name, domain and path. `Set-Cookie: id=7` from `shop.example/a/b` goes back to that
host alone, under `/a`. With `Domain=shop.example` it goes to the hosts below too, but a domain that anyone
can register under, such as `co.uk`, is refused. Bytes that are not UTF-8 are held as lone surrogates, and
go back as they came.
"""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import HEADER_CONTROL, PRINTABLE_ASCII, without_port

MAX_COOKIE_BYTES = 4096
MAX_COOKIES_OF_DOMAIN = 180
_LONGEST_LIFE = 400 * 24 * 3600
_BLANK = " \t"
_ADDRESS = lazy_regex(r"[0-9.]+|\[.*\]")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_TOKEN = lazy_regex(r"[^\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_DATE_PARTS = {
    "time": lazy_regex(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)", re.A),
    "day": lazy_regex(r"\d\d?(?!\d)", re.A),
    "month": lazy_regex("|".join(_MONTHS), re.I | re.A),
    "year": lazy_regex(r"\d{2,4}(?!\d)", re.A),
}
_ESCAPED = "; Escaped"  # ends a stored line whose bytes could not be stored as text


class HttpCookie(Struct, frozen=True):
    name: str
    value: str
    domain: str
    path: str
    host_only: bool = True
    secure: bool = False
    http_only: bool = False
    expires: float | None = None  # seconds since 1970; None lasts as long as the run

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now

    def line(self) -> str:
        """A Set-Cookie line that means the same whenever it is read."""
        line = f"{self.name}={self.value}; Path={self.path}"
        if not self.host_only:
            line += f"; Domain={self.domain}"
        if self.expires is not None:
            at = time.gmtime(max(self.expires, 0))
            line += time.strftime(f"; Expires=%d {_MONTHS[at.tm_mon - 1]} %Y %H:%M:%S GMT", at)
        return line + "; Secure" * self.secure + "; HttpOnly" * self.http_only

    def stored(self) -> str:
        """Its line as the state file keeps it, for `CookieJar.restore`."""
        if (line := self.line()).isprintable():
            return line
        return quote(line, PRINTABLE_ASCII.replace("%", ""), errors="surrogateescape") + _ESCAPED


class CookieJar:
    def __init__(self) -> None:
        # The cookies of each domain, the least recently set first. Each has a number in order of creation.
        self._domains: dict[str, dict[tuple[str, str, bool], tuple[int, HttpCookie]]] = {}
        self._order = count()

    def take(self, url: str, line: str) -> HttpCookie | None:
        """Obey a Set-Cookie line, and give its cookie, even an expired one. None if it is refused."""
        now = time.time()
        if (cookie := _parsed(url, line, now)) is None:
            return None
        held = self._domains.setdefault(cookie.domain, {})
        key = cookie.name, cookie.path, cookie.host_only
        earlier = held.pop(key, None)
        if not cookie.has_expired(now):
            held[key] = earlier[0] if earlier else next(self._order), cookie
        if len(held) > MAX_COOKIES_OF_DOMAIN:
            expired = (key for key, (_, each) in held.items() if each.has_expired(now))
            del held[next(expired, next(iter(held)))]
        return cookie

    def restore(self, url: str, line: str) -> None:
        """Take a line from the state file: one from `HttpCookie.stored`, or one as a site sent it."""
        self.take(url, unquote(line, errors="surrogateescape") if line.endswith(_ESCAPED) else line)

    def __iter__(self) -> Iterator[HttpCookie]:
        now = time.time()
        held = sorted(entry for cookies in self._domains.values() for entry in cookies.values())
        return (cookie for _, cookie in held if not cookie.has_expired(now))

    def for_host(self, url: str) -> list[HttpCookie]:
        """The cookies for the URL's host, whatever their paths: longer paths first, then older ones."""
        host, is_secure, now = _host(url), url.startswith("https:"), time.time()
        found = [
            (-len(cookie.path), order, cookie)
            for domain in _domains_of(host)
            if domain in self._domains
            for order, cookie in self._domains[domain].values()
            if (domain == host or not cookie.host_only)
            and (is_secure or not cookie.secure)
            and not cookie.has_expired(now)
        ]
        return [cookie for *_, cookie in sorted(found)]

    def for_url(self, url: str) -> list[HttpCookie]:
        path = _path(url)
        return [cookie for cookie in self.for_host(url) if _is_under(path, cookie.path)]


def _host(url: str) -> str:
    return without_port(url.split("/", 3)[2])


def _path(url: str) -> str:
    return "/" + "".join(url.partition("?")[0].split("/", 3)[3:])


def _is_under(path: str, top: str) -> bool:
    return path == top or path.startswith(top if top.endswith("/") else f"{top}/")


def _domains_of(host: str) -> list[str]:
    labels = [host] if _ADDRESS.fullmatch(host) else host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _parsed(url: str, line: str, now: float) -> HttpCookie | None:
    pair, *attributes = line.split(";")
    name, equals, value = (part.strip(_BLANK) for part in pair.partition("="))
    size = len((name + value).encode(errors="replace"))
    if not (name and equals) or size > MAX_COOKIE_BYTES or HEADER_CONTROL.search(line):
        return None
    host = _host(url)
    cookie = HttpCookie(name, value, host, _path(url).rpartition("/")[0] or "/")
    domain, path, by_date, by_age = None, "", None, None
    for attribute in attributes:  # the last of a name counts, unless it cannot be read
        key, _, text = (part.strip(_BLANK) for part in attribute.partition("="))
        match key.lower():
            case "expires" if (date := _date(text)) is not None:
                by_date = date
            case "max-age" if re.fullmatch("-?[0-9]+", text):
                by_age = max(now + float(text), 0)
            case "domain" if text:
                domain = text.removeprefix(".").lower()
            case "path":
                path = text
            case "secure":
                cookie = replace(cookie, secure=True)
            case "httponly":
                cookie = replace(cookie, http_only=True)
    if path.startswith("/"):
        cookie = replace(cookie, path=quote(path, PRINTABLE_ASCII, errors="surrogateescape"))
    if (expires := by_date if by_age is None else by_age) is not None:
        cookie = replace(cookie, expires=min(expires, now + _LONGEST_LIFE))
    if not domain or (domain == host and _ADDRESS.fullmatch(host)):
        return cookie
    if domain not in _domains_of(host):
        return None
    if _public_suffixes().is_public(domain):
        return cookie if domain == host else None
    return replace(cookie, domain=domain, host_only=False)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _date(text: str) -> float | None:
    """Read an Expires date. Each word fills the first part of a date that it fits and that is missing."""
    found: dict[str, re.Match[str]] = {}
    for token in _DATE_TOKEN.findall(text):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match
                break
    if len(found) < len(_DATE_PARTS):
        return None
    year = int(found["year"][0])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    month, day = _MONTHS.index(found["month"][0].lower()) + 1, int(found["day"][0])
    hour, minute, second = map(int, found["time"].groups())
    try:
        return (
            datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() if year > 1600 else None
        )
    except ValueError:
        return None
