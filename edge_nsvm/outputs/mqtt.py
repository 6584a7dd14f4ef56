"""The state as retained MQTT messages."""

import math
import socket
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.fields import Fields, Kind, titled
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.addresses import mqtt_broker
from edge_nsvm.outputs.courier import CLOSE_S
from edge_nsvm.outputs.home_assistant import STATUS_TOPIC, Sensor, state_payload
from edge_nsvm.outputs.names import state_among
from edge_nsvm.outputs.record import zone_totals
from edge_nsvm.outputs.snapshots import snapshot
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

_KEEPALIVE_S = 30
_LONGEST_RETRY_S = 15
# A measure may differ in every frame, and Home Assistant stores each value that it gets.
MEASURE_INTERVAL_S = 2.0


class Mqtt(Output):
    """Paho's thread does all the networking. On each connection the broker gets the present state.

    Messages go at QoS 0: at a higher one paho would queue every change while the broker is away,
    and replay them when it returns.
    """

    def __init__(
        self, address: str, name: str | None, ca_path: Path | None = None, snapshots: bool = False
    ) -> None:
        with needs_extra("mqtt"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        broker, self._sensor = mqtt_broker(address), Sensor.named(name or socket.gethostname())
        self._trouble = Trouble(f"MQTT broker at {broker}")
        self._lock = threading.Lock()
        self._snapshots, self._availability = snapshots, self._sensor.topic("availability")
        self._retained: dict[str, str | bytes] = {self._availability: "offline"}
        self._layout: Sequence[object] = []
        self._sensors: list[Sensor] = []
        self._shown: dict[object, Fields] = {}
        self._measured_s = -math.inf
        self._connected = threading.Event()

        self._client = client = Client(CallbackAPIVersion.VERSION2, f"edge-nsvm-{self._sensor.key}")
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.secure:
            try:
                client.tls_set(str(ca_path) if ca_path else None)
            except OSError as error:
                raise EdgeNsvmError(f"{ca_path}: not a certificate: {error.strerror}") from error
        client.will_set(self._availability, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        # Paho calls this while it handles the exception, but does not pass it.
        client.on_connect_fail = lambda *_: self._trouble.report(sys.exception() or "no connection")
        client.on_message = self._on_message
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        shared = records[0].shared
        records = [record for record in records if record.held and not record.quiet]
        if not records:
            self.outage("no model")
            return
        layout = [[*titled(shared)], *((r.subject, r.classifier, *r.added) for r in records)]
        if changed := layout != self._layout:
            self._discover(records, shared)
            self._layout = layout
            self._look_for_leftovers()
        if due := time.monotonic() - self._measured_s >= MEASURE_INTERVAL_S:
            self._measured_s = time.monotonic()
        self._retain(self._sensor.values(shared))
        for sensor, record in zip(self._sensors, records, strict=True):
            if record.news or record.held is not self._shown.get(record.subject):
                changed = True
                self._show(sensor, image, record)
            elif due:
                self._retain(sensor.values(_present(record)))
        if changed:
            self._retain(self._sensor.values(zone_totals(records)))
        self._retain({self._availability: "online"})

    def outage(self, reason: str) -> None:
        self._retain({self._availability: "offline"})

    def close(self) -> None:
        # A run of one photo may be over before the first connection is made.
        if self._layout and not self._trouble.cause:
            self._connected.wait(CLOSE_S)
        self.outage("stopped")
        if self._connected.is_set():
            # Messages keep their order, so this one's receipt is a receipt for all.
            with suppress(RuntimeError, ValueError):
                last = self._client.publish(self._availability, "offline", 1, retain=True)
                last.wait_for_publish(CLOSE_S)
        self._client.on_disconnect = None
        # This ends paho's thread. Joining it could wait for a connection attempt to time out.
        self._client.disconnect()

    def _discover(self, records: Sequence[Record], shared: Fields) -> None:
        """Before any state, as Home Assistant ignores one that is not among an entity's options."""
        self._sensors = self._sensor.for_parts([record.subject for record in records])
        messages = self._sensor.discovery({**zone_totals(records), **shared})
        for sensor, record in zip(self._sensors, records, strict=True):
            messages |= sensor.discovery(_present(record), self._snapshots)
            # Home Assistant fails on new options that lack the state that it is showing.
            shown = self._retained.get(sensor.topic("state"))
            if shown and record.result and shown not in map(state_payload, record.result.scores):
                self._retain({sensor.topic("state"): state_payload(None)})
        readings = {
            topic
            for each in messages.values()
            for topic in self._sensor.topics_named_in(each.encode())
        }
        kept = {*messages, *readings, self._availability}
        with self._lock:
            self._retained = {
                topic: each for topic, each in self._retained.items() if topic in kept
            }
        self._shown = {}
        self._retain(messages)

    def _show(self, sensor: Sensor, image: Image, record: Record) -> None:
        # First, so that an automation that the state sets off finds the new picture.
        if self._snapshots and (record.changed or sensor.topic("snapshot") not in self._retained):
            self._retain({sensor.topic("snapshot"): snapshot(image, record)})
        self._shown[record.subject] = record.held
        self._retain(sensor.attributes(record.message()) | sensor.values(_present(record)))

    def _retain(self, messages: Mapping[str, str | bytes]) -> None:
        with self._lock:
            for topic, payload in messages.items():
                if self._retained.get(topic) != payload:
                    self._retained[topic] = payload
                    if self._connected.is_set():
                        self._client.publish(topic, payload, retain=True)

    def _publish_all(self) -> None:
        with self._lock:
            for topic in sorted(self._retained, key=lambda topic: topic == self._availability):
                self._client.publish(topic, self._retained[topic], retain=True)
            self._connected.set()

    def _on_connect(self, client: Any, data: None, flags: Any, reason: Any, extra: Any) -> None:
        if reason.is_failure:
            self._trouble.report(f"refused the connection: {reason}")
            return
        self._trouble.clear()
        client.subscribe(STATUS_TOPIC)
        self._publish_all()
        self._look_for_leftovers()

    def _on_message(self, client: Any, data: None, message: Any) -> None:
        if message.topic == STATUS_TOPIC:
            self._publish_all()
            return
        with self._lock:
            if message.payload and message.topic not in self._retained:
                for topic in (message.topic, *self._sensor.topics_named_in(message.payload)):
                    if topic not in self._retained:
                        client.publish(topic, retain=True)

    def _look_for_leftovers(self) -> None:
        """Have the broker send this device's entities, so that those now gone can be removed."""
        if self._layout and self._connected.is_set():
            self._client.subscribe([(each, 0) for each in self._sensor.discovery_filters])

    def _on_disconnect(self, *_: object) -> None:
        self._connected.clear()
        if not self._trouble.cause:
            self._trouble.report("connection lost; retrying")


def _present(record: Record) -> Fields:
    """This frame's measures, and its other fields as they are held."""
    fields = {
        field: value if field.kind is Kind.MEASURE else record.held.get(field, value)
        for field, value in record.own().items()
    }
    if record.result and record.state:  # A state may have begun under a model of other classes.
        fields[state_among(tuple(record.result.scores))] = record.state.label
    return fields
