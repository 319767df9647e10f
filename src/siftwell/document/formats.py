"""The kinds of reply."""

from enum import StrEnum


class Format(StrEnum):
    HTML = "html"
    JSON = "json"
    UNKNOWN = "unknown"  # blank, or bytes of no known kind

    @property
    def ending(self) -> str:
        """For the name of a file that holds such a reply."""
        return "json" if self is Format.JSON else "html"
