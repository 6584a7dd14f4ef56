"""Standard streams that are closed, or whose reader has gone."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast


def open_standard_streams() -> None:
    """Else the first file opened gets a closed stream's number, and libraries print into it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout = sys.stdout or os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.stderr or os.fdopen(2, "w", closefd=False)


def forgiving(stream: TextIO) -> TextIO:
    """`stream`, except that text is dropped once its pipe or terminal has gone."""
    return cast(TextIO, _Forgiving(stream))


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._unheard():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._unheard():
            self._stream.flush()

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # A full disk under stdout is a lost result, and must be told.
            if error.errno not in (errno.EPIPE, errno.EIO) and self._stream.fileno() != 2:
                raise
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def forgiving_stdout() -> Iterator[None]:
    with redirect_stdout(forgiving(sys.stdout)):
        yield
        sys.stdout.flush()
