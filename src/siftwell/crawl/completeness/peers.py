"""The pages that a reply in doubt is compared with: the page before it, its group, and the last run's."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import islice

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import parameter_names, shape_of
from siftwell.crawl.completeness.groups import MODELS, PageGroup, PageGroups, key_of
from siftwell.document import Document
from siftwell.steps.likeness import (
    Appearance,
    Pattern,
    is_named_on,
    look_of,
    pattern_of_items,
    pattern_of_listing,
)
from siftwell.steps.outcomes import Cause
from siftwell.steps.reading import Proof
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

MANY = 3  # so many pages with one trait are no coincidence
_HEADING = lazy_regex(r"\bh1$")
_WORDINGS_REMEMBERED = 20_000
_EARLIER_PAGES_SEARCHED = 200
_FolderCounts = tuple[Counter[object], Counter[object]]  # pages, and those that led to new ones


def _folder_of(url: str) -> object:
    """The folder of a URL's shape. None at the site's root, where pages of all kinds stand side by side."""
    shape = shape_of(url)
    folder = shape if "?" in url else shape.rstrip("/").rpartition("/")[0]
    return (folder, parameter_names(url)) if "/" in folder else None


class Peers:
    def __init__(self, stored: StoredRun, groups: PageGroups, last_good: StoredRun | None) -> None:
        self.stored = stored
        self.groups = groups
        self.walks = Walks(stored)
        self._last_good = last_good
        self._weak_models: defaultdict[PageGroup, list[tuple[Visit, Appearance]]] = defaultdict(list)
        self._requests: dict[tuple[PageGroup, int], set[int]] = {}  # by wording, up to MANY requests
        self._patterns: dict[PageGroup, tuple[int, Pattern]] = {}  # each with the number of its models
        self._folders: Callable[[], _FolderCounts] = lambda: (Counter(), Counter())
        self._look_at = lru_cache(maxsize=32)(lambda visit: look_of(self.document(stored.visit(visit))))
        self._parent_document = lru_cache(maxsize=2)(lambda visit: self.document(stored.visit(visit)))
        self._are_named: dict[PageGroup, tuple[int, bool]] = {}  # each with the number of its models

    def document(self, page: Visit) -> Document:
        return Document(b"") if page.body is None else self.stored.document(page)

    def learn(self, page: Visit, look: Appearance) -> None:
        """Note a page in doubt. Where no page of a group proves itself, weak ones are its models."""
        group = self.groups.of(page)
        if (group, look.wording) in self._requests or len(self._requests) < _WORDINGS_REMEMBERED:
            same = self._requests.setdefault((group, look.wording), set())
            if len(same) < MANY:
                same.add(page.request)
        if page.proof != Proof.WEAK or len(group.weak_wordings) >= MODELS:
            return
        # Block pages may differ by a reference number, and must not count as several models for that.
        wording = hash(look.heading) if look.heading and self.reads_heading(page) else look.wording
        if wording not in group.weak_wordings:
            group.weak_wordings.add(wording)
            group.shapes.add(shape_of(page.url))
            self._weak_models[group].append((page, look))

    def reads_heading(self, page: Visit) -> bool:
        """Whether the recipe reads a field from an `h1` on the pages of this one's step."""
        sets = self.stored.recipe.steps[page.step].sets
        return any(_HEADING.search(field.css or "") for each in sets for field in each.fields)

    def parent_document(self, page: Visit) -> Document | None:
        return self._parent_document(page.parent) if page.parent else None

    def is_named(self, page: Visit, look: Appearance) -> bool:
        """Whether the heading in `look` stands at the link that led to the page."""
        parent = self.parent_document(page)
        return parent is not None and is_named_on(parent, page.url, look)

    def are_named(self, group: PageGroup) -> bool:
        """Whether most of a group's weak models have the heading that their link announces."""
        models = self._weak_models[group]
        if group not in self._are_named or self._are_named[group][0] != len(models):
            named = sum(self.is_named(*each) for each in models)
            self._are_named[group] = len(models), named >= max(MANY, len(models) - 2)
        return self._are_named[group][1]

    def is_repeated(self, page: Visit, look: Appearance) -> bool:
        """Whether many requests in the page's group brought exactly its text."""
        return len(self._requests.get((self.groups.of(page), look.wording), ())) >= MANY

    def pattern_of_group(self, page: Visit) -> Pattern:
        group = self.groups.of(page)
        size = -1 if group.holds_lists else len(group.models[Proof.ITEM]) + len(group.weak_wordings)
        if group not in self._patterns or self._patterns[group][0] != size:
            if group.holds_lists:
                pattern = self.pattern_of(self.stored.visit(group.models[Proof.LIST][0]))
            else:
                looks = [self._look_at(each) for each in group.models[Proof.ITEM]]
                looks = looks or [look for _, look in self._weak_models[group]]
                pattern = pattern_of_items(looks, self.look_of_parent(page))
            self._patterns[group] = size, pattern
        return self._patterns[group][1]

    def pattern_of(self, model: Visit) -> Pattern:
        return pattern_of_listing(self.stored.recipe.steps[model.step], self.document(model))

    def has_items(self, page: Visit) -> bool:
        """Whether the page gave a record or a rejection."""
        return any(each.rows or each.rejections for each in self.stored.result(page).sets)

    def of_step(self, page: Visit) -> Visit | None:
        """A page of the same step, in any group, that has items."""
        return next(
            filter(self.has_items, map(self.stored.visit, self.groups.proven.get(page.step, ()))), None
        )

    def look_of_parent(self, page: Visit) -> Appearance | None:
        """The look of the nearest page with a body on the way to this one."""
        while page.parent:
            page = self.stored.visit(page.parent)
            if page.body:
                return self._look_at(page.id)
        return None

    def count_folders(self) -> None:
        """Let `is_among_hubs` count afresh, when first asked. Call this once the crawl is quiet."""
        self._folders = cache(self._pages_by_folder)

    def is_among_hubs(self, page: Visit) -> bool:
        """Whether most pages in its folder, and two at least, led to new pages, as categories do."""
        pages, leading = self._folders()
        folder = _folder_of(page.url)
        return folder is not None and leading[folder] >= 2 and 2 * leading[folder] > pages[folder]

    def _pages_by_folder(self) -> _FolderCounts:
        pages, leading = counts = Counter[object](), Counter[object]()
        for url, _, _, has_offspring in self.stored.fetched_with_offspring():
            pages[folder := _folder_of(url)] += 1
            leading[folder] += has_offspring
        return counts

    def earlier(self, page: Visit) -> Visit | None:
        """The same page in the last good run, if it gave anything then. For a new URL, one of its group."""
        run = self._last_good
        if run is None:
            return None
        twin = run.visit_of(page.url, page.variant, page.step)
        if twin is None or twin.step != page.step:
            return self._earlier_models.get(key_of(page))
        twin = run.last_hop(twin)
        if twin.cause is not Cause.READ or twin.body is None:
            return None
        return twin if twin.proof or twin.matched or twin.id in self._earlier_parents else None

    @cached_property
    def _earlier_models(self) -> dict[object, Visit]:
        assert self._last_good
        proven = self._last_good.visits_as_found(f"cause = '{Cause.READ}' AND proof > {Proof.NONE} AND body")
        return {key_of(each): each for each in islice(proven, _EARLIER_PAGES_SEARCHED)}

    @cached_property
    def _earlier_parents(self) -> set[int]:
        assert self._last_good
        query = "SELECT DISTINCT parent FROM visits WHERE run = ?"
        return {parent for (parent,) in self.stored.state.db.execute(query, (self._last_good.run.id,))}
