"""Which new page or item is which old one, told by what they say: the part that a redesign leaves alone.

A *phrase* is a line of text, a link or a caption. Two items are the same where they share phrases that few
other items have, so URLs, file names and order may all change.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence, Set
from pathlib import PurePath
from typing import TypeVar
from urllib.parse import urlsplit

from siftwell.document import tidy
from siftwell.extraction.results import SavedPage
from siftwell.inference.samples import Item, Sample
from siftwell.inference.spots import boxes_in, own_lines

T = TypeVar("T")
Pairs = dict[Item, Item]  # each new item's old self

_TELLING_ATTRIBUTES = ("href", "src", "title", "alt", "content", "datetime")
_WORD = re.compile(r"[^\W\d_]{2}")
_COMMON = 8  # a phrase that more items than this share tells nothing of which is which
_LONG_ENOUGH = 12  # characters; a longer phrase is no rarer
_SAME_ITEM = 0.3  # the share of an item's rare phrases that its new self must have


class Sides:
    """The pages from before and after."""

    def __init__(self, before: Sequence[Sample], after: Sequence[Sample]) -> None:
        self.before = before
        self.after = after
        self._phrases: dict[object, frozenset[str]] = {}
        self.counterpart = {new: self._nearest(new) for new in after}

    def phrases(self, item: Item) -> frozenset[str]:
        key = (item.box, getattr(item.neighbours, "nests", False))
        if key not in self._phrases:
            outline, inside = item.sample.outline, [box for box in boxes_in(item) if item.box.holds(box)]
            lines = (outline.lines[at].text for box in inside for at in own_lines(box, outline))
            written = (box.element.attr(name) for box in inside for name in _TELLING_ATTRIBUTES)
            self._phrases[key] = frozenset([*lines, *map(tidy, filter(None, written))])
        return self._phrases[key]

    def on_page(self, page: Sample) -> frozenset[str]:
        return self.phrases(Item(page, None)) if page.is_markup else frozenset()

    def like(self, olds: Collection[Sample]) -> list[Sample]:
        """The new pages that are of a kind with these old ones."""
        return [new for new in self.after if new.is_markup and self.counterpart[new] in olds]

    def is_moved(self, new: Sample) -> bool:
        """Whether most of what it says was on one old page."""
        return 2 * len(self.on_page(self.counterpart[new]) & self.on_page(new)) > len(self.on_page(new))

    def pairs(self, olds: Sequence[Item], news: Sequence[Item]) -> Pairs:
        found = _pair_up([self.phrases(item) for item in olds], [self.phrases(item) for item in news])
        pairs = {news[new]: olds[old] for new, old in found.items()}
        if len({item.sample for item in [*olds, *news]}) < len(olds) + len(news):
            return pairs
        # Pages of one site share most of their phrases, so one record a page must have the same title too.
        pairs = {new: old for new, old in pairs.items() if self._has_title_of(new.sample, old.sample)}
        by_name = {name_of(old.sample.saved): old for old in olds if old.sample.saved.url}
        return pairs | {new: by_name[name] for new in news if (name := name_of(new.sample.saved)) in by_name}

    def _has_title_of(self, new: Sample, old: Sample) -> bool:
        """Whether the pages have the same h1, or the same title with the old h1's words still there."""
        own, other = (
            [tidy(one.text) for one in page.document.select("head > title,h1")] for page in (old, new)
        )
        is_kept = own[:1] == other[:1] and (len(own) < 2 or own[-1] in self.on_page(new))
        return is_kept or own[-1:] == other[-1:]

    def _nearest(self, new: Sample) -> Sample:
        def closeness(old: Sample) -> tuple[bool, float, bool]:
            has_name = name_of(old.saved) == name_of(new.saved)
            return has_name and bool(new.saved.url), overlap(self.on_page(old), self.on_page(new)), has_name

        return max(self.before, key=closeness)


def name_of(page: SavedPage) -> str:
    """What a page is known by on a copy of its site: its path, or its file's name and folder."""
    if page.url:
        return path_of(page.url)
    path = PurePath(page.source)
    return "/".join(path.parts[-2:]) if path.stem == "index" else path.name


def path_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    return f"{parts.path}?{parts.query}" if parts.query else parts.path


def overlap(one: Set[Hashable], other: Set[Hashable]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)


def _pair_up(old: Sequence[Set[str]], new: Sequence[Set[str]]) -> dict[int, int]:
    """For each new bag of phrases, the old one that shares its rare phrases; one to one."""
    holders: dict[str, list[int]] = defaultdict(list)
    for index, phrases in enumerate(old):
        for phrase in phrases:
            holders[phrase].append(index)
    most = max(1, min(_COMMON, len(old) // 2))
    weights = {
        text: min(len(text), _LONG_ENOUGH) / len(held) for text, held in holders.items() if len(held) <= most
    }
    rare = [phrases & weights.keys() for phrases in old]
    totals = [sum(weights[phrase] for phrase in sorted(phrases)) for phrases in rare]
    scored = []
    for position, phrases in enumerate(new):
        shared: dict[int, float] = defaultdict(float)
        for phrase in sorted(phrases & weights.keys()):
            for index in holders[phrase]:
                shared[index] += weights[phrase]
        scored += [
            (-weight / totals[index], abs(position - index), position, index)
            for index, weight in shared.items()
            if weight >= _SAME_ITEM * totals[index] and _is_no_accident(rare[index], phrases)
        ]
    return dict(sorted(one_to_one([(position, index) for _, _, position, index in sorted(scored)]).items()))


def one_to_one(likeliest_first: Sequence[tuple[T, T]]) -> dict[T, T]:
    pairs: dict[T, T] = {}
    taken = set()
    for one, other in likeliest_first:
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def _is_no_accident(rare: Set[str], phrases: Set[str]) -> bool:
    """Two items may well have a price or two in common."""
    shared = rare & phrases
    return len(shared) > 2 or any(map(_WORD.search, shared)) or not any(map(_WORD.search, rare))
