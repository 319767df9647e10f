"""The markers of one element: its attributes, classes and tag as CSS, each with the score of relying on it.

`<b class="price mt-2 x9f3k2">` has `.price`, `b`, `b.mt-2` and `b.x9f3k2`, in that order. The last two are
*generated*: a style or a hash, which the site's next build may change.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from siftwell.inference.outline import Box
from siftwell.inference.scoring import Choice

DECLARING = ("itemprop", "data-testid", "data-test", "data-test-id", "data-qa", "data-cy", "data-field")
_DESCRIBING = ("property", "name", "data-label", "data-th", "data-role", "data-type", "rel", "role")
_TELLING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "article", "main", "time", "address", "title")
_MOST_CLASSES = 8
_TELLING_VALUE = re.compile(r"(?!.*(?:\d\d|nofollow|noopener|noreferrer)).{1,50}")
_SECTION = re.compile(r"^(?:mailto|tel):|[/?&][a-z_-]{3,}[/=]")

_UTILITY = re.compile(
    r"""-?(?:[mp][trblxyse]?|[wh]|gap|z|g[xy]?|fs|fw|lh|space-[xy]|(?:min|max)-[wh]|top|left|order)
        -(?:(?:xs|sm|md|lg|x+l)-)?(?:[\d.]+|auto|full|px|screen|bold|x?s|sm|md|lg|\d?xl)
    |(?:col|span|grid|offset|push|pull|small|medium|large|xs|sm|md|lg|xl|cols?|column|width)[-_]?(?:[a-z]{1,3}-)?\d.*
    |(?:d|bg|font|flex|justify|align|items|self|border|rounded|shadow|float|pull|overflow|leading|tracking
        |position|hidden|visible|opacity|cursor|whitespace|object|grid-cols|line-clamp|transition|duration
        |uk|u|is|has|ng|col|w3|pure|tw|gap|aspect|basis|shrink|grow|inset|ring|fill|break|list-none|no)-.*
    |Mui.*|elementor-(?:element|widget|column|section).*
    |text-(?:x?s|sm|base|md|lg|\d?xl|left|right|center|muted|white|black|dark|primary|secondary|success|danger
        |info|warning|nowrap|truncate|uppercase|bold|[a-z]+-\d+)
    |flex|grid|block|inline|inline-block|inline-flex|relative|absolute|fixed|hidden|truncate|border|rounded
    |shadow|underline|uppercase|italic|bold|clear|clearfix|cf|left|right|center|fl|fr|row|col|columns?|small
    |large|odd|even|first|last|alt|active|selected|nowrap|group|fa|lazy|lazyload(?:ed)?|img-responsive|img-fluid
    |capitalize|lowercase|grow|shrink|ellipsis|antialiased|contents|static|sticky|visible|peer
    |container(?:-fluid)?|transition|red|green|blue|gr[ae]y|black|white""",
    re.X,
)
_STYLED_BY_TOOL = re.compile(
    r"(?:css|jsx|jss|svelte|astro|emotion|ember|yui|ext-gen)[-_]?\w*\d\w*|sc-\w{5,}(?:-\w)?|(?:brxe|css)-[a-z]{6,7}"
)
_MODULE = re.compile(r"([A-Za-z][A-Za-z_-]{2,}?)(_{1,3}|--?)([\w-]{5,10})", re.A)
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*?[_-]?)\d{2,}\w*", re.A)
_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_PART = re.compile(r"[^\W_]+")
_CAMEL_WORDS = re.compile(
    r"[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*(?:[A-Z]{1,4})?|[a-z](?:[A-Z][a-z]{2,})+|[A-Z]+[a-z]*"
)
_XPATH_SPACE = re.compile(r"[ \t\r\n]+")
_NO_VOWELS = re.compile(r"[b-df-hj-np-tv-xz]{6}")


class Marker(NamedTuple):
    """CSS, with the score of relying on it. A selector's score is the sum of its steps'."""

    score: float
    css: str

    def then(self, combinator: str, inner: "Marker") -> "Marker":
        score = self.score + inner.score + Choice.ROUTE.weight("sibling" if "+" in combinator else "step")
        return Marker(score, f"{self.css}{combinator}{inner.css}")


def marker(css: str, *features: str) -> Marker:
    return Marker(sum(map(Choice.ROUTE.weight, features)), css)


def markers_of(box: Box) -> list[Marker]:
    """The compound selectors that match the box, best first."""
    kind = "telling_tag" if box.tag in _TELLING_TAGS else "plain_tag" if box.tag in ("div", "span") else "tag"
    found = [*_by_attribute(box), *_by_class(tag_of(box), box.classes), marker(tag_of(box), kind)]
    return sorted(found, key=lambda one: -one.score)


def _by_class(tag: str, classes: tuple[str, ...]) -> Iterator[Marker]:
    for name in classes[:_MOST_CLASSES]:
        if not is_generated(name):
            yield _named(f".{name}")
        elif stem := steady_part(name):
            yield marker(f"[class*={css_string(stem)}]", "partly_named")
        elif _IDENTIFIER.fullmatch(name):
            yield marker(f"{tag}.{name}", "styled" if is_utility(name) else "hashed")
    usable = list(filter(_IDENTIFIER.fullmatch, classes))[:_MOST_CLASSES]
    is_named, together = not any(map(is_generated, usable)), "".join(f".{name}" for name in usable)
    if len(usable) > (0 if is_named else 1):
        yield marker(tag, "step").then("", _named(together) if is_named else marker(together, "styled"))


def _by_attribute(box: Box) -> Iterator[Marker]:
    for name in box.element.attrs:
        value = box.element.attr(name) or ""
        if name == "id" and not is_generated(value):
            yield _named(f"#{value}")
        elif name == "id" and (stem := numbered_stem(value)):
            yield marker(f"[id^={css_string(stem)}]", "partly_named")
        elif name == "id" and _IDENTIFIER.fullmatch(value):
            yield marker(f"#{value}", "hashed")
        elif name in DECLARING + _DESCRIBING and _TELLING_VALUE.fullmatch(value):
            css = f"{'meta' * (box.tag == 'meta')}[{name}={css_string(value)}]"
            yield marker(css, "declared" if name in DECLARING else "partly_named")
        elif name == "href" and (section := _SECTION.search(value)):
            yield marker(f"{tag_of(box)}[href*={css_string(section[0])}]", "indirect")
        elif name.startswith("data-") and value and not is_generated(name):
            yield marker(f"{tag_of(box)}[{name}]", "indirect")


def _named(css: str) -> Marker:
    """`.section-6` is a position by another name, and `.price-v2` is not."""
    return marker(css, "indirect" if re.search(r"(?<!v)\d$", css) else "named")


def tag_of(box: Box) -> str:
    return box.tag if _IDENTIFIER.fullmatch(box.tag) else "*"


def declared_names(box: Box) -> list[str]:
    """What its attributes say that it is."""
    return list(filter(None, map(box.element.attr, (*DECLARING, "data-label", "property"))))


def written_classes(box: Box) -> list[str]:
    """What a person wrote of its classes."""
    return list(filter(None, (steady_part(name) if is_generated(name) else name for name in box.classes)))


def is_utility(name: str) -> bool:
    """Whether a class says how the element looks, or what state it is in, and not what it is."""
    return bool(_UTILITY.fullmatch(name)) or not _IDENTIFIER.fullmatch(name)


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Whether a class or id is hashed, numbered or a utility, and so says nothing that will last."""
    is_hashed = _STYLED_BY_TOOL.fullmatch(name) or any(map(_is_hash, _PART.findall(name)))
    return bool(is_hashed) or is_utility(name)


def _is_hash(part: str) -> bool:
    """`x7kqa` and `bdVaJa` are hashes, and `h2title` and `list2Item` are words."""
    if not part.isascii() or re.search(r"\d{3}|\d\D+\d|^ctl\d", part):
        return part.isascii()
    before, *after = filter(None, re.split(r"\d+", f" {part}"))
    is_choppy = bool(after) and (before == " " or len(after[0]) < 4)
    return len(part) >= 5 and (is_choppy or not all(map(_is_words, [before.strip(), *after])))


def _is_words(letters: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+", letters)
    is_choppy = len(words) > 1 and max(map(len, words)) < 3
    is_sayable = re.search("(?i)[aeiouy]", letters) and not (len(letters) < 10 and _NO_VOWELS.search(letters))
    is_written = _CAMEL_WORDS.fullmatch(letters) and not is_choppy and (is_sayable or letters.isupper())
    return len(letters) < 3 or bool(is_written)


@lru_cache(maxsize=8192)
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


def css_string(text: str) -> str:
    """An attribute's value as CSS reads it."""
    if text.isascii() and _IDENTIFIER.fullmatch(text):
        return text
    return "'" + re.sub(r"['\\\x00-\x1f\x7f]", lambda found: f"\\{ord(found[0]):x} ", text) + "'"


def xpath_saying(text: str) -> str:
    """An XPath test for a node with this text. Its normalize-space keeps no-break spaces."""
    return f"normalize-space()={xpath_string(_XPATH_SPACE.sub(' ', text).strip(' '))}"


def xpath_string(text: str) -> str:
    """Text as an XPath literal, which has no escapes."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat('" + text.replace("'", "', \"'\", '") + "')"
