"""The values that a visit is made of. They can be pickled, so a visit can be read anywhere."""

from msgspec import Struct

from siftwell.document import Document
from siftwell.fetch.messages import Failure, Reply
from siftwell.store.model import Kept, Role, Task

SITEMAP_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit


class Job(Struct):
    """A reply to be read."""

    url: str
    roles: int
    asked: str  # the URL whose redirects led here
    now: float
    known_digest: bytes | None = None  # of the body kept for this URL
    known_since: float | None = None
    body: bytes = b""
    content_type: str | None = None
    link: str | None = None
    document: Document | None = None  # kept only where the page goes on to the user's code

    def take(self, reply: Reply | Failure) -> bool:
        """Fill the job from a reply, if that is a page."""
        if isinstance(reply, Failure) or reply.body is None or not 200 <= reply.status < 300:
            return False
        self.body, self.content_type, self.link = reply.body, reply.content_type, reply.link
        return True


class Links(Struct):
    urls: list[str]
    roles: int
    via: int | None = None


class Reading(Struct):
    """All that a page gives. It depends on nothing but the job and the recipe."""

    digest: bytes
    fetched_at: float
    packed: bytes | None = None  # the compressed body, unless the same one is kept already
    result: bytes | None = None
    selected: int = 0
    accepted: int = 0
    links: list[Links] = []
    matched: int = 0
    next_pages: list[str] = []
    series_digest: bytes | None = None  # of what the page lists; None if it lists nothing
    record_hashes: list[int] = []
    sign_outs: list[str] = []
    refresh: str | None = None  # where a meta refresh sends the reader
    unreadable: str | None = None
    shows_login_form: bool = False
    shows_signed_in: bool = False


class Visit(Struct):
    task: Task
    reply: Reply | Failure
    reading: Reading | None = None
    kept: Kept | None = None
    replayed: bool = False
    had_cookies: bool = False
    lapsed: bool = False  # the site took us for a stranger

    @property
    def is_page(self) -> bool:
        reading = self.reading
        turned_away = reading is None or reading.refresh or reading.unreadable or self.lapsed
        return not turned_away and not self.task.roles & Role.SITEMAP
