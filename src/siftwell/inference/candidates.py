"""A route that has been run on the items, and the features that tell whether it reads one thing in all."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.inference.looks import PRICE, Look, look_of
from siftwell.inference.markers import is_generated, written_classes
from siftwell.inference.names import unit_of
from siftwell.inference.routes import Route
from siftwell.inference.scoring import Choice, Features, mean
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial, text_of

_FEW = 4
_LONGEST_ENTRY = 60  # characters in one of a list's values, such as a tag


class Candidate:
    def __init__(self, route: Route, spot: Spot, trial: Trial) -> None:
        self.route = route
        self.field = route.value
        self.spot = spot  # for which the route was made
        self.trial = trial
        self.probe = trial.texts(self.field)
        self.texts: list[str] = [value[0] if self.field.many else value for value in self.probe.filled]

    @cached_property
    def readings(self) -> list[list[tuple[str, Spot | None]]]:
        """For each item, the texts that it gives, and where they stand if that is known."""
        readings = []
        for item, value, found in zip(self.trial.items, self.probe.values, self.probe.found, strict=True):
            texts = enumerate([] if value is None else value if self.field.many else [value])
            readings.append(
                [(text, self.trial.spot_read(self.field, item, found[at:])) for at, text in texts]
            )
        return readings

    @cached_property
    def spots(self) -> list[Spot]:
        return [spot for pairs in self.readings for _, spot in pairs[:1] if spot]

    @cached_property
    def steady_caption(self) -> str | None:
        """Its caption, if most items have the same. Else those words are data."""
        caption = self.field.label or self.spot.caption
        count = len(self.texts) if self.field.label else sum(spot.caption == caption for spot in self.spots)
        return caption if count > 1 and 2 * count > len(self.spots) else None

    @cached_property
    def former(self) -> float:
        """The share of the values that are marked as no longer holding."""
        return mean(spot.is_former for spot in self.spots)

    @cached_property
    def steadiness(self) -> Features:
        """Signs that the route reads different things in different items."""
        kinds = Counter(map(_kind_of, self.texts))
        is_crowded = self.probe.several > 0 and not (self.field.many or self.field.regex)
        return {
            "route": self.route.score,
            "mixed": 1 - max(kinds.values(), default=0) / max(kinds.total(), 1),
            "displaced": mean(not _plays_same_part(self.spot, spot) for spot in self.spots),
            "several": is_crowded and mean(len({*map(text_of, one[:_FEW])}) > 1 for one in self.probe.found),
            "hidden": bool(self.spot.attr) or self.spot.box.is_hidden,
        }

    @cached_property
    def as_column(self) -> Features:
        field, spot, fill = self.field, self.spot, self.probe.fill
        keeps_label = spot.label and spot.text.startswith(spot.label) and not (field.label or field.regex)
        is_wording = mean(text.endswith(":") or not any(map(str.isalnum, text)) for text in self.texts)
        return {
            **self.steadiness,
            "fill": fill,
            "constant": self.probe.variety == 0 and not 1 < len(self.texts) < 0.9 * len(self.probe.values),
            "no_value": max(
                is_wording, spot.box.element.closest("button") is not None, bool(keeps_label) / 4
            ),
            "several_values": self._joins_values(),
            "rare_and_frail": (1 - fill) * bool(field.regex or field.xpath or ":nth-" in (field.css or "")),
        }

    def _joins_values(self) -> bool:
        """Whether it is no more than a box around several boxes with values of their own."""
        spot = self.spot
        if spot.attr or self.field.regex or spot.is_heading or PRICE.fullmatch(spot.text):
            return False
        lines = spot.outline.lines[spot.start : spot.end]
        values = [line for line in lines if self.trial.share_with(line.text) <= 0.5]
        return len(values) > 1 and all(line.box is not spot.box for line in values)

    def refined(self) -> Iterator["Candidate"]:
        """The route without the other matches that a class tells apart, as in `.price:not(.old)`."""
        crowds = (found[:_FEW] for found in self.probe.found if len(found) > 1 and self.field.css)
        matches = (one for found in crowds for one in found if isinstance(one, Element))
        names = Counter(name for one in matches for name in (one.attr("class") or "").split())
        own = {name for box in self.spot.wrappers for name in box.classes}
        others = [name for name, _ in names.most_common() if name not in own and not is_generated(name)]
        for name in others[:2]:
            field = replace(self.field, css=f"{self.field.css}:not(.{name})")
            route = Route(self.route.score + Choice.ROUTE.weight("filter"), field, self.route.features)
            yield Candidate(route, self.spot, self.trial)

    def as_list(self) -> "Candidate | None":
        """The same route with `many`, if its matches are alike and their number differs by item."""
        field, own = self.field, self.spot
        counts = {len(found) for found in self.probe.found if found}
        if len(counts) < 2 or field.regex or own.attr or ":" in (field.css or ":"):
            return None
        listed = Candidate(self.route._replace(value=replace(field, many=True)), own, self.trial)
        entries = [pair for pairs in listed.readings for pair in pairs]
        is_even = all(
            one and one.box.path == own.box.path and _plays_same_part(own, one) for _, one in entries
        )
        are_tags = mean(_kind_of(text) is Look.WORDS and len(text) < _LONGEST_ENTRY for text, _ in entries)
        return listed if is_even and are_tags > 0.9 else None


def _kind_of(text: str) -> Look | str:
    """Its look, or the start of its unit."""
    look = look_of(text)
    return (look is Look.WORDS and text[:1].isdecimal() and (unit_of([text]) or "")[:3]) or look


def _plays_same_part(one: Spot, other: Spot) -> bool:
    """Whether their boxes share a name, or else have none and stand under the same tags."""
    own, others = ({name for box in spot.wrappers for name in written_classes(box)} for spot in (one, other))
    if own and others:
        return not own.isdisjoint(others)
    paths = {box.path for box in one.wrappers}
    return any(box.path in paths for box in other.wrappers) or one.tags == other.tags != {"div"}
