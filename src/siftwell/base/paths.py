"""A path as a caller may give it."""

from os import PathLike

StrPath = str | PathLike[str]
