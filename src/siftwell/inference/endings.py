"""The mark of a page that really has no results."""

import re
from collections.abc import Sequence
from itertools import islice

from siftwell.inference.markers import xpath_string
from siftwell.inference.outline import Box
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import field_selectors
from siftwell.values import fold

_SAYS_NONE = re.compile(
    r"\b(?:no|0|zero|keine?n?|aucune?|ningun\w?|nessun\w?|nenhum\w?|geen|brak)\b.{0,30}"
    r"\b(?:results?|match\w*|found|items?|products?|ergebnis\w*|treffer|resulta\w*|risultat\w*|wynik\w*)"
    r"|nothing (?:was )?found|not find any|nichts gefunden|nerasta|не найден"
)
_SELECTORS = 5


def no_results_mark(bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """From pages with no items that say so, and pages with items."""
    lines = bare[0].outline.lines if bare else []
    saying = (
        line.box for line in lines if not line.box.is_hidden and _SAYS_NONE.search(fold(line.text[:200]))
    )
    return next(filter(None, (empty_mark(box, bare[:1], full) for box in saying)), None)


def empty_mark(box: Box, bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """A selector for the box that marks all of the bare pages and none of the full ones."""
    paths = islice(field_selectors(box, bare[0].outline.root), _SELECTORS)
    # With no full page to try it on, only its words are sure not to mark one.
    named = [one.css for one in paths if full and re.fullmatch(r"[.#[]\S+", one.css)]
    by_words = f"//{box.tag}[normalize-space()={xpath_string(' '.join(box.element.text.split()))}]"
    wanted = [True] * len(bare) + [False] * len(full)
    return next(
        (
            one
            for one in [*named, by_words]
            if [bool(page.document.select(one)) for page in [*bare, *full]] == wanted
        ),
        None,
    )
