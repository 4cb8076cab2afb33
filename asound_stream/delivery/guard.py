"""Keeps an untrusted destination away from private addresses.

A name can resolve to one address when checked and to another when used, and Apprise's services open their
own sockets. So the check is an audit hook, which sees the very address that a socket connects to.
"""

import functools
import ipaddress
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

REFUSAL = "the destination is at a private address, which only the operator can allow"
NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")

_refused: ContextVar[list[object] | None] = ContextVar("refused", default=None)


def is_public(host: str) -> bool:
    """False for anything but an IP address: a name would be resolved after the check."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        carried = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if carried := carried or address.ipv4_mapped or address.sixtofour:
            return is_public(str(carried))
        return address.is_global and address in GLOBAL_UNICAST
    return address.is_global and not address.is_multicast


@contextmanager
def public_only(refused: list[object]) -> Iterator[None]:
    """Refuse other connections made in this context, and list them, since clients hide the cause."""
    _install()
    token = _refused.set(refused)
    try:
        yield
    finally:
        _refused.reset(token)


@functools.cache
def _install() -> None:
    sys.addaudithook(_check)


def _check(event: str, arguments: tuple) -> None:
    if event in ("socket.connect", "socket.sendto") and (refused := _refused.get()) is not None:
        address = arguments[1]
        if not (isinstance(address, tuple) and is_public(str(address[0]))):
            refused.append(address)
            raise PermissionError(REFUSAL)
