"""With no examples: the fields of a page that is one record."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.groups import Group
from siftwell.inference.looks import Look, has_digit, look_of
from siftwell.inference.names import OTHER_COST, meanings, slug, words_of
from siftwell.inference.outline import Box
from siftwell.inference.routes import routes_to
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import Features, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_THING = ",".join(
    f"[itemtype$='/{kind}' i] h1" for kind in ("Product", "Book", "Recipe", "JobPosting", "Movie")
)
_DECLARED = f"meta[property='og:type'][content*=product i]:not([content*=group i]),{_THING}"
_PROPERTIES = "price priceCurrency sku mpn gtin13 isbn brand availability ratingValue author datePublished"
_METAS = {
    "price": "product:price:amount og:price:amount",
    "currency": "product:price:currency og:price:currency",
    "brand": "product:brand og:brand",
    "availability": "product:availability og:availability",
    "image": "og:image",
}
_FRAME = ("nav", "footer", "aside")
_MOST_LINES = 600
_MOST_LABELS = 16
_LONGEST_VALUE = 120
_ROUTES = 3
_PRICE_LINES = 5


class PageRecord:
    """What the page says outside its frame and its lists of cards."""

    def __init__(self, sample: Sample, card_lists: Sequence[Group]) -> None:
        self._sample = sample
        self._item = Item(sample, sample.document.root)
        outline = sample.outline
        title = set(words_of(" ".join(one.text for one in sample.document.select("head > title"))))
        headings = [box for box in outline.boxes if box.tag == "h1" and box.end > box.start]
        # A site's name may be an h1 too; the page's own shares more with its title.
        self.headline = max(
            headings, key=lambda box: len(title.intersection(words_of(box.element.text))), default=None
        )
        cards = {
            box
            for group in card_lists
            for box in group.members
            if not (self.headline and box.holds(self.headline))
        }
        self._foreign = {
            box
            for top in cards.union(
                box
                for box in outline.boxes
                if box.tag in _FRAME and not box.element.select_one("[itemprop=price]")
            )
            for box in outline.inside(top)
        }
        start = self.headline.start if self.headline else 0
        lines = islice(enumerate(outline.lines), start, start + _MOST_LINES)
        self._spots = [
            self._spot(at, line.box)
            for at, line in lines
            if line.box not in self._foreign and not line.box.is_hidden
        ]
        self._labels = list(
            dict.fromkeys(
                spot.label for spot in self._spots if spot.label and len(spot.text) < _LONGEST_VALUE
            )
        )
        self._price = next(self._prices(), None)

    @property
    def features(self) -> Features:
        return {
            "record": 1,
            "declared": self._sample.document.root.select_one(_DECLARED) is not None,
            "own_price": bool(self.headline and self._price),
            "facts": min(len(self._labels), 4) / 4 * bool(self.headline),
        }

    def fields(self, trial: Trial) -> list[Field]:
        """The heading, the declared properties, the price and the labelled values. A name is used once."""
        fields: dict[str, Field] = {}
        seen = []
        for field in self._candidates():
            probe = trial.read(field)
            is_sound = probe.values[0] is not None and probe.fill >= 0.5
            if (
                field.name
                and field.name not in fields
                and is_sound
                and (field.label or probe.values not in seen)
            ):
                fields[field.name] = field
                seen.append(probe.values)
        return list(fields.values())

    def _spot(self, line: int, box: Box) -> Spot:
        return Spot(self._item, box, line=line if box.end - box.start > 1 else None)

    def _prices(self) -> Iterator[Spot]:
        """Only where the markup calls it so: a basket has a total too."""
        for part in self._spots:
            near = islice(part.box.lineage(), 3) if has_digit(part.text) else ()
            for spot in (Spot(self._item, box) for box in near if box.end - box.start < _PRICE_LINES):
                if look_of(spot.text) is Look.PRICE and not (spot.is_former or part.is_former):
                    words = {*spot.words, *part.words, *words_of(spot.box.element.attr("id") or "")}
                    is_other = part.label and "price" not in meanings(words_of(part.label))
                    if "price" in meanings(words) and OTHER_COST.isdisjoint(words) and not is_other:
                        yield spot

    def _candidates(self) -> Iterator[Field]:
        outline = self._sample.outline
        if self.headline:
            shown = [
                at
                for at in range(self.headline.start, self.headline.end)
                if not outline.lines[at].box.is_hidden
            ]
            is_padded = len(shown) == 1 < self.headline.end - self.headline.start
            yield from _fields_at(
                self._spot(shown[0], outline.lines[shown[0]].box)
                if is_padded
                else Spot(self._item, self.headline),
                "title",
            )
        for name in _PROPERTIES.split():
            found = self._sample.document.select(f"[itemprop={name}]")
            boxes = (outline.box_of.get(one.select_one("[itemprop=name]") or one) for one in found)
            for box in islice(
                (box for box in boxes if box and (len(found) == 1 or box not in self._foreign)), 1
            ):
                attr = next(
                    (one for one in ("content", "datetime") if box.element.attr(one)),
                    "href" if box.tag == "link" else None,
                )
                yield from _fields_at(
                    Spot(self._item, box, attr=attr), slug(name).replace("price_currency", "currency")
                )
        for name, properties in _METAS.items():
            for written in properties.split():
                kind = "url" if name == "image" else "text"
                yield Field(
                    name=name,
                    css=f"meta[property='{written}']",
                    attr="content",
                    type=kind,
                    first=kind == "url",
                )
        if self._price:
            yield from _fields_at(self._price, "price")
        yield from (Field(name=slug(label), label=label) for label in self._labels[:_MOST_LABELS])


def _fields_at(spot: Spot, name: str) -> Iterator[Field]:
    for route in ranked(routes_to(spot, _ROUTES)):
        if ":nth-" not in (route.value.css or "") and "neighbour" not in route.features:
            yield replace(route.value, name=name)
