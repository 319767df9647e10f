"""With no examples: the fields of a page that is one record."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.examples import Example
from siftwell.inference.groups import Group
from siftwell.inference.looks import Look, has_digit, look_of
from siftwell.inference.names import OTHER_COST, meanings, slug, words_of
from siftwell.inference.routes import routes_to
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_THINGS = ",".join(
    f"[itemtype$='/{kind}' i]" for kind in ("Product", "Book", "Recipe", "JobPosting", "Movie")
)
_DECLARED = f"meta[property='og:type'][content*=product i]:not([content*=group i]), :is({_THINGS}) h1"
_PROPERTIES = "price priceCurrency sku mpn gtin13 isbn brand availability ratingValue author datePublished"
_METAS = {
    "price": "price:amount",
    "currency": "price:currency",
    "brand": "brand",
    "availability": "availability",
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
        self._item, outline = Item(sample, sample.document.root), sample.outline
        title = set(words_of(" ".join(one.text for one in sample.document.select("head > title"))))
        headings = [box for box in outline.boxes if box.tag == "h1" and box.count]
        # A site's name may be an h1 too; the page's own shares more with its title.
        headline = max(headings, key=lambda box: len(title & {*words_of(outline.text(box))}), default=None)
        others = {
            box for group in card_lists for box in group.members if not (headline and box.holds(headline))
        }
        frames = (box for box in outline.boxes if box.tag in _FRAME)
        others.update(box for box in frames if not box.element.select_one("[itemprop=price]"))
        self._foreign = {box for top in others for box in outline.inside(top)}
        start = headline.start if headline else 0
        lines = enumerate(outline.lines[start : start + _MOST_LINES], start)
        shown = ((at, box) for at, (_, _, box) in lines if box not in self._foreign and not box.is_hidden)
        self._spots = [Spot(self._item, box, line=at if box.count > 1 else None) for at, box in shown]
        self._labels = list(
            dict.fromkeys(one.label for one in self._spots if one.label and len(one.text) < _LONGEST_VALUE)
        )
        self._headline, self._price = headline, next(self._prices(), None)
        self.features: dict[str, float] = {
            "record": 1,
            "declared": sample.document.root.select_one(_DECLARED) is not None,
            "own_price": bool(headline and self._price),
            "facts": min(len(self._labels), 4) / 4 * bool(headline),
        }

    def fields(self, trial: Trial) -> list[Field]:
        """The heading, the declared properties, the price and the labelled values. A name is used once."""
        fields: dict[str, Field] = {}
        seen = []
        for field in self._candidates():
            probe = trial.read(field)
            is_new = field.name not in fields and (field.label or probe.values not in seen)
            if field.name and is_new and probe.values[0] is not None and probe.fill >= 0.5:
                fields[field.name] = field
                seen.append(probe.values)
        return list(fields.values())

    def _prices(self) -> Iterator[Spot]:
        """Only where the markup calls it so: a basket has a total too."""
        for part in self._spots:
            near = islice(part.box.lineage(), 3) if has_digit(part.text) else ()
            for spot in (Spot(self._item, box) for box in near if box.count < _PRICE_LINES):
                if look_of(spot.text) is Look.PRICE and not (spot.is_former or part.is_former):
                    words = {*spot.words, *part.words, *words_of(spot.box.element.attr("id") or "")}
                    around = words.union(words_of(" ".join(spot.outer_names)))
                    is_other = part.label and "price" not in meanings(words_of(part.label))
                    if "price" in meanings(words) and OTHER_COST.isdisjoint(around) and not is_other:
                        yield spot

    def _candidates(self) -> Iterator[Field]:
        if headline := self._headline:
            shown = [spot for spot in self._spots if headline.holds(spot.box)]
            yield from _fields_at(
                shown[0] if len(shown) == 1 < headline.count else Spot(self._item, headline), "title"
            )
        # A shop may go on declaring the price that it shows as the former one.
        former = {
            Example("", spot.text, None).value
            for spot in self._spots
            if has_digit(spot.text) and spot.is_former
        }
        for name in _PROPERTIES.split():
            for spot in islice(self._declared(name), 1):
                if not (name == "price" and self._price and Example("", spot.text, None).value in former):
                    yield from _fields_at(spot, slug(name).replace("price_currency", "currency"))
        for name, ending in _METAS.items():
            yield Field(
                name=name,
                css=f"meta:is([property='product:{ending}'], [property='og:{ending}'])",
                attr="content",
            )
        yield Field(name="image", css="meta[property='og:image']", attr="content", type="url", first=True)
        yield from _fields_at(self._price, "price") if self._price else ()
        yield from (Field(name=slug(label), label=label) for label in self._labels[:_MOST_LABELS])

    def _declared(self, name: str) -> Iterator[Spot]:
        found = self._item.sample.document.select(f"[itemprop={name}]")
        for element in found:
            box = self._item.sample.outline.box_of.get(element.select_one("[itemprop=name]") or element)
            if box and (len(found) == 1 or box not in self._foreign):
                attr = next(
                    filter(box.element.attr, ("content", "datetime")), "href" if box.tag == "link" else None
                )
                yield Spot(self._item, box, attr=attr)


def _fields_at(spot: Spot, name: str) -> Iterator[Field]:
    for route in ranked(routes_to(spot, _ROUTES)):
        if ":nth-" not in (route.value.css or "") and "neighbour" not in route.features:
            yield replace(route.value, name=name)
