"""A route that has been run on the items, and the features that tell whether it reads one thing."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.inference.looks import PRICE, Look, look_of
from siftwell.inference.markers import is_generated, written_classes
from siftwell.inference.names import unit_of
from siftwell.inference.routes import Route
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, mean
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial

_FEW = 4
_LONGEST_ENTRY = 60  # characters in one of a list's values, such as a tag


class Candidate:
    def __init__(self, route: Route, spot: Spot, trial: Trial) -> None:
        self.route = route
        self.field = route.value
        self.spot = spot  # for which the route was made
        self.trial = trial
        self.probe = trial.texts(self.field)

    @cached_property
    def texts(self) -> list[str]:
        return [value[0] if self.field.many else value for value in self.probe.filled]

    @cached_property
    def readings(self) -> list[list[tuple[str, Spot | None]]]:
        """For each item, the texts that it gives, and where they stand if that is known."""
        readings = []
        for item, value, found in zip(self.trial.items, self.probe.values, self.probe.found, strict=True):
            texts = [] if value is None else value if self.field.many else [value]
            readings.append(
                [(text, self._spot_of(text, item, list(found[at:]))) for at, text in enumerate(texts)]
            )
        return readings

    def _spot_of(self, text: str, item: Item, found: list[object]) -> Spot | None:
        spots = [
            self.trial.spot_at(item, one, self.spot.attr)
            for one in found[:8]
            if isinstance(one, Element | str)
        ]
        known = [spot for spot in spots if spot]
        return next(
            (spot for spot in known if self.field.regex and text in spot.text), known[0] if known else None
        )

    @cached_property
    def spots(self) -> list[Spot]:
        return [spot for pairs in self.readings for _, spot in pairs[:1] if spot]

    @cached_property
    def place(self) -> float:
        """From 0 at the start of its item to 1 at the end."""
        item = self.spot.item.box
        return min((self.spot.start - item.start) / max(item.end - item.start, 1), 1)

    @cached_property
    def steady_caption(self) -> str | None:
        """Its caption, if most items have the same. Else those words are data."""
        caption = self.field.label or self.spot.caption
        if self.field.label and len(self.texts) > 1:
            return caption
        count = sum(spot.caption == caption for spot in self.spots)
        return caption if count > 1 and 2 * count > len(self.spots) else None

    @cached_property
    def former(self) -> float:
        """The share of the values that their item marks as no longer holding."""
        pairs = [
            (item, pair)
            for item, pairs in zip(self.trial.items, self.readings, strict=True)
            for pair in pairs[:1]
        ]
        return mean(
            bool(spot and spot.is_former) or self._is_former(text, item) for item, (text, spot) in pairs
        )

    def _is_former(self, text: str, item: Item) -> bool:
        same = [spot.is_former for spot in self.trial.spots(item) if not spot.attr and spot.text == text]
        return bool(same) and all(same)

    @cached_property
    def steadiness(self) -> Features:
        """Signs that the route reads different things in different items."""
        own, others = self.spot, [spot for spot in self.spots if spot.item is not self.spot.item]
        kinds = Counter(map(_kind_of, self.texts))
        is_crowded = self.probe.several > 0 and not (self.field.many or self.field.regex)
        label = own.label if not self.field.label and not own.is_heading else None
        return {
            "route": self.route.score,
            "mixed": 1 - max(kinds.values(), default=0) / max(kinds.total(), 1),
            "displaced": mean(not _plays_same_part(own, spot) for spot in others),
            "other_label": mean(spot.label not in (label, None) for spot in others) if label else 0,
            "several": is_crowded
            and mean(len({*map(_text_of, found[:4])}) > 1 for found in self.probe.found),
            "hidden": bool(own.attr) or own.box.is_hidden,
        }

    @cached_property
    def as_column(self) -> Features:
        return {
            **self.steadiness,
            "fill": self.probe.fill,
            "lone": len(self.texts) == 1,
            "constant": self.probe.variety == 0 and self.probe.fill > 0.9,
            "inkless": mean(not any(map(str.isalnum, text)) for text in self.texts),
            "several_values": self._joins_values(),
            "rare_and_frail": (1 - self.probe.fill)
            * bool(self.field.regex or self.field.xpath or ":nth-" in (self.field.css or "")),
            "own_label": bool(
                self.spot.label
                and self.spot.text.startswith(self.spot.label)
                and not self.field.label
                and not self.field.regex
            ),
            "is_label": mean(text.endswith(":") for text in self.texts),
            "button": any(box.tag == "button" for box in self.spot.box.lineage(self.spot.item.box)),
        }

    def _joins_values(self) -> bool:
        """Whether it is no more than a box around several boxes with values of their own."""
        spot, lines = self.spot, self.spot.outline.lines[self.spot.start : self.spot.end]
        if spot.attr or self.field.regex or spot.is_heading or PRICE.fullmatch(spot.text):
            return False
        values = [line for line in lines if self.trial.share_with(line.text) <= 0.5]
        is_prose = (
            spot.box.tag != "tr"
            and mean(
                line.box.element.closest("p") is not None and len(line.text) > _LONGEST_ENTRY
                for line in values
            )
            > 0.5
        )
        return len(values) > 1 and not is_prose and all(line.box is not spot.box for line in values)

    @property
    def as_role(self) -> Features:
        return {"column": Choice.COLUMN.score(self.as_column), "fill": self.probe.fill}

    def refined(self) -> Iterator["Candidate"]:
        """The route without the other matches that a class tells apart, as in `.price:not(.old)`."""
        matches = [
            one
            for found in self.probe.found
            if len(found) > 1
            for one in found[:_FEW]
            if isinstance(one, Element)
        ]
        own = {name for box in self.spot.wrappers for name in box.classes}
        others = Counter(
            name for one in matches for name in (one.attr("class") or "").split() if name not in own
        )
        for name in [name for name, _ in others.most_common() if not is_generated(name)][
            : 2 * bool(self.field.css)
        ]:
            score = self.route.score + Choice.ROUTE.weight("filter")
            route = Route(
                score, replace(self.field, css=f"{self.field.css}:not(.{name})"), self.route.features
            )
            if (candidate := Candidate(route, self.spot, self.trial)).texts:
                yield candidate

    def as_list(self) -> "Candidate | None":
        """The same route with `many`, if its matches are alike and their number differs by item."""
        counts = {len(found) for found in self.probe.found if found}
        if (
            len(counts) < 2
            or self.field.regex
            or self.field.type == "url"
            or self.spot.attr
            or not self.field.css
            or ":" in self.field.css
        ):
            return None
        listed = Candidate(self.route._replace(value=replace(self.field, many=True)), self.spot, self.trial)
        entries = [pair for pairs in listed.readings for pair in pairs]
        is_even = all(
            spot
            and spot.box.path == self.spot.box.path
            and _plays_same_part(self.spot, spot)
            and len(text) < _LONGEST_ENTRY
            for text, spot in entries
        )
        return listed if is_even and mean(_kind_of(text) is Look.WORDS for text, _ in entries) > 0.9 else None


def _kind_of(text: str) -> Look | str:
    """Its look, or the start of its unit."""
    look = look_of(text)
    return (unit_of([text]) or "")[:3] or look if look is Look.WORDS and re.match(r"\d", text) else look


def _text_of(match: object) -> str:
    return " ".join((match.text if isinstance(match, Element) else str(match)).split())


def _plays_same_part(one: Spot, other: Spot) -> bool:
    """Whether their boxes share a name, or else have none and stand under the same tags."""
    own, others = ({name for box in spot.wrappers for name in written_classes(box)} for spot in (one, other))
    if own and others:
        return not own.isdisjoint(others)
    return not {box.path for box in one.wrappers}.isdisjoint(
        box.path for box in other.wrappers
    ) or one.tags == other.tags != {"div"}
