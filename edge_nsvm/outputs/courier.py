"""Delivering to a receiver that may be slow or away, without holding up the loop."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_nsvm.cameras.pacing import Backoff
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.record import Output, Record, State
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

_Parcel = TypeVar("_Parcel")
CLOSE_S = 2.0


class Courier(Generic[_Parcel]):
    """A thread that delivers the newest parcel, and retries until it has. Older ones are dropped.

    `deliver` fails by raising `OSError` or `EdgeNsvmError`.
    """

    def __init__(self, receiver: str, deliver: Callable[[_Parcel], None]) -> None:
        self._deliver, self._trouble = deliver, Trouble(receiver)
        self._changed = threading.Condition()
        self._parcel: _Parcel | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def send(self, parcel: _Parcel) -> None:
        with self._changed:
            self._parcel = parcel
            self._changed.notify()

    def close(self) -> None:
        """Give what is undelivered one short last try."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(CLOSE_S)
        if self._thread.is_alive():
            self._trouble.report("had not finished when the run ended")

    def _work(self) -> None:
        backoff = Backoff()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._parcel is not None or self._closing)
                parcel, self._parcel, last_try = self._parcel, None, self._closing
            if parcel is None:
                return
            try:
                self._deliver(parcel)
            except (OSError, EdgeNsvmError) as error:
                self._trouble.report(error)
                with self._changed:
                    self._changed.wait_for(
                        lambda: self._parcel is not None or self._closing, backoff.next_s()
                    )
                    if self._parcel is None and not last_try:
                        self._parcel = parcel
            else:
                self._trouble.clear()
                backoff.reset()


class OnChange(Output):
    """Has a courier deliver each new state."""

    def __init__(self, receiver: str, deliver: Callable[[State], None]) -> None:
        self._courier = Courier(receiver, deliver)

    def write(self, image: Image, record: Record) -> None:
        if record.changed and record.state:
            self._courier.send(record.state)

    def close(self) -> None:
        self._courier.close()
