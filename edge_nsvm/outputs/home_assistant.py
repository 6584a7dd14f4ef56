"""The MQTT topics and payloads that Home Assistant discovers and reads."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from edge_nsvm import __version__
from edge_nsvm.models.result import Result
from edge_nsvm.outputs.record import State
from edge_nsvm.pictures.folders import as_text

STATUS_TOPIC = "homeassistant/status"

# Home Assistant reads the payload None as "unknown", and keeps the other two states for itself.
# Names that already end in the suffix get another, so that no two classes share a payload.
_RESERVED = re.compile(r"(None|unknown|unavailable)( \(class\))*")


def state_payload(label: str | None) -> str:
    if label is None:
        return "None"
    return f"{label} (class)" if _RESERVED.fullmatch(label) else label


def topic_keys(names: Collection[str]) -> dict[str, str]:
    """Each name in the letters that a discovery topic allows, and no two alike."""
    keys = {name: _key(name, "[^a-z0-9]+") for name in names}
    uses = Counter(keys.values())
    return {
        name: key if uses[key] == 1 or key == name else _with_checksum(key, name)
        for name, key in keys.items()
    }


@dataclass(frozen=True)
class Sensor:
    """A device, or one of its zones. Messages are given as payloads by their topic."""

    name: str
    key: str
    """The name in the letters that a discovery topic allows."""
    zone: str | None = None
    zone_key: str = ""

    @classmethod
    def named(cls, name: str) -> Self:
        name = as_text(name)
        return cls(name, _key(name, "[^a-z0-9_-]+"))

    def in_zone(self, zone: str, zone_key: str) -> Self:
        return replace(self, zone=zone, zone_key=zone_key)

    def topic(self, leaf: str) -> str:
        return f"edge-nsvm/{self.key}/{self._path(leaf)}"

    @property
    def discovery_filters(self) -> tuple[str, str]:
        """Together they match the discovery topic of each of this device's entities."""
        own = f"homeassistant/sensor/edge-nsvm/{self.key}/config"
        return own, f"homeassistant/+/edge-nsvm-{self.key}/+/config"

    def discovery(self, result: Result, snapshots: bool) -> dict[str, str]:
        """An entity for the state, and one for each number that such results hold."""
        messages = self._entity(
            "state",
            None,
            device_class="enum",
            options=[state_payload(label) for label in result.scores],
            json_attributes_topic=self.topic("attributes"),
        )
        for label, key in topic_keys(result.counts).items():
            messages |= self._number(f"count/{key}", label)
        if result.anomaly is not None:
            messages |= self._number("anomaly", "Anomaly score")
        if snapshots:
            messages |= self._entity("snapshot", "Snapshot", "image", content_type="image/jpeg")
        return messages

    def readings(self, state: State) -> dict[str, str]:
        counts = {
            f"count/{key}": state.counts[name] for name, key in topic_keys(state.counts).items()
        }
        return {
            # Home Assistant drops an attribute named `state`.
            self.topic("attributes"): json.dumps(state.as_json() | {"label": state.label}),
            **{self.topic(leaf): str(count) for leaf, count in counts.items()},
            self.topic("state"): state_payload(state.label),
        }

    def totals_discovery(self, labels: Collection[str]) -> dict[str, str]:
        messages = self._number("total-unknown", "Unknown zones")
        for label, key in topic_keys(labels).items():
            messages |= self._number(f"total/{key}", f"Zones {state_payload(label)}")
        return messages

    def totals(self, totals: Mapping[str, int], unknown: int) -> dict[str, str]:
        leaves = {f"total/{key}": totals[label] for label, key in topic_keys(totals).items()}
        leaves["total-unknown"] = unknown
        return {self.topic(leaf): str(total) for leaf, total in leaves.items()}

    def _path(self, leaf: str) -> str:
        return leaf if self.zone is None else f"zone/{self.zone_key}/{leaf}"

    def _number(self, leaf: str, name: str) -> dict[str, str]:
        return self._entity(leaf, name, state_class="measurement")

    def _entity(
        self, leaf: str, name: str | None, component: str = "sensor", **settings: Any
    ) -> dict[str, str]:
        device = f"edge-nsvm-{self.key}"
        entity = self._path(leaf).replace("/", "_")  # Keys of zones and classes hold no `_`.
        if entity == "state":
            topic, identity = self.discovery_filters[0], device
        else:
            topic = f"homeassistant/{component}/{device}/{entity}/config"
            identity = f"{device}_{entity}"
        payload = {
            # Without a name, an entity takes its device's.
            "name": " ".join(filter(None, (self.zone, name))) or None,
            "unique_id": identity,
            "image_topic" if component == "image" else "state_topic": self.topic(leaf),
            **settings,
            "availability_topic": f"edge-nsvm/{self.key}/availability",
            "device": {
                "identifiers": [device],
                "name": self.name,
                "model": "edge-nsvm",
                "sw_version": __version__,
            },
        }
        return {topic: json.dumps(payload)}

    def topics_named_in(self, discovery_payload: bytes) -> list[str]:
        """The topics of an entity's own readings."""
        own = rf'"(?:state|image|json_attributes)_topic": "(edge-nsvm/{self.key}/[\w/-]+)"'
        return re.findall(own, discovery_payload.decode(errors="replace"))


def _key(name: str, forbidden: str) -> str:
    key = re.sub(forbidden, "-", name.lower()).strip("-")
    return key if key and name.isascii() else _with_checksum(key, name)


def _with_checksum(key: str, name: str) -> str:
    return f"{key}-{zlib.crc32(name.encode()):08x}".lstrip("-")
