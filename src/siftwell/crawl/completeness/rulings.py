"""Judges a reply that has not proved itself, by one table of rules: the first that fits decides.

An impostor is a block page, a consent page or an error, sent as if it were the page that was asked for. A
stand-in is what a site shows in place of an item that is gone. For example, /tea/7 gives no price:

    it has none of the frame or styles of /tea/1 to /tea/6      an impostor
    it has their frame, and the same words as /tea/9 and /tea/12    a stand-in
    it has their frame and most of what their items bring       unread: the recipe has missed its item
"""

from collections.abc import Callable
from enum import Enum, Flag, auto
from typing import NamedTuple

from siftwell.crawl.completeness.suspects import Suspect
from siftwell.steps.outcomes import Cause, Fault, Outcome
from siftwell.steps.reading import Proof


class Identity(Enum):
    """What a reply turns out to be. The value ends a sentence that begins with "it"."""

    RIGHT = "is the page that was asked for"
    FOREIGN = "is unlike the other pages of its kind, as a block or consent page is"
    CHANGED = "is unlike what the last good run got, and lists nothing, as a block or consent page does"
    UNMARKED = "has no items, and no mark to say that it is empty"
    STAND_IN = "is a page that stands in for the item's own"
    NOTICE = "shows something else in place of the item"  # the item is rejected, as it has no fields
    UNREAD = "is laid out like the pages that have items"


class Arrival(Flag):
    """How a reply came."""

    DIRECT = auto()
    REDIRECTED = auto()
    AFTER_A_PAGE = auto()  # as the next page of a listing, with or without a redirect


class _Ruling(NamedTuple):
    arrivals: Arrival
    fits: Callable[[Suspect], object]
    identity: Identity


_DIRECT, _REDIRECTED, _AFTER = Arrival.DIRECT, Arrival.REDIRECTED, Arrival.AFTER_A_PAGE
_RIGHT, _FOREIGN, _STAND_IN = Identity.RIGHT, Identity.FOREIGN, Identity.STAND_IN
_RULES = [
    _Ruling(*row)
    for row in (
        # A next page is held against the page before it.
        (_AFTER, lambda s: not s.is_empty_next_page, _RIGHT),
        (_AFTER, lambda s: s.is_unlike_page_before, _FOREIGN),
        (_AFTER, lambda s: s.is_as_full_as_page_before, Identity.UNREAD),
        (_AFTER, lambda s: s.replaces_an_offered_page, _FOREIGN),
        (_AFTER, lambda s: s.missing_mark, Identity.UNMARKED),
        (_AFTER, lambda s: True, _RIGHT),
        # A page with no known group is held against the last good run, its step and the page that led to it.
        (_DIRECT | _REDIRECTED, lambda s: s.is_unlike_last_run, Identity.CHANGED),
        (_DIRECT | _REDIRECTED, lambda s: s.is_unlike_its_step, _FOREIGN),
        (_DIRECT, lambda s: s.is_repeated_and_off_site or s.gives_many_items_one_heading, _FOREIGN),
        (_DIRECT, lambda s: not s.group.is_known, _RIGHT),
        (_REDIRECTED, lambda s: not (s.group.is_known or s.is_items_own), _RIGHT),
        # Any other page is held against its group.
        (
            _DIRECT,
            lambda s: s.is_any_link and s.group.proofs.total() - s.group.proofs[Proof.NONE] < 2,
            _RIGHT,
        ),
        (_DIRECT, lambda s: s.is_foreign and s.is_of_another_section, _RIGHT),
        (_DIRECT, lambda s: s.is_foreign, _FOREIGN),
        (_DIRECT, lambda s: s.is_any_link and s.has_item and not s.is_repeated_notice, _RIGHT),
        (_DIRECT, lambda s: s.lacks_its_groups_proof or s.is_misnamed, _STAND_IN),
        (_DIRECT, lambda s: s.is_laid_out_alike and s.has_item, _RIGHT),
        (_DIRECT, lambda s: s.is_laid_out_alike, Identity.UNREAD),
        (_DIRECT, lambda s: s.is_rejected_and_hollow, Identity.NOTICE),
        (_DIRECT, lambda s: s.may_have_no_item, _RIGHT),
        (_DIRECT, lambda s: s.is_repeated or s.is_hollow, _STAND_IN),
        (_DIRECT, lambda s: True, _RIGHT),
        # A redirect is judged by where it lands. A landing that is lost has an outcome of its own.
        (_REDIRECTED, lambda s: s.landing.outcome in (Outcome.GONE, Outcome.FAILED), _RIGHT),
        (_REDIRECTED, lambda s: not s.has_page and s.is_turned_away, _FOREIGN),
        (_REDIRECTED, lambda s: not s.has_page or (s.group.holds_lists and s.proof != Proof.NONE), _RIGHT),
        (_REDIRECTED, lambda s: s.lands_on_an_index, _STAND_IN),
        (_REDIRECTED, lambda s: s.proof is None or s.proof >= Proof.ITEM, _RIGHT),
        (_REDIRECTED, lambda s: s.lands_on_a_named_item or s.lands_on_its_own_page, _RIGHT),
        (_REDIRECTED, lambda s: s.is_permanent and not s.is_foreign, _STAND_IN),
        (_REDIRECTED, lambda s: True, _FOREIGN),
    )
]


def identify(suspect: Suspect) -> Identity:
    arrival = Arrival.REDIRECTED if suspect.is_redirected else Arrival.DIRECT
    arrival = Arrival.AFTER_A_PAGE if suspect.before else arrival
    found = next(rule.identity for rule in _RULES if arrival in rule.arrivals and rule.fits(suspect))
    # A listing that has plainly ended, or a heading that the page's link announces, clears any doubt.
    # These checks come last since they take the longest.
    if found is Identity.RIGHT or suspect.is_past_a_plain_end():
        return Identity.RIGHT
    may_be_named = arrival is Arrival.DIRECT and (suspect.proof == Proof.WEAK or found is Identity.NOTICE)
    return Identity.RIGHT if may_be_named and suspect.is_named_by_its_link else found


def fault_of(suspect: Suspect, identity: Identity) -> Fault | None:
    """The fault that ends the visit, if any.

    A stand-in or a notice may be a passing error, so it is believed only in the last round.
    """
    if identity in (Identity.RIGHT, Identity.UNREAD) or (identity is Identity.NOTICE and suspect.is_last_try):
        return None
    note = f"it {identity.value}"
    if identity is Identity.UNMARKED:
        note = f'it has no items, and no "{suspect.missing_mark}" to say that it is empty'
    if suspect.is_redirected:
        note = f"it redirects to {suspect.landing.location or suspect.landing.url}"[:300]
        if identity is not Identity.STAND_IN:
            wanted = "a page of the listing" if suspect.before else "the page that was asked for"
            note += f", which is not {wanted}"
    is_gone = identity is Identity.STAND_IN and (suspect.is_permanent or suspect.is_last_try)
    return Fault(Cause.REMOVED if is_gone else Cause.IMPOSTOR, note)
