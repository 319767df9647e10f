"""What files and archives share: the size limit, and telling a page by its first bytes."""

import re
from typing import NamedTuple

from siftwell.extraction.results import SavedPage

MAX_PAGE_BYTES = 32 * 1024 * 1024
HEAD_BYTES = 1024
USE_HEADER = "Siftwell-Use"
TOO_LARGE = f"is larger than {MAX_PAGE_BYTES // 2**20} MiB, the limit for one page"

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_LEAD = b"\xef\xbb\xbf\xff\xfe \t\r\n"
_TELLING_TAG = re.compile(
    rb"<(?:(?P<html>!doctype\s+html|html|head|body|div|table|article|h1|p|ul)|rss|feed|urlset|xsl:\w+)[\s>]",
    re.IGNORECASE,
)
_BINARY = re.compile(rb"[\x00-\x08\x10-\x19\x1c-\x1f]|\A%PDF-")


class Unreadable(NamedTuple):
    """A source that should have given a page and did not."""

    source: str
    why: str

    def __str__(self) -> str:
        return f"{self.source}: {self.why}"


class Moved(NamedTuple):
    """A redirect in an archive, through which a card's link may lead."""

    url: str
    location: str
    status: int = 302
    use: str = ""  # as for an ArchivedPage


class ArchivedPage(SavedPage, frozen=True):
    """A page from an archive that siftwell wrote."""

    use: str = ""  # the record's Siftwell-Use header, which says what the crawl fetched it for


def looks_like_html(content: bytes) -> bool:
    start = _start_of(content)
    first = _TELLING_TAG.search(start)
    return start.startswith(b"<") and bool(first and first["html"])


def looks_like_json(content: bytes) -> bool:
    return bool(re.match(rb'\{\s*"|\[\s*[{\]]', _start_of(content)))


def looks_binary(content: bytes) -> bool:
    start = _start_of(content)
    return not start.startswith(b"<") and not content.startswith(_UTF16_MARKS) and bool(_BINARY.search(start))


def _start_of(content: bytes) -> bytes:
    head = content[:HEAD_BYTES]
    return (head.replace(b"\0", b"") if head.startswith(_UTF16_MARKS) else head).lstrip(_LEAD)
