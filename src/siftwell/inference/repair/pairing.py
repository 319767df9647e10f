"""Which new page or item is which old one, told by what they say: the part that a redesign leaves alone.

A *phrase* is a line of text, a link or a caption. A new item is an old one if it has enough of the phrases
that only that one had, so URLs, file names and order may all change. "Brass lamp" and "/lamp/7" tell a card,
and "In stock" does not.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence, Set
from functools import lru_cache
from pathlib import PurePath
from typing import TypeVar

from siftwell.document import tidy
from siftwell.extraction.results import SavedPage
from siftwell.inference.looks import Look, is_wordy, look_of, shape_of
from siftwell.inference.samples import Item, Sample
from siftwell.inference.spots import boxes_in, own_lines

T = TypeVar("T")
Pairs = dict[Item, Item]  # each new item's old self

_TELLING_ATTRIBUTES = ("href", "src", "title", "alt", "content", "datetime")
_RAREST_WORDS, _RAREST_NUMBER = 12, 3  # characters; a longer phrase tells no more
_SAME_ITEM = 0.4  # the share of an item's own phrases that its new self must have


class Sides:
    """The pages from before and after."""

    def __init__(self, before: Sequence[Sample], after: Sequence[Sample]) -> None:
        self.before, self.after = before, after
        self._phrases: dict[object, frozenset[str]] = {}
        self._counterpart = {new: max(before, key=lambda old: self._closeness(old, new)) for new in after}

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
        return [new for new in self.after if self._counterpart[new] in olds]

    def matches(self, olds: Sequence[Item], news: Sequence[Item]) -> list[tuple[Item, Item]]:
        """Each new item with each old one whose phrases it has, the likeliest first."""
        counts = Counter(phrase for old in olds for phrase in self.phrases(old))
        owners = {phrase: old for old in olds for phrase in self.phrases(old) if counts[phrase] == 1}
        totals, kept = Counter[Item](), Counter[tuple[Item, Item]]()
        for phrase, old in owners.items():
            totals[old] += _rarity(phrase)
        for new in news:
            for phrase in sorted(self.phrases(new) & owners.keys()):
                kept[new, owners[phrase]] += _rarity(phrase)
        found = [(new, old) for (new, old), size in kept.most_common() if size >= _SAME_ITEM * totals[old]]
        if is_one_a_page(olds):  # such a page shares most of its phrases with the rest of its site
            return [(new, old) for new, old in found if is_same_page(old.sample, new.sample)]
        return found

    def _closeness(self, old: Sample, new: Sample) -> tuple[float, ...]:
        has_step = bool(new.step_of) and new.step_of == old.step_of
        has_url = bool(new.saved.url) and name_of(old.saved) == name_of(new.saved)
        return (
            has_step,
            has_url,
            overlap(self.on_page(old), self.on_page(new)),
            old.is_markup == new.is_markup,
        )


@lru_cache(maxsize=65536)
def _rarity(phrase: str) -> int:
    return min(len(phrase), _RAREST_WORDS if is_wordy(phrase) else _RAREST_NUMBER)


def is_one_a_page(items: Sequence[Item]) -> bool:
    return len({item.sample for item in items}) == len(items)


def is_same_page(old: Sample, new: Sample) -> bool:
    """Whether it has the old page's URL, or its headline."""
    was, now = (page.document.select("h1")[:1] or page.document.select("h2,title")[:2] for page in (old, new))
    has_headline = not was or tidy(was[0].text) in [tidy(one.text) for one in now]
    return has_headline or (bool(old.saved.url) and name_of(old.saved) == name_of(new.saved))


def name_of(page: SavedPage) -> str:
    """What a page is known by on a copy of its site: its path, or its file's name and folder."""
    path = PurePath(page.source)
    return path_of(page.url) if page.url else "/".join(path.parts[-2:]) if path.stem == "index" else path.name


def path_of(url: str) -> str:
    """A site may have been saved from two hosts, so its URLs are compared without them."""
    return url.partition("://")[2].partition("/")[2]


def form_of(text: str) -> Look | str:
    """Its look, or its shape if it is a code or the like."""
    return shape_of(text) if look_of(text) is Look.WORDS and not is_wordy(text) else look_of(text)


def overlap(one: Set[Hashable], other: Set[Hashable]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)


def one_to_one(likeliest_first: Iterable[tuple[T, T]]) -> dict[T, T]:
    pairs: dict[T, T] = {}
    taken = set()
    for one, other in likeliest_first:
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs
