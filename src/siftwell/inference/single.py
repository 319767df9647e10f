"""A page that is one record: its headline, its price, its labelled values and what it declares."""

import re
from collections.abc import Container

from msgspec.structs import replace

from siftwell.inference.looks import LONG, PRICE, Look, look_of
from siftwell.inference.names import OTHER_COST, meanings, slug, words_of
from siftwell.inference.routes import is_sturdy, routes_to
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import FEW, SAMPLED, Features, most, ranked
from siftwell.inference.spots import Spot, spots_in
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_THINGS = ":is([itemtype$=Product], [itemtype$=Book], [itemtype$=Recipe], [itemtype$=JobPosting])"
_DECLARED = f"meta[property='og:type'][content*=product i]:not([content*=group i]), {_THINGS} h1"
_PROPERTY = re.compile(
    r"(?i)(price(?=:amount$|$)|(?:currency|sku|mpn|isbn|brand|availability|author|image)$)"
)
_MOST_BOXES = 800


def record_features(sample: Sample, in_cards: Container[int]) -> Features:
    """`in_cards` are the lines of the page's lists, which say nothing of the page itself."""
    spots = {name: spot for name, spot in _record_spots(sample).items() if spot.start not in in_cards}
    return {
        "record": 1,
        "declared": sample.document.root.select_one(_DECLARED) is not None,
        "own_price": {"title", "price"} <= spots.keys(),
        "facts": ("title" in spots) * min(sum(bool(spot.label) for spot in spots.values()) / FEW, 1),
    }


def record_fields(trial: Trial) -> list[Field]:
    """For each spot, the best sturdy route that gives a value on most of the pages."""
    fields: dict[str, Field] = {}
    for name, spot in _record_spots(trial.samples[0]).items():
        for route in filter(is_sturdy, ranked(routes_to(spot, FEW))):
            if (values := trial.texts(route.value).values)[0] and most([True, *values]):
                fields.setdefault(name, replace(route.value, name=name))
    return list(fields.values())


def _record_spots(sample: Sample) -> dict[str, Spot]:
    """The first spot of each name after the headline. What is shown comes before what is only declared."""
    item, outline = Item(sample, sample.document.root), sample.outline
    title = set(words_of(" ".join(one.text for one in sample.document.select("head > title"))))
    # A site's name may be an h1 too; the page's own shares more with its title.
    h1 = max(outline.headlines, key=lambda box: len(title & {*words_of(outline.text(box))}), default=None)
    after = outline.boxes[h1.last + 1 if h1 else 0 :][:_MOST_BOXES]
    shown = spots_in(item, [box for box in after if not (box.is_hidden or box.is_in("nav,footer,aside"))])
    declared = [Spot(item, box, attr="content") for box in outline.boxes if box.attr("content")]
    found = {"title": Spot(item, h1)} if h1 else {}
    for spot in [one for one in shown if not one.attr] + declared:
        if len(found) < SAMPLED and (spot.attr or 2 * len(spot.text) < LONG) and (name := _name_of(spot)):
            found.setdefault(name, spot)
    return found


def _name_of(spot: Spot) -> str | None:
    label = slug(spot.label or "")
    words = {*spot.words, *words_of(spot.box.attr("id"))} if look_of(spot.text) is Look.PRICE else set()
    if "price" in meanings(words):  # only where the markup calls it so: a basket has a total too
        is_other = spot.is_former or OTHER_COST & spot.outer_words
        is_price = not is_other and not re.search(r"[\d%]", PRICE.sub("", spot.text, 1))
        return "price" if is_price else None if label == "price" else label
    declared = _PROPERTY.search(spot.box.attr("itemprop") or spot.box.attr("property"))
    return slug(declared[1]) if declared else label
