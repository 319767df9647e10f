"""One attempt at a visit, from its request to a reading that has been judged. The engine says when."""

import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from siftwell.crawl.attempt import Attempt, fill
from siftwell.crawl.completeness.impostors import Impostors
from siftwell.crawl.frontier import Lane
from siftwell.crawl.kept import KeptReplies, Supply
from siftwell.crawl.politeness.hosts import Hosts
from siftwell.crawl.recorder import Recorder
from siftwell.crawl.session.base import Session
from siftwell.crawl.session.client import Client
from siftwell.crawl.setup import Setup
from siftwell.crawl.visitors import Visitor
from siftwell.fetch.messages import Failure, Reply
from siftwell.recipe.steps import CRAWL, SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.listings import why_spent
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.reading import Job, Shown
from siftwell.steps.scope import SIGN_OUT_LINK
from siftwell.store.journal import Journal
from siftwell.store.model import Kept, Visit

_UNSENT = Failure("it was not sent", transient=False)


def _job_for(visit: Visit) -> Job:
    request = visit.http_request()
    return Job(request, visit.step, visit.way, visit.context, visit.label, visit.paging(), time.time())


class Attempter:
    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        visitor: Visitor,
        client: Client,
        hosts: Hosts,
        session: Session,
        impostors: Impostors,
        kept: KeptReplies,
        recorder: Recorder,
        offer: Callable[[Attempt], Awaitable[None]] | None,
    ) -> None:
        self._setup = setup
        self._scope = setup.scope(journal)
        self._journal = journal
        self._visitor = visitor
        self._client = client
        self._hosts = hosts
        self._session = session
        self._impostors = impostors
        self._kept = kept
        self._recorder = recorder
        self._offer = offer

    def refusal(self, visit: Visit) -> Fault | None:
        """Why a request is not to be sent, by the crawl's own rules. robots.txt is asked apart from these."""
        url = visit.url
        # Links were checked when they were found, and start pages define the scope.
        if visit.way >= Way.NEXT and visit.parent is not None:
            is_file = StepKind.of(visit.step) is StepKind.FILE
            if fault := self._scope.why_outside(url, is_file=is_file):
                return fault
        if fault := self._session.refusal(url):
            return fault
        if visit.step == SITEMAP or (visit.step == CRAWL and visit.way is Way.FIRST):
            return None
        traps = self._recorder.traps if visit.step == CRAWL and visit.way is Way.LINK else None
        if traps and (shape := traps.set_aside(url)):
            return Fault(Cause.SET_ASIDE, f"set aside as endless: {shape}")
        if url in self._recorder.sign_outs:
            return SIGN_OUT_LINK
        return self._scope.why_skip(url, self._setup.wanted(visit))

    async def attempt(self, lane: Lane, visit: Visit, kept: Kept | None, supply: Supply) -> Attempt:
        """Where the reply is to come from the site, the lane's turn has begun, and this ends it."""
        job, policy = _job_for(visit), self._client.policy(visit)
        attempt = Attempt(visit, job, _UNSENT, policy, kept=kept)
        if kept:
            job.known_digest, job.known_since = kept.digest, kept.fetched_at
        if kept and supply is not Supply.SITE:
            attempt.replayed, attempt.reused = True, supply is Supply.REUSE
            self._kept.answer(attempt, kept)
            if log := self._journal.log:
                log(supply.name.lower(), url=visit.source)
        else:
            await self._ask(lane, attempt)
        if attempt.reading is None and fill(job, attempt.reply, policy):
            attempt.reading = await self._visitor.read(attempt)
            self._kept.remember(attempt)
        attempt.lapsed = self._session.has_lapsed(attempt)
        if attempt.reading and attempt.is_page:
            if attempt.reading.in_listing:
                attempt.spent = why_spent(self._journal.listing_of(visit), visit.way, attempt.reading)
            if self._offer and not attempt.spent:
                await self._offer(attempt)
        if not attempt.lapsed:
            self._judge(lane, attempt)
        return attempt

    async def _ask(self, lane: Lane, attempt: Attempt) -> None:
        visit, job, kept = attempt.visit, attempt.job, attempt.kept
        if kept and self._visitor.remote:
            job.previous = self._journal.state.bodies.chain(kept.ending.body)
        spelled = self._recorder.spellings.get(visit.id)
        outgoing = self._client.for_visit(visit, job.request, attempt.policy, kept, spelled)
        is_retry = visit.round > 0 or self._recorder.has_tried(visit)
        self._impostors.note_sending(attempt)
        reply, attempt.reading = await self._visitor.fetch(outgoing, job, lane.pace.gap)
        attempt.reply, attempt.had_cookies = reply, "Cookie" in outgoing.headers
        self._hosts.heard(lane, outgoing, reply, visit.url, is_retry=is_retry)
        if not (kept and kept.ending.body is not None and isinstance(reply, Reply)):
            return
        if reply.status == 304:
            self._kept.answer(attempt, kept, reply)
        # A body that is unchanged is packed again only if it repeats a secret.
        if attempt.reading is None and (reply.status != 304 or self._scope.secrets.echoes(visit.url)):
            job.previous = job.previous or self._journal.state.bodies.chain(kept.ending.body)

    def _judge(self, lane: Lane, attempt: Attempt) -> None:
        reading = attempt.reading
        fault = self._impostors.judge(attempt) or (reading.fault if reading else None)
        is_impostor = fault is not None and fault.cause is Cause.IMPOSTOR
        if is_impostor:
            attempt.impostor, attempt.lapsed = fault, self._session.suspect(attempt)
        if (reading or is_impostor) and not attempt.replayed:
            self._hosts.judged(lane, is_impostor=is_impostor)

    async def probe(self, lane: Lane, visit: Visit) -> Shown | None:
        """Ask again for a listing's page to see what it shows now. Nothing of it is kept."""
        if self._hosts.robots(visit.url, lane, time.monotonic()) is None:  # as after a resume
            await self._hosts.load_robots(visit.url, lane)
        robots = self._hosts.robots(visit.url, lane, time.monotonic())
        if robots is None or self._hosts.refusal(robots, visit.url) or self._scope.why_outside(visit.url):
            return None
        job, policy = _job_for(visit), self._client.policy(visit)
        outgoing = self._client.for_visit(visit, job.request, policy, self._journal.kept(visit), None)
        if not fill(job, await self._hosts.send(outgoing, retries=0, cookies=True), policy):
            return None
        # A page that has come to stand alone is no listing, unless it is read as a next page.
        return self._visitor.reader(job).shown or self._visitor.reader(replace(job, way=Way.NEXT)).shown
