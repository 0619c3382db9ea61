"""The proxy that the environment names for an address.

httpx builds a transport for every proxy variable at once, so one that it cannot speak would also stop
the requests that never use it.
"""

import contextlib
import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from boundline_core.api import BoundlineError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def proxy_for(address: str) -> httpx2.Proxy | None:
    """Return the proxy for `address`, or None if it is to be reached directly."""
    url, proxies = urlsplit(address), getproxies()
    name = url.scheme if url.scheme in proxies else "all"
    exemptions = [*_LOOPBACK, *proxies.get("no", "").lower().replace(",", " ").split()]
    if name not in proxies or any(_covers(each, url.hostname or "", url.port) for each in exemptions):
        return None
    scheme, _, place = proxies[name].strip().rpartition("://")
    scheme = "socks5" if scheme == "socks" else scheme or "http"  # GNOME writes socks://
    try:
        return httpx2.Proxy(f"{scheme}://{place}")
    except (ValueError, httpx2.InvalidURL):  # its message could quote a password
        variable = f"{name.upper()}_PROXY"
        raise BoundlineError(
            f"{variable} is not the address of an HTTP or SOCKS5 proxy, such as socks5://127.0.0.1:1080.",
            code="address_invalid",
            next_command=f"export {variable}=URL",
        ) from None


def _covers(exemption: str, host: str, port: int | None) -> bool:
    """Whether an entry of NO_PROXY, which is `*`, a network or a domain, takes in this host."""
    exemption = exemption.rpartition("://")[2]
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(exemption.strip("[]"), strict=False)
    domain = exemption.lstrip("*.").removesuffix(f":{port}").strip("[]")
    return exemption == "*" or f".{host}".endswith(f".{domain}")
