"""Judges the output of `messages.py` by Home Assistant's own code. It runs in that one's venv."""

import json
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from homeassistant.components.mqtt.discovery import TOPIC_MATCHER
from homeassistant.components.sensor.const import DEVICE_CLASS_STATE_CLASSES, DEVICE_CLASS_UNITS
from homeassistant.const import __version__

MQTT = "homeassistant.components.mqtt"
ENTITY = import_module(f"{MQTT}.entity" if find_spec(f"{MQTT}.entity") else f"{MQTT}.mixins")

messages = json.loads(Path(sys.argv[1]).read_text())
configs = {topic: json.loads(text) for topic, text in messages.items() if topic.endswith("/config")}
assert len({config["unique_id"] for config in configs.values()}) == len(configs) == 120
for topic, config in configs.items():
    component = TOPIC_MATCHER.fullmatch(topic.removeprefix("homeassistant/"))["component"]
    accepted = import_module(f"{MQTT}.{component}").DISCOVERY_SCHEMA(dict(config))
    # The schema drops the keys that it does not know. Enum options came in 2024.9.
    dropped = config.keys() - accepted.keys()
    assert dropped <= ({"options"} if __version__ < "2024.9" else set()), (topic, dropped)
    payload = messages[config["image_topic" if component == "image" else "state_topic"]]
    if "options" in config:
        assert payload in [*config["options"], "None"], (topic, payload)
    if "options" in config and "json_attributes_topic" in config:
        attributes = json.loads(messages[config["json_attributes_topic"]])
        assert attributes.keys() & ENTITY.MQTT_ATTRIBUTES_BLOCKED == {"state"}, topic
        assert attributes["label"] == attributes["state"], topic
    elif component == "binary_sensor":
        assert payload in (accepted["payload_on"], accepted["payload_off"]), (topic, payload)
    elif component == "sensor" and "options" not in config:
        assert float(payload) >= 0, (topic, payload)
        if quantity := accepted.get("device_class"):
            assert config["unit_of_measurement"] in DEVICE_CLASS_UNITS[quantity], topic
            assert accepted["state_class"] in DEVICE_CLASS_STATE_CLASSES[quantity], topic
print(f"Home Assistant {__version__} accepts all {len(configs)} entities")
