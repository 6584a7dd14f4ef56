"""A connection to a broker, for the devices of one run."""

import secrets
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.outputs.addresses import Server
from edge_nsvm.outputs.courier import CLOSE_S
from edge_nsvm.outputs.trouble import Trouble

_KEEPALIVE_S = 30
_LONGEST_RETRY_S = 15
_joining = threading.Lock()


class Listener(Protocol):
    def connected(self) -> None: ...

    def disconnected(self) -> None: ...

    def heard(self, message: Any) -> None: ...


class Link:
    """Paho's thread does all the networking, and tells each of `listeners`.

    A connection has one will: the broker sets `availability` offline when it is lost. If it is
    `shared`, that topic is the run's own, and its devices are available only while it is online.
    """

    def __init__(
        self, broker: Server, ca_path: Path | None, availability: str, *, shared: bool = False
    ) -> None:
        with needs_extra("mqtt"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        self.availability, self.shared = availability, shared
        self.listeners: tuple[Listener, ...] = ()
        self.trouble, self._closing = Trouble(f"MQTT broker at {broker}"), False
        # A broker throws off a client whose identifier another takes.
        client_id = f"edge-nsvm-{availability.split('/')[1]}-{secrets.token_hex(4)}"
        self.client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.secure:
            try:
                client.tls_set(str(ca_path) if ca_path else None)
            except OSError as error:
                raise EdgeNsvmError(f"{ca_path}: not a certificate: {error.strerror}") from error
        client.will_set(availability, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        # Paho calls this while it handles the exception, but does not pass it.
        client.on_connect_fail = lambda *_: self.trouble.report(sys.exception() or "no connection")
        client.on_message = self._on_message
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()

    def join(self, listener: Listener) -> None:
        with _joining:
            self.listeners += (listener,)
        if self.client.is_connected():
            listener.connected()

    def leave(self, listener: Listener) -> None:
        with _joining:
            self.listeners = tuple(each for each in self.listeners if each is not listener)

    def say_offline(self, topic: str) -> None:
        # Messages keep their order, so this one's receipt is a receipt for all.
        with suppress(RuntimeError, ValueError):
            self.client.publish(topic, "offline", 1, retain=True).wait_for_publish(CLOSE_S)

    def close(self) -> None:
        self._closing = True
        if self.shared and self.client.is_connected():
            self.say_offline(self.availability)
        self.client.on_disconnect = None
        # This ends paho's thread. Joining it could wait for a connection attempt to time out.
        self.client.disconnect()

    def _on_connect(self, client: Any, data: None, flags: Any, reason: Any, extra: Any) -> None:
        if reason.is_failure:
            self.trouble.report(f"refused the connection: {reason}")
            return
        self.trouble.clear()
        for listener in self.listeners:
            listener.connected()
        if self.shared:
            client.publish(self.availability, "online", retain=True)
            client.subscribe(self.availability)

    def _on_message(self, client: Any, data: None, message: Any) -> None:
        if not (self.shared and message.topic == self.availability):
            for listener in self.listeners:
                listener.heard(message)
        # The will of an earlier connection can come after this one's "online".
        elif message.payload == b"offline" and not self._closing:
            client.publish(self.availability, "online", retain=True)

    def _on_disconnect(self, *_: object) -> None:
        for listener in self.listeners:
            listener.disconnected()
        if not self.trouble.cause:
            self.trouble.report("connection lost; retrying")
