"""Keeps one device's topics retained on a broker, and shares them with no one."""

import json
import secrets
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from edge_nsvm.outputs.courier import CLOSE_S
from edge_nsvm.outputs.home_assistant import STATUS_TOPIC, Sensor
from edge_nsvm.outputs.mqtt_link import Link

_ANSWER_S = 0.5


class Session:
    """On each connection the broker gets what is `retained`.

    Messages go at QoS 0: at a higher one paho would queue every change while the broker is away,
    and replay them when it returns.

    A run first calls its name on `roll-call`, and publishes only if no other answers. One that has
    published outranks a newcomer, and between equals a random token decides. The loser sets `rival`
    to the winner's `identity`, and falls silent. So does one that finds `earlier` on the broker.
    """

    def __init__(
        self, link: Link, sensor: Sensor, identity: str, earlier: Sensor | None = None
    ) -> None:
        self._link, self._client = link, link.client
        self.sensor, self.availability = sensor, sensor.topic("availability")
        self.retained: dict[str, str | bytes] = {self.availability: "offline"}
        self.rival: str | None = None
        self._roll_call, self._earlier = sensor.topic("roll-call"), earlier
        self._call = ["newcomer", secrets.token_hex(4), identity]
        self._lock = threading.RLock()
        self._publishing, self._decided = False, threading.Event()
        self._discovered = False
        link.join(self)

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
        if self._discovered and not self._link.trouble.cause:
            self._decided.wait(CLOSE_S + _ANSWER_S)

    def close(self) -> None:
        self.retain({self.availability: "offline"})
        if self._publishing:
            self._link.say_offline(self.availability)
        self._link.leave(self)
        self._give_way("")
        if not self._link.shared:
            self._link.close()

    def connected(self) -> None:
        client = self._client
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

    def disconnected(self) -> None:
        self._publishing = False

    def _publish_all(self) -> None:
        with self._lock:
            if self.rival is not None or not self._client.is_connected():
                return
            for topic in sorted(self.retained, key=lambda topic: topic == self.availability):
                self._client.publish(topic, self.retained[topic], retain=True)
            self._publishing, self._call[0] = True, "holder"
            self._look_for_leftovers()
            self._decided.set()

    def heard(self, message: Any) -> None:
        client, topic, payload = self._client, message.topic, message.payload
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
            elif payload and topic not in self.retained and self.sensor.announces(topic):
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
