"""Lists the files in a folder that may be pages, in natural order, without a saved page's assets."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from siftwell.base.ordering import natural_key
from siftwell.sources.saved import Unreadable

PAGE_NAME = re.compile(r"\.(html?|xhtml|shtml|mht(ml)?|w?arc|wacz)(\.gz|\.zst|\.bz2|\.xz)?$", re.IGNORECASE)
# Files with these endings may open with markup, or are copies of a page that is beside them.
# Excel's lock files start with "~$".
_NEVER_A_PAGE = re.compile(r"(\.(svg|md|rst|js|vue|css|bak|orig|tmp|part|crdownload)|~)$|^~\$", re.IGNORECASE)
_ASSET_FOLDER = re.compile(r"(.+)(_files|_fichiers|_archivos|_pliki|_failai|-Dateien|\.files)")


def walk(folder: str) -> Iterator[os.DirEntry[str] | Unreadable]:
    """The files below a folder, depth first. A folder is entered once, however many links lead to it."""
    entered: set[tuple[int, int] | str] = set()
    waiting: list[str | os.DirEntry[str]] = [folder]
    while waiting:
        entry = waiting.pop()
        try:
            if isinstance(entry, str) or entry.is_dir():
                found = os.stat(entry)  # noqa: PTH116
                # Some network drives number no file.
                identity = (found.st_dev, found.st_ino) if found.st_ino else os.path.realpath(entry)
                if identity not in entered:
                    entered.add(identity)
                    waiting.extend(reversed(_listing(os.fspath(entry))))
            elif entry.is_file() or (PAGE_NAME.search(entry.name) and not Path(entry).exists()):
                yield entry
        except OSError as error:
            yield Unreadable(source_name(os.fspath(entry)), f"cannot be read: {error.strerror}")


def _listing(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as scanned:
        entries = {entry.name: entry for entry in scanned}

    def is_asset(name: str) -> bool:
        # A browser saves a page's frames and adverts in a folder named after it.
        if owner := _ASSET_FOLDER.fullmatch(name):
            return f"{owner[1]}.html" in entries or f"{owner[1]}.htm" in entries
        return (
            name.startswith(".")
            or name == "__MACOSX"
            or bool(_NEVER_A_PAGE.search(name) and entries[name].is_file())
        )

    names = sorted(
        (name for name in entries if not is_asset(name)), key=lambda name: (natural_key(name), name)
    )
    return [entries[name] for name in names]


def source_name(path: str) -> str:
    """A name that outputs can hold, even where the file system's is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
