"""Writes a reply's body to a file as it arrives, and gives a receipt in its place.

    files/.partial-1f0c/9a3e...        what has arrived so far, by a digest of the URL
    files/.partial-1f0c/9a3e....tag    the ETag or date of that version, so that only the rest is asked for
    files/price-list-2cf24dba5fb0a30e.pdf

A whole file is renamed into place. Its name is the server's, cut down to letters, digits and dashes, followed
by the start of its SHA-256. So a name is never a path, and a file never replaces one with other content.
"""

import asyncio
import gzip
import hashlib
import mimetypes
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote, urlsplit

import msgspec

from siftwell.base.compression import CODINGS, GZIP_MAGIC, decompress
from siftwell.document.formats import media_type_of
from siftwell.errors import InvalidValue, OutputError, Reason
from siftwell.extraction.results import RECEIPT_TYPE, Receipt
from siftwell.fetch.heads import Head
from siftwell.fetch.messages import CUT_SHORT, Failure, FileTarget, Reply

_MOST_UNPACKED = 256 * 1024 * 1024  # of a file that is compressed on the way, which is unpacked in memory
_PAGE_BYTES = 1024 * 1024
_STEM_BYTES = 100
_REST = re.compile(r"bytes ([0-9]{1,18})-[0-9]{1,18}/([0-9]{1,18})", re.I)
_ENDING = re.compile(r"(?:\.tar)?\.(?![0-9]+$)[a-z0-9]{1,8}$", re.I | re.A)
_OF_PROGRAMS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm", ".do")  # they name no file
_OF_PAGES = (".html", ".htm", ".xhtml")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?!svg|\?xml)")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", re.I)


class Download:
    """One attempt at a file."""

    def __init__(self, destination: FileTarget, limit: int) -> None:
        self._folder, self._url = destination.folder, destination.url
        self._limit = limit
        self._part = destination.partials / hashlib.sha256(self._url.encode()).hexdigest()[:32]
        self._tag = self._part.with_suffix(".tag")
        self._held = 0  # bytes that an earlier attempt left
        self._size = 0
        self._whole_size: int | None = None

    def headers(self) -> dict[str, str]:
        """The headers that ask for the rest of a partial file. If it has changed, all of it is sent."""
        try:
            tag, size = self._tag.read_text("ascii"), self._part.stat().st_size
        except (OSError, ValueError):
            return {}
        # One byte is asked for again, since a server refuses the empty range after a file that is whole.
        self._held = max(size - 1, 0) if tag else 0
        return {"Range": f"bytes={self._held}-", "If-Range": tag} if self._held else {}

    def begin(self, head: Head, reply: Reply) -> Failure | None:
        """Make ready for the body, unless the head shows that it is not the file."""
        if reply.status in (202, 204, 205):
            return Failure(f"HTTP {reply.status} came with no file", transient=reply.status == 202)
        self._head, self._whole_size = head, head.length
        if reply.status in (206, 416):
            rest = _REST.match(head.get(b"content-range") or "")
            is_same = not self._held or _version(reply) in ("", self.headers().get("If-Range"))
            if not rest or int(rest[1]) not in (0, self._held) or not is_same:
                return self._drop("it sent another part of the file than was asked for", transient=True)
            self._size, self._whole_size = int(rest[1]), int(rest[2])
        if (self._whole_size or 0) > self._limit:
            return self._too_large()
        with self._writing():
            if self._size:
                os.truncate(self._part, self._size)
            else:
                self._part.parent.mkdir(parents=True, exist_ok=True)
                self._part.write_bytes(b"")
                self._tag.write_text("" if head.codings else _version(reply), "ascii")
        return None

    def write(self, piece: bytes) -> Failure | None:
        """Append to the partial file, which stays for the next attempt if the connection is lost."""
        self._size += len(piece)
        if self._size > self._limit:
            return self._too_large()
        with self._writing(), self._part.open("ab") as file:
            file.write(piece)
        return None

    async def finish(self, reply: Reply) -> Reply | Failure:
        """The reply with a receipt for its body or, where a web page came in place of a file, with that."""
        if self._whole_size not in (None, self._size):
            return CUT_SHORT
        given, is_attached = _disposition(self._head)
        name = given or unquote(urlsplit(self._url).path.rpartition("/")[2])
        try:
            return await asyncio.to_thread(self._settle, reply, name, is_attached)
        except InvalidValue as error:
            return self._drop(error.detail, transient=error.reason is not Reason.OUT_OF_RANGE)

    def _settle(self, reply: Reply, name: str, is_attached: bool) -> Reply:
        """Unpack and hash the whole file, and rename it into place. It blocks, so it runs in a thread."""
        media = media_type_of(reply.content_type)
        stem, ending = safe_name(name, media)
        with self._writing():
            for coding in reversed(self._head.codings):
                self._unpack(coding, ending)
            with self._part.open("rb+") as file:
                head = file.read(_PAGE_BYTES)
                is_page = _HTML.match(head) or (media == "text/html" and _MARKUP.match(head))
                file.seek(0)
                digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
                os.fsync(file.fileno())  # the state file is about to say that it is there
            self._tag.unlink(missing_ok=True)
            if is_page and not (is_attached or name.lower().endswith(_OF_PAGES)):
                self._part.unlink()
                return msgspec.structs.replace(reply, status=200, content_type="text/html", body=head)
            receipt = Receipt(f"{stem}-{digest[:16]}{ending}", digest, size)
            self._part.replace(self._folder / receipt.path)
        body = msgspec.json.encode(receipt)
        return msgspec.structs.replace(reply, status=200, content_type=RECEIPT_TYPE, body=body)

    def _unpack(self, coding: str, ending: str) -> None:
        """Undo a content coding. A `.gz` file stays packed, though some servers call that a coding too."""
        if coding not in CODINGS or not (size := self._part.stat().st_size):
            return
        is_archive = "gzip" in coding and ending.endswith("gz")
        if size > _MOST_UNPACKED and not is_archive:
            raise InvalidValue(
                "it was compressed on the way, and is too large to unpack", Reason.OUT_OF_RANGE
            )
        if is_archive:
            with gzip.open(self._part) as inner, suppress(OSError, EOFError, zlib.error):
                is_archive = inner.read(2) != GZIP_MAGIC
        if not is_archive:
            limit = min(self._limit, _MOST_UNPACKED)
            self._part.write_bytes(decompress(self._part.read_bytes(), coding, limit))

    def _too_large(self) -> Failure:
        return self._drop(f"the file is larger than max_file ({self._limit:,} bytes)", transient=False)

    def _drop(self, why: str, *, transient: bool) -> Failure:
        with self._writing():
            self._tag.unlink(missing_ok=True)
            self._part.unlink(missing_ok=True)
        return Failure(why, transient)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Turn an OSError into one that stops the run, so that a full disk is no lost connection."""
        try:
            yield
        except OSError as error:
            raise OutputError(f"cannot write a file into {self._folder}: {error.strerror}") from None


def _disposition(head: Head) -> tuple[str, bool]:
    """The name that the server gives the file, and whether it is one to save rather than to show."""
    message = Message()
    message["Content-Disposition"] = b"".join(head.all(b"content-disposition")[:1]).decode(errors="replace")
    names = [value for key, value in message.get_params([], "Content-Disposition") if key == "filename"]
    # `filename*`, which states its encoding and comes as a tuple, goes before a plain `filename`.
    name = max(names, key=lambda value: isinstance(value, tuple), default="")
    return collapse_rfc2231_value(name), message.get_content_disposition() == "attachment"


def _version(reply: Reply) -> str:
    """The file's version for If-Range. A weak ETag will not do, as it does not promise the same bytes."""
    is_strong = reply.etag and not reply.etag.startswith("W/")
    return (reply.etag if is_strong else reply.last_modified) or ""


def safe_name(name: str, media_type: str) -> tuple[str, str]:
    """A stem and an ending that every file system takes as one plain name."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1].strip())
    ending = ""
    if found := _ENDING.search(name):
        name, ending = name[: found.start()], found[0].lower()
    if not ending or ending in _OF_PROGRAMS:
        ending = mimetypes.guess_extension(media_type) or ""
    kept = "".join(one if one == "_" or unicodedata.category(one)[0] in "LMN" else " " for one in name)
    return "-".join(kept.split()).encode()[:_STEM_BYTES].decode(errors="ignore") or "file", ending
