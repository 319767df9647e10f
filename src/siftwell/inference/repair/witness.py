"""What one field read on the old pages, and which places on the new pages bear that out."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from statistics import median
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.document import Selector
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.items import Items
from siftwell.inference.repair.content import has_words, overlap, shape_of
from siftwell.inference.repair.items import Cell, Item, cells_of
from siftwell.inference.repair.pages import path_of
from siftwell.inference.repair.places import HEADING, Spot, places_in, successors
from siftwell.inference.repair.spellings import piece_of, split_at, unplaced
from siftwell.recipe.field import Field
from siftwell.recipe.recipe import Recipe
from siftwell.values import Money

_STRING_STEP = re.compile(r"/+(?:text\(\)(?:\[.*\])?|@([\w:-]+))$")
_WORDING = 40  # characters that may stand around a value
_OTHER_COST = re.compile(r"ship|deliver|postage|month|unit|tax|vat|sav|fee|member|deposit")
_CURRENCY = re.compile("[$¢-¥₠-₿]")
_TEXTUAL = ("text", "id")


class Sought(NamedTuple):
    """Where a value stands now."""

    own: Spot  # where it stood
    place: Spot
    piece: str


class Places:
    """Each item's places, listed once for all fields."""

    def __init__(self) -> None:
        self._listed: dict[object, list[Spot]] = {}

    def of(self, item: Item, field: Field) -> list[Spot]:
        item = item.whole_page if field.scope == "page" and item.element is not None else item
        if item.scope not in self._listed:
            self._listed[item.scope] = places_in(item)
        return self._listed[item.scope]


class Witness:
    def __init__(self, field: Field, recipe: Recipe, cells: dict[Item, Cell], places: Places) -> None:
        self.field = field
        self.cells = cells
        self._places = places
        loose = replace(unplaced(field), attr=None, pattern=None, many=False, first=False, required=True)
        readings = [loose, replace(loose, regex=None)] if loose.regex else [loose]
        self._readers = [CompiledField(one, recipe) for one in readings]
        self._own: dict[Item, Spot | None] = {}
        self._values: dict[tuple[str, object], list[Any]] = {}

    def own_place(self, old: Item) -> Spot | None:
        if old not in self._own:
            self._own[old] = self.place_of(old, self.field, self.cells[old])
        return self._own[old]

    def place_of(self, item: Item, field: Field, cell: Cell) -> Spot | None:
        """The place that a field read."""
        if not cell.texts:
            return None
        places = self._places.of(item, field)
        elements, attr, text = cell.elements, field.attr, " ".join(cell.texts[0].split())
        if field.xpath and (step := _STRING_STEP.search(field.xpath)) and step.start() > 0:
            scope = item.whole_page.scope if field.scope == "page" else item.scope
            elements, attr = tuple(Selector(field.xpath[: step.start()], xpath=True).elements(scope)), step[1]
        attrs = ("href", "src") if field.type == "url" and attr is None else (attr,)
        fitting = [one for one in places if one.attr in attrs and text and text in one.text]
        exact = sorted(fitting, key=lambda one: len(one.text))
        found = next((one for one in exact if one.is_at(elements)), None)
        if found is None and field.label:  # the value may be a run of text with no element of its own
            found = min(exact, key=lambda one: one.label is None, default=None)
        if found is None and elements:
            return Spot(places[0].item if places else item, elements[0], attr, text)
        return found or next(iter(exact), None)

    def stale_signs(self, item: Item, field: Field, cell: Cell) -> frozenset[str]:
        """What marks the value that a field read as a former one."""
        text = " ".join(cell.texts[0].split())
        elements = cell.elements[:1] if field.type == "text" or field.first else cell.elements
        signs = [Spot(item, element, field.attr, text).stale_signs for element in elements[:3]]
        return min(signs, key=len, default=frozenset())

    def target_by_value(self, old: Item, new: Item) -> Sought | None:
        """The place that has the old value, and is not the successor of another place that had it too."""
        own = self.own_place(old)
        if own is None:
            return None
        cell = self.cells[old]
        piece = piece_of(self.field, " ".join(cell.texts[0].split()))
        twins = [one for one in self._holding(old, cell, piece) if not _is_same(one, own)]
        holding = [one for one in self._holding(new, cell, piece) if one.stale_signs <= own.stale_signs]
        place = successors([own, *twins], _nearest(own, holding)).get(own)
        return Sought(own, place, piece) if place else None

    def target_by_role(self, old: Item, new: Item, *, may_guess: bool) -> Sought | None:
        """The place with a value like the old one: under the same label or name, or alone of its kind."""
        own = self.own_place(old)
        if own is None:
            return None
        olds = [one for one in self._alike(old, own) if not _is_same(one, own)]
        news = [one for one in self._alike(new, own) if one.stale_signs <= own.stale_signs]
        place = successors([own, *olds], _nearest(own, news)).get(own)
        if place is None or place.label not in (None, own.label) or place.is_in_teaser > own.is_in_teaser:
            return None
        has_label = own.label is not None and own.label == place.label
        has_name = _tells(own, place, olds, news)
        # Any words look alike, so a text must keep its tag too.
        is_kin = self.field.type != "text" or not has_words(own.text) or own.attr or own.tags & place.tags
        shape = shape_of(own.text)
        is_alone = len(news) == len(olds) + 1 == 1 and shape == shape_of(place.text)
        is_worded = "9" in shape and sum(map(str.isalpha, shape.replace("a", ""))) > 4  # "9 in stock"
        is_known = (
            place.text == own.text and len(own.text) > 4 and sum(one.text == own.text for one in news) == 1
        )
        if has_label or has_name or is_known or (is_alone and (is_worded or (is_kin and may_guess))):
            return Sought(own, place, piece_of(self.field, place.text))
        return None

    def target_on_sale(self, old: Item, new: Item) -> Sought | None:
        """The old price is now marked as a former one, and one lower price stands beside it."""
        if (own := self.own_place(old)) is None:
            return None
        holding = self._holding(new, self.cells[old], own.text)
        former = [one for one in holding if one.stale_signs - own.stale_signs - {"hidden"} and not one.attr]
        lower = {one for place in former for one in self._lower_beside(old, place, self._alike(new, own))}
        innermost = [
            one for one in lower if not any(one.element in other.element.ancestors for other in lower)
        ]
        return Sought(own, innermost[0], innermost[0].text) if len(innermost) == 1 else None

    def target_in_place(self, old: Item, new: Item) -> Sought | None:
        """A similar price between the same two texts, in an item with as many prices as before."""
        own = self.own_place(old)
        if (
            own is None
            or not all(own.neighbours)
            or len(news := self._alike(new, own)) != len(self._alike(old, own))
        ):
            return None
        between = [one for one in news if one.neighbours == own.neighbours and one.label == own.label]
        if len(between) != 1 or between[0].stale_signs or any(map(_OTHER_COST.match, between[0].names)):
            return None
        amounts = _amounts([self.cells[old].value, *self._read(between[0], first=True)])
        return Sought(own, between[0], between[0].text) if amounts[-1] <= 2 * amounts[0] else None

    def stood_elsewhere(self, old: Item, value: Any) -> bool:
        """Whether the old item had this value too, as something other than the field."""
        own = self.own_place(old)
        return any(
            one.attr == (own and own.attr) and len(one.text) < 200 and is_same_value(value, read)
            for one in self._places.of(old, self.field)
            if _may_hold(one.text, value)
            for read in self._read(one)
        )

    def undercut(self, old: Item, target: Sought) -> str | None:
        """A somewhat lower price that is new to the item, and is not said to be for something else."""
        value, place = self.cells[old].value, target.place
        amounts = _amounts([value])
        if not amounts or place.attr or not (isinstance(value, Money) or _CURRENCY.search(place.text)):
            return None
        prices = [one for one in self._alike(place.item, place) if not one.stale_signs]
        if len(prices) <= len(self._alike(old, target.own)):
            return None
        return next((one.text for one in self._lower_beside(old, place, prices)), None)

    def _lower_beside(self, old: Item, place: Spot, prices: list[Spot]) -> Iterator[Spot]:
        amount = _amounts([self.cells[old].value])[0]
        for one in prices:
            is_near = place.wrappers[-1].parent == one.wrappers[-1].parent and not one.stale_signs
            is_other_cost = one.label not in (None, place.label) or any(map(_OTHER_COST.match, one.names))
            for other in self._read(one, first=True) if is_near and not is_other_cost else ():
                if amount * 2 / 5 <= _amounts([other])[0] < amount and not self.stood_elsewhere(old, other):
                    yield one

    def is_in_range(self, values: Sequence[Any], *, strictly: bool) -> bool:
        """Whether amounts are of the size that the old ones were."""
        olds = _amounts([cell.value for cell in self.cells.values() if cell.is_filled])
        news = _amounts(values)
        if not olds or not news:
            return True
        margin = 2 if strictly and len(olds) >= 8 else 10
        return (
            min(olds[len(olds) // 4], median(olds) / margin)
            <= median(news)
            <= max(olds[len(olds) * 3 // 4], median(olds) * margin)
        )

    def _holding(self, item: Item, cell: Cell, piece: str) -> list[Spot]:
        value = cell.value[0] if self.field.many else cell.value
        found = []
        for place in self._places.of(item, self.field) if piece else ():
            text = place.text
            if place.attr == "class" and self.field.attr != "class":
                continue
            is_worded = len(text) <= len(piece) + _WORDING or self.field.regex is not None
            if (is_worded and split_at(piece, text)) or (
                _may_hold(text, value) and any(is_same_value(value, read) for read in self._read(place))
            ):
                found.append(place)
        # A block that holds the value only through one of its parts is not a place of its own.
        above = {one for place in found if place.attr is None for one in place.element.ancestors}
        return [place for place in found if place.attr or place.element not in above]

    def _alike(self, item: Item, own: Spot) -> list[Spot]:
        shape = shape_of(own.text)
        places = [one for one in self._places.of(item, self.field) if one.attr == own.attr]
        if self.field.type not in _TEXTUAL or self.field.regex is not None:
            return [one for one in places if shape_of(one.text) == shape and self._read(one, first=True)]
        if not has_words(own.text):
            return [one for one in places if shape_of(one.text) == shape]
        depth = len(own.element.select(":scope *"))
        wordy = (one for one in places if has_words(one.text) and len(one.text) < 20 * len(own.text))
        return [one for one in wordy if one.attr or len(one.element.select(":scope *")) <= depth]

    def _read(self, place: Spot, *, first: bool = False) -> list[Any]:
        """What the field would make of the place's text, with its regex and without."""
        key = (place.text, (place.item.side if self.field.type == "url" else None, first))
        if key not in self._values:
            texts = Items()
            texts.members = [place.text]
            cells = [
                cells_of(one, texts, place.item.side, {})[0] for one in self._readers[: 1 if first else 2]
            ]
            self._values[key] = [cell.value for cell in cells if cell.is_filled]
        return self._values[key]


def is_same_value(old: Any, new: Any) -> bool:
    """A site may have been saved from two hosts, so links are compared by their paths."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(any(is_same_value(one, other) for other in new) for one in old)
    if isinstance(old, str) and isinstance(new, str) and old != new and "://" in old and "://" in new:
        return path_of(old) == path_of(new)
    return bool(old == new)


def _may_hold(text: str, value: Any) -> bool:
    """A cheap test before a conversion."""
    if isinstance(value, str):
        return text == value or ("/" in value and len(text) > 3 and value.endswith(text[-12:].lstrip("./")))
    if len(text) > 60:
        return False
    if amounts := _amounts([value]):
        digits = "".join(map(str, amounts[0].normalize().as_tuple().digits))
        return digits in "".join(filter(str.isdigit, text))
    return any(map(str.isdigit, text))


def _amounts(values: Sequence[Any]) -> list[Decimal]:
    plain = (value.amount if isinstance(value, Money) else value for value in values)
    return sorted(
        Decimal(one) for one in plain if isinstance(one, int | Decimal) and not isinstance(one, bool)
    )


def _is_same(one: Spot, own: Spot) -> bool:
    return one.attr == own.attr and (
        one.element == own.element or (not one.attr and one.is_at([own.element]))
    )


def _nearest(own: Spot, places: list[Spot]) -> list[Spot]:
    """On a long page, only those with a chance."""
    if len(places) <= 12:
        return places
    best = set(sorted(places, key=lambda one: -own.kinship(one))[:12])
    return [one for one in places if one in best]


def _tells(own: Spot, place: Spot, olds: list[Spot], news: list[Spot]) -> bool:
    """Whether the two share a name or a heading's tag that no rival has, before or after."""
    rivals = [one for one in [*olds, *news] if one is not place]
    names = own.names & place.names if overlap(own.names, place.names) >= 0.5 else frozenset()
    tags = own.tags & place.tags & {HEADING, "h1", "time", "title", "address"}
    is_named = bool(names) and not any(names <= one.names for one in rivals)
    return is_named or bool(tags.difference(*(one.tags for one in rivals)))
