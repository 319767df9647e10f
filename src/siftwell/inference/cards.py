"""The fields of repeated elements, found with no examples."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from siftwell.document import BLOCKS, Element, Text, is_hidden, is_struck, visible_text
from siftwell.inference.markers import POSITION, Marker, classes_of, is_generated, tag_of
from siftwell.inference.names import meanings, name_of, slug
from siftwell.inference.repeats import NO_CONTENT, companion_of
from siftwell.inference.selectors import children_of, costed_field_selectors, label_of
from siftwell.inference.shapes import is_price, named_classes, plays_same_part, sameness
from siftwell.inference.trial import Probe, Trial, spread
from siftwell.recipe.field import Field

HEADINGS = "h1,h2,h3,h4,h5,h6"
_CONTROLS = ("button", "input", "option")
_PICTURE_ATTRIBUTES = ("data-src", "data-original", "data-lazy-src", "data-lazy", None)
_MONEY_NAME = re.compile(r"(?:old|unit)_price|salary|pay|wage|fee|rent|total|shipping|budget|raised|goal|bid")
_PROBED = 14
_MOST_PARTS = 40  # of one item
_MOST_FIELDS = 20
_RAREST = 0.15  # of the items; a rarer part is an ornament
_ALWAYS_TELLING = {
    "price",
    "availability",
    "status",
    "rating",
    "date",
    "rooms",
    "author",
    "brand",
    "location",
}


def card_fields(trial: Trial) -> list[Field]:
    """Named but untyped fields: the title, the rest in the page's order, the link and the picture."""
    return _Cards(trial).fields()


def selectors_in(element: Element, item: Element | None, companion: Element | None) -> Iterator[Marker]:
    """Selectors from the item, for an element in it or in the sibling that completes it."""
    if companion is None or companion not in (element, *element.ancestors):
        yield from costed_field_selectors(element, item)
        return
    for cost, css in costed_field_selectors(element, companion):
        yield Marker(cost + 1, f"+ {tag_of(companion)} {css}".removesuffix(" :scope"))


def css_field(css: str) -> Field:
    return Field(name="", css=None if css == ":scope" else css)


def strangers(reading: Probe, element: Element) -> float:
    """The share of the matches that play another part than the element."""
    found = reading.elements
    return sum(not plays_same_part(element, other) for other in found) / max(len(found), 1)


def narrowed(reading: Probe, element: Element) -> Iterator[Field]:
    """The field less the rivals that only other items have, such as `.price:not(.old)`."""
    own = named_classes(element)
    rivals = (one for found in reading.found if len(found) > 1 for one in found if isinstance(one, Element))
    marks = Counter(
        name for one in rivals for name in classes_of(one) if name not in own and not is_generated(name)
    )
    if reading.field.css:
        yield from (
            replace(reading.field, css=f"{reading.field.css}:not(.{name})")
            for name, _ in marks.most_common(2)
        )


def text_parts(item: Element) -> Iterator[Element]:
    """The elements whose text is one value each."""
    waiting = [item]
    while waiting:
        element = waiting.pop()
        if element.tag in NO_CONTENT or element.tag in _CONTROLS or (element != item and is_hidden(element)):
            continue
        children = children_of(element)
        own = " ".join(child.data for child in element if isinstance(child, Text)).strip()
        apart = [child for child in children if _stands_apart(child)]
        if element != item and children and _is_one_price(element):
            yield element
            continue
        has_words = any(map(str.isalnum, own))
        has_two_prices = is_price(own) and any(
            is_price(child.text.strip()) for child in apart if not is_struck(child)
        )
        if has_words and not has_two_prices and not any(child.tag in BLOCKS for child in apart):
            yield element
            waiting += reversed(apart)
        else:
            waiting += reversed(children)
        if not own and not children and (element.attr("itemprop") and element.attr("content")):
            yield element


def _stands_apart(child: Element) -> bool:
    is_marked = child.tag in BLOCKS or child.tag in ("time", "del", "s") or child.attr("itemprop")
    return bool(is_marked or named_classes(child) or is_price(child.text.strip())) and bool(
        child.text.strip()
    )


def _is_one_price(element: Element) -> bool:
    """Whether a price's sign, units and cents are spread over the element's children."""
    if len(element.text) > 400 or not is_price(visible_text(element)):
        return False
    pieces = [child.text.strip() for child in children_of(element)]
    return not any(map(is_price, pieces)) and all(len(piece) < 12 for piece in pieces)


class _Cards:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._items: list[Element] = trial.members
        # The plainest items go first, so that a banner in the first one does not name the fields.
        probes = spread(self._items, _PROBED)
        counts = Counter(len(item.select("*")) for item in probes)
        self._probes = sorted(probes, key=lambda item: -counts[len(item.select("*"))])

    def fields(self) -> list[Field]:
        readings = self._texts()
        link = self._link()
        title = self._title(readings, link)
        fields = [self._named(reading, reading is title) for reading in readings]
        fields = sorted(fields, key=lambda field: field.name not in ("title", "address"))[:_MOST_FIELDS]
        if not any(field.name == "price" for field in fields):
            priced = [
                one.field.css
                for one in readings
                if not one.field.many and all(map(is_price, one.filled)) and one.coverage > 0.8
            ]
            unnamed = [
                one
                for one in fields
                if one.css in priced and not one.label and not _MONEY_NAME.search(one.name)
            ]
            fields = [replace(one, name="price") if one in unnamed[:1] else one for one in fields]
        rest = [(self._rating(), "rating"), (link, "link"), (self._picture(), "image")]
        return fields + [replace(reading.field, name=name) for reading, name in rest if reading]

    def _companion(self, item: Element) -> Element | None:
        return companion_of(item, self._items) if self._trial.source.each else None

    def _texts(self) -> list[Probe]:
        readings: list[Probe] = []
        covered: set[Element] = set()
        for item in self._probes:
            companion = self._companion(item)
            parts = [*islice(text_parts(item), _MOST_PARTS), *(text_parts(companion) if companion else ())]
            for element in parts[:_MOST_PARTS]:
                if element in covered or not (reading := self._text_reading(element, item)):
                    continue
                is_new = covered.isdisjoint(reading.elements)
                covered.update(reading.elements)
                if reading.field.many:
                    covered.update(one for found in reading.found for one in found)
                if is_new and self._is_data(reading, element) and not _repeats_any(reading, readings):
                    readings.append(reading)
        return readings

    def _is_data(self, reading: Probe, element: Element) -> bool:
        """Words that are the same in every item belong to the template."""
        filled = reading.filled
        if reading.coverage < _RAREST and not (filled and all(is_price(str(value)) for value in filled)):
            return False
        if all(str(value).endswith(":") for value in filled):
            return False
        if reading.field.label or reading.distinct > 1 or is_price(str(filled[0])):
            return True
        is_short = len(str(filled[0])) < 25 and element.closest("a") is None
        return is_short and bool(meanings(name_of(element, None) or "") & _ALWAYS_TELLING - {"price"})

    def _text_reading(self, element: Element, item: Element) -> Probe | None:
        is_title = element.closest(HEADINGS) or (element.closest("a") and len(element.text.strip()) > 30)
        if not is_title and (label := label_of(element)):
            labelled = self._trial.read(Field(name="", label=label))
            own = labelled.values[self._items.index(item)]
            if own and own in visible_text(element) and len(labelled.filled) > 1:
                return labelled
        if listed := self._list_reading(element, item):
            return listed
        attr = "content" if not element.text.strip() else "datetime" if element.attr("datetime") else None
        reading = self._best(element, item, Field(name="", attr=attr))
        return reading and self._uncut(reading)

    def _best(self, element: Element, item: Element, like: Field) -> Probe | None:
        def doubt(cost: float, reading: Probe) -> float:
            is_named = bool(meanings(reading.field.css or ""))
            misses = 5 * (1 - reading.coverage) + 3 * reading.several + 12 * strangers(reading, element)
            return cost + misses - is_named / 5

        markers = islice(selectors_in(element, item, self._companion(item)), 8)
        tried = [(cost, self._trial.read(replace(like, css=css_field(css).css))) for cost, css in markers]
        tried += [
            (cost + 0.5, self._trial.read(field))
            for cost, one in tried[:3]
            for field in narrowed(one, element)
        ]
        tried = [(cost, reading) for cost, reading in tried if reading.filled]
        if not tried:
            return None
        cost, best = min(tried, key=lambda pair: doubt(*pair))
        if strangers(best, element) > 0.3 or (cost >= POSITION and self._shifts(best)):
            return None
        return best

    @staticmethod
    def _shifts(reading: Probe) -> bool:
        """Whether a position holds one thing in some items and another thing in the rest."""
        counts = {len(children_of(one.parent)) for one in reading.elements if one.parent is not None}
        return len(counts) > 1 and reading.field.type == "text" and sameness(reading.filled) < 0.9

    def _list_reading(self, element: Element, item: Element) -> Probe | None:
        """Alike neighbours whose number varies, such as tags, are one list and not several fields."""
        entry = element.parent if element.parent and len(children_of(element.parent)) == 1 else element
        holder = entry.parent if entry != item else None
        if holder is None or element == item or element.tag in ("td", "th", "dd", "dt") or is_struck(element):
            return None
        twins = [
            one
            for one in holder.select(tag_of(element))
            if classes_of(one) == classes_of(element)
            and holder in (one.parent, one.parent and one.parent.parent)
        ]
        if element not in twins or any(map(label_of, twins[1:3])) or any(map(is_struck, twins)):
            return None
        for cost, css in islice(selectors_in(twins[0], item, self._companion(item)), 12):
            reading = self._trial.read(Field(name="", css=css, many=True))
            if cost < POSITION + 2 and list(reading.found[self._items.index(item)]) == twins:
                counts = {len(values) for values in reading.filled}
                is_list = len(counts) > 1 or (len(twins) > 1 and "tags" in meanings(css))
                is_alike = all(plays_same_part(element, one) for found in reading.found for one in found)
                has_price = any(is_price(values[0]) for values in reading.filled)
                return reading if is_list and is_alike and reading.several > 0.2 and not has_price else None
        return None

    def _uncut(self, reading: Probe) -> Probe:
        """A title that the page cuts short is often whole in an attribute."""
        if any(value.endswith(("...", "…")) for value in reading.filled):
            whole = self._trial.read(replace(reading.field, attr="title"))
            pairs = zip(reading.values, whole.values, strict=True)
            if all(not cut or (full or "").startswith(cut.rstrip(".… ")[:10]) for cut, full in pairs):
                return whole
        return reading

    def _link(self) -> Probe | None:
        tried = []
        for item in self._probes[:4]:
            links = [item] if item.closest("a[href]") else item.select("a[href]")[:12]
            times = Counter(link.attr("href") for link in links)

            def prominence(link: Element, times: Counter[str | None] = times) -> tuple[bool, int, int]:
                is_heading = bool(link.closest(HEADINGS) or link.select_one(HEADINGS))
                return is_heading, times[link.attr("href")], len(link.text.strip())

            for link in sorted(links, key=prominence, reverse=True)[:3]:
                if reading := self._best(link, item, Field(name="", type="url", first=True)):
                    tried.append(reading if reading.several else self._without_first(reading))
        varied = [one for one in tried if one.distinct > 1 and not one.unreadable]
        most = max((one.distinct for one in varied), default=0)
        return next((one for one in varied if one.distinct >= 0.9 * most and one.coverage >= 0.5), None)

    def _without_first(self, reading: Probe) -> Probe:
        return self._trial.read(replace(reading.field, first=False))

    def _picture(self) -> Probe | None:
        for item in self._probes[:3]:
            for picture in item.select("img")[:3]:
                for attr in (one for one in _PICTURE_ATTRIBUTES if picture.attr(one or "src")):
                    reading = self._best(picture, item, Field(name="", type="url", attr=attr, first=True))
                    is_own = reading and reading.distinct > max(1, len(reading.filled) / 2)
                    if reading and is_own and reading.coverage >= 0.4:
                        return reading if reading.several else self._without_first(reading)
        return None

    def _rating(self) -> Probe | None:
        """Stars that are drawn by a class, as in `class="star-rating Three"`."""
        item = self._probes[0]
        for element in item.select("[class*=rating],[class*=stars]")[:2]:
            classes = classes_of(element)
            if len(classes) == 2 and not element.text.strip():
                like = Field(
                    name="", attr="class", regex=rf"{re.escape(classes[0])} (\S+)".replace("\\-", "-")
                )
                reading = self._best(element, item, like)
                if reading and reading.distinct > 1:
                    return reading
        return None

    def _title(self, readings: list[Probe], link: Probe | None) -> Probe | None:
        def evidence(reading: Probe) -> tuple[bool, bool, bool]:
            element = reading.elements[0]
            anchor = element.closest("a[href]")
            is_linked = bool(link and anchor and anchor in link.elements) or anchor in self._items
            is_named = name_of(element, None) in ("title", "name")
            return element.closest(HEADINGS) is not None, is_named, is_linked

        wordy = [
            one
            for one in readings
            if one.elements
            and one.coverage > 0.7
            and one.distinct * 2 > len(one.filled)
            and not one.field.many
            if not one.field.label and one.field.attr != "datetime" and not _is_stamp(one.filled[0])
            if not is_price(one.filled[0]) and any(map(str.isalpha, "".join(one.filled)))
        ]
        best = max(wordy, key=evidence, default=None)
        if best is None or any(evidence(best)):
            return best
        return next((one for one in wordy if not name_of(one.elements[0], None)), None)

    def _named(self, reading: Probe, is_title: bool) -> Field:
        field = reading.field
        if field.label:
            return replace(field, name=slug(field.label) or "value")
        element = (reading.elements or self._items)[0]
        item = next((one for one in (element, *element.ancestors) if one in self._items), None)
        name = name_of(element, item if isinstance(item, Element) else None)
        texts = [] if field.many else reading.filled
        if field.many and not name and isinstance(element.parent, Element) and element.parent != item:
            name = name_of(element.parent, None)
        if is_title:
            around = " ".join(
                one.attr("class") or "" for one in islice(element.ancestors, 2) if isinstance(one, Element)
            )
            is_address = "address" in meanings(f"{name} {around}") and "title" not in meanings(name or "")
            name = "address" if is_address else name if name in ("name", "text") else "title"
        elif texts and sum(map(is_price, texts)) * 2 > len(texts):
            name = _price_name(name, element, texts)
        elif element.tag == "time":
            name = name or "date"
        is_prose = bool(texts) and sum(map(len, texts)) > 60 * len(texts)
        return replace(
            field, name=name or ("description" if is_prose else "details" if field.many else "text")
        )


def _is_stamp(text: str) -> bool:
    return sum(map(str.isdigit, text)) * 2 > len(text)


def _price_name(name: str | None, element: Element, texts: list[str]) -> str:
    if is_struck(element) or re.search(
        r"(?:^|_)(?:old|was|cross(?:ed)?|before|original|compare|rrp)(?:_|$)", name or ""
    ):
        return "old_price"
    if all(re.search(r"/ ?(?:[mм][²2]|kg|l\b|sq)", text) for text in texts):
        return "unit_price"
    is_plain = not name or re.fullmatch(
        r"(?:(?:current|new|now|sale|final|special|actual|price|amount)_?)+", name
    )
    return "price" if is_plain or not name else name


def _repeats_any(reading: Probe, earlier: list[Probe]) -> bool:
    pairs = (zip(reading.values, other.values, strict=True) for other in earlier)
    return reading.distinct > 1 and any(all(own in (None, theirs) for own, theirs in pair) for pair in pairs)
