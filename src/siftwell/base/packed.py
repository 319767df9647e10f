"""Compressed bodies on their way between the state file and the process that reads a reply."""

from msgspec import Struct

Packed = bytes


class Chain(Struct, frozen=True):
    """A kept body, as the zstd frames that give it. Each frame is the dictionary of the next."""

    body: int
    frames: tuple[bytes, ...]
