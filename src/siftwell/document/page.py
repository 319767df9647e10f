"""One reply: its bytes as a tree, as text or as JSON, each made when it is first asked for."""

import re
import threading
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import turbohtml
from turbohtml import Element

from siftwell.base.patterns import lazy_regex
from siftwell.document.decoding import decode, encoding_of, standard_encoding, start_of, unmarked_utf16
from siftwell.document.formats import Format, media_type_of, sniff
from siftwell.document.rendered import has_views, is_rendered, parse_rendered, split_views
from siftwell.document.selectors import compiled
from siftwell.document.text import visible_text
from siftwell.errors import InvalidValue, UsageError, import_extra

if TYPE_CHECKING:
    from siftwell.document.pdf.file import PdfFile
    from siftwell.document.xml_tree import XmlTree

_CHARSET = lazy_regex(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I | re.A)
_REFRESH = lazy_regex(r"\s*([\d.]+)(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(.*)", re.I | re.S | re.A)
_TABLE_PART = lazy_regex(r"\s*<(?:t[rdh]|tbody|thead|tfoot)[\s>]", re.I)
_SELF_CLOSED = lazy_regex(r"<(?:script|title|textarea|iframe|style|select|div|span|a|b|i)(?:\s[^<>]*)?/>")
_SURROGATE = lazy_regex("[\ud800-\udfff]")
_INERT = lazy_regex(r"\s*(?:#.*|javascript:(?!.*PostBack).*)?", re.S)
_ANCHOR_HREFS = turbohtml.XPath("//a/@href")
_LINKS = "a[href],area[href],link[href],frame[src],iframe[src]"
_XML_LINKS = "link,loc,enclosure,[href]"
_MOUNT_POINTS = ":is(#root,#app,#__next,#__nuxt,#___gatsby,app-root):not(:has(*))"
_SMALL_FRAGMENT = 4000  # characters
_SHELL_TEXT = 200  # characters: a name, a menu and "Loading"


class Document:
    """A fetched or saved reply of any format. Text is taken as already decoded.

    `encoding` overrides whatever the reply declares, but for JSON that is valid UTF-8. A reply that is not
    markup has an empty tree, and one that is not text has an empty source. So has broken XML: `check` says
    why.
    """

    def __init__(
        self,
        body: bytes | str,
        *,
        url: str | None = None,
        content_type: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.body = _well_formed(body) if isinstance(body, str) else body
        self.url = url
        self.content_type = content_type
        self._given_encoding = standard_encoding(encoding) if encoding else None
        if encoding and not self._given_encoding:
            raise UsageError(f'"{encoding}" is not an encoding that browsers know')
        self._is_rendered = is_rendered(self.body)
        self._charset = "UTF-8" if self._is_rendered else _charset_of(self.body, content_type)
        self.has_views = self._is_rendered and has_views(self.body)
        self.format = kind = sniff(self.body, content_type, self._given_encoding or self._charset)
        if self._given_encoding and kind is Format.JSON and _is_utf8(self.body):
            self._given_encoding = "UTF-8"  # an old site may have a new API
        self._is_xml = kind.is_tree and not kind.is_page
        self._may_be_xml = self._is_xml or (kind.is_page and _is_xhtml(self.body, content_type))
        self._root: turbohtml.Document | None = None

    @property
    def root(self) -> turbohtml.Document:
        if self._root is None:
            self._root = self._tree()
        return self._root

    @property
    def encoding(self) -> str:
        if self._given_encoding or isinstance(self.body, str) or self.format.is_binary or self._is_rendered:
            return self._given_encoding or "UTF-8"
        if self.format.is_page and not self._may_be_xml:
            return self.root.encoding or "UTF-8"
        return encoding_of(self.body, self._charset)

    @cached_property
    def source(self) -> str:
        """The reply as text."""
        if isinstance(self.body, str):
            return self.body
        return "" if self.format.is_binary else decode(self.body, self.encoding)

    @cached_property
    def json(self) -> Any:
        """The reply as JSON, with exact Decimals for its fractions. Raises InvalidValue if it is not JSON."""
        if not (self._given_encoding or self._charset or self.encoding.startswith("UTF")):
            raise InvalidValue("not JSON (it is not UTF-8, and names no other encoding)")
        from siftwell.document.json_text import read_json

        return read_json(self.source)

    @cached_property
    def pdf(self) -> "PdfFile":
        """Raises InvalidValue for a PDF that is damaged, scanned or past a limit."""
        import_extra("pdfplumber", "pdf")
        from siftwell.document.pdf.file import PdfFile

        return PdfFile(self.body if isinstance(self.body, bytes) else b"")

    @property
    def text(self) -> str:
        """The source, or for a PDF the lines on its pages."""
        return self.pdf.text if self.format is Format.PDF else self.source

    def views(self) -> Iterator["Document"]:
        """Each state of a page whose list a button swapped in the browser. `root` holds them all."""
        for source in split_views(self.source) if self.has_views else ():
            yield Document(source, url=self.url, content_type=self.content_type)

    def check(self) -> None:
        """Raise InvalidValue if the reply is XML that cannot be read."""
        if self._is_xml and isinstance(self._xml, InvalidValue):
            raise InvalidValue(self._xml.detail)

    def lines_of(self, elements: list[Element]) -> list[int | None]:
        """The line of the source on which each element starts."""
        if self._may_be_xml and not isinstance(self._xml, InvalidValue):
            return self._xml.lines_of(elements)
        return [element.source_line for element in elements]

    @cached_property
    def _xml(self) -> "XmlTree | InvalidValue":
        from siftwell.document.xml_tree import XmlTree

        try:
            return XmlTree(self.source)
        except InvalidValue as error:
            return error

    def _tree(self) -> turbohtml.Document:
        if self._is_rendered:
            return parse_rendered(self.source)
        if self._may_be_xml and not isinstance(self._xml, InvalidValue):
            return self._xml.root
        if self._is_xml or not self.format.takes_selectors:
            return _parse("", None)
        is_decoded = self._given_encoding or (self._may_be_xml and self.encoding != "UTF-8")
        return _parse(self.source if is_decoded else self.body, self._charset)

    @property
    def lang(self) -> str | None:
        html = self.root.root
        return (html and (html.attr("lang") or html.attr("xml:lang") or "").strip()) or None

    @property
    def base_href(self) -> str | None:
        if self._is_xml:
            return None if self.root.root is None else self.root.root.attr("xml:base")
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
        if self._is_xml:
            return [
                link
                for found in compiled(selector or _XML_LINKS).find(self.root)
                for link in _xml_links(found)
            ]
        if selector is None:
            root = self.root
            anchors: list[str] = _ANCHOR_HREFS(root)  # type: ignore[assignment]
            # The parser finds one tag by an index, and a list of tags by walking the page.
            for others in ("area[href]", "frame[src]", "iframe[src]"):
                if links := root.select(others):
                    anchors += map(_target, links)
            return anchors
        targets = []
        for found in compiled(selector).find(self.root):
            if isinstance(found, str):
                targets.append(found)
            elif found.attr("href") is not None or found.matches(_LINKS) or postback_of(found):
                targets.append(_target(found))
            elif inside := found.select(_LINKS):
                targets.extend(map(_target, inside))
            elif around := found.closest("a[href]"):
                targets.append(_target(around))
        return targets

    def meta_refresh(self, *, may_be_stub: bool = False) -> tuple[float, str] | None:
        """The delay in seconds and the target, as written, of a refresh that leads somewhere.

        One inside `noscript` counts only on a stub, a page with no text, which its script would leave too.
        """
        for meta in self.root.select("meta[http-equiv=refresh i]"):
            if (found := refresh_of(meta.attr("content"))) and (
                meta.closest("noscript") is None or (may_be_stub and not visible_text(self.root))
            ):
                return found
        return None

    def is_script_shell(self) -> bool:
        """Whether the page leaves its content for scripts to build."""
        root = self.root
        if not self.format.is_page or root.select_one("script:not([type*=json i])") is None:
            return False
        if any(len(mount.text.strip()) < _SHELL_TEXT for mount in root.select(_MOUNT_POINTS)):
            return True
        return len(root.select("a")) < 20 and len(visible_text(root)) < _SHELL_TEXT


def _charset_of(body: bytes | str, content_type: str | None) -> str | None:
    if content_type and (charset := _declared_charset(content_type)):
        return charset
    return unmarked_utf16(body) if isinstance(body, bytes) and 0 in body[:2] else None


@lru_cache(maxsize=64)
def _declared_charset(content_type: str) -> str | None:
    """The standard name of the header's charset, if it is one that browsers know."""
    found = _CHARSET.search(content_type)
    return found and standard_encoding(found[1])


def _is_xhtml(body: bytes | str, content_type: str | None) -> bool:
    """Whether to parse a page as XML: it was sent so, or it is saved and has tags such as `<script/>`."""
    if content_type:
        return "xml" in content_type and media_type_of(content_type).endswith("xml")
    is_declared = b"<?xml" in body[:20] if isinstance(body, bytes) else "<?xml" in body[:20]
    return is_declared and _SELF_CLOSED.search(start_of(body, len(body))) is not None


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


def _well_formed(text: str) -> str:
    if text.isascii():
        return text
    try:
        text.encode()  # many times as fast as the search
    except UnicodeEncodeError:
        text = _SURROGATE.sub("\ufffd", text)
    return text.removeprefix("\ufeff")


def refresh_of(content: str | None) -> tuple[float, str] | None:
    """The delay and the target in a `Refresh` header, or in the meta element that stands for one."""
    if not content or not (found := _REFRESH.match(content)):
        return None
    target = found[2].strip()
    if target.startswith(("'", '"')):
        target = target[1:].partition(target[0])[0]
    return (float(found[1].partition(".")[0] or 0), target) if target else None


def _is_utf8(body: bytes | str) -> bool:
    """Whether the bytes are UTF-8 beyond plain ASCII, which would prove nothing about their encoding."""
    return isinstance(body, bytes) and not body.isascii() and encoding_of(body, "windows-1252") == "UTF-8"


def _target(link: Element) -> str:
    return postback_of(link) or link.attr("href") or link.attr("src") or ""


def postback_of(element: Element) -> str | None:
    """The ASP.NET script of an element that leads nowhere without it, written as a link."""
    script = element.attr("onclick")
    if script and "PostBack" in script and _INERT.fullmatch(element.attr("href") or ""):
        return f"javascript:{script}"
    return None


def _xml_links(found: Element | str) -> list[str]:
    """The links at or in an XML element, which keeps them in an attribute or as its text."""
    if isinstance(found, str):
        return [found]
    if written := found.attr("href") or found.attr("url") or found.attr("resource"):
        return [written]
    if found.find() is None:
        return found.text.split()[:1] and [found.text.strip()]
    return [
        link for inside in found.select("link,loc") if inside.find() is None for link in _xml_links(inside)
    ]
