"""Where a listing ends: at a page that is empty, or that lists what an earlier page did."""

from typing import Protocol

from siftwell.steps.edges import Edge, Way
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.reading import Reading

_HAD_ITEMS = b"items"
_EMPTY = Fault(Cause.EMPTY_PAGE, "it is empty, so paging ends")
_REPEATED = Fault(Cause.REPEATED_PAGE, "it repeats an earlier page")


class Listing(Protocol):
    """What a listing's pages have shown, as one of them sees it."""

    def claim(self, mark: bytes) -> bool:
        """Note that this page shows the mark. False if another page showed it first."""

    def has(self, mark: bytes) -> bool: ...


def why_spent(listing: Listing, way: Way, reading: Reading) -> Fault | None:
    """Why a page lies past its listing's end, and so gives no rows and leads nowhere."""
    if not reading.in_listing or reading.goes_on:
        return None
    if reading.selected:
        listing.claim(_HAD_ITEMS)
    is_empty = reading.listed is None or (not reading.selected and listing.has(_HAD_ITEMS))
    is_new = reading.listed is not None and listing.claim(reading.listed)
    if way is not Way.NEXT:
        return None
    return _EMPTY if is_empty else None if is_new else _REPEATED


def is_wanted(listing: Listing, edge: Edge) -> bool:
    """False for a page that another page of the listing has asked for in its own way."""
    return edge.once is None or listing.claim(edge.once.encode())
