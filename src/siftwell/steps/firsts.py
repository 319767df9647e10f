"""The first request of each listing: the start pages, and those that a page's items lead to."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import host_of
from siftwell.document import Document, Element, find_form, read_form
from siftwell.errors import UsageError
from siftwell.extraction.computed import ComputedFields
from siftwell.extraction.context import pack, unpack
from siftwell.extraction.results import PageResult, SetResult, Targets
from siftwell.recipe.grids import Grids
from siftwell.recipe.plan import From, RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, SITEMAP, Step, StepKind
from siftwell.recipe.templates import PAGE_KEY, NoValue, Values, has_braces
from siftwell.recipe.variables import halves_of
from siftwell.steps.edges import LISTING_KEY, Edge, Position, Way
from siftwell.steps.forms import Postback, postback_form, submission
from siftwell.steps.making import RequestMaker
from siftwell.steps.paging import Pager
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope, absolute, base_of
from siftwell.steps.secrets import with_host

_SITEMAP_NAME = lazy_regex(r"sitemap[^/]*\.(?:xml|txt)(?:\.gz)?(?:\?|$)", re.I)
_SITEMAP_ENDING = lazy_regex(r"\.(?:xml|txt|gz)(?:\?|$)", re.I)
_ORIGIN = lazy_regex(r"https?://[^/?#]*", re.I)
# Only unchanged bytes can be asked for from the middle. The header also tells a download from a request for
# the page at that URL, whose reply is kept in another form.
_AS_STORED = (("Accept-Encoding", "identity"),)


def written_origins(urls: Iterable[str | None]) -> set[str]:
    """The origins that URLs or templates spell out in full, each as a scheme and a `host_of`."""
    origins = (_ORIGIN.match(with_host(url)) for url in urls if url)
    whole = (absolute(found[0], "/") for found in origins if found and not has_braces(found[0]))
    return {f"{url.partition('//')[0]}//{host_of(url)}" for url in whole if url}


def step_origins(recipe: Recipe) -> set[str]:
    """The origins that `from` URLs spell out. They are in scope, as a start URL's is."""
    return written_origins(each.from_.url for each in recipe.records if each.from_)


class FirstRequests:
    def __init__(self, recipe: Recipe, scope: Scope, today: date) -> None:
        self._recipe = recipe
        self._tree = tree = recipe.steps
        self._scope = scope
        self._has_splits = any(variable.split for variable in recipe.vars.values())
        self._grids = Grids(recipe.vars, tree, today)
        self.makers = {name: RequestMaker(step, recipe, scope) for name, step in tree.steps.items()}
        self.pagers = {
            name: Pager(step.paginate, self.makers[name])
            for name, step in tree.steps.items()
            if step.paginate
        }
        # By the step whose pages make them and the record set whose items do.
        self._children: dict[tuple[str, str], list[tuple[Step, ComputedFields]]] = {}
        for step in tree.steps.values():
            if step.parent:
                needed = tree.sources_of(step.parent, step.keys | step.carried)
                computed = ComputedFields(step.parent, recipe, () if step.kind.adds_fields else needed)
                self._children.setdefault((step.asked_on, step.parent.name), []).append((step, computed))

    def starts(self) -> Iterator[Edge]:
        """The edges to the start pages, in their order. Raises UsageError for one that cannot be made."""
        crawl, step = self._recipe.crawl, self._tree[CRAWL]
        first = None
        shared = step.keys_outside(set(crawl.start))
        for written in self._written_starts():
            template = step.templates.get(written)
            keys = shared | {slot.key for slot in template.slots} if template else shared
            for values in self._grids.combinations(keys) if keys else [{}]:
                try:
                    edge = self._edge(step, values, written)
                except ValueError as error:
                    raise UsageError(f'cannot start at "{written}": {error}') from None
                url = edge.request.url
                first = first or url
                if _SITEMAP_NAME.search(url) or (crawl.sitemaps and _SITEMAP_ENDING.search(url)):
                    edge = Edge(HttpRequest(url), SITEMAP, Way.FIRST)
                yield edge
        for written in () if isinstance(crawl.sitemaps, bool) else crawl.sitemaps:
            if listed := self._scope.normalise(first or written, written):
                yield Edge(HttpRequest(listed), SITEMAP, Way.FIRST)

    def _written_starts(self) -> Iterator[str]:
        crawl = self._recipe.crawl
        yield from crawl.start
        if crawl.start_file:
            from siftwell.steps.start_file import read_start_file

            yield from read_start_file(crawl.start_file)

    def of_items(
        self, step: Step, page: HttpRequest, document: Document, result: PageResult, values: Values
    ) -> list[Edge]:
        """The requests that a page's items make. Each result's edges become their addresses.

        `page` is the page's own request, and `values` are those that its visit carries.
        """
        edges: list[Edge] = []
        for found in result.sets:
            for child, computed in self._children.get((step.name, found.name), ()) if found.rows else ():
                records = self._records(step, child, found, values)
                failed = computed.fill(records, result.facts).problems if computed else {}
                ask = self._asker(child, page, document, found)
                signs = self._signs(child, document, found)
                column: list[Targets] = []
                for index, record in enumerate(records):
                    try:
                        # An item whose `value` field fails will be rejected, so it asks for nothing.
                        made = [] if index in failed else list(ask(index, record))
                    except NoValue:
                        made = []
                    except ValueError as error:
                        column.append(str(error))
                        continue
                    for edge in made:
                        edge.item, edge.sign = found.items[index], signs[index] if signs else None
                    column.append([edge.address for edge in made])
                    edges += made
                found.edges[child.name] = column
        return edges

    def _signs(self, step: Step, document: Document, found: SetResult) -> list[int] | None:
        if not (self._recipe.crawl.refresh and step.kind.adds_fields and step.parent):
            return None
        from siftwell.steps.signs import card_signs

        return card_signs(step.parent, self._recipe.types, document, found)

    def _records(self, step: Step, child: Step, found: SetResult, values: Values) -> list[dict[str, Any]]:
        """For each row, the values that the child's requests may need, by their keys."""
        if not (child.keys or child.carried):
            return [{}] * len(found.rows)
        keys = [f"{found.name}.{column.name}" for column in self._tree.columns(step.name, found.name)]
        return [{**values, **dict(zip(keys, row, strict=True))} for row in found.rows]

    def _asker(
        self, step: Step, page: HttpRequest, document: Document, found: SetResult
    ) -> Callable[[int, Values], Iterator[Edge]]:
        """Make the function that gives an item's requests, from its index on the page and its values."""
        assert step.parent
        origin, url = step.origin, page.url
        links, base, keys = found.edges.get(step.name), base_of(url, document), step.keys
        # A form that one of a search's results submits may mean "row 3 of the search in my session".
        search = "" if step.paginate or step.follow else page.search
        page_form = cache(partial(postback_form, document))

        def post_back(postback: Postback, values: Values) -> HttpRequest:
            if (form := page_form()) is None:
                raise ValueError(f"its link {postback.label[1:]} submits a form, and the page has none")
            request = submission(form, postback.pairs, url, document, self._scope)
            return replace(self.makers[step.name].with_headers(request, values), after=search)

        items = _elements(step.parent, document) if origin and origin.form else []

        def ask(index: int, record: Values) -> Iterator[Edge]:
            if step.file:
                urls = record[step.title] if step.file.many else [record[step.title]]
                for link in filter(None, urls or ()):
                    whole = self._scope.locate(url, link, document.encoding)
                    yield Edge(HttpRequest(whole, headers=_AS_STORED), step.name, Way.FIRST)
                return
            free = [key for key in keys if key not in record]
            for fixed in self._grids.combinations(free) if free else [{}]:
                values = {**record, **fixed}
                if links is not None:
                    for link in links[index]:
                        assert not isinstance(link, str)
                        if postback := Postback.of(link.url):
                            edge = self._edge(step, values, make=partial(post_back, postback))
                            yield replace(edge, label=postback.label, continues=bool(search))
                            continue
                        whole = self._scope.locate(url, link.url, document.encoding)
                        yield self._edge(step, values, make=partial(self.makers[step.name].request, whole))
                elif origin and origin.form:
                    item = items[found.items[index] - 1] if items else None
                    yield self._edge(
                        step, values, make=partial(self._form, step, origin, url, document, item)
                    )
                elif origin:
                    yield self._edge(step, values, origin.url, base)

        return ask

    def _form(
        self, step: Step, origin: From, url: str, document: Document, item: Element | None, values: Values
    ) -> HttpRequest:
        element = find_form(document, origin.form or "form", item)
        if element is None:
            raise ValueError(f'no form matches "{origin.form}"')
        if (form := read_form(document, element, origin.submit or True)) is None:
            raise ValueError(f'the form has no button "{origin.submit}"')
        maker = self.makers[step.name]
        fields = maker.pairs(origin.fields, values)
        request = submission(form, fields, url, document, self._scope, may_be_multipart=not step.paginate)
        return maker.with_headers(request, values)

    def _edge(
        self,
        step: Step,
        values: Values,
        url: str | None = None,
        base: str | None = None,
        make: Callable[[Values], HttpRequest] | None = None,
    ) -> Edge:
        """The edge to a listing's first page. The request is from `make`, or else the template `url`."""
        maker, pager = self.makers[step.name], self.pagers.get(step.name)
        if pager:
            values = {**values, PAGE_KEY: pager.first}
        request = make(values) if make else maker.request(maker.url(url or "", base, values), values)
        carried = {key: values[key] for key in step.carried if key in values}
        can_split = self._has_splits and make is None and bool(self._split_in(step.keys))
        if step.kind is StepKind.FROM and (step.paginate or step.follow or can_split):
            digest = hashlib.sha256(f"{request.url} {request.variant}".encode())
            carried[LISTING_KEY] = digest.hexdigest()[:24]
        edge = Edge(request, step.name, Way.FIRST, pack(carried), maker.label(request, values))
        own = (
            values
            if step.kind is StepKind.CRAWL
            else {key: values[key] for key in values if key in step.keys or can_split}
        )
        if pager:
            edge.position = pager.position(url, base, own)
        elif can_split or (own and step.kind is StepKind.CRAWL):  # an edited recipe may want them too
            edge.position = Position(pack(own))
        if edge.position and can_split:
            edge.position.whole, edge.position.base = url, base
        return edge

    def _split_in(self, keys: Iterable[str]) -> list[str]:
        return [name for name in self._tree.variables_in(keys) if self._recipe.vars[name].split]

    def halves(self, step: str, context: str, position: Position | None) -> list[Edge]:
        """Split a first request's range into two requests. Gives none where it cannot be split."""
        if position is None or position.whole is None:
            return []
        values = unpack(position.values)
        for name in self._split_in(values):
            ends = f"{name}.from", f"{name}.to"
            edges = [
                self._edge(
                    self._tree[step],
                    values | dict(zip(ends, half, strict=True)),
                    position.whole,
                    position.base,
                )
                for half in halves_of(self._recipe.vars[name], *map(values.get, ends))
            ]
            if edges and edges[0].request != edges[1].request:
                # The pages of a `from` step are found by their context.
                return edges if step == CRAWL else [replace(edge, context=context) for edge in edges]
        return []


def _elements(plan: RecordSet, document: Document) -> Sequence[Element]:
    """The items, where each is an element and so may have a form of its own."""
    from siftwell.extraction.formats import items_of

    members = items_of(plan, document).members if document.format.is_page else ()
    if not all(isinstance(member, Element) for member in members):
        return ()
    if not (members and document.has_views):
        return members
    from siftwell.extraction.views import distinct_markups

    by_markup = {member.html: member for member in members}
    return [by_markup.get(markup, members[0]) for markup in distinct_markups(plan, document)]
