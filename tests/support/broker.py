"""A real Mosquitto on loopback that can be killed and started again, and a client that listens."""

import getpass
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from edge_nsvm.common.extras import needs_extra
from edge_nsvm.devices.programs import find_program

_Value = TypeVar("_Value")


def wait_for(condition: Callable[[], _Value], limit_s: float = 60.0) -> _Value:
    deadline_s = time.monotonic() + limit_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"still waiting after {limit_s:g} s")
        time.sleep(0.02)
    return value


def wait_until_listening(port: int) -> None:
    def accepts() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(accepts)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that nothing else is given, though a server with SO_REUSEADDR may listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Broker:
    """Keeps nothing on disk, so whatever is retained after a restart has been sent again."""

    def __init__(self, folder: Path, port: int, settings: str = "allow_anonymous true") -> None:
        self.port, self._config = port, folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\n{settings}\n"
        )
        self.start()

    def start(self) -> None:
        program = find_program("mosquitto")
        self.process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until_listening(self.port)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Listener:
    """Holds the newest payload of every topic, and all of them in `history`."""

    def __init__(
        self, port: int, login: tuple[str, str] | None = None, ca_path: Path | None = None
    ) -> None:
        with needs_extra("mqtt"):
            from paho.mqtt.client import Client, MQTTMessage
            from paho.mqtt.enums import CallbackAPIVersion
        self.newest: dict[str, str] = {}
        self.history: list[tuple[str, str]] = []

        def hear(client: Client, data: None, message: MQTTMessage) -> None:
            text = message.payload.decode(errors="replace")  # A snapshot is no text.
            self.history.append((message.topic, text))
            self.newest[message.topic] = text

        self.client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self.client.username_pw_set(*login)
        if ca_path:
            self.client.tls_set(str(ca_path))
        self.client.on_message = hear
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()
