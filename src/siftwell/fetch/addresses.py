"""Which hosts are private, so that a public site cannot send a crawl into the local network."""

import asyncio
import ipaddress
import socket
from functools import lru_cache


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether a name or an address is private as it is written. No name is looked up."""
    host = host.strip("[]").rstrip(".").lower()
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return not address.is_global or address.is_multicast


async def addresses_of(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


async def resolves_private(host: str) -> bool:
    """Whether a host is private or has a private address. A name that does not resolve has none."""
    try:
        return is_private(host) or any(map(is_private, await addresses_of(host)))
    except (OSError, UnicodeError):
        return False
