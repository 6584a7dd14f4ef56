"""The state as retained MQTT messages."""

import json
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.outputs.addresses import mqtt_broker
from edge_nsvm.outputs.courier import CLOSE_S
from edge_nsvm.outputs.home_assistant import STATUS_TOPIC, Sensor, state_payload
from edge_nsvm.outputs.record import Output, Record, State
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

_KEEPALIVE_S = 30
_LONGEST_RETRY_S = 15


class Mqtt(Output):
    """Paho's thread does all the networking. On each connection the broker gets the present state.

    Messages go at QoS 0: at a higher one paho would queue every change while the broker is away,
    and replay them when it returns.
    """

    def __init__(self, address: str, name: str, ca_path: Path | None = None) -> None:
        with needs_extra("mqtt"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        broker, self._sensor = mqtt_broker(address), Sensor.named(name)
        self._trouble = Trouble(f"MQTT broker at {broker}")
        self._lock = threading.Lock()
        self._retained = {self._sensor.topic("availability"): "offline"}
        self._shown: tuple[State, tuple[str, ...]] | None = None
        self._connected = threading.Event()

        self._client = client = Client(CallbackAPIVersion.VERSION2, f"edge-nsvm-{self._sensor.key}")
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.secure:
            try:
                client.tls_set(str(ca_path) if ca_path else None)
            except OSError as error:
                raise EdgeNsvmError(f"{ca_path}: not a certificate: {error.strerror}") from error
        client.will_set(self._sensor.topic("availability"), "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        # Paho calls this while it handles the exception, but does not pass it.
        client.on_connect_fail = lambda *_: self._trouble.report(sys.exception() or "no connection")
        client.on_message = lambda *_: self._publish_all()
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()

    def write(self, image: Image, record: Record) -> None:
        state, result, sensor = record.state, record.result, self._sensor
        if state is None or result is None:
            self.outage("no model")
        elif (shown := (state, tuple(result.scores))) != self._shown:
            self._shown = shown
            # In this order, as Home Assistant ignores a state that is not among the options.
            self._retain(sensor.discovery_topic, sensor.discovery_payload(result.scores))
            self._retain(sensor.topic("attributes"), json.dumps(state.as_json()))
            self._retain(sensor.topic("state"), state_payload(state.label))
            self._retain(sensor.topic("availability"), "online")

    def outage(self, reason: str) -> None:
        self._shown = None
        self._retain(self._sensor.topic("availability"), "offline")

    def close(self) -> None:
        # A run of one photo may be over before the first connection is made.
        if self._shown and not self._trouble.cause:
            self._connected.wait(CLOSE_S)
        self.outage("stopped")
        if self._connected.is_set():
            # Messages keep their order, so this one's receipt is a receipt for all.
            topic = self._sensor.topic("availability")
            with suppress(RuntimeError, ValueError):
                self._client.publish(topic, "offline", 1, retain=True).wait_for_publish(CLOSE_S)
        self._client.on_disconnect = None
        # This ends paho's thread. Joining it could wait for a connection attempt to time out.
        self._client.disconnect()

    def _retain(self, topic: str, payload: str) -> None:
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if self._connected.is_set():
                    self._client.publish(topic, payload, retain=True)

    def _publish_all(self) -> None:
        with self._lock:
            availability = self._sensor.topic("availability")
            for topic in sorted(self._retained, key=lambda topic: topic == availability):
                self._client.publish(topic, self._retained[topic], retain=True)
            self._connected.set()

    def _on_connect(self, client: Any, data: None, flags: Any, reason: Any, extra: Any) -> None:
        if reason.is_failure:
            self._trouble.report(f"refused the connection: {reason}")
            return
        self._trouble.clear()
        client.subscribe(STATUS_TOPIC)
        self._publish_all()

    def _on_disconnect(self, *_: object) -> None:
        self._connected.clear()
        if not self._trouble.cause:
            self._trouble.report("connection lost; retrying")
