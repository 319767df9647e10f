"""Of the JSON replies that a page fetched as it was built, the one that holds the items which it shows."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from msgspec.structs import replace

from siftwell.document import tidy
from siftwell.errors import InvalidValue
from siftwell.inference.embedded import json_sources, leaves
from siftwell.inference.paging import is_counter
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import mean, ranked
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.crawl_plan import Crawl, Paginate, Post

_SECRET_NAME = re.compile(
    r"token|auth(?!or\b)|csrf|xsrf|sess|secret|passw|api.?key|^key$|^sid$|sig(?:nature)?$|nonce|jwt", re.I
)
_SECRET_VALUE = re.compile(r"(?=[\w+/=.-]*[0-9])(?=[\w+/=.-]*[A-Za-z])(?:[A-Za-z0-9+=]{20}|[0-9a-f-]{32})")
_MOSTLY = 0.6
_COMPARED = 20
_TELLING = 4  # characters


class ApiCall(NamedTuple):
    url: str
    post: Post | None
    reply: Sample

    def with_paging(self, crawl: Crawl) -> Crawl:
        """A count in the body is preferred to one that the reply only mentions."""
        body = self.post and (self.post.form or self.post.json)
        counters = (".".join(keys) for _, keys, value in leaves(body) if is_counter(keys[-1], value))
        name = None if crawl.follow or (crawl.paginate and crawl.paginate.cursor) else next(counters, None)
        return replace(crawl, post=self.post, paginate=Paginate(param=name) if name else crawl.paginate)


def feeding_call(shown: Trial, calls: Sequence[ApiCall], secrets: Collection[str]) -> ApiCall | None:
    """It comes without its tokens. `secrets` are the values of the page's cookies."""
    texts_shown = ({spot.text for spot in shown.spots(item)} for item in spread(shown.items, _COMPARED))
    own = [
        {text for text in one if len(text) >= _TELLING and shown.share_with(text) < 1} for one in texts_shown
    ]
    for call in calls:
        try:
            sources = ranked(json_sources(call.reply))[:1]
        except InvalidValue:
            continue
        listed = [item for one in sources for item in Trial([call.reply], one.value).items]
        texts = {tidy(str(value)) for item in listed for _, _, value in leaves(item.member)}
        found = mean(not texts.isdisjoint(one) for one in own) * len(shown.items)
        if len(listed) > 1 and found >= _MOSTLY * min(len(shown.items), len(listed)):
            return _without_secrets(call, secrets)
    return None


def _without_secrets(call: ApiCall, secrets: Collection[str]) -> ApiCall | None:
    def is_secret(name: str, value: Any) -> bool:
        text = value if isinstance(value, str) else ""
        is_cookie = any(one in text for one in secrets)
        return bool(text and (_SECRET_NAME.search(name) or _SECRET_VALUE.search(text) or is_cookie))

    def cleaned(data: Any) -> Any:
        if isinstance(data, dict):
            return {
                key: cleaned(one) for key, one in data.items() if one is not None and not is_secret(key, one)
            }
        return [cleaned(one) for one in data if not is_secret("", one)] if isinstance(data, list) else data

    parts = urlsplit(call.url)
    if "@" in parts.netloc or is_secret("", unquote(parts.path)):
        return None
    query = urlencode([one for one in parse_qsl(parts.query, keep_blank_values=True) if not is_secret(*one)])
    post = call.post and Post(json=cleaned(call.post.json), form=cleaned(call.post.form))
    if "${" in f"{unquote(call.url)}{post}":  # in a recipe, it would read the environment
        return None
    return ApiCall(parts._replace(query=query).geturl(), post, call.reply)
