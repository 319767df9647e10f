"""The order of pages, which never depends on timing."""

import re

_NUMBER = re.compile(r"0*([0-9]+)")


def natural_key(text: str) -> str:
    """A string that sorts page-2 before page-10, in Python and in SQLite alike."""
    return _NUMBER.sub(_length_first, text)


def _length_first(number: re.Match[str]) -> str:
    digits = number[1]
    return f"0{chr(48 + min(len(digits), 5000))}{digits}"
