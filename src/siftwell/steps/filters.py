"""Tells a page that the recipe's filter has emptied from one that is empty.

each = ".card:not(.sold)"     finds nothing on a page of sold items, but ".card" does
json = "items[?inStock]"      likewise, and "items" does
"""

from contextlib import suppress

from siftwell.base.patterns import lazy_regex
from siftwell.document import Document
from siftwell.extraction.results import PageResult
from siftwell.recipe.steps import Step
from siftwell.steps.follow import search_json
from siftwell.steps.reading import Reading

_BRACKETED = r"\((?:[^()]|\([^()]*\))*\)"
_FILTER = lazy_regex(rf":(?:not|contains){_BRACKETED}|\[not{_BRACKETED}\]")
_FEWEST = 2  # one element may be the header row that the filter is there to leave out


class Filters:
    """A step's selections that filter, each with its filter taken off."""

    def __init__(self, step: Step) -> None:
        filtered = [each for each in step.sets if each.is_filtered]
        self._paths = [each.json.partition("[?")[0] or "@" for each in filtered if each.json]
        self._items = [_FILTER.sub("", each.each) for each in filtered if each.each and not each.json]
        self._links = {
            place: _FILTER.sub("", entry.selector)
            for place, entry in enumerate(step.follow)
            if entry.selector and "(" in entry.selector and _FILTER.search(entry.selector)
        }

    def left_out(self, document: Document, result: PageResult, reading: Reading) -> object:
        """What the filters left out of a page with no items, by which to know that page again. Or None."""
        if any(found.marked_empty for found in result.sets) and not self._paths:
            return None
        unmatched = (selector for place, selector in self._links.items() if not reading.matched >> place & 1)
        for selector in (*self._items, *unmatched):
            with suppress(ValueError):  # nothing may be left of it, as of ":not(th)"
                if len(found := document.select(selector)) >= _FEWEST:
                    return [(each.text, each.attr("href")) for each in found]
        return next(filter(None, (search_json(path, document) for path in self._paths)), None)
