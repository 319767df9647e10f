"""What stands around a list's items: date headings, adverts, the stated total, and a "no results" notice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from siftwell.extraction.total_keys import is_total_key, whole_number
from siftwell.extraction.totals import stated_total
from siftwell.inference.embedded import leaves
from siftwell.inference.lists import Group
from siftwell.inference.looks import LONG, Look, look_of
from siftwell.inference.outline import Box
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import FEW, MANY
from siftwell.inference.selectors import best_first, field_selectors, is_generated, markers_of, xpath_saying
from siftwell.inference.spots import Spot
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
_LAST_NUMBER = r"(\d+(?:[ ,.]\d{3})*)\D*$"
_NAMED_AS_A_COUNT = re.compile(r"[^:]*(?:count(?!ry|y)|total|result|found|hits|amount|showing)[^ >+:]*", re.I)
_MOST_ADVERTS = 0.25  # of the items. On a site of classified ads, all of them are called so.


def heading_above(spot: Spot, trial: Trial) -> Iterator[Field]:
    """Fields for the nearest box like the spot's, if such boxes stand between the items."""
    paths = [one for wrapper in spot.wrappers for one in markers_of(wrapper)[:2]]
    paths += [markers_of(above)[0].then(" ", paths[0]) for above in islice(spot.box.lineage(), 1, FEW)]
    # A page may be filled by a single day.
    may_be_alone = look_of(spot.text) is Look.DATE and spot.is_heading and "h1" not in spot.tags
    for field in (Field(name="date", above=path.text) for path in best_first(paths) if not spot.attr):
        probe = trial.texts(field)
        is_alike = {look_of(text) for text in probe.filled} == {look_of(spot.text)}
        yield from [field] * bool(probe.fill == 1 and is_alike and (may_be_alone or probe.variety))


def date_heading(trial: Trial) -> list[Field]:
    first = trial.items[0]
    lines = first.sample.outline.lines[max(first.box.start - FEW, 0) : first.box.start]
    spots = (Spot(first, line.box) for line in reversed(lines) if look_of(line.text) is Look.DATE)
    return list(islice((field for spot in spots for field in heading_above(spot, trial)), 1))


def adverts_in(group: Group) -> str | None:
    """CSS for the few members that are marked as adverts, and are built unlike the rest."""
    holders = defaultdict(set)
    for member in group.members:
        for name in (name for box in group.outline.inside(member)[:MANY] for name in box.classes):
            holders[name].add(member)
    few = (name for name, own in holders.items() if len(own) <= _MOST_ADVERTS * len(group.members))
    names = (name for name in few if _ADVERT.search(name) and not is_generated(name))
    return ", ".join(f".{name}" for name in names if max(map(group.fit, holders[name])) < 1) or None


def no_results_mark(bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """From pages with no items that say so, and pages with items."""
    lines = (line for page in bare[:1] for line in page.outline.lines if not line.box.is_hidden)
    saying = (line.box for line in lines if _SAYS_NONE.search(fold(line.text[:LONG])))
    return next(filter(None, (empty_mark(box, bare[:1], full) for box in saying)), None)


def empty_mark(box: Box, bare: Sequence[Sample], full: Sequence[Sample]) -> str | None:
    """A selector for the box that marks all of the bare pages and none of the full ones."""
    paths = islice(field_selectors(box, bare[0].outline.root), FEW)
    # With no full page to try it on, only its words are sure not to mark one.
    selectors = [one.text for one in paths if full and re.fullmatch(r"[.#[]\S+", one.text)]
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
    return next(_total_fields(first, total), None) if total else None


def _total_fields(page: Sample, total: int) -> Iterator[Field]:
    for path, keys, value in () if page.is_markup else leaves(page.document.json):
        if "[" not in path and whole_number(value) == total and is_total_key(keys[-1]):
            yield Field(name="total", json=path)
    for box in page.outline.boxes if page.is_markup else ():
        text = page.outline.text(box) if 2 * page.outline.size(box) <= LONG and not box.is_hidden else ""
        found = re.search(_LAST_NUMBER, text)
        if found and re.sub(r"\D", "", found[1]) == str(total) and not box.is_in("a,button"):
            paths = (css for _, css in islice(field_selectors(box, page.outline.root), FEW))
            for css in filter(_NAMED_AS_A_COUNT.fullmatch, paths):
                yield Field(name="total", css=css, regex=None if found[1] == text else _LAST_NUMBER)
