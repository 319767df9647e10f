"""The secrets that a recipe names, read from the environment."""

import os
import re
from base64 import b64encode
from urllib.parse import unquote, urlsplit

from siftwell.base.urls import host_of
from siftwell.errors import UsageError
from siftwell.recipe.crawl_plan import VARIABLE, Crawl
from siftwell.steps.scope import absolute

_SHORTEST_SECRET = 6  # a shorter value turns up in cookies by chance


def expand(text: str, where: str) -> str:
    """Fill in ${NAME} from the environment."""
    for name in VARIABLE.findall(text):
        if name not in os.environ:
            raise UsageError(f"{where} needs the environment variable {name}, which is not set")
    return VARIABLE.sub(lambda found: os.environ[found[1]], text)


class Credentials:
    """The recipe's headers, proxy and login fields with the environment filled in. Never stored."""

    def __init__(self, crawl: Crawl) -> None:
        self.headers = {
            name.title(): expand(value, f"crawl.headers.{name}").strip()
            for name, value in crawl.headers.items()
        }
        for name, value in self.headers.items():
            if re.search(r"[\x00-\x08\x0a-\x1f]", value):
                raise UsageError(f"crawl.headers.{name} has a line break or control character in its value")
        self.proxy = crawl.proxy and checked_proxy(expand(crawl.proxy, "crawl.proxy"), "crawl.proxy")
        fields = crawl.login.fields if crawl.login else {}
        self.login = {name: expand(value, f"crawl.login.fields.{name}") for name, value in fields.items()}
        self.login_url = expand(crawl.login.url, "crawl.login.url") if crawl.login else ""
        written = " ".join([*crawl.headers.values(), crawl.proxy or "", *fields.values()])
        values = [os.environ[name] for name in VARIABLE.findall(written)]
        self.secrets = [value for value in values if len(value) >= _SHORTEST_SECRET]
        self.basic: dict[str, str] = {}  # for a start URL written as user:password@host
        for start in crawl.start:
            parts = urlsplit(start)
            if parts.username and (url := absolute(start, start)):
                pair = unquote(f"{parts.username}:{parts.password or ''}")
                self.basic[host_of(url)] = f"Basic {b64encode(pair.encode()).decode()}"


def checked_proxy(proxy: str, where: str) -> str:
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if absolute(proxy, proxy) is None:
        raise UsageError(f"{where} must be an HTTP proxy, such as http://proxy.example:8080")
    return proxy
