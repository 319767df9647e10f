"""Which hosts are private, so that a public site cannot send a crawl into the local network."""

import asyncio
import ipaddress
import socket
from functools import lru_cache


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether a name or address is private on its face. Nothing is looked up."""
    host = host.strip("[]").rstrip(".").lower()
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return not address.is_global or address.is_multicast


async def resolves_private(host: str) -> bool:
    """Whether a host is private or has a private address. A name that does not resolve has none."""
    if is_private(host):
        return True
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return any(is_private(str(address[0])) for *_, address in found)
