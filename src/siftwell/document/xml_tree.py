"""XML as a tree that the same selectors and fields can read as they read HTML.

By itself turbohtml's XML parser leaves CDATA out of an element's text, knows no lines, and hides namespaced
elements from XPath. So the text is first written in a plainer form:

    <item xmlns="..."><dc:creator><![CDATA[A & B]]></dc:creator></item>
    <item><creator xml-name="dc:creator">A &amp; B</creator></item>

A bare name then matches whatever the namespace, and `xml-name` serves selectors that give the prefix. An
element keeps its prefix beside a sibling that has the same name without one: in a feed, `link` means RSS's
own link and not the `atom:link` next to it.
"""

import re

import turbohtml
from turbohtml import Element

from siftwell.document.formats import LATE_FEED
from siftwell.document.selectors import FULL_NAME
from siftwell.document.xml_text import plain_xml
from siftwell.errors import InvalidValue

MAX_NESTING = 256

_TAG_NAME = re.compile(r"<([^\W\d][\w.:-]*)")
_PREFIXED_ATTRIBUTE = re.compile(r""":[\w.-]++\s*=\s*["']""")
_ATTRIBUTE_NAME = re.compile(r"\s([A-Za-z_][\w.-]*):([A-Za-z_][\w.-]*)\s*=\s*.\Z")
_NAMESPACE = re.compile(r"""xmlns(?<=\sxmlns)(?::[\w.-]+)?\s*=\s*(?:"[^"<]*"|'[^'<]*')""")
_TOO_DEEP = turbohtml.XPath(f"boolean({'/*' * (MAX_NESTING + 1)})")


class XmlTree:
    """Raises InvalidValue for XML that is cut short or broken, or past a limit."""

    def __init__(self, source: str) -> None:
        if late := LATE_FEED.search(source, 0, 4096):
            source = "\n" * source.count("\n", 0, late.start()) + source[late.start() :]
        text = _NAMESPACE.sub(_without_namespace, plain_xml(source))
        if not (first := _TAG_NAME.search(text)):
            raise InvalidValue("its XML has no element")
        is_xhtml = first[1] == "html"
        text = _up_to_end(text, first)
        if not is_xhtml:  # keeps <a>1</a><b>2</b> from reading as 12
            text = re.sub(r"><(?!/|(?:su[bp]|em|strong|span|italic)[\s>])", "> <", text)
        names, attributes = set(_TAG_NAME.findall(text)), _prefixed_attributes(text)
        tags = {name for name in names if ":" in name}
        prefixes = {name.partition(":")[0] for name in tags | attributes} - {"xml", "xmlns"}
        declared = "".join(f' xmlns:{prefix}="{prefix}"' for prefix in sorted(prefixes))
        text = _TAG_NAME.sub(lambda root: root[0] + declared, text, count=1)
        self._text = text = _without_prefixes(text) if tags else text
        try:
            self.root = turbohtml.parse_xml(text)
        except turbohtml.HTMLParseError as error:
            why = error.error.code.removeprefix("xml-").replace("-", " ")
            raise InvalidValue(f"its XML is cut short or broken at line {error.error.line}: {why}") from None
        if _TOO_DEEP(self.root):
            raise InvalidValue(f"its XML is nested more than {MAX_NESTING} deep")
        self._add_bare_names(attributes)
        self._restore_prefixes({name for name in tags if name.partition(":")[2] in names})
        if is_xhtml:
            self._add_table_bodies()

    def lines_of(self, elements: list[Element]) -> list[int | None]:
        """Each element's line. The parser gives none, so elements are matched to their tags in order."""
        lines: dict[Element, int] = {}
        tags = {element.tag for element in elements}
        for tag in tags if len(tags) < 20 else ():
            namesakes = self.root.select(f'{_css(tag)},[{FULL_NAME}$=":{tag}"]')
            starts = [found.start() for found in re.finditer(rf"<{re.escape(tag)}[\s/>]", self._text)]
            line = 1
            for element, before, start in zip(namesakes, [0, *starts], starts, strict=False):
                lines[element] = line = line + self._text.count("\n", before, start)
        return list(map(lines.get, elements))

    def _add_bare_names(self, attributes: set[str]) -> None:
        for name in sorted(attributes):
            bare = name.partition(":")[2]
            for element in self.root.select(f"[{_css(name)}]:not([{_css(bare)}])"):
                element.attrs[bare] = element.attr(name)

    def _restore_prefixes(self, tags: set[str]) -> None:
        for name in sorted(tags):
            plain = f"{_css(name.partition(':')[2])}:not([{FULL_NAME}])"
            parents = {element.parent for element in self.root.select(plain)}
            for element in self.root.select(f'[{FULL_NAME}="{name}"]') if parents else ():
                if element.parent in parents:
                    element.wrap(Element(name, dict(element.attrs)))
                    element.unwrap()

    def _add_table_bodies(self) -> None:
        """Give XHTML the `tbody` that HTML implies, so that one recipe reads a page under either type."""
        for table in self.root.select("table:has(> tr)"):
            first, *rest = table.select(":scope > tr")
            first.wrap(Element("tbody"))
            if isinstance(first.parent, Element):
                first.parent.extend(rest)


def _css(name: str) -> str:
    return re.sub(r"[.:]", r"\\\g<0>", name)


def _without_namespace(found: re.Match[str]) -> str:
    text, start = found.string, found.start()
    reach = max(start - 10_000, 0)
    is_in_tag = text.rfind("<", reach, start) > text.rfind(">", reach, start)
    return "\n" * found[0].count("\n") if is_in_tag else found[0]


def _up_to_end(text: str, root: re.Match[str]) -> str:
    """Drop the notes that caches append after the root element. More data is kept, and then refused."""
    data, end, rest = text.rpartition(f"</{root[1]}>")
    names = set(_TAG_NAME.findall(rest))
    is_data = len(names) >= 100 or any(re.search(rf"<{re.escape(name)}[\s/>]", data) for name in names)
    return data + end if end and not is_data else text


def _prefixed_attributes(text: str) -> set[str]:
    """The names of attributes with a prefix. Searching for the colon is faster than for each name."""
    written = {
        text[max(found.start() - 40, 0) : found.end()].rpartition("<")[2]
        for found in _PREFIXED_ATTRIBUTE.finditer(text)
    }
    return {f"{found[1]}:{found[2]}" for one in written if (found := _ATTRIBUTE_NAME.search(one))}


def _without_prefixes(text: str) -> str:
    def bare(found: re.Match[str]) -> str:
        return f"</{found[3]}" if found[1] else f'<{found[3]} {FULL_NAME}="{found[2]}"'

    return re.sub(r"<(/?+)([\w.-]++:([\w.-]+))", bare, text)
