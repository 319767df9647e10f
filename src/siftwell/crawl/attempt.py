"""One attempt at a visit: its reply, what was read from it, and what a reply's status means."""

from http import HTTPStatus

from msgspec import Struct

from siftwell.document import Document
from siftwell.extraction.total_headers import total_in_headers
from siftwell.fetch.messages import Failure, Reply
from siftwell.fetch.policy import Policy
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Fault
from siftwell.steps.reading import Job, Reading
from siftwell.store.model import Kept, Visit


class Attempt(Struct):
    visit: Visit
    job: Job
    reply: Reply | Failure
    policy: Policy
    reading: Reading | None = None
    kept: Kept | None = None
    replayed: bool = False  # the reply is the kept one, and nothing was sent
    reused: bool = False  # it is replayed from an earlier run, by `refresh`
    had_cookies: bool = False
    lapsed: bool = False  # the site took us for a stranger
    spent: Fault | None = None  # it lies past the end of its listing
    impostor: Fault | None = None
    document: Document | None = None  # kept only where the page goes on to the user's code

    @property
    def is_page(self) -> bool:
        reading = self.reading
        turned_away = reading is None or reading.refresh or reading.fault or self.lapsed
        return not turned_away and self.visit.step != SITEMAP


def fill(job: Job, reply: Reply | Failure, policy: Policy) -> bool:
    """Put a reply into its job, if it is a page."""
    if isinstance(reply, Failure) or reply.body is None or not policy.is_page(reply.status):
        return False
    job.body, job.content_type, job.link = reply.body, reply.content_type, reply.link
    job.refresh, job.status = reply.refresh, reply.status
    if job.way >= Way.NEXT:
        job.total = total_in_headers(reply.headers)
    return True


def is_transient(reply: Reply | Failure, policy: Policy) -> bool:
    if isinstance(reply, Failure):
        return reply.transient
    status = reply.status
    is_error = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    return is_error and not policy.is_page(status)


def describe(reply: Reply | Failure) -> str:
    if isinstance(reply, Failure):
        return reply.why
    known = reply.status in HTTPStatus._value2member_map_
    return f"HTTP {reply.status} {HTTPStatus(reply.status).phrase if known else ''}".rstrip()
