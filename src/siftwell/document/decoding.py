"""Bytes to text, for files that are not pages."""

from io import TextIOWrapper
from typing import BinaryIO

from turbohtml.detect import EncodingDetector, detect


def decode(content: bytes) -> str:
    return content.decode(detect(content).codec or "utf-8", "replace").removeprefix("\ufeff")


def as_text(stream: BinaryIO) -> TextIOWrapper:
    """Read a seekable file in bounded memory. Raises LookupError for an encoding that Python lacks."""
    detector = EncodingDetector()
    while not detector.done and (chunk := stream.read(1 << 20)):
        detector.feed(chunk)
    stream.seek(0)
    return TextIOWrapper(stream, detector.close().encoding or "utf-8", errors="replace")
