"""Replies that the state file has already: when one answers a visit, and reading it with the least work."""

from enum import Enum, auto

import msgspec

from siftwell.crawl.attempt import Attempt, fill
from siftwell.crawl.refresh import Refresh
from siftwell.crawl.setup import Setup
from siftwell.fetch.messages import RawHeaders, Reply, refresh_header
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.outcomes import Cause
from siftwell.steps.reading import Proof
from siftwell.store.journal import Journal
from siftwell.store.memos import Memos
from siftwell.store.model import Kept, Visit


class Supply(Enum):
    """Where a visit's reply comes from."""

    SITE = auto()  # conditionally, if one is kept
    REPLAY = auto()  # this run has it, or the run that this one replaces
    REUSE = auto()  # an earlier run has it, and `refresh` vouches for it


class KeptReplies:
    def __init__(self, setup: Setup, journal: Journal, refresh: Refresh | None) -> None:
        self._journal = journal
        self._folder = setup.folder
        self._refresh = refresh
        recipe, run = setup.recipe, journal.run
        # The user's own code may have changed, and a temporary state file has no next run.
        has_memos = journal.state.path and recipe.records and not (recipe.is_coded or recipe.types)
        plan = f"{run.plan_digest} {run.day if recipe.vars else ''}"
        self._memos = Memos(journal.state, plan) if has_memos else None

    def find(self, visit: Visit, *, has_tried: bool) -> tuple[Kept | None, Supply]:
        kept = self._journal.kept(visit)
        if kept is None or (self._folder and self._folder.lacks(self._journal.state, kept.ending)):
            return None, Supply.SITE
        if has_tried:
            return kept, Supply.SITE
        if kept.run >= self._journal.run.reuse_from:
            return kept, Supply.REPLAY
        return kept, Supply.REUSE if self._refresh and self._refresh.may_reuse(visit, kept) else Supply.SITE

    def answer(self, attempt: Attempt, kept: Kept, confirmation: Reply | None = None) -> None:
        """Give an attempt the kept reply, and any reading that is remembered. A 304 brings newer headers."""
        was, job, policy = kept.ending, attempt.job, attempt.policy
        status = was.status or 200
        if was.body is None:
            attempt.reply = Reply(status, location=was.location)
            return
        attempt.reply = reply = Reply(status, was.content_type, None, None, was.etag, was.last_modified)
        reply.link = was.link
        if confirmation:
            reply.link, reply.refresh = confirmation.link or was.link, confirmation.refresh
            reply.header_lines = confirmation.header_lines
        if was.headers:
            pairs = msgspec.msgpack.decode(was.headers, type=RawHeaders)
            reply.header_lines, reply.refresh = list(map(b":".join, pairs)), refresh_header(pairs)
        if not policy.takes(status, was.content_type):
            return
        reply.body = b""
        if self._memos and fill(job, reply, policy):
            attempt.reading = self._memos.recall(
                attempt.visit, job, self._journal.state.result_of(kept.visit)
            )
        if attempt.reading is None:
            reply.body = self._journal.state.bodies.content(was.body)
        elif was.cause is Cause.READ:  # the same page has been judged beside its peers already
            attempt.reading.proof = None if was.proof is None else Proof(was.proof)

    def remember(self, attempt: Attempt) -> None:
        """Keep a new reading, if the next run is likely to see the same body.

        A sitemap's reading is not kept, since its signs depend on the day on which it is read.
        """
        reply, reading = attempt.reply, attempt.reading
        if not (self._memos and reading and isinstance(reply, Reply)) or attempt.visit.step == SITEMAP:
            return
        # Links take time and room, so they are kept only for a page that has stayed the same once.
        is_worth_it = reading.digest == attempt.job.known_digest or not any(e.urls for e in reading.links)
        if self._refresh or (is_worth_it and (reply.etag or reply.last_modified)):
            self._memos.keep(attempt.visit, attempt.job, reading)
