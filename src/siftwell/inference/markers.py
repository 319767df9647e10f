"""The names by which one element can be told, each with what it costs to rely on it."""

import re
from functools import lru_cache
from typing import NamedTuple

from siftwell.document import Element

# Costs. A selector's is the sum of its steps', and the lowest is what a careful person would write.
DECLARED = 0.5  # itemprop and test ids say what the element is
NAMED = 1.0
PARTLY_NAMED = 2.0  # the steady part of a generated name
BARE_TAG = 2.5
STYLED = 4.5  # a utility class, which the next redesign may change
POSITION = 6.0
HASHED = 9.0

_TAG_COSTS = {"h1": 0.6, "title": 1.5, "article": 1.2, "main": 1.5, "div": 3.2, "span": 3.0}
_TAG_COSTS |= dict.fromkeys(("h2", "h3", "h4", "h5", "h6", "time", "address"), 1.2)
_TAG_COSTS |= dict.fromkeys(("a", "img", "del", "ins", "s", "blockquote", "figcaption"), 2.0)
_DECLARING = ("itemprop", "data-testid", "data-test", "data-test-id", "data-qa", "data-cy", "data-field")
_DESCRIBING = ("property", "data-label", "data-th", "data-title", "data-name", "data-role", "rel", "role")

_UTILITY = re.compile(
    r"""-?(?:[mp][trblxyse]?|[wh]|gap|z|g[xy]?|fs|fw|lh|space-[xy]|(?:min|max)-[wh]|top|left|order)
        -(?:(?:xs|sm|md|lg|x+l)-)?(?:[\d.]+|auto|full|px|screen|bold|x?s|sm|md|lg|\d?xl)
    |(?:col|span|grid|offset|push|pull|small|medium|large|xs|sm|md|lg|xl|cols?|column|width)[-_]?(?:[a-z]{1,3}-)?\d.*
    |(?:d|bg|font|flex|justify|align|items|self|border|rounded|shadow|float|pull|overflow|leading|tracking
        |position|hidden|visible|opacity|cursor|whitespace|object|grid-cols|line-clamp|transition|duration
        |uk|u|is|has|fa|glyphicon|ng|col|w3|pure)-.*
    |text-(?:x?s|sm|base|md|lg|\d?xl|left|right|center|muted|white|black|dark|primary|secondary|success|danger
        |info|warning|nowrap|truncate|uppercase|bold|[a-z]+-\d+)
    |flex|grid|block|inline|inline-block|inline-flex|relative|absolute|fixed|hidden|truncate|border|rounded
    |shadow|underline|uppercase|italic|bold|clear|clearfix|cf|left|right|center|fl|fr|row|col|columns?|small
    |large|odd|even|first|last|alt|active|selected|nowrap|group|fa|lazy|lazyload(?:ed)?|img-responsive|img-fluid
    |container(?:-fluid)?|transition|red|green|blue|gr[ae]y|black|white""",
    re.X,
)
_STYLED_BY_TOOL = re.compile(
    r"(?:css|jsx|jss|svelte|astro|emotion|ember|yui|ext-gen)[-_]?\w*\d\w*|sc-\w{5,}|css-[a-z]{6,7}"
)
_MODULE = re.compile(r"([A-Za-z][A-Za-z_-]{2,}?)(_{1,3}|--?)([\w-]{5,10})", re.A)
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*?[_-]?)\d{2,}\w*", re.A)
_COUNTED = re.compile(r"[_-]\d+$")  # section-6 is a position by another name
_SERVER_ID = re.compile(r".*ctl\d+.*?(_[A-Za-z]{4,})")
_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_PART = re.compile(r"[^\W_]+")
_CAMEL_WORDS = re.compile(
    r"[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*(?:[A-Z]{1,4})?|[a-z](?:[A-Z][a-z]{2,})+|[A-Z]+[a-z]*"
)
_NO_VOWELS = re.compile(r"[b-df-hj-np-tv-xz]{6}")


class Marker(NamedTuple):
    cost: float
    css: str


def is_utility(name: str) -> bool:
    """Whether a class says how the element looks, or what state it is in, and not what it is."""
    return bool(_UTILITY.fullmatch(name)) or not _IDENTIFIER.fullmatch(name)


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Whether a class or id is hashed, numbered or a utility, and so says nothing that will last."""
    return (
        is_utility(name) or bool(_STYLED_BY_TOOL.fullmatch(name)) or any(map(_is_hash, _PART.findall(name)))
    )


def _is_hash(part: str) -> bool:
    if not part.isascii():
        return False
    if runs := re.findall(r"\d+", part):
        if len(runs) > 1 or len(runs[0]) > 2 or part.startswith("ctl"):
            return True
        before, _, after = part.partition(runs[0])
        if len(part) >= 5 and after:  # h2title and list2Item are words, but x7kqa is not
            return not (before and len(after) >= 4 and _is_words(after) and _is_words(before))
        return len(part) >= 5 and not _is_words(before)
    return len(part) >= 5 and not _is_words(part)


def _is_words(letters: str) -> bool:
    if len(letters) < 3:
        return True
    if not _CAMEL_WORDS.fullmatch(letters):
        return False
    words = re.findall(r"[A-Z]?[a-z]+", letters)
    is_choppy = len(words) > 1 and max(map(len, words)) < 3
    is_unsayable = any(_NO_VOWELS.search(word) for word in words) and len(letters) < 10
    return (
        not is_choppy and not is_unsayable and (letters.isupper() or bool(re.search("(?i)[aeiouy]", letters)))
    )


def steady_part(name: str) -> str | None:
    """What a person wrote of a generated name: `Card_title__` of `Card_title__3xK9a`."""
    if is_utility(name) or _STYLED_BY_TOOL.fullmatch(name):
        return None
    for cut in reversed([found.end() for found in re.finditer(r"[_-]+", name)]):
        stem = name[:cut]
        if len(stem) > 4 and _MODULE.fullmatch(name) and not is_generated(stem) and not name[cut:].isdigit():
            return stem
    return None


def numbered_stem(name: str) -> str | None:
    """`post-` of `post-1234`."""
    found = _NUMBERED.fullmatch(name)
    return found[1] if found and not _STYLED_BY_TOOL.fullmatch(name) else None


def classes_of(element: Element) -> list[str]:
    return (element.attr("class") or "").split()


def css_string(text: str) -> str:
    """An attribute's value as CSS reads it."""
    if text.isascii() and _IDENTIFIER.fullmatch(text):
        return text
    return "'" + re.sub(r"['\\\x00-\x1f\x7f]", lambda found: f"\\{ord(found[0]):x} ", text) + "'"


def tag_of(element: Element) -> str:
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def markers_of(element: Element) -> list[Marker]:
    """The compound selectors that match the element, cheapest first."""
    tag = tag_of(element)
    found = [Marker(_TAG_COSTS.get(tag, BARE_TAG), tag), *_attribute_markers(element)]
    if name := element.attr("id"):
        found += _id_markers(name)
    classes = classes_of(element)[:12]
    for place, name in enumerate(classes):
        later = place / 100
        if not is_generated(name):
            cost = (
                NAMED + later + (3 if _COUNTED.search(name) else 0.6 * (len(name) < 3 or name[-1].isdigit()))
            )
            found += [Marker(cost, f".{name}"), Marker(cost + 0.3, f"{tag}.{name}")]
        elif stem := steady_part(name):
            found.append(Marker(PARTLY_NAMED + later, f"[class*={css_string(stem)}]"))
        elif _IDENTIFIER.fullmatch(name):
            found.append(Marker((STYLED if is_utility(name) else HASHED) + later, f"{tag}.{name}"))
    named = [name for name in classes if not is_generated(name)]
    if len(named) > 1:
        found.append(Marker(NAMED + 0.8, "." + ".".join(named[:2])))
    return sorted(found)


def _id_markers(name: str) -> list[Marker]:
    if not is_generated(name):
        return [Marker(NAMED + (0.9 if name[-1].isdigit() else -0.05), f"#{name}")]
    if server := _SERVER_ID.fullmatch(name):
        return [Marker(NAMED + 0.4, f"[id$={css_string(server[1])}]")]
    stem = numbered_stem(name)
    return [Marker(PARTLY_NAMED, f"[id^={css_string(stem)}]")] if stem else []


def _attribute_markers(element: Element) -> list[Marker]:
    found = []
    for name in element.attrs:
        is_meta_name = name == "name" and element.tag in ("meta", "input")
        if name in _DECLARING or name in _DESCRIBING or is_meta_name:
            value = element.attr(name) or ""
            if 0 < len(value) < 40 and not re.search(r"\d\d", value) and value != "nofollow":
                cost = DECLARED if name in _DECLARING else NAMED + 0.7
                found.append(
                    Marker(cost, f"{'meta' if element.tag == 'meta' else ''}[{name}={css_string(value)}]")
                )
        elif name == "itemtype" and (kind := (element.attr(name) or "").rpartition("/")[2]).isalpha():
            found.append(Marker(NAMED + 0.2, f"[itemtype$={css_string('/' + kind)}]"))
    return found
