"""Delivering to a receiver that may be slow or away, without holding up the loop."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from edge_nsvm.cameras.pacing import Backoff
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.record import FrameOutput, Record, State, zone_totals
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

_Parcel = TypeVar("_Parcel")
CLOSE_S = 2.0

_log = logging.getLogger(__name__)


class Courier(Generic[_Parcel]):
    """A thread that delivers each zone's newest parcel, and retries until it has.

    `deliver` fails by raising `OSError` or `EdgeNsvmError`.
    """

    def __init__(self, receiver: str, deliver: Callable[[_Parcel], None]) -> None:
        self._receiver, self._deliver, self._trouble = receiver, deliver, Trouble(receiver)
        self._changed = threading.Condition()
        self._parcels: dict[str | None, _Parcel] = {}
        self._closing = self._has_news = False
        self._delivered = 0
        self.patient = False
        """`close` then waits for as long as deliveries keep succeeding."""
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def send(self, parcel: _Parcel, zone: str | None = None) -> None:
        with self._changed:
            self._parcels[zone], self._has_news = parcel, True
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
                zone = next(iter(self._parcels))
                parcel, last_try, self._has_news = self._parcels.pop(zone), self._closing, False
            try:
                self._deliver(parcel)
            except (OSError, EdgeNsvmError) as error:
                self._trouble.report(error)
                with self._changed:
                    if not last_try:
                        # At the back, so that one refused parcel does not hold up the others.
                        self._parcels.setdefault(zone, parcel)
                    self._changed.wait_for(
                        lambda: self._has_news or self._closing, backoff.next_s()
                    )
            else:
                self._delivered += 1
                self._trouble.clear()
                backoff.reset()


class OnChange(FrameOutput):
    """Has a courier hand each new state's JSON, with any `extras`, to `deliver`."""

    def __init__(self, receiver: str) -> None:
        self._totals: dict[str, Any] = {}
        # The totals are those at delivery, so the last message to arrive has the present ones.
        self._courier: Courier[tuple[State, dict[str, Any]]] = Courier(
            receiver, lambda p: self.deliver(p[0], p[0].as_json() | self._totals | p[1])
        )
        self._courier.patient = True

    def deliver(self, state: State, message: dict[str, Any]) -> None:
        """Runs on the courier's thread."""
        raise NotImplementedError

    def extras(self, image: Image, record: Record) -> dict[str, Any]:
        return {}

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        changes = [(record, record.state) for record in records if record.changed and record.state]
        if changes and records[0].zone:
            totals, unknown = zone_totals(records)
            self._totals = {"totals": totals, "total_unknown": unknown}
        for record, state in changes:
            self._courier.send((state, self.extras(image, record)), state.zone)

    def interrupt(self) -> None:
        self._courier.patient = False

    def close(self) -> None:
        self._courier.close()
