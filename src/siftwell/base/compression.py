"""Decompression that stops at a limit and notices a missing end."""

import zlib

from siftwell.errors import InvalidValue, Reason

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_STEP = 16 * 1024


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
                raise InvalidValue(
                    f"it unpacks to more than the limit of {limit:,} bytes", Reason.OUT_OF_RANGE
                )
            position += len(piece) - len(member.unused_data)
        if not packed.startswith(GZIP_MAGIC, position):
            return bytes(unpacked)
