"""What a step's `follow` entries find on a page: links, next pages and forms."""

import re
from typing import Any

from msgspec.structs import replace

from siftwell.document import Document, Form, compiled_selector, find_form, read_form
from siftwell.errors import InvalidValue
from siftwell.extraction.context import shared_values
from siftwell.extraction.links import query_encoding
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.steps import Step, StepKind
from siftwell.steps.bodies import Pairs
from siftwell.steps.edges import Edge, Links, Way
from siftwell.steps.forms import Postback, postback_form, submission
from siftwell.steps.links import LinkResolver
from siftwell.steps.making import RequestMaker
from siftwell.steps.paging import next_in_link_header
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope, base_of
from siftwell.steps.searches import pagers_among


def hrefs_of(entry: Follow, document: Document) -> list[str]:
    """The targets, as written, of an entry with a selector."""
    selector = entry.selector or ""
    if entry.attr:
        found = (element.attr(entry.attr) or "" for element in document.select(selector))
    elif entry.regex:  # a script's text may hold the URL, as well as a link's href
        matches = compiled_selector(selector).find(document.root)
        found = (each if isinstance(each, str) else each.attr("href") or each.text for each in matches)
    else:
        return [href for href in document.hrefs(selector) if href or not entry.xpath]
    if entry.regex is None:
        return [text for text in found if text]
    pattern = re.compile(entry.regex)
    cuts = (match[min(pattern.groups, 1)] for text in found for match in pattern.finditer(text))
    return [cut for cut in cuts if cut]


def search_json(expression: str, document: Document) -> Any:
    """What a JMESPath finds in a reply: None if that is not JSON or lacks the path.

    Raises InvalidValue where the expression itself fails.
    """
    from siftwell.extraction.json_paths import MISSING, compiled

    try:
        data = document.json
    except InvalidValue:
        return None
    found = compiled(expression).search(data)
    return None if found is MISSING else found


class Follower:
    def __init__(self, scope: Scope, makers: dict[str, RequestMaker]) -> None:
        self._scope = scope
        self._makers = makers
        self.resolver = LinkResolver(scope)

    def links(self, job: Job, document: Document, hrefs: list[str]) -> list[str]:
        """The distinct URLs in scope."""
        return self.resolver.resolve(base_of(job.request.url, document), hrefs, query_encoding(document))

    def follow(self, step: Step, job: Job, document: Document, reading: Reading) -> None:
        """Add what the page leads to. Raises ValueError for a way on that cannot be taken."""
        if step.follows_everything:
            hrefs = document.hrefs() + next_in_link_header(job.link) if job.link else document.hrefs()
            # A page that an item asks for belongs to that step.
            asked = {
                edge.request.url
                for edge in reading.edges
                if StepKind.of(edge.step) in (StepKind.FROM, StepKind.FILE)
            }
            urls = self.resolver.pack(base_of(job.request.url, document), hrefs, query_encoding(document))
            unasked = [url for url in urls if url not in asked] if asked else urls
            reading.links.append(Links(unasked, step.name, Way.LINK, job.context))
        for place, entry in enumerate(step.follow):
            before = len(reading.edges)
            if entry.form:
                matched = self._submit(step, entry, job, document, reading)
            elif entry.selector:
                matched = self._follow_hrefs(step, place, hrefs_of(entry, document), job, document, reading)
            else:
                matched = self._follow_data(step, place, entry, job, document, reading)
            reading.matched |= matched << place
            for edge in reading.edges[before:]:
                edge.via = place

    def _follow_data(
        self, step: Step, place: int, entry: Follow, job: Job, document: Document, reading: Reading
    ) -> bool:
        found = search_json(entry.json, document) if entry.json else next_in_link_header(job.link)
        hrefs = [
            each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str) and each
        ]
        is_next = entry.header or not isinstance(found, list)
        if not is_next or job.way < Way.NEXT:
            return self._follow_hrefs(step, place, hrefs, job, document, reading)
        for href in hrefs:
            if (url := self._scope.normalise(job.request.url, href)) is None:
                raise ValueError(f'its next link ("{entry}") is not an HTTP URL')
            reading.edges.append(Edge(replace(job.request, url=url), step.name, Way.NEXT, job.context))
        return bool(hrefs)

    def _follow_hrefs(
        self, step: Step, place: int, hrefs: list[str], job: Job, document: Document, reading: Reading
    ) -> bool:
        for postback in filter(None, map(Postback.of, dict.fromkeys(hrefs))):
            if (form := postback_form(document)) is None:
                raise ValueError(f"its link {postback.label[1:]} submits a form, and the page has none")
            label = postback.label_after(job.label, is_first=job.way is Way.FIRST)
            edge = self._submission(step, form, postback.pairs, job, document, label)
            edge.once = postback.label if postback.names_its_page else None
            reading.edges.append(edge)
        urls = self.links(
            job, document, [href for href in hrefs if "PostBack" not in href or not Postback.of(href)]
        )
        request, has_items = job.request, reading.selected > 0
        if search := request.search:
            pagers = pagers_among(urls, str(step.follow[place]), request.url, has_items=has_items)
            # The crawl's own links stay links, which `max_depth` counts.
            way = Way.NEXT if has_items and step.kind is StepKind.FROM else Way.LINK
            reading.edges += [
                Edge(request.onward(url, after=search), step.name, way, job.context, continues=True)
                for url in pagers
            ]
            taken = set(pagers)
            urls = [url for url in urls if url not in taken]
        if step.headers:
            reading.edges += [Edge(request.onward(url), step.name, Way.LINK, job.context) for url in urls]
        else:
            reading.links.append(Links(urls, step.name, Way.LINK, job.context, place))
        return bool(hrefs)

    def _submit(self, step: Step, entry: Follow, job: Job, document: Document, reading: Reading) -> bool:
        element = find_form(document, entry.form or "form") if document.format.is_page else None
        if element is None or (form := read_form(document, element, entry.submit or True)) is None:
            return False
        fields = self._makers[step.name].pairs(entry.fields, shared_values(job.context))
        reading.edges.append(self._submission(step, form, fields, job, document, job.label))
        return True

    def _submission(
        self, step: Step, form: Form, fields: Pairs, job: Job, document: Document, label: str
    ) -> Edge:
        request = submission(form, fields, job.request.url, document, self._scope)
        request = replace(request, after=job.request.search)
        if step.headers:
            headers = dict(job.request.onward("").headers) | dict(request.headers)
            request = replace(request, headers=tuple(sorted(headers.items())))
        return Edge(request, step.name, Way.NEXT, job.context, label if request.body else "")
