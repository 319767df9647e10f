"""What is read, and what reading gives. Both can be pickled, so a reply can be read anywhere."""

from enum import IntEnum

from msgspec import Struct

from siftwell.base.packed import Chain, Packed
from siftwell.steps.edges import Edge, Links, Position, Way
from siftwell.steps.outcomes import Fault
from siftwell.steps.request import HttpRequest


class Job(Struct):
    """A reply, and the visit that it answers."""

    request: HttpRequest
    step: str
    way: Way
    context: str = ""
    label: str = ""
    position: Position | None = None
    now: float = 0.0
    known_digest: bytes | None = None  # of the body that is kept for this request
    known_since: float | None = None
    previous: Chain | None = None  # that body, against which a changed one is packed
    body: bytes = b""
    content_type: str | None = None
    link: str | None = None  # the Link header
    refresh: str | None = None  # the Refresh header
    status: int = 200
    total: int | None = None  # the size of the whole listing, where a header states it

    @property
    def source(self) -> str:
        return self.request.url + self.label


class Proof(IntEnum):
    """How well a page shows, by what was read from it, that it is the page which was asked for."""

    UNREAD = -1  # it has no items, though the crawl has found it to be laid out like the pages that have
    NONE = 0  # it has no items
    WEAK = 1  # it has an item, but so would any page: its fields are read from tags such as h1
    ITEM = 2
    LIST = 3


class Sign(IntEnum):
    """How a page offers a next one."""

    LINK = 0  # a next link or a cursor, which some sites give even on their last page
    NUMBER = 1  # its pager has the next page's number
    FLAG = 2  # it says so, as with `has_more`


class Shown(Struct, omit_defaults=True):
    """What a page of a listing shows of the whole listing."""

    marks: dict[str, list[int]] = {}  # by record set; see steps.marks
    totals: dict[str, int] = {}  # by record set, the number of items that the site states
    onward: str | None = None  # the next page that it offers; see steps.onward
    ahead: int = 0  # how many later pages it shows
    sign: Sign = Sign.LINK
    empties: int = 0  # how many empty pages stand in a row, up to this one
    is_filtered: bool = False  # it has items, and the recipe's filter leaves them all out
    is_closed: bool | None = None  # whether its <html> has an end tag, if it has a start tag
    is_followed: bool = False  # a `follow` entry matches the link to the next page

    @property
    def is_sure(self) -> bool:
        """Whether the next page that it offers must exist."""
        return self.sign is not Sign.LINK

    @property
    def onward_url(self) -> str | None:
        """The next page that it offers, unless that is a script or a JSON key."""
        return self.onward if self.onward and self.onward.startswith(("http://", "https://")) else None

    @property
    def count(self) -> int:
        return max(map(len, self.marks.values()), default=0)


class Reading(Struct):
    """All that a reply gives. It depends on nothing but the job and the recipe, hints in its links aside."""

    selected: int = 0
    accepted: int = 0
    links: list[Links] = []
    edges: list[Edge] = []
    matched: int = 0  # a bit for each `follow` entry that matched
    in_listing: bool = False
    listed: bytes | None = None  # a digest of what a listing's page lists; None if it lists nothing
    goes_on: bool = False  # it has no items, and is paged past
    shown: Shown | None = None
    proof: Proof | None = None  # None where there is nothing to doubt
    refresh: str | None = None  # where a meta refresh sends the reader
    fault: Fault | None = None
    # The rest is for keeping the page, and only a crawl fills it in.
    digest: bytes = b""
    fetched_at: float = 0.0
    packed: Packed | None = None  # the compressed body, unless the same one is kept already
    result: bytes | None = None
    record_hashes: list[int] = []
    sign_outs: list[str] = []
    shows_login_form: bool = False
    shows_signed_in: bool = False
