"""Brings a proxy's URL, as a user writes it, into the one form that the fetchers take."""

from urllib.parse import quote, urlsplit

PROXY_EXAMPLES = "http://HOST:8080 or socks5://HOST:1080"
# Each SOCKS scheme becomes the one in which the proxy resolves host names, so that this machine does not.
_SCHEMES = {
    "http": "http",
    "https": "https",
    "socks": "socks5h",
    "socks5": "socks5h",
    "socks5h": "socks5h",
    "socks4": "socks4a",
    "socks4a": "socks4a",
}


def proxy_url(written: str) -> str | None:
    """The normalised URL, or None if the text names no proxy. An address with no scheme is an HTTP proxy."""
    scheme, _, rest = (written.strip() if "://" in written else f"http://{written.strip()}").partition("://")
    login, at, address = rest.rpartition("@")
    try:
        parts = urlsplit(f"//{address}")
        is_sound = parts.hostname and parts.port != 0 and address.isprintable() and " " not in address
    except ValueError:
        return None
    if not is_sound or scheme.lower() not in _SCHEMES:
        return None
    return f"{_SCHEMES[scheme.lower()]}://{quote(login, '%:')}{at}{parts.netloc}"
