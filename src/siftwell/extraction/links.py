"""The address that an element or a text stands for, where `href` and `src` do not simply say it."""

import codecs
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from siftwell.base.patterns import lazy_regex
from siftwell.document import Document, Element, standard_encoding
from siftwell.document.text import decoded_address
from siftwell.values import Context

# Where scripts keep a picture's address until it scrolls into view.
_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo", "data-lazyload", "data-url")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_PLACEHOLDER = lazy_regex(
    r"^\s*(?:data:|about:blank|#?\s*$)"
    r"|(?:^|[/_.-])(?:blank|spacer|pixel|1x1|transparent|loading|loader|spinner|lazy(?:load)?)\.\w+(?:$|\?)"
    r"|placeholder",
    re.I,
)
_PICTURE = lazy_regex(r"\S+\.(?:jpe?g|png|gif|webp|avif)(?:\?\S*)?", re.I)
_LONGEST_BLANK = 400  # characters of a `data:` address; a longer one may be a picture of its own
_CANDIDATE = lazy_regex(r"[\s,]*(\S+?)(?:,\s|,?$|\s+([0-9]+(?:\.[0-9]+)?)[wx]\s*,?)")
_PROTECTED = lazy_regex(r"/cdn-cgi/l/email-protection#([0-9a-f]+)$")
# Endings of hosts that are no ending of a file.
_HOST = lazy_regex(
    r"(?:[a-z0-9-]+\.)+"
    r"(?:com|org|net|edu|gov|info|biz|io|eu|de|fr|uk|lt|lv|nl|it|es|ch|at|ru|cz|ca|au|example)(?:[/?#]|$)",
    re.I,
)
# Where the web means more by a name than Python does.
_PYTHON_NAMES = {
    "big5": "cp950",
    "euc-kr": "cp949",
    "iso-8859-8-i": "iso-8859-8",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac_cyrillic",
}
PICTURES = ",".join(f"{tag}[{name}]" for tag in ("img", "iframe", "source") for name in ("src", *_LAZY))
PICTURES += ",img[srcset],img[data-srcset]"


def own_link(element: Element) -> str | None:
    """The element's `href`, or the address of the picture or frame that it will show."""
    if (href := element.attr("href")) is not None:
        return unprotected(href)
    source = element.attr("src")
    if source is None and element.tag not in ("img", "iframe", "source", "video"):
        return None
    for name in _LAZY[: None if source is None or _PLACEHOLDER.search(source) else -1]:
        if (lazy := element.attr(name)) and not _PLACEHOLDER.search(lazy) and re.search(r"[./]", lazy):
            return lazy
    is_waiting = source is None or _PLACEHOLDER.search(source)
    if not is_waiting and "lazy" not in (element.attr("class") or "").lower():
        return source
    sets = [element.attr(name) for name in (*_LAZY_SETS, *["srcset"] * bool(is_waiting))]
    if is_waiting and (around := element.closest("picture")):
        sets += [one.attr(name) for one in around.select("source") for name in (*_LAZY_SETS, "srcset")]
    for candidates in filter(None, (_CANDIDATE.findall(each or "") for each in sets)):
        largest: str = max(candidates, key=lambda one: float(one[1] or 1))[0]
        if not _PLACEHOLDER.search(largest):
            return largest
    if found := _held_elsewhere(element, source, bool(is_waiting)):
        return found
    return "" if source and source.startswith("data:") and len(source) < _LONGEST_BLANK else source


def _held_elsewhere(element: Element, source: str | None, is_waiting: bool) -> str | None:
    """In the twin for browsers that run no scripts, or in the only `data-` attribute that names a picture."""
    after = next((one for one in element.next_siblings if isinstance(one, Element)), None)
    if after and after.tag == "noscript" and (twin := after.select_one("img[src]")):
        return twin.attr("src")
    names = [name for name in element.attrs if name.startswith("data-") and (is_waiting or "src" in name)]
    held = {value for value in map(element.attr, names) if value and _PICTURE.fullmatch(value)} - {source}
    return held.pop() if len(held) == 1 else None


def unprotected(href: str) -> str:
    """A `mailto:` link that Cloudflare has encoded."""
    found = _PROTECTED.search(href) if "email-protection" in href else None
    address = found and decoded_address(found[1])
    return f"mailto:{address}" if address else href


def codec_for(encoding: str | None) -> str:
    """Python's name for the encoding in which a browser sends a page's queries and forms."""
    if not encoding or encoding.lower().startswith("utf"):
        return "utf-8"
    name = (standard_encoding(encoding) or encoding).lower()
    try:
        return codecs.lookup(_PYTHON_NAMES.get(name, name)).name
    except LookupError:
        return "utf-8"


def with_encoded_query(href: str, encoding: str | None) -> str:
    """A browser writes a link's query in the page's encoding, and a letter that this lacks as `&#23478;`."""
    if "?" not in href or (codec := codec_for(encoding)) == "utf-8":
        return href
    address, mark, fragment = href.partition("#")
    address, question, query = address.partition("?")

    def escaped(letters: re.Match[str]) -> str:
        return quote(letters[0].encode(codec, "xmlcharrefreplace"), safe="")

    return address + question + re.sub(r"[^\0-\x7f]+", escaped, query) + mark + fragment


class LinkContext(Context):
    """For a field whose links will be requested."""

    encoding: str = "UTF-8"


def query_encoding(document: Document) -> str:
    """A link in a feed, a CSV file or JSON is not clicked in a page, and so goes out in UTF-8."""
    return document.encoding if document.format.is_page else "UTF-8"


def as_requested(convert: Callable[[Any, Context], Any], raw: Any, context: Context) -> Any:
    """Convert a link to the URL that a click on it would ask for."""
    if isinstance(context, LinkContext) and isinstance(raw, str) and not raw.isascii():
        raw = with_encoded_query(raw, context.encoding)
    return convert(raw, context)


def written_link(text: str) -> str:
    """As text, unlike in an href, "club.com/join" names a host and not a folder."""
    return f"https://{text.strip()}" if _HOST.match(text.strip()) else text


def is_written_link(text: str) -> bool:
    return " " not in text and bool(re.match(r"https?://|www\.|\.{0,2}/", text, re.I) or _HOST.match(text))
