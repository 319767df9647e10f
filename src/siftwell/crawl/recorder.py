"""Decides each finished visit's outcome, and writes it with all that it led to."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from http import HTTPStatus

from siftwell.base.urls import host_of
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.politeness.pacing import retry_wait
from siftwell.crawl.politeness.traps import Traps
from siftwell.crawl.visit import Links, Reading, Visit
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.crawl_plan import Crawl
from siftwell.steps.scope import Scope, absolute
from siftwell.store.journal import Journal
from siftwell.store.model import PAST_THE_END, SIGN_OUT_LINK, Ending, Outcome, Role, Task
from siftwell.store.stored_run import MAX_REDIRECTS

REDIRECTS = (301, 302, 303, 307, 308)
_REMEMBERED = 200_000
_HAD_ITEMS = b"items"
_REPEATS = "it repeats an earlier page"
_PAST_LAST_PAGE = re.compile(rb"rest_\w*invalid_page_number")  # WordPress
_EXTRA_ATTEMPTS_WHEN_TOLD_TO_WAIT = 3
_LOOP_ATTEMPTS = 2


@dataclass
class Progress:
    """Running counts for a progress line. The ledger has the final ones."""

    found: int = 0
    done: int = 0
    fetched: int = 0  # pages in this call
    replayed: int = 0
    failed: int = 0
    records: int = 0
    rejected: int = 0
    waiting: str | None = None


def is_transient(reply: Reply | Failure) -> bool:
    if isinstance(reply, Failure):
        return reply.transient
    return reply.status in (408, 425, 429) or (reply.status >= 500 and reply.status not in (501, 505))


def describe(reply: Reply | Failure) -> str:
    if isinstance(reply, Failure):
        return reply.why
    known = reply.status in HTTPStatus._value2member_map_
    return f"HTTP {reply.status} {HTTPStatus(reply.status).phrase if known else ''}".rstrip()


class Recorder:
    def __init__(
        self, crawl: Crawl, scope: Scope, journal: Journal, frontier: Frontier, traps: Traps | None
    ) -> None:
        self._crawl = crawl
        self._scope = scope
        self._journal = journal
        self._frontier = frontier
        self._traps = traps
        # By roles: URLs that need not be offered to the state file again.
        self._known: dict[int, set[str]] = {}
        self._attempts: Counter[int] = Counter()
        self._loops: Counter[str] = Counter()
        self.spellings: dict[int, str] = {}
        self.sign_outs: set[str] = set()
        self.progress = Progress()

    def record(self, visit: Visit, now: float, *, has_cookies: bool) -> None:
        task, reply, reading = visit.task, visit.reply, visit.reading
        if is_transient(reply):
            self._retry_or_fail(task, reply, now)
        elif isinstance(reply, Failure):
            self.end(task, Ending(Outcome.FAILED, reply.why))
        elif reading and reading.refresh:
            self._redirect(visit, reply.status, reading.refresh, has_cookies)
        elif reading:
            self._keep(visit, reply, reading)
        elif reply.status in REDIRECTS and reply.location is not None:
            self._redirect(visit, reply.status, reply.location, has_cookies)
        elif 200 <= reply.status < 300:
            kind = (reply.content_type or "").partition(";")[0][:80]
            self.end(task, Ending(Outcome.SKIPPED, f"not a page ({kind})", reply.status))
        elif reply.status == 400 and task.roles & Role.NEXT and _PAST_LAST_PAGE.search(reply.body or b""):
            self.end(task, Ending(Outcome.SKIPPED, PAST_THE_END, reply.status))
        else:
            outcome = Outcome.GONE if reply.status in (404, 410) else Outcome.FAILED
            self.end(task, Ending(outcome, describe(reply), reply.status))

    def end(self, task: Task, ending: Ending, result: bytes | None = None) -> None:
        self._attempts.pop(task.id, None)
        self.progress.done += 1
        self.progress.failed += ending.outcome is Outcome.FAILED
        as_visited = self._journal.end(task, ending, result)
        if not as_visited and (
            ending.body is not None or ending.location is not None or ending.outcome is Outcome.SKIPPED
        ):
            self._again(self._journal.reopen(task.id))

    def _again(self, task: Task) -> None:
        self.progress.done -= 1
        self._frontier.put_back(task)

    def _retry_or_fail(self, task: Task, reply: Reply | Failure, now: float) -> None:
        self._attempts[task.id] += 1
        status, told_to_wait = (reply.status, reply.retry_after) if isinstance(reply, Reply) else (None, None)
        retries = 0 if task.last_try else self._crawl.retries
        allowed = retries + (_EXTRA_ATTEMPTS_WHEN_TOLD_TO_WAIT if told_to_wait and retries else 0)
        if self._attempts[task.id] <= allowed:
            self._frontier.put_back(task, now + retry_wait(self._attempts[task.id], random.random()))
        else:
            self.end(task, Ending(Outcome.FAILED, describe(reply), status, retry=True))

    def _keep(self, visit: Visit, reply: Reply, reading: Reading) -> None:
        task, progress = visit.task, self.progress
        if reading.unreadable:
            self.end(task, Ending(Outcome.FAILED, reading.unreadable, reply.status, retry=True))
            return
        if reading.packed is not None:
            body = self._journal.keep_body(reading.digest, reading.fetched_at, reading.packed)
        else:
            body = visit.kept.body if visit.kept and visit.kept.digest == reading.digest else None
        spent = self._why_spent(task, reading) if task.roles & Role.NEXT else None
        ending = Ending(
            Outcome.FETCHED,
            spent,
            reply.status,
            body=body,
            content_type=reply.content_type,
            etag=reply.etag,
            last_modified=reply.last_modified,
            link=reply.link,
            matched=reading.matched,
        )
        self.end(task, ending, None if spent else reading.result)
        if not task.seen and not task.roles & Role.SITEMAP:
            progress.fetched += not visit.replayed
            progress.replayed += visit.replayed
        self.sign_outs.update(reading.sign_outs)
        if spent:
            return
        progress.records += reading.accepted
        progress.rejected += reading.selected - reading.accepted
        for links in reading.links:
            self.add(links, task)
        if reading.sign_outs:  # known only by their text, which a resumed run would not have seen
            progress.done += self._journal.skip(reading.sign_outs, SIGN_OUT_LINK)
        if reading.next_pages:
            self.add(Links(reading.next_pages, task.roles & (Role.PAGE | Role.NEXT | Role.POST)), task)
        if self._traps and not task.seen:
            self._traps.observe(
                task.url, reading.record_hashes, (url for each in reading.links for url in each.urls)
            )

    def _why_spent(self, task: Task, reading: Reading) -> str | None:
        """Why a page of a series is past its end, if it is."""
        journal = self._journal
        if reading.selected:
            journal.repeats_in_series(task, _HAD_ITEMS)
        digest = reading.series_digest
        empty = digest is None or (not reading.selected and journal.series_holds(task, _HAD_ITEMS))
        repeats = digest is not None and journal.repeats_in_series(task, digest)
        if task.roles & Role.START or not (empty or repeats):
            return None
        if empty or digest is None:
            return "it is empty, so paging ends"
        return None if journal.displace_sibling(task, digest, _REPEATS) else _REPEATS

    def add(self, links: Links, by: Task, *, hops: int = 0) -> None:
        """Add the URLs that a page led to."""
        roles, limit = links.roles, self._crawl.max_depth
        is_step = roles == Role.PAGE and not hops and not by.roles & Role.SITEMAP
        depth = by.depth + is_step
        urls = links.urls
        if limit is None:
            known = self._known.setdefault(roles, set())
            urls = [url for url in urls if url not in known]
            if len(known) > _REMEMBERED:
                known.clear()
            known.update(urls)
        elif depth > limit:
            return
        for url in urls:
            host = host_of(url)
            if self._journal.add(url, host, roles, depth, hops, links.via, by):
                self.progress.found += 1
                self._frontier.announce(host)
            elif reopened := self._journal.widen(url, roles, None if limit is None else depth):
                self._again(reopened)

    def _redirect(self, visit: Visit, status: int, location: str, has_cookies: bool) -> None:
        task = visit.task
        target = self._scope.normalise(task.url, location)
        # A page that was turned away for want of a cookie or a session may open once the crawl has one.
        doubtful = status in (302, 303, 307) and (not visit.had_cookies or self._crawl.login is not None)
        roles = task.roles & ~Role.POST if status in (200, 302, 303) else task.roles
        if target is None:
            self.end(
                task, Ending(Outcome.FAILED, "it redirects to something that is not an HTTP URL", status)
            )
        elif not self._scope.admits(target, by_link=roles == Role.PAGE):
            note = f"it redirects out of scope, to {host_of(target)}"
            self.end(task, Ending(Outcome.SKIPPED, note, status, retry=doubtful, location=target))
        elif task.hops >= MAX_REDIRECTS:
            self.end(task, Ending(Outcome.FAILED, f"more than {MAX_REDIRECTS} redirects", status))
        else:
            if roles & Role.POST and "#" in task.url:
                target += task.url[task.url.index("#") :]
            self.end(task, Ending(Outcome.REDIRECTED, None, status, retry=doubtful, location=target))
            if loop := self._loop_through(task.url, target):
                spelled = absolute(task.url, location)
                if spelled and spelled != target.partition("#")[0] and target == task.url:
                    self.spellings[task.id] = spelled
                self._unwind(loop, hopeful=has_cookies or task.id in self.spellings)
            else:
                self.add(Links([target], roles, task.via), task, hops=task.hops + 1)

    def _loop_through(self, url: str, target: str | None) -> list[str]:
        chain: list[str] = []
        while target and target not in chain and len(chain) <= MAX_REDIRECTS:
            chain.append(target)
            if target == url:
                return chain
            target = self._journal.redirect_of(target)
        return []

    def _unwind(self, loop: list[str], *, hopeful: bool) -> None:
        """A loop that set a cookie on the way may not loop the next time, so its start is asked again."""
        start = loop[0]
        self._loops[start] += 1
        if hopeful and self._loops[start] <= _LOOP_ATTEMPTS:
            self._again(self._journal.forget_reply(start))
        else:
            self._journal.fail(loop, "its redirects go round in a loop")
