"""Whether a page is made from the same template as others. No vendor's phrases are looked for.

A page's look is a set of features: its classes and ids, its scripts and style sheets, and its short texts
with their numbers blanked. For JSON they are the keys around the items.

    a listing           {.menu, site.css, "Flats", "Page #", .card, .price, "# €"}
    its frame           {.menu, site.css, "Flats", "Page #"}       what is left without its items
    an empty page       {.menu, site.css, "Flats", "Nothing found"}    has most of the frame
    a block page        {@challenge, "Just a moment..."}               has none of it
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import host_of
from siftwell.document import Document, Element, Format, compiled_selector
from siftwell.extraction.formats import items_of
from siftwell.recipe.steps import Step
from siftwell.steps.scope import absolute

_NAMES = compiled_selector("//@class")
_IDS = compiled_selector("//@id")
_FILES = compiled_selector("//script/@src | //link[contains(@rel, 'stylesheet')]/@href")
_TEXTS = compiled_selector("//text()[not(parent::script or parent::style)]")
_NUMBER = lazy_regex(r"\d[\d,.]*")
_WORD = lazy_regex(r"\w+")
_TITLE_PARTS = lazy_regex(r"\s[|–—·-]\s")
_COUNT_KEY = lazy_regex(r"total|count", re.I)
_LIST_OF_OBJECTS = lazy_regex(r"\[\s*\{[^\]]*\}\s*,\s*\{")
_FEW = 5
_WORKINGS = ("title", "script", "form", "iframe")
_LONGEST_TEXT = 80
_LONGEST_CARD = 400
_LONGEST_NOTICE = 20  # features
_SMALLEST_FRAME = 3
_SHARED_STYLES = 6


class Appearance(NamedTuple):
    format: Format
    features: frozenset[str] = frozenset()
    workings: frozenset[str] = frozenset()  # its title, script, form and iframe tags, or its JSON keys
    texts: int = 0  # how many pieces of text it has
    wording: int = 0  # a hash of them
    heading: str = ""


def look_of(document: Document) -> Appearance:
    return _LOOKS.get(document.format, _look_of_file)(document)


def _look_of_file(document: Document) -> Appearance:
    return Appearance(document.format)


def _look_of_data(document: Document) -> Appearance:
    with suppress(ValueError):
        keys = frozenset(_keys(document.json, "", 3))
        return Appearance(document.format, keys, keys, len(keys), hash(document.source))
    return Appearance(document.format)


def _look_of_feed(document: Document) -> Appearance:
    look = _look_of_page(document)
    tags = {f"<{element.tag}" for element in document.root.select(":root, :root > *")}
    return look._replace(features=look.features | tags)


def _look_of_page(document: Document) -> Appearance:
    root = document.root
    found: Any = [each.find(root) for each in (_TEXTS, _NAMES, _IDS, _FILES)]
    texts = [text for each in found[0] if (text := each.strip())]
    features = {
        part for text in set(texts) if len(text) <= _LONGEST_TEXT for part in _TITLE_PARTS.split(text)
    }
    features.update(f".{name}" for names in set(found[1]) for name in names.split())
    features.update(f"@{each}" for each in found[2])
    features.update(f".{each.partition('?')[0]}" for each in found[3])
    blanked = frozenset(_NUMBER.sub("#", "\0".join(features)).split("\0")) - {"", "#"}
    workings = frozenset(tag for tag in _WORKINGS if root.select_one(tag) is not None)
    heading = root.select_one("h1")
    title = "" if heading is None else _folded(heading.text)
    return Appearance(document.format, blanked, workings, len(texts), hash(tuple(texts)), title)


_LOOKS = {
    Format.HTML: _look_of_page,
    Format.TEXT: _look_of_page,
    Format.XML: _look_of_feed,
    Format.JSON: _look_of_data,
}


def links_into_site(document: Document, url: str) -> Iterator[str]:
    """The other pages of its own host that a page links to, each once."""
    seen = {url}
    for href in dict.fromkeys(each.partition("#")[0] for each in document.hrefs()):
        if (target := absolute(url, href)) and target not in seen and host_of(target) == host_of(url):
            seen.add(target)
            yield target


def is_dead_end(document: Document, url: str, *, links: int = _FEW) -> bool:
    """Whether a reply lists nothing and has fewer than `links` links into its site, as block pages do."""
    if _has_keys(document.format):
        return _LIST_OF_OBJECTS.search(document.source) is None
    if document.format not in _LOOKS:
        return document.format is Format.UNKNOWN
    if next(islice(links_into_site(document, url), links - 1, None), None):
        return False
    members = document.root.select("tr, li, article, section, div, item, entry")
    kinds = Counter((each.parent, each.tag, each.attr("class")) for each in members)
    return max(kinds.values(), default=0) < _FEW


def _has_keys(kind: Format) -> bool:
    """Whether a reply is data with no elements, whose look is therefore its keys."""
    return kind.is_data and not kind.is_tree


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def is_named_on(listing: Document, url: str, page: Appearance) -> bool:
    """Whether a page's heading stands at the listing's link to it, which shows that it is the item's own."""
    if len(page.heading) < 4:
        return False
    if _has_keys(listing.format):
        return f'"{page.heading}"' in _folded(listing.source)
    return any(page.heading in card for card in _texts_at_link(listing, url))


def is_unrelated_to(listing: Document, url: str, page: Appearance) -> bool:
    """Whether a page's heading and the listing's link to it have few words in common.

    A card may shorten a title or add to it, so more than half of the words of either is enough.
    """
    heading = _words(page.heading)
    cards = list(map(_words, _texts_at_link(listing, url))) if listing.format.is_page and heading else []
    return bool(cards) and not any(
        2 * len(heading & card) > min(len(heading), len(card)) > 0 for card in cards
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _texts_at_link(listing: Document, url: str) -> Iterator[str]:
    """The text of each link to the URL, and of the two elements around it."""
    base = listing.base_url or url
    hrefs = {
        href for href in {each.partition("#")[0] for each in listing.hrefs()} if absolute(base, href) == url
    }
    links = (
        link for link in listing.select("a[href]") if (link.attr("href") or "").partition("#")[0] in hrefs
    )
    cards = (_folded(each.text) for link in links for each in (link, *islice(link.ancestors, 2)))
    return (card for card in cards if len(card) < _LONGEST_CARD)


def _keys(data: Any, path: str, depth: int) -> Iterator[str]:
    if isinstance(data, dict) and depth:
        for key, value in data.items():
            yield (own := f"{path}.{_NUMBER.sub('#', key)}")
            yield from _keys(value, own, depth - 1)


class Pattern(NamedTuple):
    """What pages of one kind look like."""

    whole: Appearance
    frame: frozenset[str]  # what even one with no items has
    content: frozenset[str]  # what their items bring
    item_texts: int = 0  # how many pieces of text the items bring
    heading: str = ""  # of a listing, outside its items
    beyond_listing: frozenset[str] = frozenset()  # what items' pages have and the listing lacks

    def is_foreign(self, page: Appearance, *, was_offered: bool) -> bool:
        """Whether it has another template. A bare page passes, unless the site offered a real one."""
        if page.format is not self.whole.format:
            is_bare_text = page.format in (Format.TEXT, Format.UNKNOWN) and len(self.frame) < _SMALLEST_FRAME
            return was_offered or not is_bare_text
        known = len(page.features & self.whole.features)
        if _has_keys(page.format):
            has_count = any(_COUNT_KEY.search(key) for key in page.features & self.whole.features)
            return (known < len(page.features) and not has_count) or (was_offered and not known)
        if 2 * known > len(page.features) or 2 * len(page.features & self.frame) >= max(len(self.frame), 1):
            return False
        if page.texts and not page.features:  # it holds nothing but numbers
            return False
        # A long page has many texts and ids of its own, but is styled as the site's others are.
        styles = {name for name in page.features if name.startswith(".")}
        shared = len(styles & self.whole.features)
        if shared >= max(_SHARED_STYLES, len(styles) / 2) or shared == len(styles) > 1:
            return False
        return was_offered or len(self.frame) >= _SMALLEST_FRAME or bool(page.workings - self.whole.workings)

    def is_foreign_next(self, page: Appearance, *, was_offered: bool) -> bool:
        """`is_foreign` for a next page. An API keeps its keys in an empty reply, so a bare one is foreign."""
        return self.is_foreign(page, was_offered=was_offered or _has_keys(page.format))

    def has_other_heading(self, page: Appearance) -> bool:
        """Whether the listing's heading has given way to one that shares no word with it."""
        own, other = (_words(_NUMBER.sub("", each)) for each in (self.heading, page.heading))
        return bool(own and other) and own.isdisjoint(other)

    def share_of_content(self, page: Appearance) -> float:
        return len(page.features & self.content) / len(self.content) if self.content else 0.0

    def has_items_features(self, page: Appearance) -> bool:
        """Whether it has half of what the items' pages add to the listing or, if they add nothing, all."""
        if self.beyond_listing:
            return 2 * len(self.beyond_listing & page.features) >= len(self.beyond_listing)
        return self.share_of_content(page) == 1

    def is_hollow(self, page: Appearance) -> bool:
        """Whether it lacks a whole block of the styles that the others have, as "no longer sold" does."""
        styles = {name for name in self.content if name.startswith(".")}
        lacking = len(styles - page.features)
        return lacking >= max(2 if len(styles) == 2 else 3, len(styles) / 8) and self.brings_little(page)

    def brings_little(self, page: Appearance) -> bool:
        """Whether a page has few features of its own, as a notice does. An item of another kind has many."""
        return len(page.features - self.whole.features) <= _LONGEST_NOTICE

    def is_full(self, page: Appearance) -> bool:
        """Whether a listing's page holds about as much as the others, though the recipe finds no item."""
        return self.item_texts >= 6 and 2 * (self.whole.texts - page.texts) < self.item_texts


def pattern_of_listing(step: Step, document: Document) -> Pattern:
    """The pattern of one page that has items. This takes the items out of the document."""
    whole = look_of(document)
    if not document.format.is_page:
        return Pattern(whole, whole.features, frozenset())
    items: list[Any] = []
    for record_set in step.sets:
        with suppress(ValueError):
            items += [] if record_set.is_coded else items_of(record_set, document).members
    items = [each for each in items if isinstance(each, Element) and each.tag not in ("html", "body")]
    links = [link for entry in step.follow if entry.selector for link in document.select(entry.selector)]
    counts = Counter(name for each in items or links for name in _own_features(each))
    for element in (*items, *links):
        element.extract()
    frame = look_of(document)
    content = frozenset(name for name, count in counts.items() if count > 1) & whole.features - frame.features
    return Pattern(whole, frame.features, content, whole.texts - frame.texts, frame.heading)


def _own_features(item: Element) -> set[str]:
    names = {
        f".{name}" for each in (item, *item.select("[class]")) for name in (each.attr("class") or "").split()
    }
    return {_NUMBER.sub("#", each) for each in (*names, *item.stripped_strings)}


def pattern_of_items(pages: Sequence[Appearance], listing: Appearance | None) -> Pattern:
    """The pattern of pages that each hold one item. `listing` is the page that led to one of them.

    One of them may be an impostor itself, so a feature must stand on two.
    """
    counts = Counter(name for page in pages for name in page.features)
    usual = frozenset(name for name, count in counts.items() if 2 * count > len(pages))
    seen = {name for name, count in counts.items() if count >= min(2, len(pages))}
    site = listing.features if listing and listing.format is pages[-1].format else frozenset()
    workings = frozenset(
        tag for tag in _WORKINGS if 2 * sum(tag in page.workings for page in pages) > len(pages)
    )
    whole = Appearance(Counter(page.format for page in pages).most_common(1)[0][0], site | seen, workings)
    # On a site with little markup, the listing has all of an item's features, so none is taken away.
    content = usual - site if len(usual) > 8 else usual
    return Pattern(whole, usual & site or usual, content, beyond_listing=usual - site)
