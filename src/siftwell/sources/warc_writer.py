"""Writes a run's replies as a WARC archive, with secrets masked."""

import io
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from string import punctuation
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeaders

from siftwell import __version__
from siftwell.base.masks import Masks, masked, masked_body
from siftwell.base.urls import without_credentials
from siftwell.extraction.results import RECEIPT_TYPE
from siftwell.sources.saved import USE_HEADER
from siftwell.sources.uses import use_of
from siftwell.steps.outcomes import Outcome
from siftwell.store.stored_run import StoredRun

_GZIP_LEVEL = 4  # warcio has only 9, which takes over three times as long to save 5 to 8%
_MASKS_CARRIED = 256


class Archived(NamedTuple):
    """One reply, as it goes into an archive."""

    url: str
    status: int
    content_type: str | None
    body: bytes | None  # decompressed
    fetched_at: datetime
    location: str | None = None
    use: str = ""


def replies_of(stored: StoredRun) -> Iterator[Archived]:
    """A run's replies, each with what it was fetched for, so that the archive gives the run's rows."""
    began = datetime.fromtimestamp(stored.run.started_at, UTC)
    # A request that an item made is kept even if it gave no page, since that decides the item's fate.
    kept = "page.outcome IN ('fetched', 'redirected') OR page.outcome NOT NULL AND page.step LIKE '%:%'"
    masks: dict[str, str] = {}  # a visit's context may carry a secret that an earlier page showed
    for visit in stored.visits(f"({kept}) AND (page.step != '' OR {stored.own_pages})"):
        body: bytes | None = None
        own: Masks = {}
        if visit.body is not None:
            body, fetched_at, own = stored.state.body_and_masks(visit.body)
            masks |= own if len(masks) < _MASKS_CARRIED else {}
        visit.link = visit.link and masked(visit.link, own)
        visit.context = masked(visit.context, masks)
        status, use = visit.status or 599, use_of(visit)
        if visit.outcome is Outcome.REDIRECTED:
            yield Archived(
                visit.url, status if status >= 300 else 303, None, None, began, visit.location, use
            )
        elif visit.outcome is not Outcome.FETCHED:
            yield Archived(visit.url, status if status >= 400 else 599, None, None, began, use=use)
        elif body is not None:
            moment = datetime.fromtimestamp(fetched_at, UTC) if fetched_at else began
            yield Archived(visit.url, status, visit.content_type, masked_body(body, own), moment, use=use)


def write_warc(stream: BinaryIO, replies: Iterable[Archived]) -> None:
    """Write a response record for each reply. Only its type, length and location are kept as headers."""
    from warcio.warcwriter import WARCWriter

    written = io.BytesIO()
    writer = WARCWriter(written, gzip=False, warc_version="1.1")

    def write(record: object) -> None:
        writer.write_record(record)
        stream.write(zlib.compress(written.getvalue(), _GZIP_LEVEL, wbits=16 + zlib.MAX_WBITS))
        written.seek(0)
        written.truncate()

    about = {"software": f"siftwell {__version__}", "format": "WARC File Format 1.1"}
    write(writer.create_warcinfo_record("", about))
    for reply in replies:
        body = reply.body or b""
        location = reply.location and without_credentials(reply.location)
        given = {"Content-Type": reply.content_type, "Location": location, "Content-Length": str(len(body))}
        headers = [(name, _one_line(value)) for name, value in given.items() if value]
        moment = reply.fetched_at.astimezone(UTC) if reply.fetched_at.tzinfo else reply.fetched_at
        about = {"WARC-Date": f"{moment.replace(tzinfo=None).isoformat()}Z"}
        if reply.use:
            about[USE_HEADER] = reply.use
        is_receipt = reply.content_type == RECEIPT_TYPE  # as metadata, no tool takes it for the file
        head = StatusAndHeaders(_status_line(reply.status), headers, protocol="HTTP/1.1")
        record = writer.create_warc_record(
            _one_line(without_credentials(reply.url)).replace(" ", "%20"),
            "metadata" if is_receipt else "response",
            payload=io.BytesIO(body),
            length=len(body),
            http_headers=None if is_receipt else head,
            warc_content_type=RECEIPT_TYPE if is_receipt else "",
            warc_headers_dict=about,
        )
        write(record)


def _one_line(value: str) -> str:
    return quote(value, safe=f"{punctuation} ", errors="replace")


def _status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"{status} Unknown"
