"""What the crawls of one process have in common, so that a host sees them as one visitor."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable

from siftwell.crawl.politeness.pacing import Pace
from siftwell.fetch.messages import Failure, Reply

_REFUSALS = (401, 403, 406)  # they may be meant for one crawl's headers alone


class Commons:
    def __init__(self) -> None:
        self._paces: dict[str, Pace] = {}
        self._robots: dict[Hashable, tuple[float, Reply | Failure]] = {}
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def pace(self, host: str, wanted: Pace) -> Pace:
        """A host's one pace, which is the slowest that any crawl wants."""
        pace = self._paces.setdefault(host, wanted)
        pace.slow_to(wanted)
        return pace

    async def robots_reply(
        self, key: Hashable, after: float, fetch: Callable[[], Awaitable[Reply | Failure]]
    ) -> Reply | Failure:
        """The reply that some crawl got later than `after`, or else a new one."""
        async with self._locks[key]:
            if key not in self._robots or self._robots[key][0] <= after:
                reply = await fetch()
                if isinstance(reply, Reply) and reply.status in _REFUSALS:
                    return reply
                self._robots[key] = time.monotonic(), reply
            return self._robots[key][1]
