"""Decides how each attempt ends its visit, and writes that with all that the page led to."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from ada_url import check_url
from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import host_of
from siftwell.crawl.attempt import Attempt, describe, is_transient
from siftwell.crawl.completeness.splits import SPLIT, Splits
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.politeness.pacing import retry_wait
from siftwell.crawl.politeness.traps import Traps
from siftwell.crawl.progress import Progress
from siftwell.crawl.stored_links import StoredLinks
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, SITEMAP, StepKind
from siftwell.steps.edges import Edge, Links, Position, Way
from siftwell.steps.firsts import FirstRequests
from siftwell.steps.listings import is_wanted
from siftwell.steps.making import CREDENTIAL_NAME
from siftwell.steps.outcomes import LIFE, Cause, Fault, Outcome, Round
from siftwell.steps.page_numbers import turned
from siftwell.steps.reading import Reading
from siftwell.steps.request import REDIRECTS, HttpRequest, next_hop, redirect_chain
from siftwell.steps.scope import SIGN_OUT_LINK, Scope, absolute, with_route
from siftwell.store.journal import Ancestry, Journal
from siftwell.store.model import Ending, Visit, encode_blob
from siftwell.store.signs import KeptSigns

_PAST_LAST_PAGE = lazy_regex(rb"rest_\w*invalid_page_number")  # WordPress
_EXTRA_ATTEMPTS_WHEN_TOLD_TO_WAIT = 3
_LOOP_ATTEMPTS = 2
_IMPOSTORS_RETRIED = 6
_UNLINKED = 2**31  # the depth of a page that no link has led to yet
_LOOP = Fault(Cause.BAD_REDIRECT, "its redirects go round in a loop")


def _validators(reply: Reply) -> tuple[str | None, str | None]:
    """The ETag and the date by which the next run may ask for this reply conditionally.

    A reply may vary with cookies and tokens, which change between runs. A date cannot tell such variants
    apart.
    """
    vary = reply.vary or ""
    if "*" in vary:
        return None, None
    return reply.etag, None if vary and CREDENTIAL_NAME.search(vary) else reply.last_modified


def _urls_of(reading: Reading) -> Iterator[str]:
    for links in reading.links:
        yield from links.urls
    yield from (edge.request.url for edge in reading.edges)


class Recorder:
    def __init__(
        self,
        recipe: Recipe,
        scope: Scope,
        journal: Journal,
        frontier: Frontier,
        progress: Progress,
        signs: KeptSigns | None,
    ) -> None:
        self._signs = signs
        self.splits = Splits(FirstRequests(recipe, scope, journal.run.day), journal, self._add_all)
        self._crawl = crawl = recipe.crawl
        self._tree = recipe.steps
        self._scope = scope
        self._journal = journal
        self._frontier = frontier
        self._progress = progress
        self._keeps_headers = recipe.is_coded or not recipe.records  # the user's own code may ask for them
        watches = self._tree[CRAWL].follows_everything and not self._keeps_headers and crawl.max_barren
        self.traps = Traps(crawl.max_barren) if watches else None
        # Links that are stored already. They are passed over, unless the path to a page affects the result.
        self.stored_links = StoredLinks()
        self._first_is_final = crawl.max_depth is None and not self._tree.is_grid
        self._attempts: Counter[int] = Counter()
        self._loops: Counter[int] = Counter()
        # By visit, its URL as a redirect wrote it, ignored parameters and all.
        self.spellings: dict[int, str] = {}
        self.sign_outs: set[str] = set()

    def has_tried(self, visit: Visit) -> bool:
        return visit.id in self._attempts

    def record(self, attempt: Attempt, now: float, *, has_cookies: bool) -> None:
        reply, reading = attempt.reply, attempt.reading
        if fault := attempt.impostor or self._fault_of(attempt):
            self._retry_or_end(attempt, fault, now)
            return
        assert isinstance(reply, Reply)
        if reading is None:
            self._redirect(attempt, reply, with_route(attempt.visit.url, reply.location or ""), has_cookies)
        elif reading.refresh:
            self._redirect(attempt, reply, reading.refresh, has_cookies)
        else:
            self._keep(attempt, reply, reading)

    @staticmethod
    def _fault_of(attempt: Attempt) -> Fault | None:
        reply, reading = attempt.reply, attempt.reading
        if reading:
            return None if reading.refresh else reading.fault
        if is_transient(reply, attempt.policy):
            return Fault(Cause.UNAVAILABLE, describe(reply))
        if isinstance(reply, Failure):
            return Fault(Cause.REFUSED, reply.why)
        if reply.status in REDIRECTS and reply.location is not None:
            return None
        if attempt.policy.is_page(reply.status):
            return Fault(
                Cause.NOT_A_PAGE, f"not a page ({(reply.content_type or '').partition(';')[0][:80]})"
            )
        if (
            reply.status == 400
            and attempt.visit.way >= Way.NEXT
            and _PAST_LAST_PAGE.search(reply.body or b"")
        ):
            return Fault(Cause.PAST_THE_END, "past the last page")
        return Fault(Cause.NOT_FOUND if reply.status in (404, 410) else Cause.REFUSED, describe(reply))

    def _retry_or_end(self, attempt: Attempt, fault: Fault, now: float) -> None:
        visit, reply = attempt.visit, attempt.reply
        status, told_to_wait = (reply.status, reply.retry_after) if isinstance(reply, Reply) else (None, None)
        if LIFE[fault.cause].at_once:
            self._attempts[visit.id] += not attempt.replayed
            # Where every page is blocked, asking for each again at once would only add to the load.
            is_blocked = self._frontier.lane(visit.host).pace.impostors_in_a_row > _IMPOSTORS_RETRIED
            retries = 0 if visit.round == Round.ONE_ATTEMPT or is_blocked else self._crawl.retries
            allowed = retries + (_EXTRA_ATTEMPTS_WHEN_TOLD_TO_WAIT if told_to_wait and retries else 0)
            if self._attempts[visit.id] <= allowed:
                wait = retry_wait(self._attempts[visit.id], random.random())
                self._frontier.put_back(visit, now + wait)
                if log := self._journal.log:
                    log(
                        "retry",
                        url=visit.source,
                        cause=fault.cause.value,
                        note=fault.note,
                        wait=round(wait, 2),
                    )
                return
        self.end(visit, Ending(*fault, status))

    def end(self, visit: Visit, ending: Ending, result: bytes | None = None) -> None:
        """Record a visit that leads to no further request."""
        self._write(visit, ending, result)
        self._frontier.release(visit)

    def _write(self, visit: Visit, ending: Ending, result: bytes | None = None) -> None:
        self._attempts.pop(visit.id, None)
        outcome = LIFE[ending.cause].outcome
        self._progress.done += 1
        self._progress.failed += outcome is Outcome.FAILED
        is_current = self._journal.end(visit, ending, result)
        if not is_current and (ending.body or ending.location or outcome is Outcome.SKIPPED):
            self._again(self._journal.reopen(visit.id))

    def _again(self, visit: Visit) -> None:
        self._progress.done -= 1
        self._frontier.put_back(visit)

    def _ending_of(self, attempt: Attempt, reply: Reply, cause: Cause, note: str | None) -> Ending:
        """What to record of a reply. This stores its body, unless the same one is kept already."""
        reading, kept = attempt.reading, attempt.kept
        if reading is None:
            return Ending(cause, note, reply.status)
        if reading.packed is not None:
            body = self._journal.state.bodies.keep(reading.digest, reading.fetched_at, reading.packed)
        else:
            body = kept.ending.body if kept and kept.digest == reading.digest else None
        headers = None
        if (self._keeps_headers or attempt.job.refresh) and body is not None:
            headers = encode_blob([pair for pair in reply.headers if pair[0].lower() != b"set-cookie"])
        about = reply.content_type, *_validators(reply), reply.link, headers, reading.matched
        return Ending(cause, note, reply.status, None, body, *about, reading.proof and int(reading.proof))

    def _keep(self, attempt: Attempt, reply: Reply, reading: Reading) -> None:
        visit, progress, spent = attempt.visit, self._progress, attempt.spent
        if not spent and self.splits.halve_if_over_cap(visit, reading.shown):
            spent = SPLIT
        if reading.shown or visit.round or visit.was_read:
            self._journal.keep_shown(visit, reading.shown)
        ending = self._ending_of(attempt, reply, *(spent or (Cause.READ, None)))
        self._write(visit, ending, None if spent else reading.result)
        is_shared = attempt.replayed and attempt.kept and attempt.kept.run == self._journal.run.id
        if not (visit.was_read or is_shared or visit.step == SITEMAP):
            progress.fetched += not attempt.replayed
            progress.replayed += attempt.replayed
        self.sign_outs.update(reading.sign_outs)
        if not spent:
            progress.records += reading.accepted
            progress.rejected += reading.selected - reading.accepted
            self._lead_on(visit, reading)
        self._frontier.release(visit)

    def _lead_on(self, visit: Visit, reading: Reading) -> None:
        for links in reading.links:
            self.add_links(links, visit)
            if self._signs:
                for url, sign in links.signs.items():
                    self._signs.add(url, visit.step, sign)
        for edge in filter(self._is_stored, reading.edges):
            if is_wanted(self._journal.listing_of(visit), edge):
                self._add_all([edge], visit)
                if self._signs and edge.sign is not None and edge.request.is_plain:
                    self._signs.add(edge.request.url, edge.step, edge.sign)
        if reading.sign_outs:  # known only by their text, which a resumed run would not have seen
            self._progress.done += self._journal.skip(reading.sign_outs, SIGN_OUT_LINK)
        if self.traps and visit.step == CRAWL and not visit.was_read:
            self.traps.observe(visit.url, reading.record_hashes, _urls_of(reading))

    def _is_stored(self, edge: Edge) -> bool:
        """Whether an edge becomes a visit. A detail link out of scope only rejects its card."""
        url = edge.request.url
        is_http = url.startswith(("http://", "https://"))
        if is_http and StepKind.of(edge.step).adds_fields:
            return check_url(url) and self._scope.admits(url, by_link=False)
        return is_http

    def add_links(self, links: Links, by: Visit) -> None:
        urls = self.stored_links.take(links) if self._first_is_final else list(links.urls)
        if links.context and links.step == CRAWL:  # another start page has its own variables
            urls = [url for url in urls if not self._journal.is_start(url)]
        if not (urls and (ancestry := self._ancestry(links.step, links.way, by))):
            return
        hosts = {url: host_of(url) for url in urls}
        added = self._journal.add_links(links, hosts, ancestry)
        self._progress.found += len(added)
        for host in dict.fromkeys(hosts.values()) if added else ():
            self._frontier.announce(host)
        for url in filterfalse(added.__contains__, hosts):
            self._raise_to(links.edge(url), ancestry)
        if added and (next_url := turned(by.url, 1) or "") in added and self._may_hasten(next_url):
            self._frontier.hasten(self._journal.find(links.edge(next_url)))

    def _may_hasten(self, url: str) -> bool:
        """Not where the order would decide which pages are fetched: under `max_pages`, or near a trap."""
        return self._crawl.max_pages is None and not (self.traps and self.traps.is_barren(url))

    def _add_all(self, edges: list[Edge], by: Visit) -> None:
        """Store edges that share a step and a way."""
        if ancestry := self._ancestry(edges[0].step, edges[0].way, by, continues=edges[0].continues):
            self._store(edges, ancestry)

    def _ancestry(self, step: str, way: Way, by: Visit, *, continues: bool = False) -> Ancestry | None:
        """None for an edge that leads past `max_depth`."""
        limit = self._crawl.max_depth
        depth = by.depth + (way is Way.LINK and by.step != SITEMAP)
        if way is Way.LINK and limit is not None and depth > limit:
            return None
        if way is Way.NAMED or (way is Way.FIRST and StepKind.of(step) is StepKind.FROM):
            depth = _UNLINKED if way is Way.NAMED else 0
        rank = by.rank if self._tree.is_grid and step == CRAWL else None
        listing = by.listing_id if way is Way.NEXT or continues else None
        return Ancestry(by.id, rank, depth, listing=listing)

    def _store(self, edges: Iterable[Edge], ancestry: Ancestry) -> None:
        for edge in edges:
            host = host_of(edge.request.url)
            if self._journal.add(edge, host, ancestry):
                self._progress.found += 1
                self._frontier.announce(host)
            else:
                self._raise_to(edge, ancestry)

    def _raise_to(self, edge: Edge, ancestry: Ancestry) -> None:
        if again := self._journal.raise_to(edge, ancestry, by_depth=self._crawl.max_depth is not None):
            self._again(again)

    def _redirect(self, attempt: Attempt, reply: Reply, location: str, has_cookies: bool) -> None:
        visit, status = attempt.visit, reply.status
        written = self._scope.normalise(visit.url, location)
        request = next_hop(attempt.job.request, 200 if attempt.reading else status, written, visit.hops)
        if isinstance(request, Fault):
            self.end(visit, Ending(*request, status))
            return
        target = request.url
        # A page that was turned away for want of a cookie or a session may open once the crawl has one.
        is_doubtful = status in (302, 303, 307) and (not attempt.had_cookies or self._crawl.login is not None)
        is_doubtful &= attempt.job.request.method == "GET"
        is_file = self._tree[visit.step].file is not None  # whose target is refused, if at all, in its turn
        if not (is_file or self._scope.admits(target, by_link=visit.way is Way.LINK)):
            cause = Cause.TURNED_OUT_OF_SCOPE if is_doubtful else Cause.MOVED_OUT_OF_SCOPE
            self.end(visit, Ending(cause, f"it redirects out of scope, to {host_of(target)}", status, target))
            return
        ending = self._ending_of(attempt, reply, Cause.TURNED_AWAY if is_doubtful else Cause.MOVED, None)
        self._write(visit, replace(ending, location=target))
        onward = self._add_target(attempt, request)
        self._frontier.release(visit)
        chain = redirect_chain(onward.id, lambda each: self._journal.visit(each).target)
        if visit.id in chain:
            spelled = absolute(visit.url, location, routes=self._scope.has_routes)
            if spelled and spelled != target and target == visit.url:
                self.spellings[visit.id] = spelled
            # A loop that set a cookie on the way may not loop the next time, so its start is asked again.
            self._loops[onward.id] += 1
            if (has_cookies or visit.id in self.spellings) and self._loops[onward.id] <= _LOOP_ATTEMPTS:
                self._again(self._journal.forget_reply(onward))
            else:
                self._journal.fail(set(chain), _LOOP)

    def _add_target(self, attempt: Attempt, request: HttpRequest) -> Visit:
        """Add the visit that a redirect leads to. It takes over the step, way, rank and listing."""
        visit, asked = attempt.visit, attempt.job.request
        label = visit.label if request.method == asked.method else ""
        edge = Edge(request, visit.step, visit.way, visit.context, label, attempt.job.position, via=visit.via)
        listing = origin = None
        if visit.way >= Way.NEXT or visit.listing:
            listing, origin = visit.listing_id, visit.origin or visit.id
            if self._tree[visit.step].paginate and visit.way >= Way.NEXT:
                position = edge.position or Position()
                edge.position = replace(position, asked=position.asked or asked)
        self._store([edge], Ancestry(visit.id, visit.rank, visit.depth, visit.hops + 1, listing, origin))
        onward = self._journal.find(edge)
        self._journal.set_target(visit.id, onward.id)
        if self._signs:
            self._signs.pass_on(visit, request.url)
        return onward
