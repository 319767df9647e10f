"""The locations in a sitemap, told by its content, whatever its name or content type."""

import re
from typing import NamedTuple
from xml.parsers import expat

from siftwell.base.compression import GZIP_MAGIC, inflate
from siftwell.document.decoding import decode
from siftwell.document.xml_text import plain_xml
from siftwell.errors import InvalidValue
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.steps import CRAWL, SITEMAP
from siftwell.steps.edges import Links, Way
from siftwell.steps.links import LinkResolver
from siftwell.steps.reading import Job
from siftwell.steps.scope import Scope
from siftwell.steps.signs import lastmod_sign

MAX_GZIP_LAYERS = 3  # servers compress .gz files again
MAX_NESTING = 64

# What may stand before the root: comments, then either a root or a sign that this is no sitemap.
_OPENING = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|(?P<entity><!ENTITY)"
    r"|(?P<page><!DOCTYPE\s+html|<html\b|<body\b)"
    r"|(?P<root><(?:[\w.-]+:)?(?:urlset|sitemapindex|rss|feed|rdf)[\s/>])",
    re.DOTALL | re.IGNORECASE,
)
_WEB_URL = re.compile(r"https?://[^\s<>]", re.IGNORECASE)

# The element that holds an entry's location. Those of extensions, such as image:loc, have another prefix.
_LOCATIONS = {"url": "loc", "sitemap": "loc", "item": "link", "entry": "link"}


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    lastmods: dict[str, str]  # by page, as written


def links_of(job: Job, scope: Scope, resolver: LinkResolver, crawl: Crawl, max_bytes: int) -> list[Links]:
    """The pages in scope that a sitemap lists, and the further sitemaps."""
    url, sitemap = job.request.url, read_sitemap(job.body, max_bytes=max_bytes)
    pages = Links(resolver.resolve(url, sitemap.pages), CRAWL, Way.LINK)
    for written, lastmod in sitemap.lastmods.items() if crawl.refresh else ():
        for page in resolver.resolve(url, [written]):
            pages.signs[page] = lastmod_sign(lastmod, job.now)
    nested = (scope.normalise(url, location) for location in sitemap.sitemaps)
    return [pages, Links(list(filter(None, nested)), SITEMAP, Way.FIRST)]


def read_sitemap(body: bytes, *, max_bytes: int) -> Sitemap:
    """Give the locations as written. Raises InvalidValue for what is no sitemap, or is cut short."""
    for _ in range(MAX_GZIP_LAYERS):
        if body.startswith(GZIP_MAGIC):
            body = inflate(body, max_bytes)
    if len(body) > max_bytes:
        raise InvalidValue(f"it is larger than the limit of {max_bytes:,} bytes")
    text = decode(body)
    for opening in _OPENING.finditer(text):
        if opening["entity"]:
            raise InvalidValue("it declares XML entities, which no sitemap needs")
        if opening["page"]:
            raise InvalidValue("it is a web page, not a sitemap")
        if opening["root"]:
            return _read_xml(text[opening.start() :], lines_before=text.count("\n", 0, opening.start()))
    return _read_plain(text)


def _read_plain(text: str) -> Sitemap:
    pages = []
    for number, written in enumerate(text.splitlines(), 1):
        line = written.strip()
        if _WEB_URL.match(line):
            pages.append(line)
        elif "/" in line and not line.startswith("#"):  # more than a heading, so perhaps a page
            raise InvalidValue(f"it is not a sitemap: line {number} is neither a sitemap's XML nor a URL")
    if not pages:
        raise InvalidValue("it is not a sitemap: it holds no URL" if text.strip() else "it is empty")
    return Sitemap(pages, [], {})


def _read_xml(text: str, lines_before: int) -> Sitemap:
    text = plain_xml(text)
    reader = _EntryReader()
    try:
        reader.parser.Parse(text, True)
    except expat.ExpatError as error:
        # After the root, caches and plugins append notes of their own, which hide no location.
        if not reader.finished or b"loc>" in text.encode()[reader.parser.ErrorByteIndex :]:
            why = expat.ErrorString(error.code)
            raise InvalidValue(
                f"its XML is cut short or broken at line {error.lineno + lines_before}: {why}"
            ) from None
    if reader.entries and not (reader.found.pages or reader.found.sitemaps):
        raise InvalidValue("none of its entries gives a location")
    return reader.found


class _EntryReader:
    def __init__(self) -> None:
        self.found = Sitemap([], [], {})
        self.entries = 0
        self.finished = False
        self._open: list[str] = []
        self._entry_depth = 0
        self._location_tag = ""
        self._target = self.found.pages
        self._pieces: list[str] = []
        self._permalink: list[str] = []  # an RSS item's guid, which serves where it has no link
        self._lastmod: list[str] = []
        self._lastmod_tag = ""
        self._location: str | None = None
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag := tag.lower())
        if (depth := len(self._open)) > MAX_NESTING:
            raise InvalidValue(f"its XML is nested more than {MAX_NESTING} deep")
        if not self._entry_depth:
            self._start_entry(tag, depth)
        elif tag == "guid" and depth == self._entry_depth + 1:
            if attributes.get("isPermaLink", "true").lower() == "true":
                self.parser.CharacterDataHandler = self._permalink.append
        elif tag == self._lastmod_tag and depth == self._entry_depth + 1:
            self.parser.CharacterDataHandler = self._lastmod.append
        elif tag == self._location_tag and depth == self._entry_depth + 1:
            if "href" not in attributes:
                self.parser.CharacterDataHandler = self._pieces.append
            elif attributes.get("rel", "alternate") == "alternate":
                self._add(attributes["href"])

    def _start_entry(self, tag: str, depth: int) -> None:
        prefix, colon, name = tag.rpartition(":")
        root = self._open[0].rpartition(":")[2]
        in_sitemap = root in ("urlset", "sitemapindex")
        if name in (("url", "sitemap") if in_sitemap else ("item", "entry")):
            self.entries += 1
            self._entry_depth = depth
            self._location_tag = prefix + colon + _LOCATIONS[name]
            self._lastmod_tag = prefix + colon + ("lastmod" if in_sitemap else "updated")
            is_sitemap = name == "sitemap" or root == "sitemapindex"
            self._target = self.found.sitemaps if is_sitemap else self.found.pages
        elif in_sitemap and name == "loc":
            self.entries += 1

    def _end(self, _tag: str) -> None:
        if self.parser.CharacterDataHandler:
            self.parser.CharacterDataHandler = None
            self._add("".join(self._pieces))
            self._pieces.clear()
        if len(self._open) == self._entry_depth:
            if not self._location and _WEB_URL.match(guid := "".join(self._permalink).strip()):
                self._add(guid)
            lastmod = "".join(self._lastmod).strip()
            if lastmod and self._location and self._target is self.found.pages:
                earlier = self.found.lastmods.get(self._location, "")
                self.found.lastmods[self._location] = max(earlier, lastmod)
            self._entry_depth, self._location = 0, None
            self._lastmod.clear()
            self._permalink.clear()
        self._open.pop()
        self.finished = not self._open

    def _add(self, location: str) -> None:
        if location := location.strip():
            self._target.append(location)
            self._location = location
