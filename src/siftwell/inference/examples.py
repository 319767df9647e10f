"""A field from its examples: every route to every spot that holds one is run on the other items.

Given `floor=1`, the first card may have a 1 beside "Floor", in a hidden `<meta itemprop=position>`, and in
its picture's URL. All three give the example back. The features tell them apart: the first is shown, has a
caption like the field's name, and gives values of the same shape in the other cards.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from html import unescape
from typing import Any

from msgspec.structs import replace

from siftwell.document import tidy
from siftwell.errors import InvalidValue
from siftwell.inference.candidates import Candidate, value_features
from siftwell.inference.embedded import path_fields
from siftwell.inference.kinds import settled
from siftwell.inference.looks import DATE, LONG, NUMBER, PATTERNS, Look, has_digit, likeness, look_of
from siftwell.inference.names import OFTEN_SEVERAL, affinity, is_title, words_of
from siftwell.inference.routes import Route, routes_to_part, with_cuts
from siftwell.inference.samples import Item
from siftwell.inference.scoring import FEW, MANY, Choice, Features, Scored, mean, passing, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Probe, Trial
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.values import Money, parse_value

_PLAIN = str.maketrans("’‘“”–—−²³", "''\"\"---23")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMBER = re.compile(rf"(?<!\w){NUMBER}")
_TYPES = {Look.PRICE: "money", Look.AREA: "area", Look.NUMBER: "number", Look.DATE: "date"}
_MOST_SPOTS = 12
_LONGEST_TRAIL = 5  # of breadcrumbs; a menu has more entries

Span = tuple[int, int]


class Example:
    def __init__(self, name: str, text: str, locale: str | None, page: Sequence[Spot] = ()) -> None:
        self.name, self.text, self._locale = name, text, locale
        self._plain = _plain(tidy(unescape(text)))
        # Whole words and whole numbers: 200 is no part of "1,200" or "A200".
        # Only ASCII letters need a gap beside them, since Chinese has none between its words.
        first, last = self._plain[:1], self._plain[-1:]
        start = r"(?<![^\W_])" * first.isascii() + r"(?<!\d[.,])" * first.isdecimal()
        end = r"(?![.,]?\d| \d{3}\b)" if last.isdecimal() else r"(?![^\W_])" * last.isascii()
        self._literal = re.compile(start + " ?".join(map(re.escape, self._plain.split(" "))) + end, re.I)
        is_plain_number = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", text)
        self.value = Decimal(text) if is_plain_number else next(self._readings(text), None)
        # Where the first page has it. A part of a URL or another attribute may be there by chance.
        self.spots = [spot for spot in self.among(page) if not spot.attr or self.equals(spot.text)]

    def among(self, spots: Sequence[Spot]) -> list[Spot]:
        """The spots that have it, without those that have it only through one of the others."""
        usable = (one for one in spots if one.attr != "class" or not has_digit(self.text))
        found = [one for one in usable if self.spans(one.text)]
        around = {box for one in found if not one.attr for box in list(one.box.lineage())[1:]}
        return [
            one for one in found if one.attr or one.line or one.box not in around or self.equals(one.text)
        ]

    def spans(self, text: str) -> list[Span]:
        """Where the text has it: as typed, or written another way."""
        if self._is_all_of(text):
            return [(0, len(text))]
        found = [match.span() for match in self._literal.finditer(text.translate(_PLAIN)) if match[0]]
        return list(dict.fromkeys([*self._respelt(text), *found]))[:FEW]

    def equals(self, value: Any) -> bool:
        """Whether a field's value, typed or not, is this one."""
        if isinstance(value, str):
            return (0, len(value)) in self.spans(value)
        return value is not None and _bare(value) == self.value

    def _is_all_of(self, text: str) -> bool:
        own, other = self._plain, _plain(text)
        is_link = look_of(own) is Look.URL and len(other) > 1 and " " not in other and "/" in other
        is_same_link = is_link and (own.endswith("/" + other.lstrip("./")) or other.endswith(own))
        return is_same_link or own.replace(" ", "") == other.replace(" ", "")

    def _respelt(self, text: str) -> list[Span]:
        """Where the text has the same amount or date: "1.250,50 €" for 1250.5."""
        is_date = isinstance(self.value, date)
        digits = "" if is_date else str(self.value).replace(".", "").strip("-0")
        if self.value is None or digits not in "".join(filter(str.isdecimal, text.translate(_RAISED))):
            return []
        is_bare = sum(map(str.isalpha, text)) <= FEW or look_of(text) is Look.NUMBER
        patterns = [DATE] if is_date else [*PATTERNS.values(), _NUMBER]
        spans = [(0, len(text))] * is_bare + [one.span() for own in patterns for one in own.finditer(text)]
        return [span for span in spans if self.value in self._readings(text[slice(*span)])]

    def _readings(self, text: str) -> Iterator[Any]:
        """What the text may mean, likeliest first. The example itself settles the order of day and month."""
        kind = None if re.match(r"0\d+$", text) else _TYPES.get(look_of(text))
        for order in (None, "DMY", "MDY") if kind == "date" else (None,):
            for locale in (self._locale, None) if kind else ():
                with suppress(InvalidValue):
                    yield _bare(parse_value(kind or "text", text, locale=locale, date_order=order))
                    break


def _plain(text: str) -> str:
    """Without what copying adds or changes: letter case, curly quotes, a colon."""
    return text.translate(_PLAIN).casefold().strip(" \"':")


def _bare(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.date()
    return value.amount if isinstance(value, Money) else value


def learnt(examples: Sequence[Example], trial: Trial, whole: Trial, main: Item | None = None) -> Field | None:
    """The best field that gives all of the examples. `main` is the item that shows most other fields'."""
    rated = ranked([*_of_keys(examples[0], trial), *_of_spots(examples[0], trial, main)])
    fields = (replace(field, name=examples[0].name) for field in passing(rated)[:MANY])
    return next(filter(None, (confirmed(field, examples, whole) for field in fields)), None)


def confirmed(field: Field, examples: Sequence[Example], whole: Trial) -> Field | None:
    """The field, if it gives the examples. It is typed where the type reads them as the user meant them."""

    def gives_all(probe: Probe) -> bool:
        return all(any(map(example.equals, probe.values)) for example in examples)

    if not gives_all(whole.texts(field)):
        return None
    typed, first = settled(field, whole), examples[0]
    if isinstance(first.value, date) and (typed.type == "text" or not gives_all(whole.read(typed))):
        # 2025-02-01 as the example for "01/02/2025" shows which is the day.
        orders = (replace(field, type="date", date_order=order) for order in ("DMY", "MDY"))
        fitting = [one for one in orders if gives_all(whole.read(one)) and not whole.read(one).unreadable]
        typed = settled(fitting[0], whole) if len(fitting) == 1 else typed
    # A phone number that was given with no country code should come back as it was given.
    is_respelt = typed.range or typed.year or (typed.type == "phone" and first.text.startswith("+"))
    is_as_meant = is_respelt or gives_all(whole.read(typed))
    return typed if is_as_meant else replace(field, required=whole.read(field).fill == 1)


def _of_keys(example: Example, trial: Trial) -> Iterator[Scored[Field]]:
    """The columns of a table, or the paths of JSON items, that hold the example."""
    for whole in path_fields(trial) if trial.source.source is ItemSource.JSON else trial.source.fields:
        texts = [text for text in trial.texts(whole).filled if example.spans(text)]
        text, routes = next(filter(example.equals, texts), "".join(texts[:1])), [Route(0, whole, {})]
        for span in example.spans(text):
            for route in routes if span == (0, len(text)) else with_cuts(routes, text, span, FEW):
                probe = trial.texts(route.value)
                own = _as_example(example, route.value, probe, text, text[slice(*span)])
                yield Choice.FIELD.rate(route.value, {**value_features(route, probe), **own})


def _of_spots(example: Example, trial: Trial, main: Item | None) -> Iterator[Scored[Field]]:
    items = [item for item in trial.items if item.sample is trial.samples[0] and trial.has_elements]
    spots = [spot for item in items for spot in example.among(trial.spots(item))]
    spots.sort(key=lambda one: (one.item is not main, bool(one.attr), len(one.text)))
    for spot in spots[:_MOST_SPOTS]:
        at = trial.items.index(spot.item)
        for route in (one for span in example.spans(spot.text) for one in routes_to_part(spot, span, FEW)):
            if spot.attr in ("href", "src") and route.value.regex is None:
                route = route._replace(value=replace(route.value, type="url", attr=None))
            if example.equals(own := trial.texts(route.value).values[at]):
                for one in Candidate(route, spot, trial).variants():
                    features = _as_example(example, one.field, one.probe, spot.text, own)
                    yield Choice.FIELD.rate(one.field, {**features, **_by_place(example, one, main)})


def _as_example(example: Example, field: Field, probe: Probe, whole: str, own: str) -> Features:
    """How the other items' values compare with `own`, and what kind of text the `whole` around it is."""
    is_part = bool(field.regex) and own != whole
    is_in_date = any(own in found[0] != own for found in DATE.finditer(whole))
    is_in_code = look_of(whole) is Look.URL or is_in_date or (has_digit(own) and " " not in whole)
    is_bound = affinity(example.text, words_of(field.css or ""))  # as `#Leeds` is to this one value
    written = (field.label, field.css, field.xpath, field.regex, field.json, field.column)
    return {
        "role": 1,
        "unlike": sum(1 - likeness(own, str(one)) for one in probe.filled) / max(len(probe.filled) - 1, 1),
        "name": affinity(example.name, words_of(" ".join(str(one) for one in written if one))) - is_bound,
        "counts_items": probe.counts_items,
        "in_code": is_part and is_in_code,
        "in_prose": is_part and len(whole) > LONG,
    }


def _by_place(example: Example, one: Candidate, main: Item | None) -> Features:
    spot, name, has_caption = one.spot, example.name, bool(one.spot.caption)
    menu = spot.wrappers[-1].parent if spot.link is not None and one.probe.variety == 0 else None
    entries = menu.element.select(":scope > :is(a,li)") if menu else ()
    is_first_link = "following-sibling" in (one.field.xpath or "") and spot.link is not None
    return {
        **one.features,
        "caption": affinity(name, spot.words) or (is_title(name) and spot.is_heading) / 2 or -has_caption,
        "in_frame": spot.box.tag == "title" or len(entries) > _LONGEST_TRAIL,
        "former": mean(own.is_former for own in one.spots) * (has_digit(example.text) and not spot.is_former),
        "first_of_many": is_first_link and not OFTEN_SEVERAL.isdisjoint(words_of(name)),
        "other_item": main not in (None, spot.item),
    }
