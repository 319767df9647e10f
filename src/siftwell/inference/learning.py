"""A field from its examples: every route to every spot that holds one is run on the other items.

Given `floor=1`, the first card may have a 1 beside "Floor", in a hidden `<meta itemprop=position>`, and in
its picture's URL. All three give the example back. The features tell them apart: the first is shown, has a
caption like the field's name, and gives values of the same shape in the other cards.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from siftwell.inference.candidates import Candidate
from siftwell.inference.cuts import cuts
from siftwell.inference.embedded import paths_of
from siftwell.inference.examples import Example, plain
from siftwell.inference.kinds import settled
from siftwell.inference.looks import DATE, Look, has_digit, likeness, look_of
from siftwell.inference.names import affinity, is_title, may_be_several, words_of
from siftwell.inference.routes import Route, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, Scored, mean, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Probe, Trial
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource

_ROUTES = 5
_MOST_SPOTS = 16
_CHECKED = 12
_MENU = 5  # entries; breadcrumbs have fewer
_PROSE = 30  # words


def learnt(examples: Sequence[Example], trial: Trial, whole: Trial, main: Item | None) -> Field | None:
    """The best field that gives all of the examples.

    `main` is the item that shows most of the other fields'.
    """
    first = examples[0]
    for score, field, _ in rated_fields(first, trial, main)[: _CHECKED * len(examples) ** 3]:
        if score > 0 and all(any(map(one.equals, whole.texts(field).values)) for one in examples):
            named = replace(field, name=first.name)
            for final in (settled(named, whole), named):
                if all(any(map(one.equals, whole.read(final).values)) for one in examples):
                    return final
    return None


def rated_fields(example: Example, trial: Trial, main: Item | None) -> list[Scored[Field]]:
    if trial.source.source is ItemSource.JSON:
        return ranked(_in_json(example, trial))
    candidates = list(_candidates(example, trial, main))
    # Spots that go on agreeing in the other items bear each other out. Hidden copies have one voice together.
    voices = {
        (at, plain(value), None if one.steadiness["hidden"] else one.spot.start)
        for one in candidates
        for at, value in enumerate(one.probe.values)
        if value
    }
    votes = Counter((at, value) for at, value, _ in voices)
    return ranked(Choice.EXAMPLE.rate(one.field, _features(example, one, votes, main)) for one in candidates)


def holding(example: Example, spots: Sequence[Spot]) -> list[Spot]:
    """The spots that have the example, without those that have it only through one of the others."""
    found = [
        spot
        for spot in spots
        if spot.attr != "class" or not has_digit(example.text)
        if example.spans(spot.text)
    ]
    texts = [spot for spot in found if not spot.attr][: 8 * _MOST_SPOTS]

    def is_around_another(spot: Spot) -> bool:
        is_whole = example.spans(spot.text)[0] == (0, len(spot.text))
        return not is_whole and any(
            one.box is not spot.box and spot.box.holds(one.box) and one.overlaps(spot) for one in texts
        )

    return [spot for spot in texts if not is_around_another(spot)] + [spot for spot in found if spot.attr]


def _candidates(example: Example, trial: Trial, main: Item | None) -> Iterator[Candidate]:
    items = [item for item in trial.items if item.sample is trial.samples[0]]
    spots = [spot for item in items for spot in holding(example, trial.spots(item))]

    def promise(spot: Spot) -> tuple[bool, bool, int]:
        return spot.item is not main, bool(spot.attr) and not example.equals(spot.text), len(spot.text)

    tried: set[Field] = set()
    for spot in sorted(spots, key=promise)[:_MOST_SPOTS]:
        at = trial.items.index(spot.item)
        for span in example.spans(spot.text):
            for route in [*_by_column(spot, span, trial), *routes_to_part(spot, span, _ROUTES)]:
                if spot.attr in ("href", "src") and route.value.regex is None:
                    route = route._replace(value=replace(route.value, type="url", attr=None))
                if route.value not in tried and example.equals(trial.texts(route.value).values[at]):
                    tried.add(route.value)
                    candidate = Candidate(route, spot, trial)
                    yield from (
                        one
                        for one in (candidate, *candidate.refined())
                        if example.equals(one.probe.values[at])
                    )


def _by_column(spot: Spot, span: tuple[int, int], trial: Trial) -> Iterator[Route]:
    """In a table, the cell's header in place of a selector."""
    at = trial.items.index(spot.item)
    for column in () if spot.attr else trial.source.fields:
        text = trial.texts(column).values[at] or ""
        if (
            spot.box.element.closest("td,th") in trial.texts(column).found[at]
            and (start := text.find(spot.text[slice(*span)])) >= 0
        ):
            end = start + span[1] - span[0]
            regexes = (
                [Scored(0.0, None, {})] if end - start == len(text) else cuts(text, start, end)[:_ROUTES]
            )
            yield from (
                Route(score, replace(column, name="", regex=regex), {}) for score, regex, _ in regexes
            )


def _features(
    example: Example, one: Candidate, votes: Counter[tuple[int, str]], main: Item | None
) -> Features:
    spot, field = one.spot, one.field
    at = one.trial.items.index(spot.item)
    own: str = one.probe.values[at]
    others = [(number, value) for number, value in enumerate(one.probe.values) if number != at]
    written = " ".join(
        str(part) for part in (field.label, field.css, field.xpath, field.column, field.regex) if part
    )
    is_window = spot.box.tag in ("title", "meta") and is_title(example.name)  # so called whatever it holds
    words = () if is_window else (*words_of(written), *words_of(spot.caption or ""), *spot.words)
    is_part = own != spot.text and field.type != "url" and not (field.label and not field.regex)
    return {
        **one.steadiness,
        **_against_others(one.probe, at),
        "name": affinity(example.name, words),
        "name_in_route": affinity(example.name, () if is_window else words_of(written)),
        "exact_caption": words_of(example.name) == words_of(spot.caption or ""),
        "other_caption": bool(spot.caption) and not affinity(example.name, words),
        "heading": is_title(example.name) and spot.is_heading,
        "votes": mean(min(votes[number, plain(value)] - 1, 3) if value else 0 for number, value in others),
        "made_of_example": len(example.text) > 3
        and affinity(example.text, words_of(field.css or field.xpath or "")) == 1,
        "in_url": is_part and look_of(spot.text) is Look.URL,
        "in_code": is_part
        and has_digit(own)
        and (
            " " not in spot.text or any(own in date[0] for date in DATE.finditer(spot.text) if date[0] != own)
        ),
        "in_prose": is_part and len(spot.text.split()) > _PROSE,
        "amid_prose": not spot.attr and _is_amid_prose(spot),
        "in_menu": one.probe.variety == 0 and _is_in_menu(spot),
        "former": one.former if has_digit(own) and not spot.is_former else 0,
        "more_entries": mean(
            _entries(other) > _entries(spot) == 1 for other in one.spots if other.item is not spot.item
        ),
        "first_of_many": may_be_several(example.name)
        and "descendant-or-self::text()" in (field.xpath or "")
        and spot.link is not None,
        "other_item": main is not None and spot.item is not main,
        "counts_items": one.probe.counts_items,
    }


def _is_amid_prose(spot: Spot) -> bool:
    """Whether it is a link or a word in bold within a paragraph."""
    around = spot.wrappers[-1].parent
    lines = spot.outline.lines_in(around)[:_PROSE] if around else []
    return sum(len(line.text.split()) for line in lines if line.box is around) > _PROSE


def _is_in_menu(spot: Spot) -> bool:
    entry = spot.wrappers[-1]
    return (
        spot.link is not None
        and entry.parent is not None
        and len(entry.parent.element.select(":scope > :is(a,li)")) > _MENU
    )


def _entries(spot: Spot) -> int:
    """How many links or list entries it is."""
    return len(spot.box.element.select("a,li:not(:has(a))")) or int(spot.link is not None)


def _against_others(probe: Probe, at: int) -> dict[str, float]:
    own, others = str(probe.values[at]), [value for number, value in enumerate(probe.values) if number != at]
    present = [str(value) for value in others if value is not None]
    return {
        "absent": mean(value is None for value in others),
        "alone": bool(others) and not present,
        "unlike": mean(1 - likeness(own, value) for value in present),
        "constant": min(len(present) / _MENU, 1) if set(present) == {own} else 0,
    }


def _in_json(example: Example, trial: Trial) -> Iterator[Scored[Field]]:
    for path, keys in paths_of(trial).items():
        whole = Field(name="", json=path)
        texts = trial.texts(whole).values
        at, text = next(
            ((at, text) for at, text in enumerate(texts) if text and example.spans(text)), (0, "")
        )
        for span in example.spans(text):
            regexes = [Scored(0.0, None, {})] if span == (0, len(text)) else cuts(text, *span)[:_ROUTES]
            for score, regex, _ in regexes:
                is_link = look_of(text) is Look.URL
                field = replace(whole, regex=regex, type="url" if is_link and not regex else "text")
                features = {
                    **_against_others(trial.texts(field), at),
                    "route": score,
                    "name": affinity(example.name, words_of(" ".join(keys))),
                    "in_url": is_link and bool(regex),
                    "counts_items": trial.texts(field).counts_items,
                }
                yield Choice.EXAMPLE.rate(field, features)
