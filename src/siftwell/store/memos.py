"""The last reading of each request's reply, so that a page that has not changed is not parsed again."""

import os
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

import msgspec
import zstandard
from msgspec.structs import replace

import siftwell
from siftwell.steps.edges import Links, Way
from siftwell.steps.reading import Job, Reading, Shown
from siftwell.store.model import Visit, encode_blob
from siftwell.store.state import StateFile


class Memos:
    def __init__(self, state: StateFile, plan: str) -> None:
        """`plan` stands for all that a reading depends on besides its job."""
        self._db = state.db
        self._plan = blake2b(f"{plan} {_edition()}".encode(), digest_size=12)
        # Half of a small reading is the names of its fields.
        blank = encode_blob(Reading(links=[Links([], "", Way.LINK)], shown=Shown()))
        names = zstandard.ZstdCompressionDict(blank, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self._compress = zstandard.ZstdCompressor(level=1, dict_data=names).compress
        self._decompress = zstandard.ZstdDecompressor(names).decompress
        self._decode = msgspec.msgpack.Decoder(Reading).decode

    def keep(self, visit: Visit, job: Job, reading: Reading) -> None:
        with suppress(UnicodeError):  # half of a surrogate pair, which JSON can hold and msgpack cannot
            packed = self._compress(encode_blob(replace(reading, packed=None, result=None)))
            key = self._key(visit, job, reading.digest, reading.fetched_at, reading.result)
            self._db.execute("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", (visit.request, key, packed))

    def recall(self, visit: Visit, job: Job, result: bytes | None) -> Reading | None:
        """What reading the job's known body would give. A memo lacks its `result`, which a visit has kept."""
        key = self._key(visit, job, job.known_digest, job.known_since, result)
        query = "SELECT reading FROM memos WHERE request = ? AND key = ?"
        row = self._db.execute(query, (visit.request, key)).fetchone()
        return row and replace(self._decode(self._decompress(row[0])), result=result)

    def _key(
        self, visit: Visit, job: Job, digest: bytes | None, since: float | None, result: bytes | None
    ) -> bytes:
        key = self._plan.copy()
        asked = visit.step, visit.way, visit.context, visit.label, visit.position
        sent = job.content_type, job.link, job.refresh, job.status, job.total
        key.update(encode_blob((asked, sent, digest, since)))
        key.update(result or b"")
        return key.digest()


@cache
def _edition() -> float:
    """A number that changes with any of siftwell's files, so that a mended reader sees old pages too."""
    folders = (each for each in Path(siftwell.__file__).parent.iterdir() if each.name != "__pycache__")
    return max(
        file.stat().st_mtime
        for each in folders
        if each.is_dir()
        for file in os.scandir(each)
        if file.is_file()
    )
