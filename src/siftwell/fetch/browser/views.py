"""What a click or a scroll did to a page: nothing, added to it, or swapped what it showed.

A page is compared by its texts and links, each with its place: the tags and first classes around it. It has
grown if it lost nothing. "Load more" also alters "10 of 50" and takes "Loading" away, so such losses are
passed over where some place has kept all that it had and gained a new text. Any other loss is a swap. That
errs on the safe side: both views are kept, and extraction reads the items that they share once.
"""

import re
from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

from siftwell.document.rendered import depth_change, tokens_of

FEW_TEXTS = 5  # so many may belong to a pager or a notice, and not to the list

Texts = Counter[tuple[int, str]]  # by place

_KIND = re.compile(r'<([^ >]+)(?:[^>]*? class="([a-zA-Z_-]*))?')
_LINK = re.compile(r'<(?:a|img)(?= )[^>]*? (?:href|src)="([^"]+)')
_NUMBER = re.compile(r"\d+")


class Effect(Enum):
    NONE = auto()
    GROWTH = auto()
    SWAP = auto()


class Difference(NamedTuple):
    effect: Effect
    lost: int = 0
    gained: int = 0
    is_sure: bool = False  # the new items have come, and not only a notice that they will


class Views:
    """The views of one page, the last being the one that it shows."""

    def __init__(self, earlier: str, first: str) -> None:
        """`earlier` is the first view a moment before. Numbers that differ are clocks, and are ignored."""
        self.kept = [first]
        self._places: dict[tuple[int, str], int] = {}
        self._clocks: set[int] = set()
        self._lists: set[int] = set()  # the places where a step has brought several texts
        self._seen: set[int] = set()
        one, other = self._texts_of(earlier), self._texts_of(first)
        self._clocks = {place for place, _ in _shapes(one - other) & _shapes(other - one)}
        self._texts = self._texts_of(first)

    def compare(self, html: str) -> Difference:
        before, after = self._texts, self._texts_of(html)
        lost, gained = before - after, after - before
        # A text that only moved, as when its element's class changes, is neither.
        moved = Counter(text for _, text in lost.elements()) & Counter(text for _, text in gained.elements())
        lost, gained = (_without(texts, moved) for texts in (lost, gained))
        losing, gaining = _by_place(lost), _by_place(gained)
        # Past the end, some buttons lead round to the start, and some go on counting pages.
        only_counts = len(losing) == lost.total() < FEW_TEXTS and _shapes(lost) == _shapes(gained)
        if _digest(after) in self._seen or (only_counts and self._lists and self._lists.isdisjoint(losing)):
            return Difference(Effect.NONE)
        had = _by_place(before)
        new = Counter(place for place, text in gained if (place, text) not in before and not text.isdecimal())
        grown = max((had[place] for place in new if place not in losing), default=0)
        if not lost:
            return Difference(Effect.GROWTH if gained else Effect.NONE, 0, len(gained), grown > 0)
        if grown and all(
            losing[place] == 1 and (grown >= FEW_TEXTS or place not in gaining)
            for place, _ in _shapes(lost) - _shapes(gained)
        ):
            return Difference(Effect.GROWTH, 0, len(gained), is_sure=True)
        is_sure = any(count >= max(3, had[place] / 2) for place, count in new.items() if place in losing)
        return Difference(Effect.SWAP, len(lost), len(gained), is_sure)

    def take(self, html: str, *, is_new: bool) -> None:
        """Keep it as a further view, or in place of the last one."""
        texts = self._texts_of(html)
        if is_new:
            self._seen.add(_digest(self._texts))
        else:
            self.kept.pop()
        self.kept.append(html)
        self._lists.update(place for place, count in _by_place(texts - self._texts).items() if count > 1)
        self._texts = texts

    def _texts_of(self, html: str) -> Texts:
        texts = Texts()
        path, column = [0], 0
        for token in tokens_of(html):
            change, text = depth_change(token), token.strip()
            if change < 0:
                path = path[:-1] or [0]
            elif change and (kind := _KIND.match(token)):
                column = 0 if kind[1] == "tr" else column + (kind[1] == "td")
                name = f"td {column}" if kind[1] == "td" else f"{kind[1]}.{kind[2] or ''}"
                key = (0, "body") if kind[1] == "body" else (path[-1], name)
                path.append(self._places.setdefault(key, len(self._places) + 1))
            if token[0] == "<":
                text = link[1] if (link := _LINK.match(token)) else ""
            if text:
                texts[path[-1], _NUMBER.sub("0", text) if path[-1] in self._clocks else text] += 1
        return texts


def _by_place(texts: Texts) -> Counter[int]:
    return Counter(place for place, _ in texts.elements())


def _shapes(texts: Texts) -> Texts:
    return Counter((place, _NUMBER.sub("0", text)) for place, text in texts.elements())


def _without(texts: Texts, moved: Counter[str]) -> Texts:
    return Counter({key: count for key, count in texts.items() if count > moved[key[1]]})


def _digest(texts: Texts) -> int:
    return hash(frozenset(texts.items()))
