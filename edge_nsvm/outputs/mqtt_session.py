"""A connection to a broker that keeps one device's topics retained, and shares them with no one."""

import json
import secrets
import sys
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.outputs.addresses import Server
from edge_nsvm.outputs.courier import CLOSE_S
from edge_nsvm.outputs.home_assistant import STATUS_TOPIC, Sensor
from edge_nsvm.outputs.trouble import Trouble

_KEEPALIVE_S = 30
_LONGEST_RETRY_S = 15
_ANSWER_S = 0.5


class Session:
    """Paho's thread does all the networking. On each connection the broker gets what is `retained`.

    Messages go at QoS 0: at a higher one paho would queue every change while the broker is away,
    and replay them when it returns.

    A run first calls its name on `roll-call`, and publishes only if no other answers. One that has
    published outranks a newcomer, and between equals a random token decides. The loser sets `rival`
    to the winner's `identity`, and falls silent. So does one that finds `earlier` on the broker.
    """

    def __init__(
        self,
        broker: Server,
        ca_path: Path | None,
        sensor: Sensor,
        identity: str,
        earlier: Sensor | None = None,
    ) -> None:
        with needs_extra("mqtt"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        self.sensor, self.availability = sensor, sensor.topic("availability")
        self.retained: dict[str, str | bytes] = {self.availability: "offline"}
        self.rival: str | None = None
        self._roll_call, self._earlier = sensor.topic("roll-call"), earlier
        self._call = ["newcomer", secrets.token_hex(4), identity]
        self._trouble = Trouble(f"MQTT broker at {broker}")
        self._lock = threading.RLock()
        self._publishing, self._decided = False, threading.Event()
        self._discovered = False
        # A broker throws off a client whose identifier another takes.
        client_id = f"edge-nsvm-{sensor.key}-{self._call[1]}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.secure:
            try:
                client.tls_set(str(ca_path) if ca_path else None)
            except OSError as error:
                raise EdgeNsvmError(f"{ca_path}: not a certificate: {error.strerror}") from error
        client.will_set(self.availability, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        # Paho calls this while it handles the exception, but does not pass it.
        client.on_connect_fail = lambda *_: self._trouble.report(sys.exception() or "no connection")
        client.on_message = self._on_message
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()

    def retain(self, messages: Mapping[str, str | bytes]) -> None:
        with self._lock:
            for topic, payload in messages.items():
                if self.retained.get(topic) != payload:
                    self.retained[topic] = payload
                    if self._publishing:
                        self._client.publish(topic, payload, retain=True)

    def discover(self, entities: Mapping[str, str]) -> None:
        """Announce these, and remove any other of the device's, also those of an earlier run."""
        named = (self.sensor.topics_named_in(each.encode()) for each in entities.values())
        kept: Collection[str] = {self.availability, *entities}.union(*named)
        with self._lock:
            self.retained = {topic: each for topic, each in self.retained.items() if topic in kept}
            self.retain(entities)
            self._discovered = True
            self._look_for_leftovers()

    def wait_until_decided(self) -> None:
        """A run of one photo may be over before the first connection is made."""
        if self._discovered and not self._trouble.cause:
            self._decided.wait(CLOSE_S + _ANSWER_S)

    def close(self) -> None:
        self.retain({self.availability: "offline"})
        if self._publishing:
            # Messages keep their order, so this one's receipt is a receipt for all.
            with suppress(RuntimeError, ValueError):
                last = self._client.publish(self.availability, "offline", 1, retain=True)
                last.wait_for_publish(CLOSE_S)
        self._client.on_disconnect = None
        # This ends paho's thread. Joining it could wait for a connection attempt to time out.
        self._client.disconnect()

    def _on_connect(self, client: Any, data: None, flags: Any, reason: Any, extra: Any) -> None:
        if reason.is_failure:
            self._trouble.report(f"refused the connection: {reason}")
            return
        self._trouble.clear()
        client.subscribe([(each, 0) for each in (STATUS_TOPIC, self._roll_call, self.availability)])
        if self._decided.is_set():
            self._publish_all()
            return
        if self._earlier:
            client.subscribe(self._earlier.topic("availability"))
        client.publish(self._roll_call, json.dumps(self._call))
        timer = threading.Timer(_ANSWER_S, self._publish_all)
        timer.daemon = True
        timer.start()

    def _publish_all(self) -> None:
        with self._lock:
            if self.rival is not None or not self._client.is_connected():
                return
            for topic in sorted(self.retained, key=lambda topic: topic == self.availability):
                self._client.publish(topic, self.retained[topic], retain=True)
            self._publishing, self._call[0] = True, "holder"
            self._look_for_leftovers()
            self._decided.set()

    def _on_message(self, client: Any, data: None, message: Any) -> None:
        topic, payload = message.topic, message.payload
        with self._lock:
            if topic == self._roll_call:
                with suppress(ValueError, TypeError, IndexError):
                    self._answer(list(map(str, json.loads(payload))))
            elif self._earlier and topic == self._earlier.topic("availability"):
                if payload and not self._decided.is_set():
                    self._give_way("")
            elif not self._publishing:
                return
            elif topic == STATUS_TOPIC:
                self._publish_all()
            elif topic == self.availability:
                if message.retain and payload == b"online":  # Another may have come meanwhile.
                    client.publish(self._roll_call, json.dumps(self._call))
                # The will of an earlier connection can come after this one's "online".
                elif payload == b"offline" and self.retained[topic] == "online":
                    client.publish(topic, "online", retain=True)
            elif payload and topic not in self.retained:
                for each in {topic, *self.sensor.topics_named_in(payload)} - self.retained.keys():
                    client.publish(each, retain=True)

    def _answer(self, call: list[str]) -> None:
        if call[1] == self._call[1] or self.rival is not None:
            return
        if call < self._call:
            self._give_way(call[2])
            return
        self._client.publish(self._roll_call, json.dumps(self._call))
        if call[0] == "holder":
            self._publish_all()

    def _give_way(self, rival: str) -> None:
        self.rival, self._publishing = rival, False
        self._decided.set()

    def _look_for_leftovers(self) -> None:
        """Have the broker send this device's entities, so that those now gone can be removed."""
        if self._discovered and self._publishing:
            self._client.subscribe([(each, 0) for each in self.sensor.discovery_filters])

    def _on_disconnect(self, *_: object) -> None:
        self._publishing = False
        if not self._trouble.cause:
            self._trouble.report("connection lost; retrying")
