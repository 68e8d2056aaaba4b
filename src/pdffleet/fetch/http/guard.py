"""The address guard: decides which IP addresses a list may make pdffleet connect to.

It checks each request after DNS and again on its connection, including redirects, landing pages, robots.txt and
certificate issuers. A proxy may get a different DNS answer from ours, which the guard cannot see.
"""

import functools
import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

from pdffleet.errors import Failure
from pdffleet.fetch.http import dns
from pdffleet.model.task import Task
from pdffleet.options.parts import FetchOptions

# Cloud metadata services that lie outside the link-local ranges.
_METADATA = [ip_network(net) for net in ("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32")]
_METADATA_NAMES = ("metadata.google.internal", "instance-data", "instance-data.ec2.internal")
_PRIVATE_NAME = re.compile(r"[^.]+|.*\.(localhost|localdomain|local|internal|intranet|corp|lan|home|home\.arpa)")
_EMBED_IPV4 = [
    ip_network(net) for net in ("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0/96", "::ffff:0:0:0/96", "::/96")
]


class PrivateAddress(Failure):
    """A refusal of a private address, which --allow-private would permit."""


class Guard:
    """The guard for all requests of one attempt at one line.

    By default the line may reach private addresses only if its own host has only ever resolved to private ones. The
    decision is passed on in the line's `Hop`, and the scheduler remembers the hosts that were found to be public.
    """

    def __init__(self, options: FetchOptions, task: Task, resolver: dns.Resolver) -> None:
        self.public_hosts = {task.asked_host} if task.host_is_public else set()
        self.left_out: set[str] = set()  # hosts whose private addresses were not tried
        self._rule = options.private_allowed
        self._own_host = task.host
        self._resolver = resolver
        self.private_allowed = task.hop.private_allowed if task.hop and self._rule is None else self._rule

    def addresses(self, name: str, host: str, has_proxy: bool, seconds: float) -> list[str]:
        """Returns the addresses of `name` that the line may use, or [] if the proxy is left to resolve it."""
        found = self._look_up(name, has_proxy, seconds)
        public = [address for address in found if _kind(address) == "public"]
        is_private = not public if found else bool(_PRIVATE_NAME.fullmatch(name.rstrip(".")))
        if public:
            self.public_hosts.add(host)
        if self._rule is None and host == self._own_host and self.private_allowed is not False:
            self.private_allowed = is_private and host not in self.public_hosts
        may_leave_out = bool(public) and not has_proxy  # a proxy picks an address by itself
        for address in found:
            check_address(address, self.private_allowed or may_leave_out)
        if self.private_allowed:
            return found
        if is_private:
            raise _refused(name)
        if len(public) < len(found):
            self.left_out.add(host)
        return public

    def _look_up(self, name: str, has_proxy: bool, seconds: float) -> list[str]:
        if name.rstrip(".") in _METADATA_NAMES:
            raise Failure("address_refused", f"{name} is a cloud metadata service, which is never requested.")
        if address := dns.literal(name):
            return [address]
        if not has_proxy or self._rule is False:
            return self._resolver.resolve(name, seconds)
        return [] if self._rule else self._resolver.resolve_if_known(name, seconds)


def is_plainly_private(name: str) -> bool:
    """Returns whether a host's name shows, without a DNS look-up, that it is not public."""
    address = dns.literal(name)
    return _kind(address) != "public" if address else bool(_PRIVATE_NAME.fullmatch(name.rstrip(".")))


def check_address(address: str, allow_private: bool) -> None:
    kind = _kind(address)
    if kind == "forbidden":
        message = f"The link leads to {address}, a link-local, multicast or metadata address, which is never requested."
        raise Failure("address_refused", message)
    if kind == "private" and not allow_private:
        raise _refused(address)


def _refused(address: str) -> PrivateAddress:
    message = f"The link leads to {address}, a private address; pass --allow-private if that is meant."
    return PrivateAddress("address_refused", message)


@functools.lru_cache(maxsize=4096)
def _kind(address: str) -> Literal["public", "private", "forbidden"]:
    ip = _unwrap(ip_address(address))
    if ip.is_link_local or ip.is_multicast or any(ip in network for network in _METADATA):
        return "forbidden"
    return "private" if not ip.is_global or (isinstance(ip, IPv6Address) and ip.is_site_local) else "public"


def _unwrap(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Returns the IPv4 address that an IPv6 address embeds, or else the address unchanged."""
    if isinstance(ip, IPv4Address) or ip.is_loopback:
        return ip
    if any(ip in network for network in _EMBED_IPV4):
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.sixtofour or (ip.teredo[1] if ip.teredo else ip)
