"""What one origin's robots.txt allows, by RFC 9309."""

import re

from protego import Protego

AGENT = "siftwell"
MAX_BYTES = 512 * 1024
_TOKEN = r"[A-Za-z_-]+"
_AGENT_LINE = re.compile(rf"(?<![^\r\n])[ \t]*user[- ]?agent[ \t]*:[ \t]*({_TOKEN})[^\r\n]*", re.I)
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")


class Robots:
    def __init__(self, body: bytes = b"", *, user_agent: str = "", unreachable: str | None = None) -> None:
        """Rules for a recipe's own `user_agent` hold too. `unreachable` says why there was no answer."""
        if len(body) > MAX_BYTES:
            body = body[: body.rfind(b"\n", 0, MAX_BYTES) + 1]
        ours = {AGENT, *re.findall(f"^{_TOKEN}", user_agent.lower())}
        # The RFC compares whole product tokens; protego would take "sift" for us, and not "siftwell/1.0".
        text = _AGENT_LINE.sub(
            lambda line: f"user-agent: {AGENT if line[1].lower() in ours else 'other'}",
            _BYTE_ORDER_MARK.sub(b"", body).decode(errors="replace"),
        )
        self._rules = Protego.parse(text)
        self._has_rules = bool(text)
        self.unreachable = unreachable
        self.crawl_delay = self._rules.crawl_delay(AGENT) or 0.0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return not self._has_rules or self._rules.can_fetch(url, AGENT)
