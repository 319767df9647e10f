"""The natural sort order of URLs and file names, which keeps the order of rows independent of timing."""

import re
from functools import lru_cache

_split_at_numbers = re.compile(r"([0-9]+)").split


def natural_key(text: str) -> str:
    """A string that sorts page-2 before page-10, in Python and in SQLite alike."""
    folder, slash, name = text.rpartition("/")
    return _folder_key(folder) + slash + _key(name)


def _key(text: str) -> str:
    parts = _split_at_numbers(text)
    for position in range(1, len(parts), 2):
        digits = parts[position].lstrip("0")
        parts[position] = f"0{chr(48 + min(len(digits), 5000))}{digits}"
    return "".join(parts)


_folder_key = lru_cache(maxsize=256)(_key)
