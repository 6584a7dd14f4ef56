"""The state as retained MQTT messages."""

import logging
import math
import socket
import time
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.fields import Fields, Kind, titled
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.addresses import mqtt_broker
from edge_nsvm.outputs.home_assistant import Sensor, state_payload
from edge_nsvm.outputs.mqtt_link import Link
from edge_nsvm.outputs.mqtt_session import Session
from edge_nsvm.outputs.names import state_among
from edge_nsvm.outputs.record import zone_totals
from edge_nsvm.outputs.snapshots import snapshot
from edge_nsvm.pictures.frames import Image

# A measure may differ in every frame, and Home Assistant stores each value that it gets.
MEASURE_INTERVAL_S = 2.0

_log = logging.getLogger(__name__)


def shared_link(address: str, ca_path: Path | None, jobs: str) -> Link:
    """One connection, for the `Mqtt` of each of a run's cameras."""
    run = Sensor.named(f"{socket.gethostname()} cameras {_identity(jobs)}")
    return Link(mqtt_broker(address), ca_path, run.topic("availability"), shared=True)


def _identity(job: str) -> str:
    return f"{zlib.crc32(ascii(job).encode()) & 0xFFFF:04x}"


class Mqtt(Output):
    """A run whose name is in use takes another, made from `job`, which says what it watches.

    Under the host's name it then returns to that one at each start, whichever run comes first.
    """

    def __init__(
        self,
        address: str,
        name: str | None,
        ca_path: Path | None = None,
        snapshots: bool = False,
        job: str = "",
        link: Link | None = None,
    ) -> None:
        self._name, self._snapshots = name or socket.gethostname(), snapshots
        self._identity = _identity(job)
        self._second = Sensor.named(f"{self._name} {self._identity}")
        self._broker, self._ca_path, self._link = mqtt_broker(address), ca_path, link
        self._session = self._open(Sensor.named(self._name), earlier=None if name else self._second)
        self._copies = 1
        self._layout: Sequence[object] = []
        self._sensors: list[Sensor] = []
        self._shown: dict[object, Fields] = {}
        self._measured_s = -math.inf

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self._keep_apart()
        shared, device, retain = records[0].shared, self._session.sensor, self._session.retain
        records = [record for record in records if record.held and not record.quiet]
        if not records:
            self.outage("no model")
            return
        layout = [[*titled(shared)], *((r.subject, r.classifier, *r.added) for r in records)]
        if changed := layout != self._layout:
            self._discover(records, shared)
            self._layout, self._shown = layout, {}
        if due := time.monotonic() - self._measured_s >= MEASURE_INTERVAL_S:
            self._measured_s = time.monotonic()
        retain(device.values(shared))
        for sensor, record in zip(self._sensors, records, strict=True):
            if record.news or record.held is not self._shown.get(record.subject):
                changed = True
                self._show(sensor, image, record)
            elif due:
                retain(sensor.values(_present(record)))
        if changed:
            retain(device.values(zone_totals(records)))
        retain({self._session.availability: "online"})

    def outage(self, reason: str) -> None:
        self._session.retain({self._session.availability: "offline"})

    def close(self) -> None:
        self._session.wait_until_decided()
        if self._session.rival is not None:
            _log.warning("MQTT: nothing was sent, as '%s' is another run's --name", self._name)
        self._session.close()

    def _open(self, sensor: Sensor, earlier: Sensor | None = None) -> Session:
        link = self._link or Link(self._broker, self._ca_path, sensor.topic("availability"))
        sensor = replace(sensor, run_topic=link.availability if link.shared else None)
        return Session(link, sensor, self._identity, earlier)

    def _keep_apart(self) -> None:
        if (old := self._session).rival is None:
            return
        sensor = self._second
        # A second copy of the same job must leave no trace that would draw the first away.
        if old.rival == self._identity or old.sensor.name != self._name:
            self._copies += 1
            sensor = Sensor.named(f"{self._name} {self._copies}")
        _log.warning(
            "MQTT: the name '%s' is another run's, so this one is '%s'. Choose one with --name",
            old.sensor.name,
            sensor.name,
        )
        old.close()
        self._session, self._layout = self._open(sensor), []

    def _discover(self, records: Sequence[Record], shared: Fields) -> None:
        """Before any state, as Home Assistant ignores one that is not among an entity's options."""
        session = self._session
        self._sensors = session.sensor.for_parts([record.subject for record in records])
        entities = session.sensor.discovery({**zone_totals(records), **shared})
        for sensor, record in zip(self._sensors, records, strict=True):
            entities |= sensor.discovery(_present(record), self._snapshots)
            # Home Assistant fails on new options that lack the state that it is showing.
            shown = session.retained.get(sensor.topic("state"))
            if shown and record.result and shown not in [*map(state_payload, record.result.scores)]:
                session.retain({sensor.topic("state"): state_payload(None)})
        session.discover(entities)

    def _show(self, sensor: Sensor, image: Image, record: Record) -> None:
        session, picture = self._session, sensor.topic("snapshot")
        # First, so that an automation that the state sets off finds the new picture.
        if self._snapshots and (record.changed or picture not in session.retained):
            session.retain({picture: snapshot(image, record)})
        self._shown[record.subject] = record.held
        session.retain(sensor.attributes(record.message()) | sensor.values(_present(record)))


def _present(record: Record) -> Fields:
    """This frame's measures, and its other fields as they are held."""
    fields = {
        field: value if field.kind is Kind.MEASURE else record.held.get(field, value)
        for field, value in record.own().items()
    }
    if record.result and record.state:  # A state may have begun under a model of other classes.
        fields[state_among(tuple(record.result.scores))] = record.state.label
    return fields
