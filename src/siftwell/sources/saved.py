"""What files and archives share: the size limit, and what they give besides pages."""

from typing import NamedTuple

from siftwell.extraction.results import SavedPage

MAX_PAGE_BYTES = 32 * 1024 * 1024
HEAD_BYTES = 1024
USE_HEADER = "Siftwell-Use"
TOO_LARGE = f"is larger than {MAX_PAGE_BYTES // 2**20} MiB, the limit for one page"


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
