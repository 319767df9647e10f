"""What one origin's robots.txt allows, by RFC 9309."""

from protego import Protego

AGENT = "siftwell"
MAX_BYTES = 512 * 1024
MAX_REDIRECTS = 5


class Robots:
    def __init__(self, body: bytes = b"", *, agent: str = AGENT, unreachable: str | None = None) -> None:
        """`unreachable` says why there is no answer, which forbids everything."""
        if len(body) > MAX_BYTES:
            body = body[: body.rfind(b"\n", 0, MAX_BYTES) + 1]
        self._rules = Protego.parse(body.decode("utf-8-sig", "replace"))
        self._agent = agent
        self._has_rules = bool(body)
        self.unreachable = unreachable
        self.crawl_delay = self._rules.crawl_delay(agent) or 0.0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return not self._has_rules or self._rules.can_fetch(url, self._agent)
