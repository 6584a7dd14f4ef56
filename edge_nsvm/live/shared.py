"""What the cameras of one run have in common."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from typing import Any, TypeVar, cast

from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.outputs import Output, Record
from edge_nsvm.pictures.frames import Image

_Part = TypeVar("_Part", bound=Any)


class Shared:
    """Opens each part for the first camera that asks for it, and closes it with `opened`."""

    def __init__(self, settings: Settings, opened: ExitStack) -> None:
        self.settings, self._opened = settings, opened
        self._parts: dict[object, Any] = {}

    def part(self, key: object, open_part: Callable[[], _Part]) -> _Part:
        if key not in self._parts:
            self._parts[key] = self._opened.enter_context(closing(open_part()))
        return cast(_Part, self._parts[key])

    def output(self, key: object, open_output: Callable[[], Output]) -> Output:
        return self.part(key, lambda: _InTurn(open_output()))


class _InTurn(Output):
    """An output of several loops. Each closes it, once all have ended."""

    def __init__(self, output: Output) -> None:
        self._output, self._turn, self._closed = output, threading.Lock(), False

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        with self._turn:
            self._output.write_frame(image, records)

    def close(self) -> None:
        was_closed, self._closed = self._closed, True
        if not was_closed:
            self._output.close()


def memory_needs(cameras: Sequence[tuple[Settings, Models]]) -> dict[str, int]:
    """The bytes that their classifiers, zones and outputs take, by purpose, for `plan_memory`."""
    total = {"classifier": sum(models.buffer_bytes for _, models in cameras)}
    for settings, models in cameras:
        for needs in filter(None, (option.needs for option in settings.chosen())):
            if needs.opencv:
                import_module("cv2")  # Now, so that the plan finds it resident.
            fixed_bytes = 0 if needs.once and needs.purpose in total else needs.fixed_bytes
            before = total.get(needs.purpose, 0)
            total[needs.purpose] = before + fixed_bytes + len(models.zones) * needs.zone_bytes
    return total
