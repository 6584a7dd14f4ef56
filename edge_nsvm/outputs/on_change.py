"""What the webhook and the command share: a message for each change."""

from collections.abc import Sequence
from typing import Any

from edge_nsvm.common.fields import Fields, as_json
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.courier import Courier
from edge_nsvm.outputs.record import zone_totals
from edge_nsvm.pictures.frames import Image


class OnChange(Output):
    """Has a courier hand each message's fields, and its JSON with any `extras`, to `deliver`."""

    def __init__(self, receiver: str) -> None:
        self._totals: dict[str, Any] = {}
        # The totals are those at delivery, so the last message to arrive has the present ones.
        self._courier: Courier[tuple[Fields, dict[str, Any]]] = Courier(
            receiver, lambda p: self.deliver(p[0], as_json(p[0]) | self._totals | p[1])
        )
        self._courier.patient = True

    def deliver(self, fields: Fields, message: dict[str, Any]) -> None:
        """Runs on the courier's thread."""
        raise NotImplementedError

    def extras(self, image: Image, record: Record) -> dict[str, Any]:
        return {}

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        news = [record for record in records if record.news and record.held and not record.muted]
        if news:
            self._totals = as_json(zone_totals(records))
        for record in news:
            self._courier.send((record.message(), self.extras(image, record)), record.subject)

    def interrupt(self) -> None:
        self._courier.patient = False

    def close(self) -> None:
        self._courier.close()
