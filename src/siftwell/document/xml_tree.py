"""XML as a tree that the same selectors and fields can read as they read HTML.

expat reads the document, and it is written out again in a plainer form for turbohtml's XML parser. By itself
that parser leaves CDATA out of an element's text, knows no lines, and hides namespaced elements from XPath.

    <item xmlns="..."><dc:creator><![CDATA[A & B]]></dc:creator></item>
    <item><creator xml-name="dc:creator">A &amp; B</creator></item>

So a bare name matches whatever the namespace, and `xml-name` serves selectors that give the prefix. An
element keeps its prefix beside a sibling that has the same name without one: in a feed, `link` means RSS's
own link and not the `atom:link` next to it.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from html.entities import html5
from xml.parsers import expat

import turbohtml

from siftwell.document.selectors import FULL_NAME
from siftwell.errors import InvalidValue

MAX_NESTING = 256
MAX_ENTITIES = 1000
MAX_ENTITY_GROWTH = 10_000_000  # characters that declared entities may add to a document

_DECLARATION = re.compile(r"\A\s*(?:<!--.*?-->\s*)*+(<\?xml\s[^>]*>)", re.S)
_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos);)(?:([\w.:-]+);|#([0-9]{1,7});|#x([0-9a-fA-F]{1,6});)?",
    re.S,
)
_ENTITY = re.compile(r"<!ENTITY\s+([\w.:-]+)")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&([\w.:-]+);")


class XmlTree:
    """Raises InvalidValue for XML that is cut short or broken, or past a limit."""

    def __init__(self, text: str) -> None:
        writer = _PlainWriter(mended(text))
        try:
            self.root = turbohtml.parse_xml(writer.markup())
        except turbohtml.HTMLParseError as error:
            raise InvalidValue(f"its XML has a name that cannot be used ({error.error.code})") from None
        self._lines = writer.lines
        self._added = set(_add_table_bodies(self.root)) if writer.is_xhtml else set()

    @cached_property
    def lines(self) -> dict[turbohtml.Element, int]:
        """The line on which each element starts."""
        written = (element for element in self.root.iter_elements() if element not in self._added)
        return dict(zip(written, self._lines, strict=False))


def _add_table_bodies(root: turbohtml.Document) -> Iterator[turbohtml.Element]:
    """Give XHTML the `tbody` that HTML implies, so that one recipe reads a page under either type."""
    for table in root.select("table:has(> tr)"):
        rows = table.select(":scope > tr")
        rows[0].wrap(turbohtml.Element("tbody"))
        if isinstance(body := rows[0].parent, turbohtml.Element):
            body.extend(rows[1:])
            yield body


def mended(text: str) -> str:
    """Undo the slips of hand-made templates that leave no doubt, and keep every line where it is."""
    if declaration := _DECLARATION.match(text):
        text = "\n" * text.count("\n", 0, declaration.end()) + text[declaration.end() :]
    declared = set(_ENTITY.findall(text))

    def ampersand(found: re.Match[str]) -> str:
        name, decimal, hexadecimal = found.groups()
        if decimal or hexadecimal:
            code = int(decimal) if decimal else int(hexadecimal, 16)
            return "" if code > 0x10FFFF or _NOT_XML.match(chr(code)) else found[0]
        if found[0].startswith("<") or name in declared:
            return found[0]
        if meant := html5.get(f"{name};"):  # such as &nbsp;
            return "".join(f"&#{ord(character)};" for character in meant)
        return f"&amp;{found[0][1:]}"

    text = _NOT_XML.sub("", text)
    return _AMPERSAND.sub(ampersand, text) if "&" in text else text


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class _OpenElement:
    __slots__ = ("full_name", "names", "prefixed", "start", "tag")

    def __init__(self, full_name: str, tag: str, start: int) -> None:
        self.full_name = full_name
        self.tag = tag
        self.start = start  # where its name stands in what has been written
        self.names: set[str] = set()  # of its children
        self.prefixed: list[
            tuple[_OpenElement, int]
        ] = []  # such children, each with where its end tag stands


class _PlainWriter:
    def __init__(self, text: str) -> None:
        self.lines: list[int] = []
        self._text = text
        self._parts: list[str] = []
        self._open = [_OpenElement("", "", 0)]
        self._prefixes: set[str] = set()
        self._entity_sizes: dict[str, int] = {}
        self.is_xhtml = False
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = lambda data: self._parts.append(_escaped(data))
        parser.EntityDeclHandler = self._declare
        parser.EndDoctypeDeclHandler = self._check_growth
        parser.ExternalEntityRefHandler = self._refuse_outside

    def markup(self) -> str:
        try:
            self._parser.Parse(self._text, True)
        except expat.ExpatError as error:
            if not self._is_spare(self._text.encode()[self._parser.ErrorByteIndex :]):
                why = expat.ErrorString(error.code)
                raise InvalidValue(f"its XML is cut short or broken at line {error.lineno}: {why}") from None
        self._parts[0] += "".join(
            f' xmlns:{prefix}="{prefix}"' for prefix in sorted(self._prefixes - {"xml"})
        )
        return "".join(self._parts)

    def _is_spare(self, rest: bytes) -> bool:
        """After the root, caches and plugins append notes of their own. More of the data is no such note."""
        if not self._parts or len(self._open) > 1:
            return False
        tags = {part[1:].encode() for part in self._parts if part.startswith("<")}
        return tags.isdisjoint(re.findall(rb"<(?:[\w.-]+:)?([\w.-]+)", rest))

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        parts, parent = self._parts, self._open[-1]
        if len(self._open) > MAX_NESTING:
            raise InvalidValue(f"its XML is nested more than {MAX_NESTING} deep")
        tag = name.rpartition(":")[2]
        if not parts:
            self.is_xhtml = tag == "html"
        elif not self.is_xhtml and parts[-1].startswith("</"):
            parts.append(" ")  # keeps <a>1</a><b>2</b> from reading as 12
        parent.names.add(name)
        self._open.append(_OpenElement(name, tag, len(parts)))
        self.lines.append(self._parser.CurrentLineNumber)
        if tag != name:
            attributes[FULL_NAME] = name
        parts += (f"<{tag}", self._attributes(attributes) if attributes else ">")

    def _attributes(self, attributes: dict[str, str]) -> str:
        kept = {}
        for name, value in attributes.items():
            prefix, _, bare = name.rpartition(":")
            if "xmlns" not in (name, prefix):
                kept[name] = value = _escaped(value).replace('"', "&quot;").replace("\n", "&#10;")
                if prefix:
                    self._prefixes.add(prefix)
                    kept.setdefault(bare, value)
        return "".join(f' {name}="{value}"' for name, value in kept.items()) + ">"

    def _end(self, name: str) -> None:
        parts, element = self._parts, self._open.pop()
        for child, end in element.prefixed:
            if child.tag in element.names:
                parts[child.start], parts[end] = f"<{child.full_name}", f"</{child.full_name}>"
                self._prefixes.add(child.full_name.partition(":")[0])
        if element.tag != name:
            self._open[-1].prefixed.append((element, len(parts)))
        parts.append(f"</{element.tag}>")

    def _declare(self, name: str, _is_parameter: bool, value: str | None, *_: str | None) -> None:
        if len(self._entity_sizes) == MAX_ENTITIES:
            raise InvalidValue(f"its XML declares more than {MAX_ENTITIES:,} entities")
        inner = _REFERENCE.findall(value or "")
        # An entity that names a later one could not be sized here.
        sizes = (self._entity_sizes.get(one, 1 if f"{one};" in html5 else MAX_ENTITY_GROWTH) for one in inner)
        self._entity_sizes.setdefault(name, len(value or "") + sum(sizes))

    def _check_growth(self) -> None:
        sizes = self._entity_sizes
        if sizes and sum(sizes.get(name, 0) for name in _REFERENCE.findall(self._text)) > MAX_ENTITY_GROWTH:
            raise InvalidValue(f"its XML entities would add more than {MAX_ENTITY_GROWTH:,} characters")

    def _refuse_outside(self, *_: str | None) -> int:
        raise InvalidValue("its XML takes an entity from another file, which is never read")
