"""What the engine asks of a session."""

from collections.abc import Callable

from siftwell.crawl.attempt import Attempt
from siftwell.steps.outcomes import Fault


class Session:
    """The session with a site that needs no signing in. `SignIn` overrides it."""

    async def when_quiet(self, has_work: Callable[[], bool]) -> None:
        """Called while no visit is under way. It may make visits pending again."""

    def admits(self, under_way: int) -> bool:
        """Whether another visit may start."""
        return True

    def refusal(self, url: str) -> Fault | None:
        return None

    def has_lapsed(self, attempt: Attempt) -> bool:
        return False

    def after(self, attempt: Attempt) -> Fault | None:
        """Called for each attempt. One that has lapsed is made again, unless this gives up on it."""
        return None

    def suspect(self, attempt: Attempt) -> bool:
        """Whether a page that is unlike its peers is to be asked for again, after a new sign-in."""
        return False
