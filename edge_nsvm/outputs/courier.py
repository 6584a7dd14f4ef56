"""Delivering to a receiver that may be slow or away, without holding up the loop."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_nsvm.cameras.pacing import Backoff
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.trouble import Trouble

_Parcel = TypeVar("_Parcel")
CLOSE_S = 2.0

_log = logging.getLogger(__name__)


class Courier(Generic[_Parcel]):
    """A thread that delivers each subject's newest parcel, and retries until it has.

    `deliver` fails by raising `OSError` or `EdgeNsvmError`.
    """

    def __init__(self, receiver: str, deliver: Callable[[_Parcel], None]) -> None:
        self._receiver, self._deliver, self._trouble = receiver, deliver, Trouble(receiver)
        self._changed = threading.Condition()
        self._parcels: dict[object, _Parcel] = {}
        self._closing = self._has_news = False
        self._delivered = 0
        self.patient = False
        """`close` then waits for as long as deliveries keep succeeding."""
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def send(self, parcel: _Parcel, subject: object = None) -> None:
        with self._changed:
            self._parcels[subject], self._has_news = parcel, True
            self._changed.notify()

    def close(self) -> None:
        """Give what is undelivered one short last try."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        while True:
            before = self._delivered
            self._thread.join(CLOSE_S)
            if not self._thread.is_alive():
                return
            if not self.patient or self._delivered == before:
                _log.warning("%s: had not finished when the run ended", self._receiver)
                return

    def _work(self) -> None:
        backoff = Backoff()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._parcels or self._closing)
                if not self._parcels:
                    return
                subject = next(iter(self._parcels))
                parcel, last_try, self._has_news = self._parcels.pop(subject), self._closing, False
            try:
                self._deliver(parcel)
            except (OSError, EdgeNsvmError) as error:
                self._trouble.report(error)
                with self._changed:
                    if not last_try:
                        # At the back, so that one refused parcel does not hold up the others.
                        self._parcels.setdefault(subject, parcel)
                    self._changed.wait_for(
                        lambda: self._has_news or self._closing, backoff.next_s()
                    )
            else:
                self._delivered += 1
                self._trouble.clear()
                backoff.reset()
