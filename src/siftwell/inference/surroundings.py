"""What stands around a list's items: date headings, adverts, the stated total, and a "no results" notice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from siftwell.extraction.total_keys import is_total_key, whole_number
from siftwell.extraction.totals import stated_total
from siftwell.inference.embedded import leaves
from siftwell.inference.groups import MOST_BOXES, Group
from siftwell.inference.looks import Look, look_of
from siftwell.inference.markers import is_generated, markers_of, xpath_saying
from siftwell.inference.outline import Box
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import best_first, field_selectors
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.values import fold

_ADVERT = re.compile(
    r"(?:^|[-_])(?:ads?|advert|advertisement|adsbygoogle|sponsored)(?:[-_](?:slot|banner|unit|label|badge))?$"
)
_SAYS_NONE = re.compile(
    r"\b(?:no|0|zero|keine?n?|aucune?|ningun\w?|nessun\w?|nenhum\w?|geen|brak)\b.{0,30}"
    r"\b(?:results?|match\w*|found|items?|products?|ergebnis\w*|treffer|resulta\w*|risultat\w*|wynik\w*)"
    r"|nothing (?:was )?found|not find any|nichts gefunden|nerasta|не найден"
)
_NUMBER = r"\d+(?:[ ,.]\d{3})*"
_LAST_NUMBER = rf"({_NUMBER})\D*$"
_NAMED_AS_A_COUNT = re.compile(r"[^:]*(?:count(?!ry|y)|total|result|found|hits|amount|showing)[^ >+:]*", re.I)
_MOST_ADVERTS = 0.25  # of the items. On a site of classified ads, all of them are called so.
_LONGEST_TEXT = 100
_NEAR = 4  # lines, boxes or selectors that are tried


def heading_above(box: Box, trial: Trial, *, may_be_alone: bool = False) -> Field | None:
    """A field for the nearest box like this one, if such boxes stand between the items.

    With `may_be_alone` one over all the items will do, as when a page is filled by a single day.
    """
    paths = [one for wrapper in box.wrappers() for one in markers_of(wrapper)[:2]]
    paths += [markers_of(above)[0].then(" ", paths[0]) for above in islice(box.lineage(), 1, _NEAR)]
    for field in (Field(name="date", above=path.css) for path in best_first(paths)):
        probe = trial.texts(field)
        if probe.fill == 1 and (may_be_alone or probe.variety) and len(set(map(look_of, probe.filled))) == 1:
            return field
    return None


def date_heading(trial: Trial) -> Field | None:
    first = trial.items[0]
    lines = first.sample.outline.lines[max(first.box.start - _NEAR, 0) : first.box.start]
    fields = (heading_above(line.box, trial) for line in reversed(lines) if look_of(line.text) is Look.DATE)
    return next((one for one in fields if one and look_of(trial.texts(one).filled[0]) is Look.DATE), None)


def adverts_in(group: Group) -> str | None:
    """CSS for the few members that are marked as adverts, and are built unlike the rest."""
    holders = defaultdict(set)
    for member in group.members:
        for name in (name for box in group.outline.inside(member)[:MOST_BOXES] for name in box.classes):
            holders[name].add(member)
    few = (name for name, own in holders.items() if len(own) <= _MOST_ADVERTS * len(group.members))
    names = (name for name in few if _ADVERT.search(name) and not is_generated(name))
    return ", ".join(f".{name}" for name in names if max(map(group.fit, holders[name])) < 1) or None


def no_results_mark(bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """From pages with no items that say so, and pages with items."""
    lines = (line for page in bare[:1] for line in page.outline.lines if not line.box.is_hidden)
    saying = (line.box for line in lines if _SAYS_NONE.search(fold(line.text[:_LONGEST_TEXT])))
    return next(filter(None, (empty_mark(box, bare[:1], full) for box in saying)), None)


def empty_mark(box: Box, bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """A selector for the box that marks all of the bare pages and none of the full ones."""
    paths = islice(field_selectors(box, bare[0].outline.root), _NEAR)
    # With no full page to try it on, only its words are sure not to mark one.
    selectors = [one.css for one in paths if full and re.fullmatch(r"[.#[]\S+", one.css)]
    selectors.append(f"//{box.tag}[{xpath_saying(box.element.text)}]")
    pages = [*bare, *full]
    return next((one for one in selectors if [p for p in pages if p.document.select(one)] == [*bare]), None)


def total_field(trial: Trial) -> Field | None:
    """The field that reads the listing's total, where the page states it in a place that has a name.

    A run finds a total without help, but reports its loss only if the recipe names it. A total that is told
    by its position is not written, since it would fail a healthy crawl as soon as the page gains a line.
    """
    first = trial.samples[0]
    total = stated_total(first.document, trial.source, sum(item.sample is first for item in trial.items))
    if total and not first.is_markup:
        values = (one for one in leaves(first.document.json) if "[" not in one[0])
        paths = (
            path for path, keys, value in values if whole_number(value) == total and is_total_key(keys[-1])
        )
        return next((Field(name="total", json=path, type="integer") for path in paths), None)
    return next(_total_fields(first, total), None) if total else None


def _total_fields(page: Sample, total: int) -> Iterator[Field]:
    outline = page.outline
    for box in outline.boxes:
        text = outline.text(box) if outline.size(box) <= _LONGEST_TEXT and not box.is_hidden else ""
        found = re.search(_LAST_NUMBER, text)
        if found and re.sub(r"\D", "", found[1]) == str(total) and box.element.closest("a,button") is None:
            regex = None if found[1] == text else _LAST_NUMBER
            for _, css in islice(field_selectors(box, outline.root), _NEAR):
                if _NAMED_AS_A_COUNT.fullmatch(css):
                    yield Field(name="total", css=css, regex=regex, type="integer")
