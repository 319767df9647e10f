"""What can go wrong, split by who has to act on it."""

from enum import StrEnum
from importlib import import_module
from types import ModuleType

UNTRUSTED = 3  # the exit status of a job that ran, but whose result is not to be trusted


class SiftwellError(Exception):
    """The job could not be done. The message says what, where and what to do."""

    exit_status = 1


class UsageError(SiftwellError, ValueError):
    """The call or the command line is wrong."""

    exit_status = 2


class RecipeError(UsageError):
    """The recipe or Record class is wrong."""


class UnknownTypeError(RecipeError):
    """A field's type is not built in, nor close to a known name, so it may be one of the user's own."""


class StateError(SiftwellError):
    """The state file is locked, foreign, damaged, too new or cannot be written."""


class OutputError(SiftwellError):
    """The rows cannot be written where they were asked for."""


class Reason(StrEnum):
    """Why an item did not become a record."""

    MISSING_ELEMENT = "missing_element"
    MISSING_ATTRIBUTE = "missing_attribute"
    EMPTY = "empty"
    NO_MATCH = "no_match"
    INVALID = "invalid"
    AMBIGUOUS = "ambiguous"
    OUT_OF_RANGE = "out_of_range"
    DUPLICATE = "duplicate"
    DETAIL_FAILED = "detail_failed"
    DOWNLOAD_FAILED = "download_failed"
    SKIPPED = "skipped"
    ERROR = "error"


class InvalidValue(ValueError):
    """Text that cannot be read for certain as the type asked for."""

    def __init__(self, detail: str, reason: Reason = Reason.INVALID) -> None:
        super().__init__(detail)
        self.detail = detail
        self.reason = reason


class Reject(InvalidValue):
    """Raise this from your own code to turn the item at hand into a rejection."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f'this needs {module}, from the "{extra}" extra. '
            f'In your copy of siftwell run: pip install ".[{extra}]"'
        ) from error
