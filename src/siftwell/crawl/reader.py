"""A crawl's reading of a reply: what its step reads, and what it takes to keep the page. No I/O."""

import zlib
from datetime import UTC, date, datetime
from itertools import chain
from typing import Any

from siftwell.base.urls import host_of
from siftwell.document import Document, visible_text
from siftwell.extraction.results import PageResult, SavedPage, encode_result
from siftwell.recipe.crawl_plan import Login
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, SITEMAP
from siftwell.steps.edges import Way
from siftwell.steps.reader import OpenPage, Reader
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope
from siftwell.steps.sign_outs import is_sign_out_caption
from siftwell.store.bodies import Packer, digest_of


class CrawlReader:
    def __init__(self, recipe: Recipe, scope: Scope, today: date, keep_bodies: bool = True) -> None:
        """Without `keep_bodies`, a body is kept only where another visit is likely to share it."""
        self._arguments = (recipe, scope, today, keep_bodies)
        self._crawl = recipe.crawl
        self.recipe = recipe
        self._keep_bodies = keep_bodies
        self.reader = Reader(recipe, scope, today)
        self._packer = Packer()
        self._watches_records = recipe.steps[CRAWL].follows_everything

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __call__(self, job: Job) -> Reading:
        return self.read(job, self.document(job))

    def document(self, job: Job) -> Document:
        return Document(
            job.body, url=job.request.url, content_type=job.content_type, encoding=self._crawl.encoding
        )

    def read(self, job: Job, document: Document) -> Reading:
        pages = [self._opened(job, document)]
        self.reader.read_all(pages)
        return self._finished(pages)[0]

    def read_all(self, jobs: list[Job]) -> list[Reading]:
        groups = self.reader.in_groups(self._opened(job, self.document(job)) for job in jobs)
        return list(chain.from_iterable(map(self._finished, groups)))

    def _opened(self, job: Job, document: Document) -> OpenPage:
        digest = digest_of(job.body, job.known_digest)
        since = job.known_since if digest == job.known_digest else None
        reading = Reading(digest=digest, fetched_at=job.now if since is None else since)
        moment = datetime.fromtimestamp(reading.fetched_at, UTC)
        saved = SavedPage(job.source, job.body, job.request.url, job.content_type, moment)
        return OpenPage(self.recipe.steps[job.step], job, saved, document, PageResult(saved.source), reading)

    def _finished(self, pages: list[OpenPage]) -> list[Reading]:
        for page in pages:
            self._add_result(page.job, page.result, page.reading)
            if self._crawl.login and page.job.step != SITEMAP:
                self._read_session(page.job, page.document, self._crawl.login, page.reading)
        for page in pages:
            self._add_body(page.job, page.result, page.reading)
        return [page.reading for page in pages]

    def _add_result(self, job: Job, result: PageResult, reading: Reading) -> None:
        if result.sets or result.receipt:
            reading.result = encode_result(result)
        if self._watches_records and job.step == CRAWL:
            for found in result.sets:
                identities = self.reader.listings.marker.identities(found)
                reading.record_hashes += map(zlib.crc32, map(encode_result, identities))

    def _add_body(self, job: Job, result: PageResult, reading: Reading) -> None:
        """The masks are kept with the body, since it may be exported where its secrets are not known."""
        echoes = self.reader.scope.secrets.echoes(job.request.url)
        masks = (
            echoes.masks_for(result, job.body, (job.link or "").encode(errors="replace")) if echoes else {}
        )
        if (reading.digest != job.known_digest or masks) and (self._keep_bodies or job.way is Way.FIRST):
            kind = host_of(job.request.url), job.step
            reading.packed = self._packer.pack(job.body, kind, job.previous, masks)

    def _read_session(self, job: Job, document: Document, login: Login, reading: Reading) -> None:
        reading.shows_signed_in = bool(document.select(login.success))
        reading.shows_login_form = any(
            set(login.fields) <= {field.attr("name") for field in form.select("[name]")}
            for form in document.select(login.form)
        )
        ways_out = [
            link.attr("href") or ""
            for link in document.select("a[href]")
            if any(
                map(is_sign_out_caption, (visible_text(link), link.attr("title"), link.attr("aria-label")))
            )
        ]
        reading.sign_outs = [
            url for url in self.reader.follower.links(job, document, ways_out) if url != job.request.url
        ]
