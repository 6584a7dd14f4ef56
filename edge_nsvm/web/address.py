"""Where a page listens, who may come in, and the links that lead there."""

import fcntl
import ipaddress
import os
import re
import secrets
import socket
import sys
from contextlib import suppress

from edge_nsvm.common.errors import EdgeNsvmError

TOKEN_VARIABLE = "EDGE_NSVM_WEB_TOKEN"

_ADDRESS = re.compile(r"(?:(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):)?([0-9]{1,5})", re.ASCII)
_TOKEN = re.compile(r"[\w-]{16,128}", re.ASCII)
_SIOCGIFADDR = 0x8915


def parse_address(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address.strip())
    if not match or int(match[3]) > 65535:
        raise EdgeNsvmError(
            f"--web takes PORT or HOST:PORT, such as 8080 or 0.0.0.0:8080, not '{address}'"
        )
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def listen(address: str) -> socket.socket:
    """Port 0 takes any free one."""
    host, port = parse_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise EdgeNsvmError(
            f"cannot serve the page on {address}: {cause}. Choose another --web [HOST:]PORT"
        ) from error


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def choose_token(host: str) -> str | None:
    """The one in the environment; failing that a new one, unless only this machine can connect."""
    if token := os.environ.get(TOKEN_VARIABLE):
        if not _TOKEN.fullmatch(token):
            raise EdgeNsvmError(f"{TOKEN_VARIABLE} must be 16 to 128 letters, digits, - or _")
        return token
    return None if is_loopback(host) else secrets.token_urlsafe(16)


def links(host: str, port: int, token: str | None) -> list[str]:
    if ipaddress.ip_address(host).is_unspecified:
        hosts = [*_own_addresses(), f"{socket.gethostname().partition('.')[0]}.local"]
    else:
        hosts = [f"[{host}]" if ":" in host else host]
    return [f"http://{name}:{port}/" + (f"?token={token}" if token else "") for name in hosts]


def _own_addresses() -> list[str]:
    """From the interfaces, as Debian resolves the host's own name to 127.0.1.1."""
    found = []
    with socket.socket() as handle, suppress(OSError):
        for _, name in socket.if_nameindex() if sys.platform == "linux" else []:
            with suppress(OSError):  # It has no IPv4 address.
                answer = fcntl.ioctl(handle, _SIOCGIFADDR, os.fsencode(name).ljust(40, b"\0"))
                found.append(socket.inet_ntoa(answer[20:24]))
    return [address for address in found if not is_loopback(address)]
