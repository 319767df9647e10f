"""The forms in which compressed bodies pass between the state file and the process that reads a reply."""

from msgspec import Struct


class Dictionary(Struct, frozen=True):
    """Parts of a site's pages, against which its other pages are compressed."""

    id: int  # derived from the content, so that processes need not agree on numbers
    frame: bytes


class Packed(Struct, frozen=True):
    """A body as a zstd frame, with what it was compressed against: a dictionary, a kept body or nothing."""

    frame: bytes
    dictionary: Dictionary | None = None
    base: int | None = None  # the id of the kept body
    masks: bytes | None = None  # a frame of JSON: the secrets that the body repeats


class Chain(Struct, frozen=True):
    """A kept body, as the zstd frames that give it. Each frame is the dictionary of the next."""

    body: int
    frames: tuple[bytes, ...]
