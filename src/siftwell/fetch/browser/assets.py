"""Scripts and style sheets that tabs share. Each tab has a profile, and so a cache, of its own."""

import asyncio
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

ROOM = 64 * 1024 * 1024  # bytes; the assets that were used longest ago make way
WAIT_SECONDS = 10  # for another tab's copy

_OF_ONE_REPLY = ("content-encoding", "content-length", "set-cookie", "transfer-encoding")


class Asset(NamedTuple):
    headers: list[dict[str, str]]
    base64: str
    stale_at: float


class Assets:
    def __init__(self) -> None:
        self._kept: dict[str, Asset] = {}
        self._size = 0
        self._coming: dict[str, tuple[object, asyncio.Event]] = {}  # with the page that fetches it

    async def get(self, key: str, page: object) -> Asset | None:
        """A fresh copy, or None. Then the page is to fetch it and call `release`, while others wait."""
        if coming := self._coming.get(key):
            with suppress(TimeoutError):
                await asyncio.wait_for(coming[1].wait(), WAIT_SECONDS)
        if (asset := self._kept.get(key)) and asset.stale_at > time.monotonic():
            self._kept[key] = self._kept.pop(key)
            return asset
        self._coming.setdefault(key, (page, asyncio.Event()))
        return None

    def put(self, key: str, headers: dict[str, str], base64: str) -> None:
        self._drop(key)
        listed = [
            {"name": name, "value": text} for name, text in headers.items() if name not in _OF_ONE_REPLY
        ]
        self._kept[key] = Asset(listed, base64, time.monotonic() + lifetime(headers))
        self._size += len(base64)
        while self._size > ROOM:
            self._drop(next(iter(self._kept)))

    def release(self, page: object, key: str | None = None) -> None:
        """Wake the pages that wait for an asset from this page or, with no key, for any from it."""
        for each, (owner, event) in list(self._coming.items()):
            if owner is page and key in (None, each):
                del self._coming[each]
                event.set()

    def _drop(self, key: str) -> None:
        if asset := self._kept.pop(key, None):
            self._size -= len(asset.base64)


def lifetime(headers: dict[str, str]) -> float:
    """For how many seconds any tab may use a reply without asking, by RFC 9111. Names are in lower case."""
    control = headers.get("cache-control", "").lower()
    varies = set(re.findall(r"[^,\s]+", headers.get("vary", "").lower()))
    if re.search("no-store|no-cache", control) or varies - {"accept-encoding", "origin", "user-agent"}:
        return 0
    try:
        age = int(headers.get("age", 0))
        if given := re.search(r"max-age=\"?(\d{1,12})", control):
            return int(given[1]) - age
        sent = _moment(headers["date"]) if "date" in headers else time.time()
        if "expires" in headers:
            return _moment(headers["expires"]) - sent - age
        return (sent - _moment(headers["last-modified"])) / 10 - age
    except (KeyError, ValueError):
        return 0


def _moment(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()
