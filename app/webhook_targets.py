"""Which addresses a webhook or a notice may be sent to."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from .problems import Refusal

Networks = Sequence[IPv4Network | IPv6Network]
NAT64 = IPv6Network("64:ff9b::/96")


def _is_allowed(address: IPv4Address | IPv6Address, private: Networks) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    is_public = address.is_global and not address.is_multicast
    return is_public or any(address in network for network in private)


def refusal(field: str, host: str) -> Refusal:
    """The refusal of a private host that was given in this field."""
    return Refusal(
        "invalid_request",
        f"{field}: {host} is a private address. The operator can allow it by listing its "
        "network in WXAUDIT_WEBHOOK_PRIVATE_NETWORKS.",
    )


def _allowed_among(host: str, addresses: list[str], private: Networks, field: str) -> list[str]:
    allowed = [address for address in addresses if _is_allowed(ip_address(address), private)]
    if not allowed:
        raise refusal(field, host)
    return allowed


def _look_up(host: str, flags: int = 0) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(address[0]) for *_, address in found]


def check_url(url: str | None, private: Networks) -> None:
    """Refuses a URL that is malformed or plainly private. Names are resolved only on delivery."""
    if url is None:
        return
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        host.encode("idna")
        is_valid = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Refusal("invalid_request", "webhook_url: give an http:// or https:// URL.")
    check_host(host, private, "webhook_url")


def check_host(host: str, private: Networks, field: str) -> None:
    """Refuses a host that is private by its name or number alone."""
    try:
        is_local = host.rstrip(".").rpartition(".")[2] == "localhost"
        addresses = ["127.0.0.1", "::1"] if is_local else _look_up(host, socket.AI_NUMERICHOST)
    except (socket.gaierror, UnicodeError):
        return
    _allowed_among(host, addresses, private, field)


def resolve(host: str, private: Networks) -> list[str]:
    """The addresses to connect to. Connecting by name would let a second look-up differ."""
    return _allowed_among(host, _look_up(host), private, "webhook_url")
