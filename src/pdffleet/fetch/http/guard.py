"""Which addresses a list may make us connect to."""

import functools
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from pdffleet.errors import Failure

# Cloud metadata services that lie outside the link-local ranges.
_METADATA = [ip_network(net) for net in ("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32")]
_METADATA_NAMES = ("metadata.google.internal", "instance-data", "instance-data.ec2.internal")
_CARRY_IPV4 = [
    ip_network(net) for net in ("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0/96", "::ffff:0:0:0/96", "::/96")
]


def check_name(name: str) -> None:
    """Behind a proxy, the name is all that we see."""
    if name.rstrip(".") in _METADATA_NAMES:
        raise Failure("address_refused", f"{name} is a cloud metadata service, which is never requested.")


def check_address(address: str, allow_private: bool) -> None:
    if refusal := _refusal(address, allow_private):
        raise Failure("address_refused", f"The link leads to {address}, {refusal}.")


@functools.lru_cache(maxsize=4096)
def _refusal(address: str, allow_private: bool) -> str | None:
    ip = _unwrap(ip_address(address))
    if ip.is_link_local or ip.is_multicast or any(ip in network for network in _METADATA):
        return "a link-local, multicast or metadata address, which is never requested"
    if not allow_private and (not ip.is_global or (isinstance(ip, IPv6Address) and ip.is_site_local)):
        return "a private address; pass --allow-private if that is meant"
    return None


def _unwrap(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address that carries an IPv4 one is judged by what it carries."""
    if isinstance(ip, IPv4Address) or ip.is_loopback:
        return ip
    if any(ip in network for network in _CARRY_IPV4):
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.sixtofour or (ip.teredo[1] if ip.teredo else ip)
