"""The MQTT topics and payloads that Home Assistant discovers and reads."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from edge_nsvm import __version__
from edge_nsvm.common.fields import Field, Fields, Kind, Single, as_json, titled

STATUS_TOPIC = "homeassistant/status"
_STATE_CLASSES = {
    Kind.COUNT: "measurement",
    Kind.MEASURE: "measurement",
    Kind.TOTAL: "total_increasing",
}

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
    """A device, or one of its zones or readings. Messages are given as payloads by their topic."""

    name: str
    key: str
    """The name in the letters that a discovery topic allows."""
    part: str | None = None
    part_path: str = ""
    run_topic: str | None = None
    """Where several devices share a connection, the topic of its will."""

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name, _key(name, "[^a-z0-9_-]+"))

    def for_parts(self, subjects: Sequence[tuple[Field, str] | None]) -> list[Self]:
        kinds = {each[0] for each in subjects if each}
        keys = {kind: topic_keys([s[1] for s in subjects if s and s[0] is kind]) for kind in kinds}
        return [
            replace(self, part=s[1], part_path=f"{s[0].name}/{keys[s[0]][s[1]]}/") if s else self
            for s in subjects
        ]

    def topic(self, leaf: str) -> str:
        return f"edge-nsvm/{self.key}/{self.part_path}{leaf}"

    @property
    def discovery_filters(self) -> tuple[str, str]:
        """Together they match the discovery topic of each of this device's entities."""
        own = f"homeassistant/sensor/edge-nsvm/{self.key}/config"
        return own, f"homeassistant/+/edge-nsvm-{self.key}/+/config"

    def announces(self, topic: str) -> bool:
        own = rf"homeassistant/[^/]+/edge-nsvm(/{self.key}|-{self.key}/[^/]+)/config"
        return bool(re.fullmatch(own, topic))

    def discovery(self, fields: Fields, snapshots: bool = False) -> dict[str, str]:
        """An entity for each value that has a title."""
        messages: dict[str, str] = {}
        for leaf, single in _leaves(fields):
            field, settings = single.field, _settings(single.field)
            if field.title == "":
                settings["json_attributes_topic"] = self.topic("attributes")
            title = (field.title or "").format(" ".join(map(state_payload, single.path)))
            component = "binary_sensor" if field.kind is Kind.FLAG else "sensor"
            messages |= self._entity(leaf, title, component, **settings)
        if snapshots:
            messages |= self._entity("snapshot", "Snapshot", "image", content_type="image/jpeg")
        return messages

    def values(self, fields: Fields) -> dict[str, str]:
        """The main value is last, so that an automation that it sets off finds the others."""
        leaves = sorted(_leaves(fields), key=lambda each: each[1].field.title == "")
        return {self.topic(leaf): _payload(single) for leaf, single in leaves}

    def attributes(self, message: Fields) -> dict[str, str]:
        attributes = as_json(message)
        if "state" in attributes:  # Home Assistant drops an attribute of that name.
            attributes["label"] = attributes["state"]
        has_main = any(field.title == "" for field in message)
        return {self.topic("attributes"): json.dumps(attributes)} if has_main else {}

    def _entity(self, leaf: str, name: str, component: str, **settings: Any) -> dict[str, str]:
        device = f"edge-nsvm-{self.key}"
        entity = f"{self.part_path}{leaf}".replace("/", "_")  # Keys hold no `_`.
        if entity == "state":
            topic, identity = self.discovery_filters[0], device
        else:
            topic = f"homeassistant/{component}/{device}/{entity}/config"
            identity = f"{device}_{entity}"
        payload = {
            # Without a name, an entity takes its device's.
            "name": " ".join(filter(None, (self.part, name))) or None,
            "unique_id": identity,
            "image_topic" if component == "image" else "state_topic": self.topic(leaf),
            **settings,
            **self._availability(),
            "device": {
                "identifiers": [device],
                "name": self.name,
                "model": "edge-nsvm",
                "sw_version": __version__,
            },
        }
        return {topic: json.dumps(payload)}

    def _availability(self) -> dict[str, Any]:
        own = f"edge-nsvm/{self.key}/availability"
        if not self.run_topic:
            return {"availability_topic": own}
        topics = [{"topic": own}, {"topic": self.run_topic}]
        return {"availability": topics, "availability_mode": "all"}

    def topics_named_in(self, discovery_payload: bytes) -> list[str]:
        """The topics of an entity's own readings."""
        own = rf'"(?:state|image|json_attributes)_topic": "(edge-nsvm/{self.key}/[\w/-]+)"'
        return re.findall(own, discovery_payload.decode(errors="replace"))


def _leaves(fields: Fields) -> Iterator[tuple[str, Single]]:
    """Each value that has a title, with the end of its topic."""
    for field, value in titled(fields).items():
        found = list(field.singles(value))
        keys = [topic_keys(set(level)) for level in zip(*(s.path for s in found), strict=True)]
        for single in found:
            path = (level[name] for level, name in zip(keys, single.path, strict=True))
            yield "/".join([single.names[0].replace("_", "-"), *path]), single


def _settings(field: Field) -> dict[str, Any]:
    if field.kind is Kind.CHOICE:
        return {"device_class": "enum", "options": list(map(state_payload, field.options))}
    settings = {
        "device_class": field.quantity,
        "state_class": _STATE_CLASSES.get(field.kind),
        "unit_of_measurement": field.unit,
    }
    return {key: value for key, value in settings.items() if value}


def _payload(single: Single) -> str:
    kind, value = single.field.kind, single.value
    if value is None or isinstance(value, str):
        return state_payload(value)
    if kind is Kind.FLAG:
        return "ON" if value else "OFF"
    return f"{value:.2f}" if kind is Kind.MEASURE else str(value)


def _key(name: str, forbidden: str) -> str:
    key = re.sub(forbidden, "-", name.lower()).strip("-")
    return key if key and name.isascii() else _with_checksum(key, name)


def _with_checksum(key: str, name: str) -> str:
    return f"{key}-{zlib.crc32(name.encode(errors='surrogateescape')):08x}".lstrip("-")
