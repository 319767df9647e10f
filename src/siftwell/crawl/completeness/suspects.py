"""The evidence for and against one reply in doubt. `rulings` weighs it."""

from functools import cached_property
from itertools import islice

from siftwell.base.urls import origin_of, shape_of
from siftwell.crawl.completeness.peers import MANY, Peers
from siftwell.document import Document
from siftwell.recipe.steps import CRAWL
from siftwell.steps.edges import Way
from siftwell.steps.likeness import (
    Appearance,
    Pattern,
    is_dead_end,
    is_unrelated_to,
    links_into_site,
    look_of,
    pattern_of_items,
)
from siftwell.steps.marks import LINKS
from siftwell.steps.outcomes import Cause, Outcome, Round
from siftwell.steps.page_numbers import is_beside
from siftwell.steps.reading import Proof, Shown
from siftwell.store.model import Visit

PERMANENT = (301, 308)
_MOST = 0.6  # of the features that the peers' items bring
_NEARLY_ALL = 0.9
_LINKS_LOOKED_UP = 50
_LONG_PAGE = 200  # pieces of text; an error page with so many also has scripts or forms
_REDESIGN = 0.2  # a page that keeps this share of its old texts and styles is still the same page


def _is_home(url: str) -> bool:
    return url == f"{origin_of(url)}/"


class Suspect:
    """A request and the reply that it ended at. Each piece of evidence is found when a rule first asks."""

    def __init__(
        self,
        peers: Peers,
        asked: Visit,
        landing: Visit,
        *,
        document: Document | None = None,
        sharers: int = 1,
    ) -> None:
        """`sharers` is the number of requests that were redirected to this landing."""
        self._peers = peers
        self._recipe = peers.stored.recipe
        self._step = self._recipe.steps[asked.step]
        self.asked, self.landing, self.sharers = asked, landing, sharers
        self.proof = landing.proof
        self.group = peers.groups.of(asked)
        self.is_redirected = asked.location is not None
        self.is_items_own = self._step.kind.is_joined  # it was asked for as one item's own page
        self.is_start = asked.step == CRAWL and asked.way is Way.FIRST
        # Where every link is followed, a page may be of any kind.
        self.is_any_link = asked.step == CRAWL and asked.via is None and asked.way is Way.LINK
        self.has_page = document is not None or (landing.outcome is Outcome.FETCHED and bool(landing.body))
        may_follow = self.is_redirected or self.proof == Proof.NONE
        self.before = peers.walks.before(asked) if may_follow else None
        if document:
            self.document = document

    @property
    def is_last_try(self) -> bool:
        return self.asked.round != Round.FIRST or not self._recipe.crawl.retries

    # The reply itself

    @cached_property
    def document(self) -> Document:
        return self._peers.document(self.landing)

    @cached_property
    def look(self) -> Appearance:
        return look_of(self.document)

    @cached_property
    def has_item(self) -> bool:
        return self._peers.has_items(self.landing)

    @property
    def proves_little(self) -> bool:
        return self.has_page and self.proof in (Proof.NONE, Proof.WEAK)

    @cached_property
    def is_dead_end(self) -> bool:
        return self.proves_little and is_dead_end(self.document, self.landing.url)

    def is_named(self, page: Visit) -> bool:
        """Whether the reply's heading stands at the link that led to that visit."""
        return self._peers.is_named(page, self.look)

    @cached_property
    def is_named_by_its_link(self) -> bool:
        return self.is_named(self.asked)

    # Beside the page before it

    @cached_property
    def _shown_before(self) -> Shown:
        assert self.before
        return self._peers.walks.shown(self.before)

    @cached_property
    def _pattern_before(self) -> Pattern:
        assert self.before
        return self._peers.pattern_of(self.before)

    @property
    def is_empty_next_page(self) -> bool:
        """Whether the reply has no items, and both it and the page before it are at hand to compare."""
        if not (self.has_page and self.before and self.before.body):
            return False
        has_only_links = self.proof == Proof.LIST and not self.has_item  # as a home page may
        return self.proof == Proof.NONE or (
            has_only_links and bool(self._shown_before.marks.keys() - {LINKS})
        )

    @property
    def is_unlike_page_before(self) -> bool:
        assert self.before
        if self.is_redirected and not is_beside(self.before.url, self.landing.url):
            return True
        return self._pattern_before.is_foreign_next(self.look, was_offered=bool(self._shown_before.onward))

    @property
    def is_as_full_as_page_before(self) -> bool:
        marks, pattern = self._shown_before.marks, self._pattern_before
        if not marks or (self._step.follows_everything and LINKS in marks):  # no page of it has items
            return False
        return pattern.is_full(self.look) or pattern.share_of_content(self.look) >= _MOST

    @property
    def replaces_an_offered_page(self) -> bool:
        """Whether a full page linked to this one, and the listing's heading has given way to another."""
        if not (self._shown_before.onward and self._pattern_before.has_other_heading(self.look)):
            return False
        assert self.before
        earlier = self._peers.walks.before(self.before)
        return earlier is None or self._peers.walks.shown(earlier).count <= self._shown_before.count

    @property
    def missing_mark(self) -> str | None:
        """The `empty` of a record set that has items on the page before."""
        marks = self._shown_before.marks
        return next((each.empty for each in self._step.sets if each.empty and each.name in marks), None)

    def is_past_a_plain_end(self) -> bool:
        if self.before is None or self.asked.way is not Way.NEXT:
            return False
        stored = self._peers.stored
        walk = self._peers.walks.from_(stored.last_hop(stored.visit(self.asked.listing_id)), set())
        return walk is not None and walk.has_plain_end

    # Beside its group

    @cached_property
    def _pattern(self) -> Pattern:
        return self._peers.pattern_of_group(self.asked)

    @cached_property
    def is_foreign(self) -> bool:
        is_unlike = self.group.is_known and self._pattern.is_foreign(self.look, was_offered=False)
        return is_unlike and not self._links_to_found_pages()

    def _links_to_found_pages(self) -> bool:
        """Whether it links to two pages that the crawl found elsewhere. A block page links home at most."""
        if self.asked.way is not Way.LINK or self.is_redirected:
            return False
        url, stored = self.landing.url, self._peers.stored
        targets = islice(links_into_site(self.document, url), _LINKS_LOOKED_UP)
        found = (stored.visit_of(each) for each in targets if not _is_home(each))
        return sum(each is not None and each.parent != self.landing.id for each in found) >= 2

    @cached_property
    def share(self) -> float:
        """The share that the reply has of the features which its group's items bring."""
        return self._pattern.share_of_content(self.look)

    @property
    def is_laid_out_alike(self) -> bool:
        return self.share >= (_NEARLY_ALL if self.is_any_link else _MOST)

    @property
    def is_repeated(self) -> bool:
        return self._peers.is_repeated(self.asked, self.look)

    @property
    def is_of_another_section(self) -> bool:
        """Whether a link has led to a part of the site with another template, or to a file of data."""
        if self.asked.way is not Way.LINK or self.is_repeated or self.is_dead_end:
            return False
        return (
            self.proof == Proof.WEAK
            or self.look.format is not self._pattern.whole.format
            or (self.look.texts >= _LONG_PAGE and self.look.workings <= {"title"})
        )

    @property
    def is_repeated_notice(self) -> bool:
        """Whether it is repeated and unlike its group. Repeats alone may be one page under many URLs."""
        return self.is_repeated and not self.is_plainly_right

    @property
    def is_plainly_right(self) -> bool:
        """Whether no later page could bring it into doubt."""
        if not self.group.is_known:
            return False
        return self.group.holds_lists or (self.share >= _MOST and not self._pattern.is_hollow(self.look))

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether it need not be judged again when the crawl is quiet."""
        if self.is_plainly_right:
            return True
        is_among_named = (
            self.proof == Proof.WEAK and not self.is_any_link and self._peers.are_named(self.group)
        )
        return is_among_named and self.is_named_by_its_link

    @property
    def lacks_its_groups_proof(self) -> bool:
        """Whether its group proves itself, while this reply does not, and is repeated or hollow."""
        proven = (
            self.group.proofs[Proof.ITEM] if self.proof == Proof.WEAK and not self.group.holds_lists else 0
        )
        return proven > 0 and (self.is_repeated or (proven >= MANY and self._pattern.is_hollow(self.look)))

    @property
    def is_misnamed(self) -> bool:
        """Whether it lacks its group's features, and unlike them has a heading unrelated to its link."""
        if self.proof != Proof.WEAK or self.group.holds_lists or self._pattern.has_items_features(self.look):
            return False
        if not self._peers.are_named(self.group):
            return False
        parent = None if self.is_named_by_its_link else self._peers.parent_document(self.asked)
        return parent is not None and is_unrelated_to(parent, self.asked.url, self.look)

    @property
    def is_rejected_and_hollow(self) -> bool:
        is_rejected = self.proof == Proof.NONE and self.has_item and not self.group.holds_lists
        return is_rejected and bool(self._pattern.content) and self.share < _MOST / 2

    @property
    def may_have_no_item(self) -> bool:
        """Whether lacking a record is ordinary: for a list, for any link, or for an item that is rejected."""
        if self.group.holds_lists or not self._pattern.content:
            return True
        return self.proof == Proof.NONE if self.has_item else self.is_any_link

    @property
    def is_hollow(self) -> bool:
        is_bare = len(self._pattern.content) >= 4 and self.share < _MOST / 3
        return self.proof == Proof.WEAK and is_bare and self._pattern.brings_little(self.look)

    # With no known group in this run

    @property
    def is_unlike_last_run(self) -> bool:
        """Whether it is a dead end that keeps little of the last good run's page. Other changes are drift."""
        earlier = None if self.group.is_proven else self._peers.earlier(self.asked)
        if earlier is None or not self.is_dead_end:
            return False
        pattern = self._peers.pattern_of(earlier)
        was, look = pattern.whole, self.look
        has_heading = bool(was.heading) and was.heading == look.heading
        is_kept = has_heading or len(look.features & was.features) > _REDESIGN * len(was.features)
        return not is_kept and (look.format is not was.format or pattern.is_foreign(look, was_offered=False))

    @property
    def is_unlike_its_step(self) -> bool:
        """Whether it gave no item and no link, and has another template than its step's pages with items."""
        crawl = self._recipe.crawl
        is_open_ended = self._recipe.is_coded or crawl.start_file or crawl.sitemaps
        if self.group.is_known or is_open_ended or self.proof != Proof.NONE or not self.is_dead_end:
            return False
        if self.is_any_link and not self._peers.is_among_hubs(self.asked):
            return False
        leads_on = self.landing.matched or (self._step.follows_everything and self._has_own_links())
        model = (
            None if leads_on or self.has_item or not self.look.workings else self._peers.of_step(self.asked)
        )
        return model is not None and self._peers.pattern_of(model).is_foreign(self.look, was_offered=False)

    def _has_own_links(self) -> bool:
        return not is_dead_end(self.document, self.landing.url, links=1)

    @property
    def is_repeated_and_off_site(self) -> bool:
        """Whether many requests brought it, and it is unlike the page that led to them."""
        if self.group.is_known or not (self.proof == Proof.WEAK or self.is_items_own):
            return False
        site = self.is_repeated and self.look.workings and self._peers.look_of_parent(self.asked)
        return bool(site and pattern_of_items([site], None).is_foreign(self.look, was_offered=True))

    @property
    def gives_many_items_one_heading(self) -> bool:
        """Whether many items have this same detail page, and a field is read from its heading."""
        is_weak_detail = self.is_items_own and self.proof == Proof.WEAK and not self.group.is_known
        return is_weak_detail and self.is_repeated and self._peers.reads_heading(self.asked)

    # Where it was redirected

    @property
    def is_permanent(self) -> bool:
        return self.is_redirected and self.asked.status in PERMANENT

    @property
    def is_turned_away(self) -> bool:
        """Whether a temporary redirect led out of the crawl, as to a consent page on another host."""
        is_told_elsewhere = self.is_items_own or self.is_start or self.landing.cause is Cause.DENIED
        return bool(self.landing.location) and not (self.is_permanent or is_told_elsewhere)

    @property
    def lands_on_an_index(self) -> bool:
        """Whether the redirect ends on the home page or on a listing."""
        landing: Visit | None = self.landing
        if _is_home(self.landing.url):
            return True
        if self.is_items_own:  # its own step does not read lists, but the crawl may have read that page
            landing = self._peers.stored.visit_of(self.landing.url, self.landing.variant)
            landing = landing if landing and landing.step == CRAWL else None
        return landing is not None and landing.proof == Proof.LIST

    @property
    def lands_on_a_named_item(self) -> bool:
        """Whether the landing is named by this card or another, as when a variant leads to its product."""
        if self.proof != Proof.WEAK:
            return False
        return (self.is_items_own and self.is_named(self.landing)) or self.is_named_by_its_link

    @property
    def lands_on_its_own_page(self) -> bool:
        """Whether only this request led there, and the page is like a search's results or like its group."""
        if self.sharers > 1:
            return False
        if self.asked.way is Way.FIRST and not self.is_items_own and not self.is_foreign:
            return True
        is_like_group = not self.group.is_known or shape_of(self.landing.url) in self.group.shapes
        return self.proof == Proof.WEAK and (is_like_group or self.is_plainly_right)
