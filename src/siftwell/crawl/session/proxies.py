"""Which proxy a request goes through."""

import os
import sys
from urllib.parse import quote, urlsplit

from siftwell.base.urls import origin_of
from siftwell.errors import UsageError

# The proxy resolves names, so that none is looked up from this machine.
_SCHEMES = {
    "http": "http",
    "https": "https",
    "socks": "socks5h",
    "socks5": "socks5h",
    "socks5h": "socks5h",
    "socks4": "socks4a",
    "socks4a": "socks4a",
}


def checked_proxy(proxy: str, where: str) -> str:
    scheme, _, rest = proxy.strip().partition("://") if "://" in proxy else ("http", "", proxy.strip())
    try:
        parts = urlsplit(f"//{rest}")
        is_sound = scheme.lower() in _SCHEMES and parts.hostname and parts.port != 0 and rest.isprintable()
    except ValueError:
        is_sound = False
    if not is_sound:
        raise UsageError(f"{where} must be a proxy such as http://proxy.example:8080 or socks5://host:1080")
    # libcurl takes a password only with its special characters escaped.
    login, at, address = parts.netloc.rpartition("@")
    return f"{_SCHEMES[scheme.lower()]}://{quote(login, '%:')}{at}{address}"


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
    return checked_proxy(proxies[name], f"the environment's {name}_proxy")
