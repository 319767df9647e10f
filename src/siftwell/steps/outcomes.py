"""The life of a visit, as one table.

A visit is pending until a cause ends it. The cause settles its outcome, and whether it is asked for again:

    pending ─── a cause ──▶ ended ── at the end of the run, or by --retry-failed ──▶ pending
       ▲           │
       └─ at once ─┘   while it has attempts left

No visit gets more than one further round at the end of a run. Policy reads the cause. The note that is stored
beside it is only for people.
"""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple


class Outcome(StrEnum):
    FETCHED = auto()
    REDIRECTED = auto()
    SKIPPED = auto()
    GONE = auto()
    FAILED = auto()


class Cause(StrEnum):
    READ = auto()
    EMPTY_PAGE = auto()
    REPEATED_PAGE = auto()
    SPLIT = auto()  # its range holds more than its listing can show, so the halves stand in for it
    MOVED = auto()
    TURNED_AWAY = auto()  # a redirect that a cookie or a session may have avoided
    MOVED_OUT_OF_SCOPE = auto()
    TURNED_OUT_OF_SCOPE = auto()
    OUT_OF_SCOPE = auto()
    DENIED = auto()
    FORBIDDEN_BY_ROBOTS = auto()
    NOT_A_PAGE = auto()
    URL_TOO_LONG = auto()
    SIGN_OUT_LINK = auto()
    LOGIN_PAGE = auto()
    SET_ASIDE = auto()
    PAST_THE_END = auto()
    REPLACED = auto()  # by a request with a newer token
    UNLISTED = auto()  # its listing was walked again, and has not led to it since
    NOT_FOUND = auto()
    REMOVED = auto()  # the site answers with its home page, or with the page that it shows for what is gone
    IMPOSTOR = auto()  # a block page, a consent page or the like, sent as if it were the page
    UNAVAILABLE = auto()  # a timeout, a lost connection, a 429 or a 5xx
    REFUSED = auto()  # any other error of the request itself
    ROBOTS_UNREADABLE = auto()
    ERROR_PAGE = auto()  # it matches `fail_if`
    UNREADABLE = auto()
    BAD_REDIRECT = auto()
    LOCKED_OUT = auto()


class Round(IntEnum):
    FIRST = 0
    ONE_ATTEMPT = 1  # a second round, for what has used up its retries
    ALL_ATTEMPTS = 2  # a second round, for what was never properly tried


class Rule(NamedTuple):
    outcome: Outcome
    at_once: bool = False  # tried again after a short wait, up to `retries` times
    at_end: Round | None = None
    needs_cookies: bool = False  # its second round is only of use once the crawl has a cookie
    is_shared: bool = False  # it would end any visit of the same request, so those are not asked for


LIFE = {
    Cause.READ: Rule(Outcome.FETCHED),
    Cause.EMPTY_PAGE: Rule(Outcome.FETCHED),
    Cause.REPEATED_PAGE: Rule(Outcome.FETCHED),
    Cause.SPLIT: Rule(Outcome.FETCHED),
    Cause.MOVED: Rule(Outcome.REDIRECTED),
    Cause.TURNED_AWAY: Rule(Outcome.REDIRECTED, at_end=Round.ALL_ATTEMPTS, needs_cookies=True),
    Cause.MOVED_OUT_OF_SCOPE: Rule(Outcome.SKIPPED),
    Cause.TURNED_OUT_OF_SCOPE: Rule(Outcome.SKIPPED, at_end=Round.ALL_ATTEMPTS, needs_cookies=True),
    Cause.OUT_OF_SCOPE: Rule(Outcome.SKIPPED),
    Cause.DENIED: Rule(Outcome.SKIPPED),
    Cause.FORBIDDEN_BY_ROBOTS: Rule(Outcome.SKIPPED),
    Cause.NOT_A_PAGE: Rule(Outcome.SKIPPED),
    Cause.URL_TOO_LONG: Rule(Outcome.SKIPPED),
    Cause.SIGN_OUT_LINK: Rule(Outcome.SKIPPED),
    Cause.LOGIN_PAGE: Rule(Outcome.SKIPPED),
    Cause.SET_ASIDE: Rule(Outcome.SKIPPED),
    Cause.PAST_THE_END: Rule(Outcome.SKIPPED),
    Cause.REPLACED: Rule(Outcome.SKIPPED),
    Cause.UNLISTED: Rule(Outcome.SKIPPED),
    Cause.NOT_FOUND: Rule(Outcome.GONE, is_shared=True),
    Cause.REMOVED: Rule(Outcome.GONE),
    Cause.IMPOSTOR: Rule(Outcome.FAILED, at_once=True, at_end=Round.ONE_ATTEMPT),
    Cause.UNAVAILABLE: Rule(Outcome.FAILED, at_once=True, at_end=Round.ONE_ATTEMPT, is_shared=True),
    Cause.REFUSED: Rule(Outcome.FAILED, is_shared=True),
    Cause.ROBOTS_UNREADABLE: Rule(Outcome.FAILED, at_end=Round.ALL_ATTEMPTS),
    Cause.ERROR_PAGE: Rule(Outcome.FAILED, at_once=True, at_end=Round.ONE_ATTEMPT, is_shared=True),
    Cause.UNREADABLE: Rule(Outcome.FAILED, at_end=Round.ONE_ATTEMPT),
    Cause.BAD_REDIRECT: Rule(Outcome.FAILED),
    Cause.LOCKED_OUT: Rule(Outcome.FAILED, is_shared=True),
}


class Fault(NamedTuple):
    """Why a visit ends with no rows."""

    cause: Cause
    note: str
