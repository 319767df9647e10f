"""An element's text as a reader sees it."""

import html
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from turbohtml import Element, Node, Text

from siftwell.base.patterns import lazy_regex

BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu
    nav ol optgroup option p pre search section select summary table tbody td textarea tfoot th thead tr
    ul xmp""".split()  # noqa: SIM905
)
UNSEEN = frozenset("datalist desc head iframe noembed noframes noscript rp rt rtc script style title".split())  # noqa: SIM905

# Without any of these inside it, an element's text is just its text nodes in a row.
_NEEDS_WALK = ":not(a,span,b,i,strong,em,small,img,font,u,ins,bdi,time,abbr),[hidden],[style],.sortkey"
_NEEDS_WALK += ",[class*=hid],[class*=-none],[class*=visible],[class*=show-for],[data-cfemail]"
_STRUCK = "del,s,strike,[style*=line-through i],[class*=line-through],.strike,.strikethrough"
_SPOKEN = ".sr-only,.visually-hidden,.visuallyhidden,.screen-reader-text,.a-offscreen"
_FOOTNOTE = "sup.reference,:is(sup,a)[class*=footnote],[role=doc-noteref]"
_RAISED = "[class*=cents i],[class*=decimal i],[class*=fraction i],[style*=super i],.sup,.cent"
_AFFECTS_VALUE = f"{_STRUCK},{_SPOKEN},{_FOOTNOTE},sup,a[href^='#']"

# Classes that hide in the common style sheets. Some say from what width of screen they hide or show.
_HIDING_CLASSES = frozenset(
    """hidden hide d-none is-hidden invisible is-invisible ng-hide u-hidden u-hide uk-hidden w3-hide
    aok-hidden a-hidden slds-hide hidden-xs-up hidden-sm-up hidden-md-up hidden-lg-up hidden-lg
    hidden-desktop visible-phone visible-print hide-for-medium hide-for-large show-for-small-only
    show-for-print""".split()  # noqa: SIM905
)
_WIDTHS = ("sm", "tablet", "md", "lg", "desktop", "xl")
_AT_WIDTH = lazy_regex(
    r"(?:(sm|md|lg|xl):|d-(sm|md|lg|xl)-|is-(?=.*-(tablet|desktop)$))"
    r"(?:(hidden|none|invisible)|block|inline|flex|grid|table|contents|visible|list-item)\b"
)
_ONLY_AT = lazy_regex(r"visible-(xs|sm|md|lg)(?:-block|-inline|-inline-block)?")
_OWN_WIDTH = lazy_regex(r"^min-\[\w+\]:")
_HIDING_STYLE = lazy_regex(r"(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.I)
# Controls, soft hyphens, zero-width spaces and direction marks. Joiners spell words, so they stay.
_INKLESS = lazy_regex("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_UNSTORABLE = lazy_regex("[\x00\ud800-\udfff]")
_NOTE_MARK = lazy_regex(r"\[[^\]]{1,20}\]|\(?\w{1,2}\)|[*†‡§]+")
_CENTS = lazy_regex(r"\d\d(?![\d.,])")
_DIGIT = lazy_regex(r"\d")
_SPLIT_DIGITS = lazy_regex(r"\d\s*\|[\s|]*\d\d")
_PARTING = "\ue0fe"  # stands for a line or block break until the spaces have been folded
# In "12 kg" made from a cell and its header, this stands before a unit that is no currency, scale or area.
# A quantity needs that unit, and a price does not.
OTHER_UNIT = "\ue0fd"
_PARTED_GROUP = lazy_regex(rf"(?<=\d) ?(?:{_PARTING} ?)+(?=\d\d\d(?!\d)|\d+/\d|[¼-¾])")
_NEW_NUMBER = lazy_regex(r"\s*[1-9]\d\d(?!\d)")
_ENTITY = lazy_regex(r"&#?\w+;")
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def tidy(text: str) -> str:
    """Fold whitespace and drop the characters that leave no mark."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INKLESS.sub("", text).split())


def storable(text: str) -> str:
    """Replace what no file or database takes: NULs and halves of surrogate pairs."""
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def without_entities(text: str) -> str:
    """Undo the HTML entities that end in a semicolon. So "&copy=1" in a link is left alone."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def is_hidden(element: Element) -> bool:
    """Whether the element's own attributes hide it. Style sheets are not read."""
    if (style := element.attr("style")) and _HIDING_STYLE.search(style):
        return True
    return element.attr("hidden") is not None or element.has_class("sortkey")  # as MediaWiki marks its own


def is_unseen(element: Element) -> bool:
    """Whether a reader at a wide screen sees nothing of the element, by its tag, attributes or classes."""
    if element.tag in UNSEEN or is_hidden(element):
        return True
    return bool(classes := element.attr("class")) and _hides(classes)


@lru_cache(maxsize=4096)
def _hides(classes: str) -> bool:
    """Whether the classes hide on a wide screen: "hidden md:block" is shown, and "d-md-none" is not."""
    names = classes.replace("tw-", "").replace("!", "").split()
    names = [_OWN_WIDTH.sub("md:", name) for name in names]
    only_at = {found[1] for found in map(_ONLY_AT.fullmatch, names) if found}
    rules = [(-1, not _HIDING_CLASSES.isdisjoint(names) or (bool(only_at) and "lg" not in only_at))]
    for rule in filter(None, map(_AT_WIDTH.match, names)):
        rules.append((_WIDTHS.index(rule[1] or rule[2] or rule[3]), rule[4] is not None))
    return max(rules)[1]


def decoded_address(code: str) -> str | None:
    """Undo Cloudflare's protection of an e-mail address: its first byte is the key to the rest."""
    try:
        key, *rest = bytes.fromhex(code)
        return tidy(bytes(byte ^ key for byte in rest).decode()) or None
    except ValueError:
        return None


def protected_address(element: Node) -> str | None:
    """What a script would put in place of the element's "[email protected]"."""
    code = element.attr("data-cfemail") if isinstance(element, Element) else None
    return decoded_address(code) if code else None


def _plain_text(element: Node) -> str:
    text = tidy(element.text)
    return (protected_address(element) or text) if text.endswith("protected]") else text


def visible_text(element: Node, without: Collection[Element] = ()) -> str:
    """The text with no scripts or hidden descendants, and a space between lines and blocks.

    The element itself is read even when it is hidden. Descendants in `without` are left out.
    """
    if not without and (element.find() is None or element.select_one(_NEEDS_WALK) is None):
        return _plain_text(element)
    return _walk(element, without, for_value=False)


def value_text(element: Node, without: Collection[Element] = ()) -> str:
    """The visible text, with what the markup says about a value applied.

    Raised digits become superscripts. Footnote marks go, and so does struck-out text that has a successor.
    Digits that only seem to be one grouped number, as in "120<br>110", are parted by a line break.
    """
    if element.find() is None:
        return _plain_text(element)
    if element.select_one(_AFFECTS_VALUE) is None:
        if without or element.select_one(_NEEDS_WALK) or _SPLIT_DIGITS.search("|".join(element.strings)):
            return _walk(element, without, for_value=True)
        return _plain_text(element)
    left_out = {*without, *_footnotes(element)}
    current = left_out.union(element.select(_STRUCK))
    text = _walk(element, current.union(_said_twice(element, current)), for_value=True)
    if any(map(str.isalnum, text)):
        return text
    return _walk(element, left_out, for_value=True)


def own_text(element: Node, without: Collection[Element] = ()) -> str:
    """The text that stands in the element itself. A child element parts the words on its two sides."""
    return tidy(
        "".join(node.data if type(node) is Text else " " * (type(node) is Element) for node in element)
    )


def picture_text(element: Node) -> str:
    """What the pictures in an element, or the picture that it is, say in words."""
    pictures = (
        [element]
        if isinstance(element, Element) and element.tag == "img"
        else element.select("img,[title],[aria-label]")
    )
    names = (
        one.attr("alt") or one.attr("title") or one.attr("aria-label") or ""
        for one in pictures
        if not is_unseen(one)
    )
    return tidy(" ".join(dict.fromkeys(names)))


def name_text(element: Node, without: Collection[Element] = ()) -> str:
    """The visible text less its footnote marks, for an identifier."""
    if element.find() is not None and (marks := list(_footnotes(element))):
        without = {*without, *marks}
    return visible_text(element, without)


def has_struck_text(scope: Node) -> bool:
    return scope.select_one(_STRUCK) is not None


def is_inside_struck(element: Element) -> bool:
    return element.closest(_STRUCK) is not None


def is_struck(element: Element) -> bool:
    """Whether all of the element's text is crossed out."""
    if is_inside_struck(element):
        return True
    struck = element.select(_STRUCK) if element.find() is not None else []
    return bool(struck) and not any(map(str.isalnum, visible_text(element, set(struck))))


def _footnotes(element: Node) -> Iterator[Element]:
    yield from element.select(_FOOTNOTE)
    for mark in element.select("sup,a[href^='#']"):
        text = mark.text.strip()
        if mark.tag == "a":  # "(12)" may link to twelve reviews
            if _NOTE_MARK.fullmatch(text) and not text.endswith(")") and text != element.text.strip():
                yield mark
        elif _NOTE_MARK.fullmatch(text):
            yield mark
        elif len(text) == 1 or text[:1].isdecimal():
            link = mark.closest("a")
            if mark.select_one("a") is not None or (link and link.text.strip() == text):
                yield mark


def _said_twice(element: Node, left_out: set[Element]) -> list[Element]:
    """The spare copy of a number that is given once for the eye and again for screen readers."""
    spare = [part for part in element.select(_SPOKEN) if _DIGIT.search(part.text)]
    if not spare:
        return []
    drawn = element.select("[aria-hidden=true]")
    if len(spare) == 1 and spare[0].matches(_SPOKEN) and drawn and left_out.isdisjoint(drawn):
        return drawn  # the spoken copy has the decimal mark that the drawn one may leave to its styling
    return spare if _DIGIT.search(visible_text(element, left_out.union(spare))) else []


def _walk(element: Node, without: Collection[Element], *, for_value: bool) -> str:
    parts = [" "]
    open_elements = [(iter(element), False)]  # a stack, since pages nest deeper than Python recurses
    at_edge = False  # an inline element has just opened or closed
    parting = f" {_PARTING}" if for_value else " "
    digits_in = None  # the element whose text ended with a digit, if only spaces have followed
    while open_elements:
        children, is_block = open_elements[-1]
        for node in children:
            if type(node) is Text:
                text = node.data
                if at_edge and for_value and parts[-1][-1:].isdecimal() and _CENTS.match(text):
                    text = _set_apart(node, text)
                if for_value and (written := text.rstrip()):
                    if digits_in is not None and node.parent != digits_in and _NEW_NUMBER.match(text):
                        is_spaced = parts[-1][-1:].isspace() or text[0].isspace()
                        text = parting + text if is_spaced else text
                    digits_in = node.parent if written[-1].isdecimal() else None
                parts.append(text)
                at_edge = False
            elif type(node) is Element:
                tag = node.tag
                if is_unseen(node):
                    continue
                if node in without:
                    parts.append(" ")
                elif tag in ("a", "span") and (address := protected_address(node)):
                    parts.append(address)
                elif tag == "sup":
                    parts.append(_raised(node, parts[-1], for_value))
                else:
                    if tag in BLOCKS:
                        parts.append(parting)
                    open_elements.append((iter(node), tag in BLOCKS))
                    at_edge = True
                    break
            elif len(node):  # the content of a shadow root's template
                open_elements.append((iter(node), False))
                break
        else:
            open_elements.pop()
            at_edge = True
            if is_block:
                parts.append(parting)
    text = tidy("".join(parts))
    if for_value and _PARTING in text:
        return "\n".join(tidy(line.replace(_PARTING, " ")) for line in _PARTED_GROUP.split(text))
    return text


def _set_apart(node: Text, text: str) -> str:
    """Keep two digits in an element of their own from running into the number before: 12|99 is not 1299."""
    holder = node.parent
    if holder is not None and (holder.matches(_RAISED) or _is_small_print_of_price(holder)):
        return text[:2].translate(SUPERSCRIPTS) + text[2:]
    return " " + text


def _is_small_print_of_price(holder: Node) -> bool:
    around = holder.parent
    return holder.matches("small,sub") and around is not None and any(sign in around.text for sign in "€$£")


def _raised(sup: Element, before: str, for_value: bool) -> str:
    text = sup.text if sup.find() is None else "".join(_shown_strings(sup))
    digits = text.lstrip()
    if not digits[:1].isdecimal():
        return text
    if before[-1:] in (".", ",") and before[-2:-1].isdecimal() and _CENTS.match(digits):
        return digits  # 12.<sup>99</sup> has its decimal mark already
    return text.translate(SUPERSCRIPTS) if for_value or before[-1:].isdecimal() else text


def _shown_strings(element: Element) -> Iterator[str]:
    for node in element.descendants:
        holder = node.parent
        if type(node) is Text and type(holder) is Element and not is_unseen(holder):
            yield node.data
