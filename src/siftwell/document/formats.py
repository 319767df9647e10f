"""The kinds of reply, and the one place where a reply's kind is decided.

Content outranks the Content-Type, which servers often get wrong: a feed sent as text/html is XML, and an
error page sent as application/json is HTML. The type settles only what the content leaves open, such as
whether lines of text are CSV.
"""

import re
from enum import StrEnum
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.document.decoding import start_of


class Format(StrEnum):
    """A kind of reply. Other code asks for its traits, which `_TABLE` sets, and seldom for its name."""

    HTML = "html"  # XHTML too
    XML = "xml"
    JSON = "json"  # JSONP and JSON Lines too
    CSV = "csv"  # with any separator
    WORKBOOK = "workbook"
    PDF = "pdf"
    TEXT = "text"
    UNKNOWN = "unknown"  # blank, or bytes of no known kind

    noun: str  # as in "the reply is ..."
    ending: str  # for the name of a file that holds such a reply
    media_type: str
    is_page: bool  # a browser shows it: it has links, forms, scripts and a frame around its content
    is_tree: bool  # it is made of elements
    takes_selectors: bool  # so does plain text, as a page with no tags
    is_data: bool  # it is written for programs
    has_grids: bool  # its tables are cells, and not elements
    is_binary: bool  # it has no source to read as text


class _FormatRow(NamedTuple):
    noun: str
    endings: str
    media_type: str
    other_types: str  # a regex
    traits: str


_TRAITS = ("is_page", "is_tree", "takes_selectors", "is_data", "has_grids", "is_binary")
# fmt: off
_TABLE = {
    Format.HTML: _FormatRow(
        "HTML", "html htm xhtml shtml", "text/html", r"application/xhtml\+xml",
        "is_page is_tree takes_selectors"),
    Format.XML: _FormatRow(
        "XML", "xml rss atom rdf kml", "application/xml", r"(?!image/).*[/+]xml",
        "is_tree takes_selectors is_data"),
    Format.JSON: _FormatRow(
        "JSON", "json jsonl ndjson geojson", "application/json", r".*json[lp]?",
        "is_data"),
    Format.CSV: _FormatRow(
        "CSV", "csv tsv", "text/csv", r".*[/-]csv|.*-separated-values",
        "has_grids"),
    Format.WORKBOOK: _FormatRow(
        "a workbook", "xlsx xls xlsm xlsb ods", "application/vnd.ms-excel",
        r"application/.*(?:excel|spreadsheet|xls).*",
        "has_grids is_binary"),
    Format.PDF: _FormatRow(
        "a PDF", "pdf", "application/pdf", "application/x-pdf",
        "has_grids is_binary"),
    Format.TEXT: _FormatRow(
        "plain text", "txt js", "text/plain", r".*/(?:x-)?(?:java|ecma)script",
        "takes_selectors"),
    Format.UNKNOWN: _FormatRow(
        "blank or is not text", "html", "application/octet-stream", "(?!)",
        ""),
}
# fmt: on
for _kind, _row in _TABLE.items():  # plain attributes, since each page asks for several
    _kind.noun, _kind.ending, _kind.media_type = _row.noun, _row.endings.split()[0], _row.media_type
    for _trait in _TRAITS:
        setattr(_kind, _trait, _trait in _row.traits.split())
_BY_ENDING = {ending: kind for kind, row in reversed(_TABLE.items()) for ending in row.endings.split()}

HTML_TAGS = frozenset(
    """a abbr address area article aside audio b base bdi bdo big blockquote body br button canvas caption
    center cite code col colgroup data datalist dd del details dfn dialog div dl dt em embed fieldset
    figcaption figure font footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html i iframe
    img input ins kbd label legend li link main map mark marquee math menu meta meter nav nobr noscript object
    ol optgroup option output p picture pre progress q rp rt ruby s samp script search section select slot
    small source span strike strong style sub summary sup svg table tbody td template textarea tfoot th thead
    time title tr track tt u ul var video wbr""".split()  # noqa: SIM905
)

# A server may print its warnings before a feed.
LATE_FEED = lazy_regex(r"<\?xml\s[^>]*>\s*<(?:rss|feed|rdf:RDF)\b")

_HEAD = 4096  # bytes
_PLAIN_PAGE = lazy_regex(rb"\s*<(?:!doctype html|html|(?:div|ul|li|p|h1)[\s>](?!xmlns))", re.I)
_PDF = lazy_regex(rb'[^<"]{0,1000}?%PDF-\d')
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PACKED_STARTS = (_ZIP, _OLD_OFFICE)
_WORKBOOK_PARTS = (b"xl/workbook.", b"opendocument.spreadsheet")
# The last of these stands in a workbook that is locked with a password.
_WORKBOOK_STREAMS = [name.encode("utf-16-le") for name in ("Workbook\0", "Book\0", "EncryptedPackage")]
_CONTROL = lazy_regex(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FIRST_TAG = lazy_regex(
    r"(?:\s|<\?.*?>|<!--.*?-->|<!DOCTYPE\s+(?!html)(?:[^\[>]|\[.*?\])*+>)*+<([^\W\d][\w.:-]*)([^>]*)",
    re.S | re.I,
)
_TAG = lazy_regex(r"<(?:[a-zA-Z][\w:-]*(?:\s[^<>]*)?/?>|/[a-zA-Z]|!)")
_OPENS_JSON = (
    r"""(?:\{\s*(?:["'}]|[\w$]+\s*(?::|\Z)|/[/*]|\Z)"""
    r"""|\[\s*(?:[\[{"']|(?:-?\d[\d.eE+-]*|true|false|null)?\s*(?:,|\]\s*(?:[\[);]|\Z)|\Z)))"""
)
# Some APIs put one of these before their JSON, so that it cannot be run as a script.
SCRIPT_GUARD = r"\)\]\}',?|while\s?\(1\);|for\s?\(;;\);"
_JSON = lazy_regex(
    rf"(?:{SCRIPT_GUARD}"
    rf"|(?:/\*\*/\s*)?(?:typeof [^&]{{1,200}}&&\s*)?[\w$.\[\]]{{1,200}}\s*\()?\s*{_OPENS_JSON}"  # JSONP
)
_SCRIPT = lazy_regex(r"(?:var|let|const|function|export)\s|(?:window|self)\.|/[/*]|[\w$.]+\s*=\s*[\[{]")


def media_type_of(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


def declared_format(content_type: str | None) -> Format | None:
    """The format that a Content-Type names, if any."""
    if not (media := media_type_of(content_type)):
        return None
    for kind, row in _TABLE.items():
        if media == row.media_type or re.fullmatch(row.other_types, media):
            return None if kind is Format.UNKNOWN else kind
    return None


def named_format(path: str) -> Format | None:
    """The format that the ending of a file's name or a URL's path suggests, if any."""
    _, dot, ending = path.rpartition(".")
    return _BY_ENDING.get(ending.lower()) if dot else None


def sniff(body: bytes | str, content_type: str | None = None, encoding: str | None = None) -> Format:
    """What kind of reply this is. `encoding` is needed only for UTF-16 with no byte-order mark."""
    if _PLAIN_PAGE.match(body if isinstance(body, bytes) else body[:100].encode()):
        return Format.HTML
    if isinstance(body, bytes):
        if body.startswith(PACKED_STARTS):
            parts = _WORKBOOK_PARTS if body.startswith(_ZIP) else _WORKBOOK_STREAMS
            return Format.WORKBOOK if any(part in body for part in parts) else Format.UNKNOWN
        if _PDF.match(body):
            return Format.PDF
    head = start_of(body, _HEAD, encoding)
    if not head or (not _TAG.match(head) and len(_CONTROL.findall(head[:512])) * 25 > len(head[:512])):
        return Format.UNKNOWN
    declared = declared_format(content_type)
    if (late := LATE_FEED.search(head)) and not re.search(
        '(?i)<(html|body|pre|textarea)|[{"]', head[: late.start()]
    ):
        return Format.XML
    if head.startswith("<") and (declared is not Format.CSV or _TAG.search(head.partition(">")[2])):
        return Format.XML if _is_xml(head, body, declared) else Format.HTML
    if _JSON.match(head) or (declared is Format.JSON and not _TAG.search(head) and not _SCRIPT.match(head)):
        return Format.JSON
    if declared in (Format.CSV, Format.WORKBOOK):  # Windows servers send CSV as Excel's
        return Format.CSV
    if _SCRIPT.match(head) and (declared is Format.TEXT or not _TAG.search(head.partition("=")[0])):
        return Format.TEXT
    if _is_delimited(head, declared):
        return Format.CSV
    return Format.HTML if declared is Format.HTML or _TAG.search(head) else Format.TEXT


def _is_xml(head: str, body: bytes | str, declared: Format | None) -> bool:
    if (first := _FIRST_TAG.match(head)) is None:  # a doctype of HTML, or a prolog longer than the head
        return (declared is Format.XML or head.startswith("<?xml")) and "<!doctype html" not in head.lower()
    name = first[1]
    if name.lower() in HTML_TAGS:
        is_said = declared is Format.XML or (head.startswith("<?xml version") and declared is not Format.HTML)
        return is_said and name.lower() != "html"
    if declared is Format.XML or head.startswith("<?xml") or name in ("rss", "feed") or "xmlns" in first[2]:
        return True
    # With nothing declared, XML is one element around everything. A name with a dash may be a web component.
    end = body[-200:] if isinstance(body, str) else body[-200:].replace(b"\0", b"").decode(errors="ignore")
    is_repeated = re.search(rf"<{re.escape(name)}[\s>]", head[first.end() :])
    return end.rstrip().endswith(f"</{name}>") and "-" not in name and not is_repeated


def _is_delimited(head: str, declared: Format | None) -> bool:
    """Whether most lines have one separator equally often. Cells may hold markup, but not the header."""
    unquoted = re.sub(r'"[^"]*+(?:"|\Z)', "q", head)
    lines = [line for line in unquoted.splitlines() if line.strip()]
    if len(lines) < 2 or _TAG.search(unquoted if declared is Format.HTML else lines[0]):
        return False
    counts = ([line.count(separator) for line in lines] for separator in ",;\t|")
    return any(each.count(usual) * 2 > len(each) for each in counts for usual in set(each) - {0})
