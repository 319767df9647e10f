"""The size limits on saved pages, and the things other than pages that reading files and archives gives."""

from typing import NamedTuple

from siftwell.base.terminal import counted
from siftwell.document import Format
from siftwell.extraction.results import SavedPage

MAX_PAGE_BYTES = 32 * 2**20  # of HTML
MAX_FILE_BYTES = 256 * 2**20  # of any other format
HEAD_BYTES = 1024
USE_HEADER = "Siftwell-Use"


def size_limit(kind: Format | None) -> int:
    return MAX_PAGE_BYTES if kind is Format.HTML else MAX_FILE_BYTES


def too_large(limit: int) -> str:
    what = "page" if limit == MAX_PAGE_BYTES else "file"
    return f"is larger than {limit // 2**20} MiB, the limit for one {what}"


class Unreadable(NamedTuple):
    """A source that should have given a page and did not."""

    source: str
    why: str

    def __str__(self) -> str:
        return f"{self.source}: {self.why}"


class PassedOver(NamedTuple):
    """Records of an archive that rightly give no page, all for one reason."""

    source: str
    what: str  # such as "status 404" or "image/png"
    total: int
    example: str  # the first one's URL

    def __str__(self) -> str:
        return (
            f"{self.source}: passed over {counted(self.total, 'record')}: {self.what}, such as {self.example}"
        )


class Moved(NamedTuple):
    """A redirect in an archive, through which a card's link may lead."""

    url: str
    location: str
    status: int = 302
    use: str = ""  # the record's Siftwell-Use header


class ArchivedPage(SavedPage, frozen=True):
    """A page from an archive that siftwell wrote."""

    use: str = ""  # the record's Siftwell-Use header, which says what the crawl fetched it for
