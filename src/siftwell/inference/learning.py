"""A field from its examples: every route to every spot that holds one is run on the other items.

Given `floor=1`, the first card may have a 1 beside "Floor", in a hidden `<meta itemprop=position>`, and in
its picture's URL. All three give the example back. The features tell them apart: the first is shown, has a
caption like the field's name, and gives values of the same shape in the other cards.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.candidates import Candidate
from siftwell.inference.cuts import cuts
from siftwell.inference.embedded import paths_of
from siftwell.inference.examples import Example
from siftwell.inference.kinds import settled
from siftwell.inference.looks import DATE, Look, has_digit, likeness, look_of
from siftwell.inference.names import affinity, is_title, may_be_several, words_of
from siftwell.inference.routes import routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, Scored, mean, passing, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Probe, Trial
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource

_ROUTES = 5
_MOST_SPOTS = 16
_CHECKED = 12  # fields that are run on all of the items
_MENU = 5  # entries; breadcrumbs have fewer
_PROSE = 30  # words


def learnt(examples: Sequence[Example], trial: Trial, whole: Trial, main: Item | None = None) -> Field | None:
    """The best field that gives all of the examples. `main` is the item that shows most other fields'."""
    first, rated = examples[0], list(_of_keys(examples[0], trial))
    if trial.source.source is not ItemSource.JSON and trial.samples[0].is_markup:
        rated += [
            Choice.EXAMPLE.rate(one.field, _features(first, one, main))
            for one in _of_spots(first, trial, main)
        ]
    for field in islice(passing(ranked(rated)), _CHECKED * len(examples) ** 3):
        if final := confirmed(replace(field, name=first.name), examples, whole):
            return final
    return None


def confirmed(field: Field, examples: Sequence[Example], whole: Trial) -> Field | None:
    """The field, if it gives the examples. It is typed where the type reads them as the user meant them."""

    def gives_all(probe: Probe) -> bool:
        return all(any(map(example.equals, probe.values)) for example in examples)

    if not gives_all(whole.texts(field)):
        return None
    typed = settled(field, whole)
    # A phone number that was given with no country code should come back as it was given.
    is_respelt = typed.range or typed.year or (typed.type == "phone" and examples[0].text.startswith("+"))
    is_date = isinstance(examples[0].value, date)
    if is_respelt or (gives_all(whole.read(typed)) and not (is_date and typed.type == "text")):
        return typed
    # 2025-02-01 as the example for "01/02/2025" shows which is the day.
    orders = (replace(field, type="date", date_order=order) for order in ("DMY", "MDY") if is_date)
    fitting = [one for one in orders if examples[0].value in whole.read(one).values]
    if len(fitting) == 1 and not whole.read(fitting[0]).unreadable:
        return settled(fitting[0], whole)
    return replace(field, required=whole.read(field).fill == 1)


def holding(example: Example, spots: Sequence[Spot]) -> list[Spot]:
    """The spots that have the example, without those that have it only through one of the others."""
    found = [
        one
        for one in spots
        if not (one.attr == "class" and has_digit(example.text)) and example.spans(one.text)
    ]
    texts = [spot for spot in found if not spot.attr][: 8 * _MOST_SPOTS]

    def is_around_another(spot: Spot) -> bool:
        inner = (one for one in texts if one.box is not spot.box and spot.box.holds(one.box))
        return not example.equals(spot.text) and any(map(spot.overlaps, inner))

    return [spot for spot in texts if not is_around_another(spot)] + [spot for spot in found if spot.attr]


def _of_keys(example: Example, trial: Trial) -> Iterator[Scored[Field]]:
    """The columns of a table, or the paths of JSON items, that hold the example."""
    is_json = trial.source.source is ItemSource.JSON
    for whole in [Field(name="", json=path) for path in paths_of(trial)] if is_json else trial.source.fields:
        texts = [text for text in trial.texts(whole).filled if example.spans(text)]
        text = next(filter(example.equals, texts), texts[0]) if texts else ""
        for span in example.spans(text):
            regexes = [Scored(0, "", {})] if span == (0, len(text)) else cuts(text, *span)[:_ROUTES]
            for score, regex, _ in regexes:
                is_link = look_of(text) is Look.URL
                field = replace(whole, regex=regex or None, type="url" if is_link and not regex else "text")
                features = {
                    **_against_others(trial.texts(field), trial.texts(whole).values.index(text)),
                    "route": score,
                    "name": 2 * affinity(example.name, words_of(f"{field.json or field.column}")),
                    "in_code": is_link and bool(regex),
                }
                yield Choice.EXAMPLE.rate(field, features)


def _of_spots(example: Example, trial: Trial, main: Item | None) -> Iterator[Candidate]:
    items = [item for item in trial.items if item.sample is trial.samples[0]]
    spots = [spot for item in items for spot in holding(example, trial.spots(item))]
    spots.sort(
        key=lambda one: (one.item is not main, bool(one.attr) and not example.equals(one.text), len(one.text))
    )
    tried: set[Field] = set()
    for spot in spots[:_MOST_SPOTS]:
        at = trial.items.index(spot.item)
        for route in (
            one for span in example.spans(spot.text) for one in routes_to_part(spot, span, _ROUTES)
        ):
            if spot.attr in ("href", "src") and route.value.regex is None:
                route = route._replace(value=replace(route.value, type="url", attr=None))
            if route.value not in tried and example.equals(trial.texts(route.value).values[at]):
                tried.add(route.value)
                found = Candidate(route, spot, trial)
                yield from (one for one in (found, *found.refined()) if example.equals(one.probe.values[at]))


def _features(example: Example, one: Candidate, main: Item | None) -> Features:
    spot, field, name = one.spot, one.field, example.name
    at = one.trial.items.index(spot.item)
    own: str = one.probe.values[at]
    in_route = words_of(" ".join(filter(None, (field.label, field.css, field.xpath, field.regex))))
    is_window = spot.box.tag in ("title", "meta") and is_title(name)  # so called whatever it holds
    named = 0 if is_window else affinity(name, in_route) + affinity(name, [*in_route, *spot.words])
    is_part = own != spot.text and field.type != "url" and not (field.label and not field.regex)
    is_in_date = any(own in found[0] != own for found in DATE.finditer(spot.text))
    is_first_link = "descendant-or-self::text()" in (field.xpath or "") and spot.link is not None
    return {
        **one.steadiness,
        **_against_others(one.probe, at),
        "name": named + (is_title(name) and spot.is_heading) / 2 - bool(spot.caption and not named),
        "in_code": is_part
        and (look_of(spot.text) is Look.URL or (has_digit(own) and (" " not in spot.text or is_in_date))),
        "in_prose": is_part and len(spot.text.split()) > _PROSE,
        "in_menu": one.probe.variety == 0 and _is_in_menu(spot),
        "former": one.former if has_digit(own) and not spot.is_former else 0,
        "first_of_many": may_be_several(name) and is_first_link,
        "other_item": main is not None and spot.item is not main,
    }


def _is_in_menu(spot: Spot) -> bool:
    menu = spot.wrappers[-1].parent if spot.link is not None else None
    return menu is not None and len(menu.element.select(":scope > :is(a,li)")) > _MENU


def _against_others(probe: Probe, at: int) -> dict[str, float]:
    """How the values of the other items compare with the example's."""
    own, others = str(probe.values[at]), probe.values[:at] + probe.values[at + 1 :]
    present = [str(value) for value in others if value is not None]
    return {
        "absent": mean(value is None for value in others) + (bool(others) and not present) / 3,
        "unlike": mean(1 - likeness(own, value) for value in present),
        "constant": min(len(present) / _MENU, 1) if set(present) == {own} else 0,
        "counts_items": probe.counts_items,
    }
