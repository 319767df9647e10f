"""Replies that were fetched to make a recipe, kept so that its crawl need not ask for them again."""

from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply

_RequestKey = tuple[str, str, bytes | None, str | None, bool]
_LASTING_ERRORS = (404, 410)  # as for a site with no robots.txt


class EarlyReplies:
    def __init__(self) -> None:
        self._replies: dict[_RequestKey, Reply] = {}

    def keeping(self, fetcher: Fetcher) -> Fetcher:
        """A fetcher that keeps each reply, and gives it again as often as it is asked for."""
        return _EarlyFetcher(fetcher, self._replies, keeps=True)

    def spending(self, fetcher: Fetcher) -> Fetcher:
        """A fetcher that gives each kept reply once, so that a retry does reach the site."""
        return _EarlyFetcher(fetcher, self._replies, keeps=False)

    def link_header(self, url: str | None) -> str | None:
        return next((reply.link for key, reply in self._replies.items() if key[0] == url), None)


class _EarlyFetcher:
    def __init__(self, fetcher: Fetcher, replies: dict[_RequestKey, Reply], *, keeps: bool) -> None:
        self._fetcher = fetcher
        self._replies = replies
        self._keeps = keeps

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        key = (request.url, request.method, request.body, request.headers.get("Cookie"), request.render)
        if key in self._replies:
            return self._replies[key] if self._keeps else self._replies.pop(key)
        reply = await self._fetcher.fetch(request)
        if (
            self._keeps
            and isinstance(reply, Reply)
            and (reply.status < 400 or reply.status in _LASTING_ERRORS)
        ):
            self._replies[key] = reply
        return reply

    async def close(self) -> None:
        await self._fetcher.close()
