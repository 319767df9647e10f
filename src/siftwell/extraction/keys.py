"""Remembers which keys a record set's records have taken, so that duplicates can be found.

The first keys are held whole. Later ones are held as two 64-bit hashes, in about 30 bytes each.
"""

import struct
from collections import defaultdict
from decimal import Decimal
from operator import itemgetter
from typing import Any

from siftwell.base.columns import Row, Table

_HELD_WHOLE = 50_000  # any further keys are packed
_BUCKETS = 1 << 14
_FINGERPRINT = struct.Struct("qq")
_DIGEST = struct.Struct("q")


class Keys:
    """The keys that records hold, each with a hash of its record to tell repeats from conflicts."""

    def __init__(self, table: Table) -> None:
        names = [column.name for column in table.columns]
        self.table, self.names = table, table.key
        self.key_of = itemgetter(*map(names.index, table.key))
        self._absent = None if len(table.key) == 1 else (None,) * len(table.key)
        self._whole: dict[Any, int] = {}
        self._packed: defaultdict[int, bytearray] = defaultdict(bytearray)

    def claim(self, rows: list[Row]) -> dict[int, bool]:
        """Reserve the rows' keys. For each row whose key was taken, say whether it is an exact repeat."""
        taken = {}
        whole = self._whole
        for index, row in enumerate(rows):
            key = self.key_of(row)
            if key == self._absent:  # as in SQL, null keys never clash
                continue
            try:
                # Python hashes -1 as it does -2, so floor -1 would pass for a repeat of floor -2.
                digest = hash(row) ^ row.count(-1)
            except TypeError:  # a list among the values
                digest = hash(repr(row))
                key = _hashable(key)
            if key in whole:
                taken[index] = whole[key] == digest
            elif len(whole) < _HELD_WHOLE:
                whole[key] = digest
            elif (earlier := self._claim_packed(key, digest)) is not None:
                taken[index] = earlier == digest
        return taken

    def _claim_packed(self, key: Any, digest: int) -> int | None:
        """Reserve a key by its hashes. If the key was taken, give the digest of the record that has it."""
        first = hash(key)
        fingerprint = _FINGERPRINT.pack(first, hash(_spelling(key)))
        bucket = self._packed[first % _BUCKETS]
        if (at := bucket.find(fingerprint)) >= 0:
            earlier: int = _DIGEST.unpack_from(bucket, at + _FINGERPRINT.size)[0]
            return earlier
        bucket += fingerprint + _DIGEST.pack(digest)
        return None


def _spelling(key: Any) -> str:
    """A text for a key's second hash, the same for equal keys. Python's own hashes of numbers collide."""
    if type(key) is str:
        return key + " "
    if type(key) is tuple:
        return "\0".join(map(_spelling, key))
    return repr(key.as_integer_ratio()) if isinstance(key, int | Decimal) else ""


def _hashable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return repr(value) if isinstance(value, dict | set) else value
