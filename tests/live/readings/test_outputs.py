"""Readings as Home Assistant, the webhook and the pins get them."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from edge_nsvm.cameras import Outage
from edge_nsvm.outputs.gpio import Gpio
from edge_nsvm.outputs.mqtt import Mqtt
from edge_nsvm.outputs.webhook import Webhook
from edge_nsvm.zones.readings import Plan
from tests.live.readings.scripted import located, run
from tests.live.readings.test_alerts import QUEUE, crowd
from tests.live.readings.test_numbers import WATER, ZONES, digit, showing
from tests.live.readings.test_tracks import DOOR, walk
from tests.outputs.test_mqtt import broker, keep, port, shows  # noqa: F401 (fixtures)
from tests.outputs.test_on_change import pins, receiving  # noqa: F401
from tests.support.broker import Listener

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("water", "m³", ("water", "m³")),
        ("Gas", "m3", ("gas", "m³")),
        ("x", "kwh", ("energy", "kWh")),
    ],
)
def test_a_meter_is_one_entity_that_the_energy_dashboard_takes(broker, keep, name, unit, expected):
    listener, number = keep(Listener(broker.port)), replace(WATER, name=name, unit=unit, decimals=2)
    run(
        Plan(ZONES, numbers=(number,)),
        digit,
        showing(41879),
        keep(Mqtt(f"127.0.0.1:{broker.port}", "m")),
    )
    shows(listener, {name: "418.79"})
    config = json.loads(
        listener.newest[f"homeassistant/sensor/edge-nsvm-m/number_{name.lower()}_value/config"]
    )
    assert (config["device_class"], config["unit_of_measurement"]) == expected
    assert config["state_class"] == "total_increasing"


def test_lines_and_alerts_are_entities(broker, keep):
    listener, plan = keep(Listener(broker.port)), Plan(lines=(DOOR,), alerts=(QUEUE,))
    run(plan, located, walk(0.1, 0.9), keep(Mqtt(f"127.0.0.1:{broker.port}", "m")))
    totals = {
        "door person in": "1",
        "door person out": "0",
        "door dog in": "0",
        "door dog out": "0",
    }
    shows(listener, {None: "person", "person": "1", "dog": "0", "queue": "OFF", **totals})


def test_the_webhook_gets_one_message_for_a_long_queue_however_the_count_flickers():
    with receiving() as server, closing(Webhook(f"http://127.0.0.1:{server.server_port}")) as hook:
        run(Plan(alerts=(QUEUE,)), crowd, [26, 28, 27] * 50, hook, fps=1)
    assert [(body["alert"], body["on"], body["source"]) for body in server.bodies] == [
        ("queue", True, "steps")
    ]


def test_an_alerts_pin_stays_high_in_an_outage(pins):
    gpio = Gpio(["queue=17", "person=27"], {None: ["person"], "alert": ["queue"]})
    run(Plan(alerts=(QUEUE,)), crowd, [30] * 121 + [Outage("gone")], gpio, fps=1)
    assert (pins.pin(17).state, pins.pin(27).state) == (1, 0)
