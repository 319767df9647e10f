"""A route that has been run on the items, and the features that tell whether it reads one thing in all."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.inference.looks import SHORT, Look, look_of, main_look
from siftwell.inference.routes import Route
from siftwell.inference.scoring import FEW, SEVERAL, Features, mean, most
from siftwell.inference.selectors import all_match, exclusions
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Probe, Trial, text_of


class Candidate:
    def __init__(self, route: Route, spot: Spot, trial: Trial) -> None:
        self.route, self.field, self.trial = route, route.value, trial
        self.spot = spot  # for which the route was made
        self.probe = trial.texts(self.field)
        self.texts: list[str] = [value[0] if self.field.many else value for value in self.probe.filled]
        self.look = main_look(self.texts)

    @cached_property
    def readings(self) -> list[list[tuple[str, Spot | None]]]:
        """For each item, the texts that it gives, and where they stand if that is known."""
        lists = (value if isinstance(value, list) else [value] for value in self.probe.values)
        return [
            [(one, self.trial.spot_read(self.field, item, found[at:])) for at, one in enumerate(own) if one]
            for item, own, found in zip(self.trial.items, lists, self.probe.found, strict=True)
        ]

    @cached_property
    def spots(self) -> list[Spot]:
        return [spot for own in self.readings for _, spot in own if spot]

    @cached_property
    def caption(self) -> str | None:
        """Its caption, if most items have the same. Else those words are data."""
        own = self.field.label or self.spot.caption
        is_steady = self.field.label or most(spot.caption == own for spot in self.spots)
        return own if own and is_steady and len(self.texts) > 1 else None

    @cached_property
    def features(self) -> Features:
        """Signs that the route reads different things in different items."""
        unlike = (mean(not _plays_same_part(own, one) for one in self.spots) for own in self.spots[:2])
        crowds = (len({*map(text_of, one[:FEW])}) > 1 for one in self.probe.found if not self.field.regex)
        return {
            **value_features(self.route, self.probe),
            "displaced": 0 if self.field.label else min(unlike, default=0),
            "several": -1 if self.field.many else self.probe.several and mean(crowds),
            "hidden": bool(self.spot.attr) or self.spot.box.is_hidden,
        }

    def variants(self) -> Iterator["Candidate"]:
        """Itself, and where it matches more than one box, itself without some, as in `.price:not(.old)`."""
        yield self
        crowded = (one for found in self.probe.found if found[1:] and self.field.css for one in found[:FEW])
        tests = Counter(test for one in crowded if type(one) is Element for test in exclusions(one)[:2])
        fitting = [test for test, _ in tests.most_common() if all_match(self.spot.wrappers, test)]
        for score, css in fitting[:2]:
            route = Route(self.route.score + score, replace(self.field, css=f"{self.field.css}{css}"), {})
            yield Candidate(route, self.spot, self.trial)

    def or_list(self) -> "Candidate":
        """The same route with `many`, if its matches are short words, alike, and not as many in each item."""
        field, own, counts = self.field, self.spot, {len(found) for found in self.probe.found if found}
        if len(counts) < 2 or field.regex or own.attr or ":" in (field.css or ":"):
            return self
        listed = Candidate(self.route._replace(value=replace(field, many=True)), own, self.trial)
        is_even = all(one.box.path == own.box.path and _plays_same_part(own, one) for one in listed.spots)
        are_tags = most(
            look_of(text) is Look.WORDS and not text[0].isdecimal() and len(text) < SHORT
            for text in listed.texts
        )
        return listed if is_even and are_tags else self


def value_features(route: Route, probe: Probe) -> Features:
    """What the values alone tell, which is all there is to tell of a table's column or a path in JSON."""
    is_constant = probe.variety == 0 and len(probe.filled) in (1, len(probe.values))
    evidence = min(len(probe.values) / SEVERAL, 1) ** 2  # two or three pages may agree by chance
    return {"route": route.score, "absent": 1 - probe.fill, "constant": is_constant * evidence}


def _plays_same_part(one: Spot, other: Spot) -> bool:
    """Whether their boxes share a name, or else have none and stand under the same tags."""
    if one.names and other.names:
        return not set(one.names).isdisjoint(other.names)
    return one.wrappers[-1].path == other.wrappers[-1].path or one.tags == other.tags != {"div"}
