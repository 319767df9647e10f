"""How soon a host may be asked again. Time and chance are arguments, so tests need not sleep."""

import math
from collections.abc import Callable
from datetime import UTC

JITTER = 0.25
SLOW_SECONDS = 0.5
MAX_WAIT = 600.0  # a longer Retry-After or Crawl-delay ends the host's part in this call


class Pace:
    """One host's turn-taking."""

    def __init__(self, delay: float, concurrency: int, *, from_reply: bool = False) -> None:
        """With `from_reply`, gaps count from the last reply: for senders whose timing we cannot know."""
        self._delay = delay
        self._concurrency = concurrency
        self._from_reply = from_reply
        self._in_flight = 0
        self._last = -math.inf
        self._jitter = 1.0
        self._penalty = 0.0
        self._latency = 0.0
        self._usual_latency = math.inf
        self.paused_until = -math.inf
        self.crawl_delay = 0.0
        self.errors_in_a_row = 0
        self.impostors_in_a_row = 0
        self.refusal: str | None = None  # why the host will not be asked again in this call
        self.watchers: list[Callable[[], None]] = []  # told when a request ends, as another's turn may come

    def slow_to(self, other: "Pace") -> None:
        self._delay = max(self._delay, other._delay)
        self._concurrency = min(self._concurrency, other._concurrency)
        self._from_reply |= other._from_reply

    @property
    def gap(self) -> float:
        slowed = self._latency > SLOW_SECONDS and self._latency > 3 * self._usual_latency
        return max(self._delay * self._jitter, self.crawl_delay, self._penalty, self._latency * slowed)

    def ready_at(self) -> float:
        """When the next request may go. That is infinity while a reply must come first."""
        gap = self.gap
        alone = self.crawl_delay or (self._from_reply and gap)
        if self._in_flight >= (1 if alone else self._concurrency):
            return math.inf
        return max(self._last + gap, self.paused_until)

    def begin(self, now: float, chance: float) -> None:
        """Note that a request goes out. `chance`, uniform in [0, 1), sets the next gap's jitter."""
        self._in_flight += 1
        self._last = now
        self._jitter = 1 + JITTER * (2 * chance - 1)

    def end(self, now: float) -> None:
        self._in_flight -= 1
        # Counted from the request, the gap that the server sees could fall short of a Crawl-delay.
        if self._from_reply or self.crawl_delay:
            self._last = now
        for tell in self.watchers:
            tell()

    def require(self, crawl_delay: float, now: float) -> None:
        self.crawl_delay = max(self.crawl_delay, crawl_delay)
        if crawl_delay:
            self._last = now

    def answered(self, seconds: float) -> None:
        self.errors_in_a_row = 0
        self._penalty = self._penalty / 2 if self._penalty > 0.02 else 0.0
        self._latency = 0.7 * self._latency + 0.3 * seconds if self._latency else seconds
        # The usual latency creeps up, so that a host that has simply become slower is not held back for ever.
        self._usual_latency = min(self._latency, self._usual_latency * 1.05)

    def erred(self, *, overloaded: bool) -> None:
        """Double the gap. A page's own error (500) says less about the host than a 429 or a timeout."""
        self.errors_in_a_row += 1
        least, most = (0.1, 1.0) if overloaded else (0.01, 0.1)
        doubled = max(2 * self._penalty, 2 * self._delay, least)
        self._penalty = max(self._penalty, min(doubled, max(most, self._delay * (16 if overloaded else 4))))

    def turned_away(self) -> None:
        """Slow down for a block page as for a 429, though its status passed for a good answer."""
        self.impostors_in_a_row += 1
        doubled = max(2 * self._delay, 0.05) * 2 ** min(self.impostors_in_a_row - 1, 3)
        self._penalty = max(self._penalty, min(doubled, max(0.2, 16 * self._delay)))

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)


def retry_wait(attempts: int, chance: float) -> float:
    return float(min(0.25 * 2 ** min(attempts - 1, 7), 30.0) * (1 + chance / 2))


def retry_after_seconds(header: str | None, now: float) -> float:
    """Read Retry-After as seconds or as a date; 0 where there is none that can be read."""
    text = (header or "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return min(float(text), 1e9)
    from email.utils import parsedate_to_datetime  # few hosts ever need it

    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now)
