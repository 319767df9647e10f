"""The bodies of replies, as a state file keeps them: each a zstd frame, packed against what it is most like.

A page that has changed is packed against its previous body, its **base**, so a new token costs under 100
bytes. A first copy is packed against a **dictionary**, which is the ends of a few pages of the same host and
step. To unpack a body, go down its **chain**:

    dictionary <- the page in run 1 <- in run 2 <- in run 3

A chain ends at `_LONGEST_CHAIN` frames, and the next version is a first copy again. Each process that reads
replies makes its own dictionaries and sends one along with its frames, so none waits for another.
"""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_digest
from zstandard import (
    DICT_TYPE_RAWCONTENT,
    ZstdCompressionDict,
    ZstdCompressionParameters,
    ZstdCompressor,
    ZstdDecompressor,
    ZstdError,
)

from siftwell.base.masks import Masks
from siftwell.base.packed import Chain, Dictionary, Packed

# Format 1 had the first four columns, and every frame stood alone.
_ADDED_COLUMNS = ("base INTEGER", "dictionary INTEGER", "masks BLOB")
_DICTIONARIES = "dictionaries (id INTEGER PRIMARY KEY, zstd BLOB NOT NULL)"
BODY_TABLES = f"""
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL, fetched_at REAL NOT NULL, zstd BLOB NOT NULL,
    {", ".join(_ADDED_COLUMNS)}
);
CREATE TABLE {_DICTIONARIES}"""

_LONGEST_CHAIN = 12
_LARGEST_BASE = 4 * 2**20  # packed bytes; a chain waits in memory for as long as its request does
_SMALL = 64 * 1024  # up to here, zstd's quickest settings find all of a base
# The pages of a host and step that go into its dictionary. The first are often its only listings.
_SAMPLED = (4, 16, 64)
_END_BYTES = 12 * 1024  # a page's template is at its two ends
_MOST_DICTIONARIES = 64
_MOST_KINDS = 10_000


def digest_of(body: bytes, known: bytes | None) -> bytes:
    """What tells a page's versions apart. A `known` digest from format 1 is longer, and is of SHA-256."""
    return hashlib.sha256(body).digest()[:16] if known and len(known) == 16 else xxh3_64_digest(body)


class Packer:
    def __init__(self) -> None:
        self._plain = ZstdCompressor(level=1, write_checksum=True)
        self._counts: Counter[Hashable] = Counter()
        self._samples: dict[Hashable, bytes] = {}
        self._compressors: dict[Hashable, tuple[ZstdCompressor, Dictionary]] = {}

    def pack(
        self, body: bytes, kind: Hashable, previous: Chain | None = None, masks: Masks | None = None
    ) -> Packed:
        """Compress a body against its `previous` version, or else the dictionary of its `kind`."""
        hidden = self._plain.compress(json.dumps(masks).encode()) if masks else None
        if previous:
            return Packed(_against(_unpacked(previous.frames), body), None, previous.body, hidden)
        count = self._counts[kind] = self._counts[kind] + 1
        if count in _SAMPLED:
            self._sample(body, kind)
        elif len(self._counts) > _MOST_KINDS:
            self._forget()
        compressor, dictionary = self._compressors.get(kind) or (self._plain, None)
        return Packed(compressor.compress(body), dictionary, None, hidden)

    def _sample(self, body: bytes, kind: Hashable) -> None:
        if kind not in self._samples and len(self._samples) >= _MOST_DICTIONARIES:
            self._forget()
        ends = body[:_END_BYTES] + body[_END_BYTES:][-_END_BYTES:]
        content = self._samples[kind] = self._samples.get(kind, b"") + ends
        number = int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)
        compressor = ZstdCompressor(level=1, write_checksum=True, dict_data=_as_dictionary(content))
        self._compressors[kind] = compressor, Dictionary(number, self._plain.compress(content))

    def _forget(self) -> None:
        self._counts, self._samples, self._compressors = Counter(), {}, {}


def _as_dictionary(content: bytes) -> ZstdCompressionDict | None:
    return ZstdCompressionDict(content, dict_type=DICT_TYPE_RAWCONTENT) if content else None


def _against(base: bytes, body: bytes) -> bytes:
    dictionary = _as_dictionary(base)
    if len(base) <= _SMALL:
        return ZstdCompressor(level=1, write_checksum=True, dict_data=dictionary).compress(body)
    # zstd indexes no more of a dictionary than its tables and its window hold.
    bits = len(base).bit_length()
    wide = ZstdCompressionParameters.from_level(
        1, write_checksum=1, window_log=min(bits + 1, 27), hash_log=min(bits, 24), min_match=7
    )
    return ZstdCompressor(compression_params=wide, dict_data=dictionary).compress(body)


def _unpacked(frames: Sequence[bytes], content: bytes = b"") -> bytes:
    """The last frame's content. Each is unpacked against the one before, and the first against `content`."""
    for frame in frames:
        content = ZstdDecompressor(_as_dictionary(content)).decompress(frame)
    return content


class Bodies:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._stored: set[int] = set()  # dictionaries that the file is known to have
        self._decompressor = lru_cache(_MOST_DICTIONARIES)(self._decompressor_for)

    def keep(self, digest: bytes, fetched_at: float, packed: Packed) -> int | None:
        row = digest, fetched_at, packed.frame, packed.base, self._keep_dictionary(packed), packed.masks
        return self._db.execute("INSERT INTO bodies VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid

    def _keep_dictionary(self, packed: Packed) -> int | None:
        if (dictionary := packed.dictionary) is None:
            return None
        if dictionary.id not in self._stored:
            self._db.execute(
                "INSERT OR IGNORE INTO dictionaries VALUES (?, ?)", (dictionary.id, dictionary.frame)
            )
            self._stored.add(dictionary.id)
        return dictionary.id

    def chain(self, body: int | None) -> Chain | None:
        """What the next version of a body may be packed against."""
        if body is None:
            return None
        frames, dictionary = self._frames(body)
        if dictionary is not None:
            frames.insert(0, self._dictionary(dictionary))
        is_short = len(frames) < _LONGEST_CHAIN and sum(map(len, frames)) <= _LARGEST_BASE
        return Chain(body, tuple(frames)) if is_short else None

    def content(self, body: int) -> bytes:
        (first, *later), dictionary = self._frames(body)
        return _unpacked(later, self._decompressor(dictionary).decompress(first))

    def about(self, body: int) -> tuple[float, Masks]:
        """When a body was first fetched, and the secrets that it repeats."""
        query = "SELECT fetched_at, masks FROM bodies WHERE id = ?"
        fetched_at, masks = self._row(query, body)
        return fetched_at, json.loads(_unpacked([masks])) if masks else {}

    def _frames(self, body: int) -> tuple[list[bytes], int | None]:
        """The frames of a body's chain, from the first copy on, and the id of that copy's dictionary."""
        frames: list[bytes] = []
        for _ in range(_LONGEST_CHAIN):
            frame, body, dictionary = self._row(
                "SELECT zstd, base, dictionary FROM bodies WHERE id = ?", body
            )
            frames.insert(0, frame)
            if body is None:
                return frames, dictionary
        raise ZstdError("a kept page has no first copy")

    def _dictionary(self, number: int) -> bytes:
        frame: bytes = self._row("SELECT zstd FROM dictionaries WHERE id = ?", number)[0]
        return frame

    def _decompressor_for(self, dictionary: int | None) -> ZstdDecompressor:
        frames = [] if dictionary is None else [self._dictionary(dictionary)]
        return ZstdDecompressor(_as_dictionary(_unpacked(frames)))

    def _row(self, query: str, key: int) -> Any:
        if (row := self._db.execute(query, (key,)).fetchone()) is None:
            raise ZstdError("a part of a kept page is missing")
        return row

    def drop_unused(self) -> None:
        """Drop what no visit needs. A body whose base goes is packed anew, as a first copy."""
        db, packer = self._db, Packer()
        used = "(SELECT body FROM visits WHERE body IS NOT NULL)"
        orphans = db.execute(
            f"SELECT body, host, step FROM visits JOIN bodies ON bodies.id = body WHERE base NOT IN {used}"
            " AND base IS NOT NULL GROUP BY body ORDER BY host, step, body"
        ).fetchall()
        for body, *kind in orphans:
            packed = packer.pack(self.content(body), tuple(kind))
            db.execute(
                "UPDATE bodies SET zstd = ?, base = NULL, dictionary = ? WHERE id = ?",
                (packed.frame, self._keep_dictionary(packed), body),
            )
        db.execute(f"DELETE FROM bodies WHERE id NOT IN {used}")
        needed = "(SELECT dictionary FROM bodies WHERE dictionary IS NOT NULL)"
        db.execute(f"DELETE FROM dictionaries WHERE id NOT IN {needed}")
        self._stored.clear()


def upgrade_bodies(db: sqlite3.Connection, *, in_place: bool) -> None:
    """Give format 1's table today's columns. A reader gets a temporary view in front of the old table."""
    if in_place:
        for column in _ADDED_COLUMNS:
            db.execute(f"ALTER TABLE bodies ADD COLUMN {column}")
        db.execute(f"CREATE TABLE {_DICTIONARIES}")
    else:
        nulls = ", ".join(f"NULL AS {column.split()[0]}" for column in _ADDED_COLUMNS)
        db.execute(f"CREATE TEMP VIEW bodies AS SELECT *, {nulls} FROM main.bodies")
