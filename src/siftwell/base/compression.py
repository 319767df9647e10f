"""Decompression that stops at a limit and notices a missing end."""

import zlib
from collections.abc import Iterable, Iterator

from siftwell.errors import InvalidValue, Reason

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")

_STEP = 16 * 1024
_ZSTD_STEP = 512  # the library sets no limit on one call's output; this many bytes give at most 16 MiB


def decompress(packed: bytes, coding: str, limit: int) -> bytes:
    """Undo one Content-Encoding. Raises InvalidValue."""
    if coding in ("gzip", "x-gzip", "deflate"):
        return inflate(packed, limit)
    if coding == "br":
        return _from_brotli(packed, limit)
    if coding != "zstd":
        raise InvalidValue(f"it is compressed as {coding}, which siftwell cannot unpack")
    unpacked = bytearray()
    for piece in zstd_pieces([packed]):
        unpacked += piece
        if len(unpacked) > limit:
            raise _too_large(limit)
    return bytes(unpacked)


def zstd_pieces(chunks: Iterable[bytes], dictionary: bytes = b"") -> Iterator[bytes]:
    """Unpack any number of frames. The library's own stream would pass a cut frame off as the end."""
    import zstandard

    try:
        unpacker = zstandard.ZstdDecompressor(
            zstandard.ZstdCompressionDict(dictionary) if dictionary else None
        )
        frame = unpacker.decompressobj()
        for chunk in chunks:
            for start in range(0, len(chunk), _ZSTD_STEP):
                rest = chunk[start : start + _ZSTD_STEP]
                while rest:
                    frame = unpacker.decompressobj() if frame.eof else frame
                    yield frame.decompress(rest)
                    rest = frame.unused_data
    except zstandard.ZstdError:
        raise InvalidValue("its compressed data is damaged") from None
    if not frame.eof:
        raise InvalidValue("its compressed data is cut short")


def _from_brotli(packed: bytes, limit: int) -> bytes:
    import brotli

    unpacker = brotli.Decompressor()
    try:
        unpacked: bytes = unpacker.process(packed, output_buffer_limit=limit + 1)
    except brotli.error:
        raise InvalidValue("its compressed data is damaged") from None
    if len(unpacked) > limit:
        raise _too_large(limit)
    if not unpacker.is_finished():
        raise InvalidValue("its compressed data is cut short")
    return unpacked


def _too_large(limit: int) -> InvalidValue:
    return InvalidValue(f"it unpacks to more than the limit of {limit:,} bytes", Reason.OUT_OF_RANGE)


def inflate(packed: bytes, limit: int) -> bytes:
    """Unpack gzip of one or more members, zlib or bare deflate. What follows the last member is left."""
    has_header = packed.startswith(GZIP_MAGIC) or int.from_bytes(packed[:2]) % 31 == 0
    unpacked = bytearray()
    position = 0
    while True:
        member = zlib.decompressobj(zlib.MAX_WBITS + 32 if has_header else -zlib.MAX_WBITS)
        while not member.eof:
            if not (piece := packed[position : position + _STEP]):
                raise InvalidValue("its compressed data is cut short")
            try:
                unpacked += member.decompress(piece, limit + 1 - len(unpacked))
            except zlib.error:
                raise InvalidValue("its compressed data is damaged") from None
            if len(unpacked) > limit:
                raise _too_large(limit)
            position += len(piece) - len(member.unused_data)
        if not packed.startswith(GZIP_MAGIC, position):
            return bytes(unpacked)
