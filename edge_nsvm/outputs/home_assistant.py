"""The MQTT topics and payloads that Home Assistant discovers and reads."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from edge_nsvm import __version__
from edge_nsvm.pictures.folders import as_text

STATUS_TOPIC = "homeassistant/status"

# Home Assistant reads the payload None as "unknown", and keeps the other two states for itself.
# Names that already end in the suffix get another, so that no two classes share a payload.
_RESERVED = re.compile(r"(None|unknown|unavailable)( \(class\))*")


def state_payload(label: str | None) -> str:
    if label is None:
        return "None"
    return f"{label} (class)" if _RESERVED.fullmatch(label) else label


@dataclass(frozen=True)
class Sensor:
    name: str
    key: str
    """The name in the letters that a discovery topic allows."""

    @classmethod
    def named(cls, name: str) -> Self:
        name = as_text(name)
        key = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")
        if not key or not name.isascii():
            key = f"{key}-{zlib.crc32(name.encode()):08x}".lstrip("-")
        return cls(name, key)

    def topic(self, leaf: str) -> str:
        return f"edge-nsvm/{self.key}/{leaf}"

    @property
    def discovery_topic(self) -> str:
        return f"homeassistant/sensor/edge-nsvm/{self.key}/config"

    def discovery_payload(self, classes: Iterable[str]) -> str:
        identity = f"edge-nsvm-{self.key}"
        return json.dumps(
            {
                "name": None,  # The sensor then takes its device's name.
                "unique_id": identity,
                "device_class": "enum",
                "options": [state_payload(label) for label in classes],
                "state_topic": self.topic("state"),
                "json_attributes_topic": self.topic("attributes"),
                "availability_topic": self.topic("availability"),
                "device": {
                    "identifiers": [identity],
                    "name": self.name,
                    "model": "edge-nsvm",
                    "sw_version": __version__,
                },
            }
        )
