"""What a request may reach and bring back. The crawl decides that, and a fetcher only obeys."""

from msgspec import Struct

from siftwell.extraction.wanted import Wanted

PRIVATE = "a private address, which a crawl of a public site does not visit"


class Policy(Struct, frozen=True):
    timeout: float
    max_body: int
    public_only: bool = False  # refuse a host that is, or resolves to, a private address
    wanted: Wanted | None = None  # None takes a reply of any type
    accept_status: tuple[int, ...] = ()

    def is_page(self, status: int) -> bool:
        return 200 <= status < 300 or status in self.accept_status

    def takes(self, status: int, content_type: str | None) -> bool:
        """Whether the body of such a reply is worth downloading."""
        return self.is_page(status) and (self.wanted is None or self.wanted.by_type(content_type))

    @property
    def too_large(self) -> str:
        return f"the body is larger than max_body ({self.max_body:,} bytes)"
