"""Bytes to text, for everything but HTML, whose parser decodes as a browser does."""

import codecs
from io import TextIOWrapper
from typing import BinaryIO

import turbohtml

from siftwell.base.patterns import lazy_regex

_MARKS = {codecs.BOM_UTF8: "UTF-8", codecs.BOM_UTF16_LE: "UTF-16LE", codecs.BOM_UTF16_BE: "UTF-16BE"}
_XML_ENCODING = lazy_regex(rb"""<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_WIDE_LETTERS = lazy_regex(rb"(\0)?(?:[\t-~]\0){3}")


def standard_encoding(label: str) -> str | None:
    """The standard name of an encoding that browsers know, such as "windows-1252" for "latin1"."""
    if label.lower() == "utf-8":
        return "UTF-8"
    try:
        return turbohtml.parse(b"", encoding=label).encoding
    except (LookupError, ValueError):
        return None


def encoding_of(content: bytes, declared: str | None = None) -> str:
    """The encoding of a reply. Valid UTF-8 outranks the label, since many servers call everything Latin-1."""
    if marked := _marked(content) or unmarked_utf16(content):
        return marked
    in_xml = _XML_ENCODING.search(content[:1024])
    names = (declared, in_xml and standard_encoding(in_xml[1].decode()))
    label = next((name for name in names if name and name != "UTF-8"), None)
    if label == "ISO-2022-JP" or (label and label.startswith("UTF-16") and b"\0" in content[:100]):
        return label  # these are valid UTF-8 too
    text = content.decode(errors="replace")
    faults = text.count("\ufffd")
    if not faults or len(content) - len(text) > 10 * faults:  # a stray byte makes it no other encoding
        return "UTF-8"
    from turbohtml.detect import detect

    return label or standard_encoding(detect(content).encoding or "") or "UTF-8"


def unmarked_utf16(content: bytes) -> str | None:
    """Some tools write UTF-16 with no byte-order mark. Its first letters then alternate with zeros."""
    found = _WIDE_LETTERS.match(content)
    return found and ("UTF-16BE" if found[1] else "UTF-16LE")


def decode(content: bytes, encoding: str | None = None) -> str:
    encoding = encoding or encoding_of(content)
    codec = "utf-8"
    if encoding != "UTF-8":
        import turbohtml.detect  # noqa: F401  # it registers the whatwg-* codecs

        codec = f"whatwg-{encoding}"
    return content.decode(codec, "replace").removeprefix("\ufeff")


def start_of(content: bytes | str, size: int, encoding: str | None = None) -> str:
    """The text after any leading space, decoded well enough to tell its format."""
    if isinstance(content, bytes):
        wide = _marked(content) or encoding or unmarked_utf16(content) or ""
        if wide.startswith("UTF-16"):
            return decode(content[: 2 * size], wide).lstrip()
        content = content.lstrip()[:size].decode(errors="replace")
    return content.lstrip("\ufeff").lstrip()[:size]


def as_text(stream: BinaryIO) -> TextIOWrapper:
    """Read a seekable file in bounded memory. Raises LookupError for an encoding that Python lacks."""
    from turbohtml.detect import EncodingDetector

    detector = EncodingDetector()
    while not detector.done and (chunk := stream.read(1 << 20)):
        detector.feed(chunk)
    stream.seek(0)
    return TextIOWrapper(stream, detector.close().encoding or "utf-8", errors="replace")


def _marked(content: bytes) -> str | None:
    return _MARKS.get(content[:3]) or _MARKS.get(content[:2])
