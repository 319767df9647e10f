"""One page: its bytes as a tree, as text or as JSON, each made when it is first asked for."""

import codecs
import re
import threading
from functools import cached_property
from typing import Any

import turbohtml
import turbohtml.detect  # registers the whatwg-* codecs
from turbohtml import Element

from siftwell.document.formats import Format
from siftwell.document.json_text import read_json
from siftwell.document.selectors import compiled
from siftwell.document.text import visible_text

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I | re.A)
_REFRESH = re.compile(r"\s*([\d.]+)(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(.*)", re.I | re.S | re.A)
_TABLE_PART = re.compile(r"\s*<(?:t[rdh]|tbody|thead|tfoot)[\s>]", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ANCHOR_HREFS = turbohtml.XPath("//a/@href")
_LINKS = "a[href],area[href],link[href],frame[src],iframe[src]"
_MOUNT_POINTS = ":is(#root,#app,#__next,#__nuxt,#___gatsby,app-root):not(:has(*))"
_SMALL_FRAGMENT = 4000  # characters
_SHELL_TEXT = 200  # characters: a name, a menu and "Loading"


class Document:
    """A fetched or saved page. Text is taken as already decoded; bytes are decoded as a browser would."""

    def __init__(self, body: bytes | str, *, url: str | None = None, content_type: str | None = None) -> None:
        self.body = _well_formed(body) if isinstance(body, str) else body
        self.url = url
        self.content_type = content_type
        self._root: turbohtml.Document | None = None

    @property
    def root(self) -> turbohtml.Document:
        if self._root is None:
            self._root = _parse(self.body, self._charset)
        return self._root

    @property
    def encoding(self) -> str:
        return self.root.encoding or "UTF-8"

    @cached_property
    def source(self) -> str:
        """The page as text."""
        if isinstance(self.body, str):
            return self.body
        return _decode(self.body, self.encoding)

    @cached_property
    def json(self) -> Any:
        """The page as JSON, with exact Decimals for its fractions. Raises InvalidValue if it is not JSON."""
        body, charset = self.body, self._charset
        if isinstance(body, bytes) and charset and not body.startswith((codecs.BOM_UTF8, *_WIDE_MARKS)):
            return read_json(_decode(body, charset))
        return read_json(body)

    @cached_property
    def format(self) -> Format:
        """What kind of reply this is."""
        if not self._is_text():
            return Format.UNKNOWN
        head = self.body[:256]
        text = head if isinstance(head, str) else head.decode("utf-8-sig", "ignore")
        return Format.JSON if text.lstrip().startswith(("{", "[")) else Format.HTML

    def _is_text(self) -> bool:
        """False for a body that is blank, or is not text."""
        body = self.body
        head = body[:512] if isinstance(body, bytes) else body[:512].encode()
        start = head.removeprefix(codecs.BOM_UTF8).lstrip()
        if not start:
            return len(body) > 512 and not body[3:].isspace()
        if start[1:2].isalpha() and start.startswith(b"<"):
            return True
        if head.startswith(_WIDE_MARKS) or (self._charset or "").startswith("UTF-16"):
            return bool(self.source.strip())
        is_binary = start.startswith(b"%PDF-") or len(_CONTROL.findall(head)) * 25 > len(head)
        return not is_binary or start.startswith(b"<!")

    @property
    def lang(self) -> str | None:
        html = self.root.root
        return (html and (html.attr("lang") or html.attr("xml:lang") or "").strip()) or None

    @property
    def base_href(self) -> str | None:
        base = self.root.select_one("base[href]")
        return None if base is None else base.attr("href")

    @property
    def base_url(self) -> str | None:
        """What the page's relative links are relative to."""
        if not (href := self.base_href):
            return self.url
        from ada_url import URL

        try:
            base = URL(href, self.url)
        except ValueError:
            return self.url
        return self.url if base.protocol in ("data:", "javascript:") else base.href

    def select(self, selector: str) -> list[Element]:
        """The elements that match CSS, or an XPath when it starts with `/`."""
        return compiled(selector).elements(self.root)

    def hrefs(self, selector: str | None = None) -> list[str]:
        """Link targets as written: all of them, or those of the links at, in or around each match."""
        if selector is None:
            anchors: list[str] = _ANCHOR_HREFS(self.root)  # type: ignore[assignment]
            return anchors + [_target(link) for link in self.root.select("area[href],frame[src],iframe[src]")]
        targets = []
        for found in compiled(selector).find(self.root):
            if isinstance(found, str):
                targets.append(found)
            elif found.attr("href") is not None or found.matches(_LINKS):
                targets.append(_target(found))
            elif inside := found.select(_LINKS):
                targets.extend(map(_target, inside))
            elif around := found.closest("a[href]"):
                targets.append(_target(around))
        return targets

    def meta_refresh(self) -> tuple[float, str] | None:
        """The delay in seconds and the target, as written, of a refresh that leads somewhere."""
        for meta in self.root.select("meta[http-equiv=refresh i]"):
            found = _REFRESH.match(meta.attr("content") or "")
            if found and meta.closest("noscript") is None:
                target = found[2].strip()
                if target.startswith(("'", '"')):
                    target = target[1:].partition(target[0])[0]
                if target:
                    return float(found[1].partition(".")[0] or 0), target
        return None

    def is_script_shell(self) -> bool:
        """Whether the page leaves its content for scripts to build."""
        root = self.root
        if root.select_one("script:not([type*=json i])") is None:
            return False
        if any(len(mount.text.strip()) < _SHELL_TEXT for mount in root.select(_MOUNT_POINTS)):
            return True
        return len(root.select("a")) < 20 and len(visible_text(root)) < _SHELL_TEXT

    @property
    def _charset(self) -> str | None:
        """The standard name of the header's charset, if it is one that browsers know."""
        found = _CHARSET.search(self.content_type) if self.content_type else None
        return _standard_name(found[1]) if found else None


def fragment(markup: str) -> Element:
    """A piece of HTML, such as a regex's group or a JSON string, as the `body` of a page of its own."""
    start = "<body><table>" if _TABLE_PART.match(markup) else "<body>"
    html = _parse(start + _well_formed(markup), None).root
    if html is not None and len(markup) < _SMALL_FRAGMENT:
        html = _SHARED_TREE.adopt(html)
    body = html and html.select_one("body")
    return Element("body") if body is None else body


class _SharedTree(threading.local):
    """Lets small fragments, still unconnected, share a tree's memory and its compiled selectors.

    A tree of its own would cost each cell of a long column some 60 KB.
    """

    def __init__(self) -> None:
        self._room = 0

    def adopt(self, element: Element) -> Element:
        if not self._room:  # a tree's memory is freed only as a whole, so none is used for long
            self._holder, self._room = turbohtml.parse("").select("body")[0], 256
        self._room -= 1
        self._holder.append(element)
        return self._holder.select("html")[0].extract()


_SHARED_TREE = _SharedTree()


def _parse(body: bytes | str, charset: str | None) -> turbohtml.Document:
    root = turbohtml.parse(body, encoding=charset, detect_encoding=True, allow_declarative_shadow_roots=False)
    # A template's content is no part of the page, and its placeholders would pass for items.
    for template in root.select("template"):
        if template.attr("shadowrootmode") is None:
            template.clear()
    return root


def _standard_name(label: str) -> str | None:
    if label.lower() == "utf-8":
        return "UTF-8"
    try:
        return turbohtml.parse(b"", encoding=label).encoding
    except LookupError:
        return None


def _decode(body: bytes, encoding: str) -> str:
    return body.decode(f"whatwg-{encoding}", "replace").removeprefix("\ufeff")


def _well_formed(text: str) -> str:
    if text.isascii():
        return text
    try:
        text.encode()  # many times as fast as the search
    except UnicodeEncodeError:
        text = _SURROGATE.sub("\ufffd", text)
    return text.removeprefix("\ufeff")


def _target(link: Element) -> str:
    return link.attr("href") or link.attr("src") or ""
