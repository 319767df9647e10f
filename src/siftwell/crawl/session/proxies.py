"""Which proxy a request goes through."""

import os
import sys
from urllib.parse import urlsplit

from siftwell.base.patterns import lazy_regex
from siftwell.base.proxies import PROXY_EXAMPLES, proxy_url
from siftwell.base.urls import origin_of
from siftwell.errors import UsageError

_THIS_MACHINE = lazy_regex(r"(?:.*\.)?localhost\.?|127(?:\.[0-9]+){3}|::1")


def checked_proxy(written: str, where: str) -> str:
    if proxy := proxy_url(written):
        return proxy
    raise UsageError(f"{where} must be a proxy such as {PROXY_EXAMPLES}")  # its value may hold a password


def ambient_proxy(url: str) -> str | None:
    """That of the environment or, on macOS and Windows, of the system's settings."""
    has_settings = sys.platform in ("darwin", "win32")
    if not has_settings and not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass  # slow to import

    scheme, _, host = origin_of(url).partition("://")
    proxies = getproxies()
    name = scheme if scheme in proxies else "all"
    if name not in proxies or proxy_bypass(host):
        return None
    proxy = checked_proxy(proxies[name], f"the environment's {name}_proxy")
    return None if _is_here(url) and not _is_here(proxy) else proxy  # another machine cannot reach this site


def _is_here(url: str) -> bool:
    return bool(_THIS_MACHINE.fullmatch(urlsplit(url).hostname or ""))
