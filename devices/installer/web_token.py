"""The token of the page's link. The boot partition has it, where any laptop can read it."""

import re
import secrets
from contextlib import suppress

from .layout import BOOT, DROP_IN, TOKEN, TOKEN_VARIABLES, Device
from .storage import write_file


def new_token() -> str:
    """96 bits, in letters that are easy to type on a phone."""
    return secrets.token_hex(12)


def keep_token(device: Device) -> str:
    """Hand the service the file's token, or failing that a new one. Returns what to tell of it."""
    if TOKEN_VARIABLES not in (device.current / DROP_IN).read_text("utf-8"):
        return ""
    file, variables = device.root / BOOT / TOKEN, device.root / TOKEN_VARIABLES
    token = file.read_text("utf-8-sig", "replace").strip() if file.is_file() else ""
    said = ""
    if not re.fullmatch(r"[\w-]{16,128}", token, re.ASCII):
        said = f"{TOKEN} did not hold 16 to 128 letters and digits. " * bool(token)
        said, token = f"{said}The page has a new token, in {TOKEN}.", new_token()
        with suppress(OSError):  # The service's log still has the link.
            write_file(file, f"{token}\r\n".encode())
    variables.parent.mkdir(0o700, exist_ok=True)
    write_file(variables, f"EDGE_NSVM_WEB_TOKEN={token}\n".encode())
    return said
