"""The secrets that a recipe names, read from the environment."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote

from siftwell.base.urls import HEADER_CONTROL, host_of
from siftwell.crawl.session.proxies import checked_proxy
from siftwell.errors import UsageError
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.templates import SECRET
from siftwell.steps.scope import absolute
from siftwell.steps.secrets import SHORTEST_SECRET, expand, with_host


class Credentials:
    """The recipe's headers, proxy and login fields with the environment filled in. Never stored."""

    def __init__(self, crawl: Crawl, headers: Mapping[str, str]) -> None:
        self.headers = {
            name.title(): expand(value, f"crawl.headers.{name}").strip() for name, value in headers.items()
        }
        for name, value in self.headers.items():
            if HEADER_CONTROL.search(value):
                raise UsageError(f"crawl.headers.{name} has a line break or control character in its value")
        self.private_headers = {name.title() for name, value in crawl.headers.items() if SECRET.search(value)}
        self.proxy = crawl.proxy and checked_proxy(expand(crawl.proxy, "crawl.proxy"), "crawl.proxy")
        fields = crawl.login.fields if crawl.login else {}
        self.login = {name: expand(value, f"crawl.login.fields.{name}") for name, value in fields.items()}
        self.login_url = expand(crawl.login.url, "crawl.login.url") if crawl.login else ""
        written = " ".join([*crawl.headers.values(), crawl.proxy or "", *fields.values()])
        values = [os.environ[name] for name in SECRET.findall(written)]
        self.secrets = [value for value in values if len(value) >= SHORTEST_SECRET]
        self.basic: dict[str, str] = {}  # for a start URL written as user:password@host
        for start in crawl.start:
            found = re.match(r"(https?://)([^/?#]+)@([^/?#]*)", start, re.I)
            if found and (url := absolute(with_host(found[1] + found[3]), "/")):
                user, _, password = expand(unquote(found[2]), "crawl.start").partition(":")
                self.basic[host_of(url)] = f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"
