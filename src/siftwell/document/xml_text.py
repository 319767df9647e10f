"""XML's text, freed of what stands between it and a strict parser. Every line stays where it is."""

import re
from html.entities import html5

from siftwell.errors import InvalidValue

MAX_ENTITIES = 1000
MAX_ENTITY_GROWTH = 10_000_000  # characters that declared entities may add to a document

_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_SPECIAL = re.compile(
    r"<(?:!\[CDATA\[(.*?)(?:\]\]>|\Z)|!--.*?(?:-->|\Z)|\?.*?(?:\?>|\Z)"
    r"""|(!DOCTYPE(?:[^\[>]++|\[(?:"[^"]*+"|'[^']*+'|<!--.*?-->|[^\]])*+\]?)*+>?))""",
    re.S,
)
_BARE_LESS_THAN = re.compile(r"<(?=[ =<0-9])")
_ENTITY = re.compile(r"""<!ENTITY\s+([\w.:-]+)\s+(?:"([^"]*)"|'([^']*)')?""")
_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?:([\w.:-]+);|#([0-9]{1,7});|#x([0-9a-fA-F]{1,6});)?")


def plain_xml(text: str) -> str:
    """Only elements and text: CDATA is escaped, entities are filled in, and the rest is gone.

    Slips that leave no doubt are mended: a bare "&" or "<", "&nbsp;", a control character.
    """
    entities = _Entities()

    def special(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        if found[2]:
            entities.declare(found[2])
        return "\n" * found[0].count("\n")

    text = _SPECIAL.sub(special, re.sub(_NOT_XML, "", text))
    return _BARE_LESS_THAN.sub("&lt;", entities.filled(text)).replace("]]>", "]]&gt;")


class _Entities:
    def __init__(self) -> None:
        self._values: dict[str, str | None] = {}  # None for one that names a file
        self._growth = 0

    def declare(self, doctype: str) -> None:
        for found in _ENTITY.finditer(doctype):
            if len(self._values) == MAX_ENTITIES:
                raise InvalidValue(f"its XML declares more than {MAX_ENTITIES:,} entities")
            value = found[3] if found[2] is None else found[2]
            self._values.setdefault(found[1], value and self.filled(value).replace("\n", " "))

    def filled(self, text: str) -> str:
        return _AMPERSAND.sub(self._meaning, text)

    def _meaning(self, found: re.Match[str]) -> str:
        name, decimal, hexadecimal = found.groups()
        if decimal or hexadecimal:
            code = int(decimal) if decimal else int(hexadecimal, 16)
            return "" if code > 0x10FFFF or re.match(_NOT_XML, chr(code)) else found[0]
        if name not in self._values:
            meant = html5.get(f"{name};")
            return "".join(f"&#{ord(letter)};" for letter in meant) if meant else f"&amp;{found[0][1:]}"
        if (value := self._values[name]) is None:
            raise InvalidValue("its XML takes an entity from another file, which is never read")
        self._growth += len(value)
        if self._growth > MAX_ENTITY_GROWTH:
            raise InvalidValue(f"its XML entities would add more than {MAX_ENTITY_GROWTH:,} characters")
        return value
