"""The fields of a page that is one record, found with no examples."""

from collections.abc import Iterator
from itertools import islice

from siftwell.document import Document, Element, is_struck, visible_text
from siftwell.inference.cards import text_parts
from siftwell.inference.markers import POSITION
from siftwell.inference.names import name_of, slug
from siftwell.inference.repeats import PageSurvey
from siftwell.inference.selectors import costed_field_selectors, label_of
from siftwell.inference.shapes import is_price
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_THING = ",".join(f"[itemtype$='/{kind}' i]" for kind in ("Product", "Book", "Recipe", "JobPosting", "Movie"))
_PROPERTIES = "price priceCurrency sku mpn gtin13 isbn brand availability ratingValue author datePublished"
_METAS = {
    "price": "product:price:amount og:price:amount",
    "currency": "product:price:currency og:price:currency",
    "brand": "product:brand og:brand",
    "availability": "product:availability og:availability",
    "image": "og:image",
}
_MOST_PARTS = 600
_MOST_LABELS = 16
_LONGEST_VALUE = 120


def declares_one_thing(document: Document) -> bool:
    """Whether the page's own markup says that it is about one product or the like."""
    root = document.root
    if root.select_one("meta[property='og:type'][content*=product i]:not([content*=group i])") is not None:
        return True
    return any(thing.select_one("h1") is not None for thing in root.select(_THING)[:50])


def page_fields(document: Document, survey: PageSurvey, trial: Trial) -> list[Field]:
    """The heading, the declared properties, the price and the labelled values. A name is used once."""
    fields: dict[str, Field] = {}
    seen = []
    for field in _candidates(document, survey):
        reading = trial.read(field)
        is_sound = reading.values[0] is not None and reading.coverage >= 0.5
        if field.name not in fields and is_sound and (field.label or reading.values not in seen):
            fields[field.name] = field
            seen.append(reading.values)
    return list(fields.values())


def _candidates(document: Document, survey: PageSurvey) -> Iterator[Field]:
    root = document.root
    listed = {one for group in survey.groups[:8] if _is_list_of_cards(group.members) for one in group.members}

    def is_own(element: Element) -> bool:
        return listed.isdisjoint(element.ancestors) and not survey.is_chrome(element)

    headings = [one for one in root.select("h1") if visible_text(one)]
    heading = max(headings, key=lambda one: _share_of_title(one, document), default=None)
    if heading is not None:
        yield from _fields_at(heading, "title")
    for name in _PROPERTIES.split():
        for element in islice(filter(is_own, root.select(f"[itemprop={name}]")[:20]), 1):
            inner = element.select_one("[itemprop=name]") or element
            attr = next((one for one in ("content", "datetime") if inner.attr(one)), None)
            attr = attr or ("href" if inner.tag == "link" else None)
            yield from _fields_at(inner, slug(name).replace("price_currency", "currency"), attr)
    for name, properties in _METAS.items():
        for written in properties.split():
            kind = "url" if name == "image" else "text"
            css = f"meta[property='{written}']"
            yield Field(name=name, css=css, attr="content", type=kind, first=kind == "url")
    body = root.select_one("main") or root.select_one("body")
    parts = list(filter(is_own, islice(text_parts(body), _MOST_PARTS))) if body is not None else []
    yield from _price(parts, heading)
    labelled = (
        label for part in parts if len(part.text.strip()) < _LONGEST_VALUE and (label := label_of(part))
    )
    for label in islice(dict.fromkeys(labelled), _MOST_LABELS):
        if name := slug(label):
            yield Field(name=name, label=label)


def _price(parts: list[Element], heading: Element | None) -> Iterator[Field]:
    """Only where the markup calls it so, and it is the first after the heading: a basket has a total too."""
    start = heading.source_line or 0 if heading is not None else 0
    for part in parts:
        if (part.source_line or 0) >= start and is_price(visible_text(part)) and not is_struck(part):
            if name_of(part, None) == "price":
                yield from _fields_at(part, "price")
            return


def _fields_at(element: Element, name: str, attr: str | None = None) -> Iterator[Field]:
    for cost, css in islice(costed_field_selectors(element, None), 3):
        if cost < POSITION:
            yield Field(name=name, css=css, attr=attr)


def _is_list_of_cards(members: list[Element]) -> bool:
    return all(one.select_one("a img,h2 a,h3 a") and not one.select_one("h1") for one in members[:5])


def _share_of_title(heading: Element, document: Document) -> int:
    """A site's name may be an h1 too; the page's own shares more with its title."""
    title = document.root.select_one("title")
    return len(set(visible_text(heading).split()) & set(title.text.split() if title is not None else ()))
