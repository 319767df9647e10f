"""A run as the rules see it: for each record set, the ledger's counts and a sample of each step's pages.

What a page shows is a list of fragments, each a text and its place. `<b class="price" title="Net">£5</b>`
gives ("b.price", "£5") and ("b.price@title", "Net"). In JSON, a place is a path of keys. A value is matched
to a fragment by its words or, if it is a number, by its digits, so that 1200.5 is found in "£1,200.50".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from siftwell.base.columns import Column
from siftwell.document import UNSEEN, Document, Element, Text, is_hidden, is_struck, tidy
from siftwell.drift.counterparts import paired_columns, selector_of
from siftwell.errors import InvalidValue, Reason
from siftwell.export.cells import is_number, text_of
from siftwell.extraction.results import SetResult
from siftwell.recipe.plan import RecordSet
from siftwell.store.history import PastRun
from siftwell.store.model import Visit
from siftwell.verdict.summary import Summary

ABSENT = (Reason.MISSING_ELEMENT, Reason.MISSING_ATTRIBUTE, Reason.EMPTY)
_PAGES = 300
_RECORDS = 2000
_OF_ONE_PAGE = 500  # records, so that a sample spreads over several pages
_NUMBER = re.compile(r"\d+(?:[.,'’]\d+|\s\d{3}\b)*")
_FORMER = re.compile(
    r"(?<![a-z])(?:was|list|rrp|uvp|msrp|statt|save)(?![a-z])|(?<![a-z])old|strik|cross|regular|compare|orig"
    r"|before|prev",
    re.I,
)
_LABEL_LENGTH = 16


class Fragment(NamedTuple):
    place: str
    text: str
    is_former: bool = False  # an amount that is crossed out, or called an earlier price

    @property
    def is_visible(self) -> bool:
        return bool(self.text) and "@" not in self.place

    @property
    def form(self) -> str:
        """The text without its numbers, as "£# a month"."""
        return _NUMBER.sub("#", self.text)

    @property
    def marks(self) -> tuple[str, ...]:
        """What `_mark` gives for the values that may have been read from this text."""
        return _mark(self.text), *map(_digits, _NUMBER.findall(self.text)[:1])


class SetPage:
    """A page as one record set read it. Its body is parsed only if a rule asks what it shows."""

    def __init__(self, run: PastRun, visit: Visit, name: str) -> None:
        found = next((each for each in run.result(visit).sets if each.name == name), SetResult(name))
        columns = run.tables[0].columns if run.recipe.is_coded else run.recipe.steps.columns(visit.step, name)
        self.run, self.visit, self.path = run, visit, visit.source.removeprefix(run.origin)
        self.accepted, self.items = len(found.rows), len(found.rows) + len(found.rejections)
        self.values: dict[str, list[Any]] = defaultdict(list)  # by column
        for column, cells in zip(columns, zip(*found.rows, strict=True), strict=False):
            values = (each for cell in cells for each in (cell if isinstance(cell, list) else [cell]))
            self.values[column.name] = [each for each in values if each not in (None, "")]

    @cached_property
    def fragments(self) -> list[Fragment]:
        return fragments_of(self.run.document(self.visit))

    @property
    def gates(self) -> int:
        """How many scripts and login forms it has, behind which items may be."""
        document = self.run.document(self.visit)
        return len(document.select("script,input[type=password]")) if document.format.is_page else 0

    @cached_property
    def read(self) -> dict[str | None, list[Fragment]]:
        """The fragments by the column whose value they show, or under None. Visible ones are taken first."""
        unmatched, read = defaultdict(list), defaultdict(list)
        for column, values in self.values.items():
            for value in values:
                unmatched[_mark(value)].append(column)
        for each in sorted(self.fragments, key=lambda each: not each.is_visible):
            columns = next(filter(None, map(unmatched.get, each.marks)), None)
            read[columns.pop() if columns else None].append(each)
        return read

    def sources(self, column: str) -> list[Fragment]:
        """What a column was read from. A date may match no text, so its place is one that comes as often."""
        places, count = Counter(each.place for each in self.fragments), len(self.values[column])
        guessed = (each for each in self.read[None] if each.is_visible and places[each.place] == count)
        return self.read[column] or list(guessed)


class SetSample:
    """One record set of one run."""

    def __init__(self, run: PastRun, summary: Summary, plan: RecordSet) -> None:
        self.run, self.summary, self.plan, self.tally = run, summary, plan, summary.tallies[plan.name]
        self.items = self.tally.selected - self.tally.excused
        tree, self.columns = run.recipe.steps, dict[str, ColumnSample]()
        self.pages = self._sample(own := tree.step_of(plan).name)  # those with its items
        for step in (s.name for s in tree.steps.values() if any(each.name == plan.name for each in s.sets)):
            pages = self.pages if step == own else self._sample(step)
            columns = run.tables[0].columns if plan.is_coded else tree.columns(step, plan.name)
            self.columns |= {each.name: ColumnSample(self, each, pages) for each in columns}

    def page(self, visit: int) -> SetPage:
        return SetPage(self.run, self.run.visit(visit), self.plan.name)

    def _sample(self, step: str) -> list[SetPage]:
        pages, room = [], _RECORDS
        for visit in self.run.sample(self.plan.name, step, _PAGES):
            pages.append(page := self.page(visit.id))
            if (room := room - min(page.items, _OF_ONE_PAGE)) <= 0:
                break
        return pages

    def rejected(self, field: str, *reasons: Reason) -> int:
        return sum(kind.count for why in reasons if (kind := self.tally.kinds.get(f"{why}/{field}")))


class ColumnSample:
    """One column of one run, with sampled pages of the step that reads it."""

    def __init__(self, of: SetSample, column: Column, pages: list[SetPage]) -> None:
        self.of, self.pages = of, pages
        self.name, self.field, self.is_unit = column.name, column.field, column.is_unit
        self.title = f"{of.plan.name}: {self.name} ({selector_of(of.plan, self.name)})"
        ids = {*of.plan.key, *(each.name for each in of.plan.all_fields if each.type == "id")}
        self.is_exact = self.is_unit or self.name in ids  # so a site has no cause to change it
        cells = (each for page in pages for each in page.values[self.name][:_OF_ONE_PAGE])
        self.values = [each for each in cells if isinstance(each, str) or is_number(each)]
        # An item that was rejected for lack of a value counts as empty.
        accepted = of.tally.accepted
        unfilled = of.tally.unfilled.get(self.name, accepted if of.plan.is_coded else 0)
        self.fill_rate = (accepted - unfilled) / (accepted + of.rejected(self.name, *ABSENT) or 1)


def column_pairs(old: SetSample, new: SetSample) -> list[tuple[ColumnSample, ColumnSample]]:
    """The columns that pages fill in both runs, under whatever name."""
    if not new.plan.is_coded:
        names = paired_columns(old.plan, new.plan, hidden=True).items()
        return [(old.columns[a], new.columns[b]) for b, a in names if a in old.columns and b in new.columns]
    # A WebScraper's column that vanished is empty, unless a new one may be its new name.
    vanished = old.columns.keys() - new.columns if new.columns.keys() <= old.columns.keys() else ()
    later = new.columns | {name: ColumnSample(new, Column(name), new.pages) for name in vanished}
    return [(each, later[name]) for name, each in old.columns.items() if name in later]


def _mark(value: object) -> str:
    """What a value is known by on a page. A URL may be relative there, so only its end counts."""
    text = text_of(value)
    return _digits(text) if is_number(value) else text if " " in text else text.rstrip("/").rpartition("/")[2]


def _digits(number: str) -> str:
    return "#" + re.sub(r"\D", "", number).strip("0")


def place_of(element: Element) -> str:
    return _NUMBER.sub("#", ".".join([element.tag, *sorted((element.attr("class") or "").split())]))


def fragments_of(document: Document) -> list[Fragment]:
    if document.format.is_tree:
        return list(_in_markup(document.select("body *" if document.format.is_page else "*")))
    with suppress(InvalidValue):
        if document.format.is_data:
            return list(_in_json(document.json))
    return [Fragment("", tidy(cell)) for cell in re.split(r'[\n\t,;"]+', document.source)]


def _in_markup(elements: list[Element]) -> Iterator[Fragment]:
    label = ""
    for element in elements:
        if element.tag in UNSEEN or is_hidden(element):
            continue
        place, text = place_of(element), tidy(" ".join(each.data for each in element if type(each) is Text))
        if text or element.find() is None:
            is_amount = _NUMBER.search(text) is not None
            is_former = is_amount and bool(is_struck(element) or _FORMER.search(f"{place} {label} {text}"))
            yield Fragment(place, text, is_former)
            label = "" if is_amount or len(text) > _LABEL_LENGTH else text
        for name in element.attrs:
            if name not in ("class", "style"):
                yield Fragment(f"{place}@{name}", element.attr(name) or "")


def _in_json(root: object) -> Iterator[Fragment]:
    waiting = [("", root)]
    for path, value in waiting:
        if isinstance(value, dict):
            waiting += ((f"{path}.{key}", each) for key, each in value.items())
        elif isinstance(value, list):
            waiting += ((f"{path}[]", each) for each in value)
        elif value is not None:
            yield Fragment(path, tidy(str(value)), _FORMER.search(path.rpartition(".")[2]) is not None)
