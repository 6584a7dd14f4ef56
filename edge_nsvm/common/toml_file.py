"""Reading a TOML file that someone typed."""

import difflib
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError

MAX_BYTES = 1 << 20


def read_toml(path: Path, example: str) -> dict[str, Any]:
    """`example` shows a right line, to follow the message about a wrong one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise EdgeNsvmError(f"{path}: over the limit of 1 MiB for a TOML file")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise EdgeNsvmError(f"{path}: not UTF-8 text. Save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise EdgeNsvmError(
            f"{path}: not valid TOML: {error}. Lines look like: {example}"
        ) from error


def unknown_key(written: str, keys: Collection[str]) -> str:
    """A sentence that names a misspelt key, and what may have been meant."""
    if close := difflib.get_close_matches(written.lower(), keys, n=1):
        return f"unknown key '{written}'. Did you mean '{close[0]}'?"
    return f"unknown key '{written}'. The keys are: {', '.join(keys)}"
