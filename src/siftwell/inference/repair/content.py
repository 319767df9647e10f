"""What a page or an item says, whatever its markup: the part that a redesign leaves alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from functools import lru_cache

from siftwell.document import UNSEEN, Element, Scope, Text, tidy

_TELLING_ATTRIBUTES = ("href", "src", "title", "alt", "content", "datetime")
_DIGITS = re.compile(r"\d+(?:[ .,'’]\d+)*")
_WORDS = re.compile(r"[^\W\d_]{2,}(?:[ ,'’&-]+[^\W\d_]+)*")
_COMMON = 8  # a phrase that more items than this share tells nothing of which is which


def phrases_in(scope: Scope) -> Iterator[tuple[str, Element]]:
    """Each run of text and each link or caption, with the element that holds it."""
    for node in [scope, *scope.descendants]:
        if type(node) is Text:
            holder = node.parent
            if type(holder) is Element and holder.tag not in UNSEEN and (text := node.data.strip()):
                yield tidy(text), holder
        elif type(node) is Element:
            for name in _TELLING_ATTRIBUTES:
                if written := node.attr(name):
                    yield tidy(written), node


def phrases_of(scope: Scope) -> frozenset[str]:
    return frozenset(phrase for phrase, _ in phrases_in(scope))


@lru_cache(maxsize=16384)
def shape_of(text: str) -> str:
    """`£9` for any price in pounds, `a` for any words. Beside a number, a few words are its unit."""
    if len(text) > 80:
        return "a"
    numbered = _DIGITS.sub("9", text)
    if "/" in text and " " not in text and any(map(str.isalpha, text)):
        return "/" * text.count("/") + text.rpartition(".")[2][:4] * ("." in text[-6:])
    if numbered.count("9") in (1, 2) and len(numbered) < 25 and not re.search(r"[a-z]9[a-z]", numbered, re.I):
        return numbered
    return (
        _WORDS.sub("a", numbered) if "9" in numbered and " " in numbered else "a9" if "9" in numbered else "a"
    )


def has_words(text: str) -> bool:
    return _WORDS.search(text) is not None


def overlap(one: Set[Hashable], other: Set[Hashable]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)


def likeness(one: Counter[str], other: Counter[str]) -> float:
    shared = (one & other).total()
    return shared and shared / (one.total() + other.total() - shared)


def pair_up(old: Sequence[Set[str]], new: Sequence[Set[str]]) -> dict[int, int]:
    """For each new bag of phrases, the old one that shares its rare phrases; one to one."""
    holders: dict[str, list[int]] = defaultdict(list)
    for index, phrases in enumerate(old):
        for phrase in phrases:
            holders[phrase].append(index)
    most = max(1, min(_COMMON, len(old) // 2))
    weights = {
        phrase: min(len(phrase), 12) / len(held) for phrase, held in holders.items() if len(held) <= most
    }
    totals = [sum(weights.get(phrase, 0) for phrase in sorted(phrases)) for phrases in old]
    scored = []
    for position, phrases in enumerate(new):
        shared: dict[int, float] = defaultdict(float)
        for phrase in sorted(phrases & weights.keys()):
            for index in holders[phrase]:
                shared[index] += weights[phrase]
        scored += [
            (-weight / totals[index], abs(position - index), position, index)
            for index, weight in shared.items()
            if weight >= 0.3 * totals[index] and _is_no_accident(old[index] & weights.keys(), phrases)
        ]
    pairs: dict[int, int] = {}
    taken = set()
    for _, _, position, index in sorted(scored):
        if position not in pairs and index not in taken:
            pairs[position] = index
            taken.add(index)
    return dict(sorted(pairs.items()))


def _is_no_accident(rare: Set[str], phrases: Set[str]) -> bool:
    """Two items may well have a price or two in common."""
    shared = rare & phrases
    return len(shared) > 2 or any(map(has_words, shared)) or not any(map(has_words, rare))
