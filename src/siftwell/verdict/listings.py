"""Holds each listing to its end and to the site's own count."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from siftwell.base.terminal import counted
from siftwell.document import Element
from siftwell.extraction.tally import Tally
from siftwell.recipe.steps import Step
from siftwell.steps.edges import Way
from siftwell.steps.firsts import step_origins
from siftwell.steps.marks import LINKS
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.reading import Proof
from siftwell.steps.scope import Scope
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walk import Walk
from siftwell.store.walks import Walks
from siftwell.verdict.gaps import Gap, PageGaps
from siftwell.verdict.summary import Summary

_NARROW_IT = (
    "If the site shows only its first results, narrow the search with a range that has split = true. "
    "If that number counts something else, set total."
)


class Ends(NamedTuple):
    """The ids of the visits that came after a listing's last page and gave none, by whether that matters."""

    lost: set[int]
    harmless: set[int]


def check_listings(stored: StoredRun, summary: Summary) -> Ends:
    return _ListingCheck(stored, summary).run() if stored.recipe.records else Ends(set(), set())


class _ListingCheck:
    def __init__(self, stored: StoredRun, summary: Summary) -> None:
        self._stored = stored
        self._summary = summary
        self._crawl = stored.recipe.crawl
        self._scope = Scope(
            self._crawl, stored.state.origins(stored.run.id), None, step_origins(stored.recipe)
        )
        self._walks = Walks(stored)
        self._ends = Ends(set(), set())
        self._interlinked: dict[str, bool] = {}

    def run(self) -> Ends:
        examples: dict[Gap, str] = {}
        counts: Counter[Gap] = Counter()
        stated: Counter[str] = Counter()
        listed: Counter[str] = Counter()
        of_links: set[str] = set()
        repeating: list[str] = []
        for walk in self._walks:
            of_links.update(walk.counts if LINKS in walk.last.shown.marks else ())
            for name, count in walk.counts.items():
                stated[name] += count.stated
                listed[name] += min(count.seen, count.stated)
            repeating = repeating or self._keyless_repeats(walk)
            if first := next(self._gaps(walk), None):
                examples.setdefault(*first)
                counts[first[0]] += 1
        for gap, sentence in examples.items():
            others = f" So it is with {counted(counts[gap] - 1, 'other listing')}." if counts[gap] > 1 else ""
            self._summary.problems.append(sentence + others)
        self._summary.notes += repeating
        if not self._summary.urls.pending:
            self._summary.problems += self._lost_between_halves()
        for name, tally in self._summary.tallies.items():
            if name in stated:
                tally.stated, tally.listed = stated[name], listed[name]
                if name in of_links:
                    tally.listed = min(tally.selected, stated[name])
        return self._ends

    def _keyless_repeats(self, walk: Walk) -> list[str]:
        sets = self._stored.recipe.steps.sets
        return [
            f"{name}: some items stand on several pages of {walk.first.source}, and have a row for "
            "each. A key would keep one."
            for name in walk.pages[0].shown.marks
            if name != LINKS and not sets[name].key and (walk.pinned or walk.repeats)
        ][:1]

    def _pinned_rows(self, walk: Walk) -> Iterator[tuple[Gap, str]]:
        """The problem of an item that is pinned to every page, and with no key has a row for each."""
        marks = walk.pages[0].shown.marks
        name = max(marks, key=lambda each: len(marks[each]), default=LINKS)
        is_keyless = name != LINKS and not self._stored.recipe.steps.sets[name].key
        if is_keyless and walk.has_pinned_places:
            yield (
                Gap.REPEATS,
                f"{name}: every page of {walk.first.source} has the same "
                f"{counted(len(walk.pinned), 'item')}, with a row each time. Set a key, to keep one.",
            )

    def _gaps(self, walk: Walk) -> Iterator[tuple[Gap, str]]:
        step, source = self._stored.recipe.steps[walk.first.step], walk.first.source
        landing = walk.landing
        if landing and landing.outcome not in (Outcome.FETCHED, None) and landing.cause is not Cause.DENIED:
            if not self._may_end_at(step, walk, landing):
                self._ends.lost.add(landing.id)
                return
            self._ends.harmless.add(landing.id)
        is_unread = landing is not None and landing.proof == Proof.UNREAD  # `check_losses` reports that
        if self._summary.urls.pending or is_unread or self._is_part(step, walk):
            return
        if not walk.is_total_met or LINKS in walk.pages[0].shown.marks:  # a menu's links are counted too
            yield from PageGaps(self._stored, self._scope).of(step, walk)
        if any(page.is_closed for _, page in walk.pages):
            for cut in (visit for visit, page in walk.pages if page.is_closed is False):
                yield Gap.CUT, f"{cut.source} breaks off before its end, unlike the listing's other pages."
        if walk.is_steady is False:
            yield (
                Gap.MOVING,
                f"Items kept moving between the pages of {source} while it was walked "
                f"{walk.walks + 1} times, so some may have slipped through. "
                "Sort it by something that does not change, such as the oldest first.",
            )
        yield from self._pinned_rows(walk)
        if walk.is_from_the_top:
            yield from self._short_of_totals(step, walk)
        uncounted = walk.pages[0].shown.marks.keys() - walk.counts if walk.first.way is Way.FIRST else ()
        for name in (each.name for each in step.sets if each.total and each.name in uncounted):
            yield (
                Gap.NO_TOTAL,
                f"{name}: total finds no number on {source}, so the rows cannot be held to it.",
            )

    def _may_end_at(self, step: Step, walk: Walk, landing: Visit) -> bool:
        """Whether it is harmless that the request after a listing's last page gave none."""
        is_gone = landing.outcome is Outcome.GONE or landing.cause is Cause.PAST_THE_END
        if is_gone and walk.may_end_in_a_dead_link(is_interlinked=self._is_interlinked(step)):
            return True
        # The links that every page has are a menu's, and must not make up for the page that is missing.
        menu = len(walk.pinned) if LINKS in walk.pages[0].shown.marks else 0
        is_met = walk.is_total_met and all(each.seen - menu >= each.stated for each in walk.counts.values())
        # Any error is harmless after a page that says it is the last.
        return is_met or (walk.has_plain_end and (walk.stops_offering or landing.status == 400))

    def _short_of_totals(self, step: Step, walk: Walk) -> Iterator[tuple[Gap, str]]:
        # A home page may state the whole site's total, so what other pages gave counts towards it.
        crawl, source, is_alone = self._crawl, walk.first.source, len(walk.pages) == 1
        is_narrowed = is_alone and (crawl.allow or crawl.deny or crawl.max_depth)
        leads_down = walk.first.matched or step.follows_everything
        is_hub = is_alone and leads_down and not (step.parent or self._stored.recipe.steps.is_grid)
        is_of_links = LINKS in walk.last.shown.marks
        for name, count in walk.counts.items():
            selected = self._summary.tallies.get(name, Tally()).selected
            if count.is_met or ((is_hub or is_of_links) and (is_narrowed or selected >= count.stated)):
                continue
            if is_of_links and self._cards_in(step, walk) >= count.stated:
                continue
            if walk.lacks_only_a_dead_page:
                self._summary.notes.append(
                    f"The last page of {source} is gone, and the site counts items on it."
                )
                continue
            position = walk.first.paging()
            advice = "Its range cannot be split further." if position and position.whole else _NARROW_IT
            shown = f"{count.seen:,} of the {count.stated:,} that the site states"
            yield Gap.SHORT, f"{name}: {source} showed {shown}. {advice}"

    def _cards_in(self, step: Step, walk: Walk) -> int:
        """Count the listing's cards by link and caption, since a product's colours may share one link."""
        cards: dict[Hashable, set[tuple[str | None, str]]] = {}
        for document in (self._stored.document(visit) for visit, _ in walk.pages if visit.body):
            for entry in step.follow:
                for link in document.select(entry.css) if entry.css else ():
                    holder = link.parent if isinstance(link.parent, Element) else link
                    place = entry.css, holder.tag, holder.attr("class"), link.attr("class")
                    if len(holder.select("a[href]")) == 1:
                        cards.setdefault(place, set()).add((link.attr("href"), link.text))
        return max(map(len, cards.values()), default=0)

    def _is_part(self, step: Step, walk: Walk) -> bool:
        """Whether the recipe asks for only some of the listing's pages."""
        last, shown = walk.last
        if step.is_part or any(visit.way is Way.FIRST for visit, _ in walk.pages[1:]):
            return True
        if self._stored.recipe.is_coded and not (step.paginate or step.follow or walk.asked):
            return True  # the user's own code chooses the links
        url = shown.onward_url
        is_denied = url and (fault := self._scope.why_outside(url)) and fault.cause is Cause.DENIED
        if is_denied or (walk.landing and walk.landing.cause is Cause.DENIED):
            return True
        if not walk.asked and last.depth == self._crawl.max_depth:
            return True
        # If every `follow` entry finds something and none is for the pager, the user has left the pager out.
        is_paged = step.paginate or len(walk.pages) > 1 or shown.is_followed
        entries = [self._summary.follow[step.name_of(entry)] for entry in step.follow]
        return bool(url and not is_paged and entries and all(entry.pages for entry in entries))

    def _is_interlinked(self, step: Step) -> bool:
        """Whether links are followed from the items' own pages too."""
        if step.name not in self._interlinked:
            linking = self._stored.visits_as_found(f"proof = {Proof.ITEM} AND matched")
            self._interlinked[step.name] = step.follows_everything or any(
                page.step == step.name for page in linking
            )
        return self._interlinked[step.name]

    def _lost_between_halves(self) -> Iterator[str]:
        """Report halves that state less than their whole: 10.50 lies in neither 0 to 10 nor 11 to 20."""
        for whole, halves in self._walks.splits():
            for name, stated in self._walks.shown(whole).totals.items():
                parts = [self._walks.shown(half) for half in halves]
                found = sum(part.totals.get(name, len(part.marks.get(name, ()))) for part in parts)
                if found < stated and all(half.outcome is Outcome.FETCHED for half in halves):
                    yield (
                        f"{name}: {whole.source} states {stated:,}, but its two halves state {found:,}. "
                        "If values lie between them, give the range a finer step, such as 0.01."
                    )
                    return
