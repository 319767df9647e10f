"""Fixtures on disk: a page's own bytes, and beside them a JSON file of what it should give."""

import hashlib
import os
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from siftwell.errors import SiftwellError
from siftwell.export.cells import json_value
from siftwell.export.files import StrPath, blaming, write_whole
from siftwell.extraction.results import SavedPage
from siftwell.ordering import natural_key

FORMAT_VERSION = 1
ENDING = ".expected.json"
_GIT_ATTRIBUTES = "# The pages must keep their bytes, whatever the system's line endings.\n*.page.* -text\n"

# One item: its number, and its `record`, or why it was `rejected`.
Item = dict[str, Any]


class Expected(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What a recipe gives on one page."""

    sets: dict[str, list[Item]] = {}
    details: dict[str, list[Item]] = {}  # for the record sets whose detail page this is
    broken: dict[str, bool] = {}
    links: list[str] = []  # what `follow` matches, as written


class Fixture(Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT_VERSION
    page: str  # the name of the file beside this one
    sha256: str
    url: str | None
    content_type: str | None
    fetched_at: datetime | None
    parser: str
    detail_of: list[str] = []
    detail_only: bool = False
    expected: Expected


class _Versioned(Struct):
    format: int


def is_fixture_folder(path: StrPath) -> bool:
    return bool(fixture_paths(path))


def read_fixture_pages(folder: StrPath) -> Iterator[SavedPage]:
    for path in fixture_paths(folder):
        yield read_fixture(path)[1]


def fixture_paths(folder: StrPath) -> list[Path]:
    """The JSON files of the fixtures in a folder and those below it, in natural order."""
    paths = (
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name.endswith(ENDING) and not name.startswith(".")
    )
    return sorted(paths, key=lambda path: natural_key(path.as_posix()))


def pages_without_fixture(folder: StrPath) -> list[Path]:
    """Saved pages whose JSON file is lost, and which nothing would test."""
    pages = Path(folder).rglob("[!.]*.page.*")
    return sorted(
        page for page in pages if not page.with_name(page.name.rpartition(".page.")[0] + ENDING).exists()
    )


def read_fixture(path: Path) -> tuple[Fixture, SavedPage]:
    try:
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > FORMAT_VERSION:
            raise SiftwellError(
                f"{path} was written by a newer siftwell (format {version}; this one reads "
                f"{FORMAT_VERSION}). Upgrade siftwell."
            )
        fixture = msgspec.json.Decoder(Fixture, float_hook=Decimal).decode(text)
        page = path.with_name(fixture.page)  # refuses a name that leads out of the folder
        body = _as_saved(page.read_bytes(), fixture.sha256)
    except OSError as error:
        raise SiftwellError(f"cannot read the fixture {error.filename}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SiftwellError(
            f"{path} is not a sound fixture ({error}). Restore it, or take the snapshot again."
        ) from None
    source = fixture.url or str(page)
    return fixture, SavedPage(source, body, fixture.url, fixture.content_type, fixture.fetched_at)


def _as_saved(body: bytes, sha256: str) -> bytes:
    """Undo a checkout's change of line endings. A page that was edited is taken as it stands."""
    unix = body.replace(b"\r\n", b"\n")
    spellings = (body, unix, unix.replace(b"\n", b"\r\n"))
    return next((each for each in spellings if digest_of(each) == sha256), body)


def digest_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


def name_for(source: str, identity: str) -> str:
    """A name that every file system takes, and that the same page gets again."""
    tail = source.split("/", 3)[-1] if "://" in source else Path(source).name
    words = re.findall(r"[a-z0-9]+", re.sub(r"\.x?html?$", "", tail.lower()))
    return f"{'-'.join(words)[-60:].strip('-') or 'start'}-{digest_of(identity.encode())[:8]}"


def write_fixture(path: Path, fixture: Fixture, body: bytes | None = None) -> None:
    """With no `body`, the page is left as it is."""
    if body is not None:
        with blaming(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            _keep_git_off_pages(path.with_name(".gitattributes"))
        write_whole(path.with_name(fixture.page), body)
    write_whole(path, msgspec.json.format(msgspec.json.encode(json_value(fixture))) + b"\n")


def _keep_git_off_pages(attributes: Path) -> None:
    held = attributes.read_bytes() if attributes.exists() else b""
    if b"*.page.* -text" not in held:
        write_whole(attributes, held + (b"\n" if held else b"") + _GIT_ATTRIBUTES.encode())
