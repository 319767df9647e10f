"""`refresh`: which pages are reused with no request, and whether their signs can be trusted.

A page is reused while its signs (its card, or its `lastmod`) are those of the run that kept it. Each URL also
has a moment in every period, set by its hash, after which it is asked for again whatever its signs say. With
`refresh = "30 days"`, a nightly run so checks a thirtieth of the pages. Every run checks a few more.

If a page that is checked gives other values although its signs were the same, their signal has hidden a
change. It then vouches for nothing until it has hidden none for a whole period, and what it has vouched for
in this run is fetched after all.
"""

import zlib
from datetime import date
from enum import Enum, auto

from msgspec.structs import replace

from siftwell.crawl.attempt import Attempt
from siftwell.crawl.reader import CrawlReader
from siftwell.document import visible_text
from siftwell.errors import Reason
from siftwell.recipe.crawl_loader import period_seconds
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.reading import Job, Proof, Reading
from siftwell.store.codec import decode_result
from siftwell.store.journal import Journal
from siftwell.store.model import Kept, Visit
from siftwell.store.signs import KeptSigns

_SAMPLED = 2  # pages of each signal, besides those whose moment has come
_SAMPLED_ONE_IN = 50  # fewer on a small site


class Recheck(Enum):
    """What a check of a page with unchanged signs shows."""

    NOTHING = auto()
    GLITCH = auto()  # it is not as it was, but that may pass: the signal is distrusted for this run only
    CHANGE = auto()


class Refresh:
    def __init__(self, recipe: Recipe, journal: Journal, reader: CrawlReader) -> None:
        self._recipe = recipe
        self._journal = journal
        self._reader = reader
        self._period = period_seconds(recipe.crawl.refresh)
        self.signs = KeptSigns(journal.state, journal.run)
        self._sample = self.signs.sample(_SAMPLED, _SAMPLED_ONE_IN)
        distrusted = self.signs.distrusted()
        self._distrusted = {each.signal for each in distrusted}
        self._caught = {
            each.signal for each in distrusted if each.until >= journal.run.started_at + self._period
        }

    def may_reuse(self, visit: Visit, kept: Kept) -> bool:
        if (
            visit.round
            or visit.request in self._sample
            or set(self._vouching(visit, kept)) <= self._distrusted
        ):
            return False
        if self.signs.was_lost_since(visit, kept):
            return False
        phase = zlib.crc32(visit.url.encode()) / 2**32
        then, now = self.signs.as_of(kept), self._journal.run.started_at
        return (then / self._period - phase) // 1 == (now / self._period - phase) // 1

    def _vouching(self, visit: Visit, kept: Kept) -> list[str]:
        """The signals that say that the page is unchanged.

        None speaks for a page of a listing, or for a page that last gave a rejection.
        """
        is_listing = visit.way >= Way.NEXT and not StepKind.of(visit.step).adds_fields
        if (
            is_listing
            or kept.ending.cause not in (Cause.READ, Cause.MOVED)
            or kept.ending.proof == Proof.UNREAD
        ):
            return []
        signals = self.signs.unchanged(visit, kept)
        return [] if signals and _is_faulty(self._journal.state.result_of(kept.visit)) else signals

    def review(self, attempt: Attempt) -> None:
        """Note whether a recorded attempt was reused, and whether it shows a hidden change."""
        visit, kept = attempt.visit, attempt.kept
        self.signs.set_reused(visit, kept if attempt.reused else None)
        if kept is None or attempt.replayed or kept.run >= self._journal.run.reuse_from:
            return
        signals = set(self._vouching(visit, kept)) - self._caught
        recheck = self._recheck(attempt, kept) if signals else Recheck.NOTHING
        if recheck is not Recheck.NOTHING:
            self.signs.distrust(signals, visit.url, self._period if recheck is Recheck.CHANGE else 0)
            if log := self._journal.log:
                log("distrust", url=visit.source, signals=", ".join(sorted(signals)))
            self._distrusted |= signals
        if recheck is Recheck.CHANGE:
            self._caught |= signals

    def _recheck(self, attempt: Attempt, kept: Kept) -> Recheck:
        """A request that failed shows nothing, and neither does a change outside the page's values."""
        ended, was, reading = self._journal.visit(attempt.visit.id), kept.ending, attempt.reading
        if ended.outcome is Outcome.GONE:
            return Recheck.CHANGE
        if ended.location and ended.location != was.location:
            return Recheck.CHANGE if ended.status in (301, 308) else Recheck.GLITCH
        if ended.cause is not Cause.READ or reading is None or reading.digest == kept.digest:
            return Recheck.NOTHING
        if was.body is not None and self._gives_the_same(attempt.job, reading, kept, was.body):
            return Recheck.NOTHING
        is_doubtful = _is_faulty(reading.result) or (ended.proof or 0) < min(was.proof or 0, Proof.ITEM)
        return Recheck.GLITCH if is_doubtful else Recheck.CHANGE

    def _gives_the_same(self, job: Job, reading: Reading, kept: Kept, body: int) -> bool:
        if self._recipe.is_coded:
            return _items(self._journal.state.result_of(kept.visit)) == _items(reading.result)
        was = kept.ending
        old = replace(
            job, body=self._journal.state.bodies.content(body), content_type=was.content_type, link=was.link
        )
        if self._recipe.records:  # the old body is read again, since the recipe may have changed
            return _items(self._reader(old).result) == _items(reading.result)
        # What the user reads from a SiteCrawler's page is not known, so all of its text counts.
        then, now = (visible_text(self._reader.document(each).root) for each in (old, job))
        return bool(then) and then == now

    def take_back(self) -> int:
        """Once the crawl is quiet: reopen the reused visits whose signs turned out changed or misleading."""
        visits = self.signs.wrongly_reused()
        for visit in visits:
            self.signs.set_reused(visit, None)
        return self._journal.walk_again(visits) if visits else 0


def _items(result: bytes | None) -> list[object]:
    sets = decode_result(result).sets if result else ()
    return [(each.name, each.rows, each.edges, len(each.rejections)) for each in sets]


def _is_faulty(result: bytes | None) -> bool:
    sets = decode_result(result).sets if result else ()
    return any(
        each.broken or any(rejection.reason is not Reason.SKIPPED for rejection in each.rejections)
        for each in sets
    )


def refresh_notes(recipe: Recipe, journal: Journal) -> list[str]:
    """What the summary says of the signals that are not trusted."""
    notes = []
    for signal, at, until, url in KeptSigns(journal.state, journal.run).distrusted():
        what = "sitemaps' lastmod" if signal == SITEMAP else f"cards of {recipe.steps[signal].title}"
        when = "in this run" if at == journal.run.started_at else f"on {date.fromtimestamp(at)}"
        again = f"after {recipe.crawl.refresh} with no hidden change" if until > at else "in the next run"
        notes.append(
            f"The {what} hid a change {when} ({url}), so refresh has stopped trusting that signal and "
            f"those pages were fetched. It is trusted again {again}."
        )
    return notes
