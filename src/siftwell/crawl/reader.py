"""Reads one reply: its items, its links and its body for keeping. No I/O."""

import hashlib
import re
import zlib
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import zstandard

from siftwell.crawl.visit import SITEMAP_BYTES, Job, Links, Reading
from siftwell.document import Document, visible_text
from siftwell.errors import InvalidValue
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import PageResult, SavedPage
from siftwell.recipe.crawl_plan import Follow, Login
from siftwell.recipe.recipe import Recipe
from siftwell.steps import paging
from siftwell.steps.links import LinkResolver
from siftwell.steps.scope import SIGN_OUT, Scope, absolute
from siftwell.store.codec import encode_result
from siftwell.store.model import Role

# A page that waits longer before it moves on is meant to be read.
REFRESH_IS_REDIRECT_SECONDS = 10
_WORDS = re.compile(r"\w(?:.*\w)?")


class Reader:
    def __init__(self, recipe: Recipe, start_hosts: frozenset[str], keep_bodies: bool = True) -> None:
        self._arguments = (recipe, start_hosts, keep_bodies)
        self._crawl = recipe.crawl
        self._sets = recipe.records
        self._keep_bodies = keep_bodies
        self.scope = Scope(recipe.crawl, start_hosts)
        self._links = LinkResolver(self.scope)
        self._extractor = Extractor(recipe)
        self._compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self._identities = _identity_columns(recipe)
        self._follows_everything = self._crawl.follows_everything

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __call__(self, job: Job) -> Reading:
        return self.read(job, Document(job.body, url=job.url, content_type=job.content_type))

    def read(self, job: Job, document: Document) -> Reading:
        digest = hashlib.sha256(job.body).digest()[:16]
        if digest == job.known_digest and job.known_since is not None:
            reading = Reading(digest, job.known_since)
        else:
            reading = Reading(digest, job.now, self._compress(job.body) if self._keep_bodies else None)
        if job.roles & Role.SITEMAP:
            self._read_sitemap(job, reading)
            return reading
        if self._crawl.login:
            self._read_session(job, document, self._crawl.login, reading)
        result = self._extract(job, document, reading)
        if job.roles & Role.PAGE:
            self._follow(job, document, reading)
        self._read_refresh(job, document, reading)
        if job.roles & Role.NEXT:
            self._read_series(job, document, result, reading)
        return reading

    def links(self, job: Job, document: Document, hrefs: list[str]) -> list[str]:
        return self._links.resolve(_base_of(job, document), hrefs, document.encoding)

    def _extract(self, job: Job, document: Document, reading: Reading) -> PageResult:
        details = [s.name for position, s in enumerate(self._sets) if job.roles & Role.DETAIL << position]
        page = SavedPage(
            job.url, job.body, job.url, job.content_type, datetime.fromtimestamp(reading.fetched_at, UTC)
        )
        result = self._extractor.extract(
            page, document=document, details=details, named_only=not job.roles & Role.PAGE
        )
        for found in result.sets:
            reading.accepted += len(found.rows)
            reading.selected += len(found.rows) + len(found.rejections)
            if self._follows_everything:
                columns = self._identities[found.name]
                reading.record_hashes += [
                    zlib.crc32(encode_result([row[c] for c in columns])) for row in found.rows
                ]
            if found.links:
                found.links = [link and (self.scope.normalise(job.url, link) or link) for link in found.links]
                wanted = [link for link in found.links if link and self._may_visit(link)]
                position = [record_set.name for record_set in self._sets].index(found.name)
                reading.links.append(Links(wanted, Role.DETAIL << position))
        if result.sets or result.details:
            reading.result = encode_result(result)
        return result

    def _may_visit(self, url: str) -> bool:
        return absolute(url, url) is not None and self.scope.admits(url, by_link=False)

    def _follow(self, job: Job, document: Document, reading: Reading) -> None:
        if self._follows_everything:
            hrefs = document.hrefs() + paging.next_in_link_header(job.link) if job.link else document.hrefs()
            reading.links.insert(0, Links(self.links(job, document, hrefs), Role.PAGE))
        for position, follow in enumerate(self._crawl.follow or ()):
            hrefs, is_next = _targets(follow, job, document)
            reading.matched |= bool(hrefs) << position
            if is_next and job.roles & Role.NEXT:
                urls = [self.scope.normalise(job.url, href) for href in hrefs]
                reading.next_pages += filter(None, urls)
                if None in urls:
                    reading.unreadable = f'its next link ("{follow}") is not an HTTP URL'
            else:
                reading.links.append(Links(self.links(job, document, hrefs), Role.PAGE, position))

    def _read_refresh(self, job: Job, document: Document, reading: Reading) -> None:
        seconds, href = document.meta_refresh() or (0, "")
        target = href and self.scope.normalise(_base_of(job, document), href)
        if not target or target == job.url:
            return
        if seconds <= REFRESH_IS_REDIRECT_SECONDS and not reading.accepted:
            reading.refresh = target
        elif self._follows_everything and self.scope.admits(target):
            reading.links.append(Links([target], Role.PAGE))

    def _read_series(self, job: Job, document: Document, result: PageResult, reading: Reading) -> None:
        linked = [url for links in reading.links for url in links.urls]
        listed: list[Any] = [
            (
                found.links,
                [[row[c] for c in self._identities[found.name] if c < len(row)] for row in found.rows],
            )
            for found in result.sets
            if found.rows
        ]
        # Rejections say little of an item, so two pages of them are alike only if the bodies are.
        listed = listed or ([reading.digest] if reading.selected and not linked else linked)
        if listed:
            reading.series_digest = hashlib.sha256(encode_result(listed)).digest()[:16]
        if not reading.selected and not job.roles & Role.START:
            reading.unreadable = reading.unreadable or self._why_not_the_end(document, result)
        paginate, post = self._crawl.paginate, self._crawl.post if job.roles & Role.POST else None
        if paginate and listed:
            url = job.url if paging.names_page(job.url, paginate) else job.asked
            if paginate.cursor is None:
                items = max((len(s.rows) + len(s.rejections) for s in result.sets), default=0)
                reading.next_pages += paging.next_numbered(url, paginate, post, items or len(linked))
            elif cursor := _search(paginate.cursor, document):
                if type(cursor) in (str, int, Decimal):
                    reading.next_pages.append(paging.with_value(url, paginate.param, str(cursor), post))
                else:
                    reading.unreadable = (
                        f'the cursor "{paginate.cursor}" is neither text nor a number; '
                        "point crawl.paginate.cursor at the token itself"
                    )

    def _why_not_the_end(self, document: Document, result: PageResult) -> str | None:
        """A block page, or an error sent as a 200, has no items either, but hides the pages after it."""
        sets = {record_set.name: record_set for record_set in self._sets}
        for found in result.sets:
            record_set = sets[found.name]
            if found.marked_empty:
                continue
            if record_set.empty:
                return f'it has no items, and no "{record_set.empty}" to say that it is empty'
            if record_set.json and not record_set.script:
                if _search("[@]", document) is None:
                    return "it is not JSON"
                if _search("error || errors", document):
                    return "it holds an error in place of items"
        return None

    def _read_sitemap(self, job: Job, reading: Reading) -> None:
        from siftwell.steps.sitemaps import read_sitemap

        try:
            sitemap = read_sitemap(job.body, max_bytes=max(self._crawl.max_body, SITEMAP_BYTES))
        except InvalidValue as error:
            reading.unreadable = error.detail
            return
        nested = (self.scope.normalise(job.url, location) for location in sitemap.sitemaps)
        reading.links = [
            Links(self._links.resolve(job.url, sitemap.pages), Role.PAGE),
            Links(list(filter(None, nested)), Role.SITEMAP),
        ]

    def _read_session(self, job: Job, document: Document, login: Login, reading: Reading) -> None:
        reading.shows_signed_in = bool(document.select(login.success))
        reading.shows_login_form = any(
            set(login.fields) <= {field.attr("name") for field in form.select("[name]")}
            for form in document.select(login.form)
        )
        ways_out = [
            link.attr("href") or ""
            for link in document.select("a[href]")
            if any(map(_says_sign_out, (visible_text(link), link.attr("title"), link.attr("aria-label"))))
        ]
        reading.sign_outs = [url for url in self.links(job, document, ways_out) if url != job.url]


def _says_sign_out(caption: str | None) -> bool:
    """As in "Log out", "Log out (ona)" and "Log out »", but not "How to log out"."""
    words = _WORDS.search((caption or "").partition("(")[0])
    return words is not None and SIGN_OUT.fullmatch(words[0]) is not None


def _base_of(job: Job, document: Document) -> str:
    return (document.base_href and absolute(job.url, document.base_href)) or job.url.partition("#")[0]


def _targets(follow: Follow, job: Job, document: Document) -> tuple[list[str], bool]:
    """What a `follow` entry points at, and whether that is the next page of a series."""
    if follow.header:
        return paging.next_in_link_header(job.link), True
    if follow.json is None:
        return document.hrefs(str(follow)), False
    found = _search(follow.json, document)
    values = found if isinstance(found, list) else [found]
    return [value for value in values if isinstance(value, str) and value], not isinstance(found, list)


def _search(expression: str, document: Document) -> Any:
    import jmespath

    try:
        return jmespath.search(expression, document.json)
    except (InvalidValue, jmespath.exceptions.JMESPathError):
        return None


def _identity_columns(recipe: Recipe) -> dict[str, list[int]]:
    """The columns that tell one item from another, whichever page shows it."""
    identities = {}
    for record_set, table in zip(recipe.records, recipe.tables(), strict=True):
        own = [field.name for field in record_set.fields]
        of_item = [field.name for field in record_set.fields if not field.source and field.scope == "item"]
        names = table.key if table.key and set(table.key) <= set(own) else of_item or own
        identities[table.name] = [n for n, column in enumerate(table.columns) if column.name in names]
    return identities
