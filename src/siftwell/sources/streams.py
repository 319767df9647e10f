"""Undoes a file's gzip or zstd as it is read, in bounded memory. The file may be a pipe."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from siftwell.base.compression import GZIP_MAGIC, ZSTD_MAGIC, decompress, zstd_pieces
from siftwell.errors import InvalidValue
from siftwell.sources.saved import HEAD_BYTES

WARC_MAGIC = b"WARC/"

_DICTIONARY_MAGIC = b"\x5d\x2a\x4d\x18"  # opens a .warc.zst whose records share a dictionary
_MAX_DICTIONARY_BYTES = 32 * 2**20
_CHUNK = 1 << 16


def unpacked(stream: IO[bytes]) -> tuple[bytes, io.BufferedReader]:
    """The first bytes of the decompressed content, and a stream of all of it from the start."""
    head = stream.read(HEAD_BYTES)
    is_packed = head.startswith((GZIP_MAGIC, ZSTD_MAGIC, _DICTIONARY_MAGIC))
    if not is_packed and isinstance(stream, io.BufferedReader) and stream.seekable():
        stream.seek(-len(head), io.SEEK_CUR)
        return head, stream
    whole = _rejoined(head, stream)
    inner: Any
    if head.startswith(GZIP_MAGIC):
        inner = gzip.GzipFile(fileobj=whole)
    elif head.startswith((ZSTD_MAGIC, _DICTIONARY_MAGIC)):
        dictionary = _dictionary(whole) if head.startswith(_DICTIONARY_MAGIC) else b""
        inner = io.BufferedReader(_Pieces(_from_zstd(whole, dictionary)), _CHUNK)
    else:
        return head, whole
    head = inner.read(len(WARC_MAGIC))  # no further: the first records of a cut archive are still good
    head += b"" if head == WARC_MAGIC else inner.read(HEAD_BYTES)
    return head, _rejoined(head, inner)


def read_bounded(stream: IO[bytes], limit: int) -> bytes:
    """Read to the end, or stop a little past `limit`. One `read(limit)` would allocate it all each time."""
    pieces, size = [], 0
    while size <= limit and (piece := stream.read(1 << 17)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces)


def _dictionary(stream: IO[bytes]) -> bytes:
    size = int.from_bytes(stream.read(8)[4:], "little")
    if size > _MAX_DICTIONARY_BYTES:
        raise InvalidValue("its compressed data is damaged")
    written = stream.read(size)
    return decompress(written, "zstd", _MAX_DICTIONARY_BYTES) if written.startswith(ZSTD_MAGIC) else written


def _from_zstd(stream: IO[bytes], dictionary: bytes) -> Iterator[bytes]:
    """Decompress zstd, raising gzip's errors, so that a damaged file is not taken for a damaged record."""
    try:
        yield from zstd_pieces(_chunks(stream), dictionary)
    except InvalidValue as error:
        raise (EOFError if "cut short" in error.detail else zlib.error)(error.detail) from None


def _chunks(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read1, _CHUNK), b"")


def _rejoined(head: bytes, rest: Any) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(chain([head], _chunks(rest))), _CHUNK)


class _Pieces(io.RawIOBase):
    """A readable stream over pieces of bytes."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)
