"""Fields that no output has met, from a head, a stage and a reading, reach every output."""

import asyncio
import json
import socket
from contextlib import closing
from dataclasses import replace

import pytest

from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.live import Debounce
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.command import Command
from edge_nsvm.outputs.console import Console
from edge_nsvm.outputs.csv_file import CsvFile
from edge_nsvm.outputs.gpio import Gpio
from edge_nsvm.outputs.mqtt import Mqtt
from edge_nsvm.outputs.systemd import Systemd
from edge_nsvm.outputs.webhook import Webhook
from edge_nsvm.web.feed import Feed
from tests.live.fakes import ByBrightness, Counting, Inspecting, bays, play, play_and_close
from tests.outputs.test_mqtt import shows
from tests.outputs.test_on_change import pins, receiving  # noqa: F401 (a fixture)
from tests.outputs.test_saved_files import rows
from tests.support import program
from tests.support.broker import Broker, Listener, reserved_port

DEPTH = Field("depth", Kind.MEASURE, "cm", "Depth", quantity="distance")
SKY = Field("sky", Kind.CHOICE, title="Sky", options=("clear", "fog"), usual="clear")
BELL, RINGING = Field("bell", Kind.TEXT), Field("ringing", Kind.FLAG, title="")


class Sounding(ByBrightness):
    def classify(self, image, corners=None, pose=None, frame=None):
        return replace(super().classify(image, corners), fields={DEPTH: 1.5})


def weather(scene):
    scene.fields[SKY] = "fog" if scene.frame.index else "clear"


def bell(scene, ringing={RINGING: True}):  # noqa: B006 (held from frame to frame)
    record = Record("script", scene.frame.index, scene.time_s, subject=(BELL, "Big"))
    record.added = record.held = ringing
    record.shared, record.changed = scene.fields, not scene.frame.index
    scene.records.append(record)


NEW = {"classifier": Sounding(), "before": [weather], "after": [bell]}


def test_the_console_prints_them(capfd):
    play([20, 20], Console(), **NEW)
    lines = capfd.readouterr().out.splitlines()
    assert lines[0].startswith("script #0  closed  90%  depth 1.50 cm  2.00 ms")
    assert "depth 1.50 cm  sky fog" in lines[2]
    assert lines[3] == "script #1  Big:  on"


def test_json_has_them_and_a_change_of_the_frames_is_one_line_of_news(capfd):
    play([20] * 3, Console(as_json=True, changes_only=True), zones=bays("a", "b"), **NEW)
    lines = list(map(json.loads, capfd.readouterr().out.splitlines()))
    keys = "frame", "zone", "depth", "bell", "ringing", "sky"
    assert [tuple(map(line.get, keys)) for line in lines] == [
        (0, "a", 1.5, None, None, "clear"),
        (0, "b", 1.5, None, None, "clear"),
        (0, None, None, "Big", True, "clear"),
        (1, "a", 1.5, None, None, "fog"),
    ]


def test_csv_has_a_column_for_each(tmp_path):
    play_and_close([20], CsvFile(tmp_path / "log.csv"), **NEW)
    found = [(r["depth"], r["sky"], r["bell"], r["ringing"]) for r in rows(tmp_path / "log.csv")]
    assert found == [("1.5", "clear", "", ""), ("", "clear", "Big", "1")]


def test_home_assistant_has_an_entity_for_each(tmp_path):
    program("mosquitto")
    with (
        reserved_port() as port,
        closing(Broker(tmp_path, port)),
        closing(Listener(port)) as listener,
        closing(Mqtt(f"127.0.0.1:{port}", "x")) as output,
    ):
        play([20, 20], output, **NEW)
        shows(listener, {None: "closed", "Depth": "1.50", "Sky": "fog", "Big": "ON"})
        depth = json.loads(listener.newest["homeassistant/sensor/edge-nsvm-x/depth/config"])
        assert (depth["unit_of_measurement"], depth["device_class"]) == ("cm", "distance")
        assert "homeassistant/binary_sensor/edge-nsvm-x/bell_big_ringing/config" in listener.newest


def test_the_webhook_and_the_command_are_given_them(capfd):
    with receiving() as server:
        play_and_close([20, 20], Webhook(f"http://127.0.0.1:{server.server_port}"), **NEW)
    newest = {body.get("bell"): body for body in server.bodies}
    assert (newest[None]["depth"], newest[None]["sky"], newest["Big"]["ringing"]) == (1.5, "fog", 1)
    echo = 'echo "$EDGE_NSVM_DEPTH|$EDGE_NSVM_SKY|$EDGE_NSVM_BELL|$EDGE_NSVM_RINGING"'
    play_and_close([20], Command(echo), **NEW)
    assert capfd.readouterr().err == "1.5000|clear||\n|clear|Big|1\n"


def test_pins_follow_them(pins):  # noqa: F811
    gpio = Gpio(["sky:fog=17", "Big=27"], {None: ["closed"], "bell": ["Big"]}, [SKY])
    for frames, expected in [(1, (0, 1)), (2, (1, 1))]:
        play([20] * frames, gpio, **NEW)
        assert (pins.pin(17).state, pins.pin(27).state) == expected


def test_systemd_shows_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("socket")
        play_and_close([20], Systemd("socket"), **NEW)
        assert manager.recv(999).endswith(b"STATUS=State: closed; depth 1.50 cm; Big: on")


def test_the_page_is_sent_them():
    async def report():
        shot = asyncio.create_task((feed := Feed()).next_shot(60))
        await asyncio.sleep(0)
        play([20], feed, **NEW)
        return (await shot).report()

    sent = asyncio.run(report())
    assert [(each["name"], each["value"], each["unit"]) for each in sent["fields"]] == [
        ("depth", 1.5, "cm"),
        ("sky", "clear", ""),
    ]
    assert [(each["name"], each["fields"][0]["text"]) for each in sent["readings"]] == [
        ("Big", "on")
    ]


@pytest.mark.parametrize(
    ("classifier", "key", "blank"),
    [
        (Counting, "counts", {"bolt": None, "nut": None}),
        (Inspecting, "anomaly", None),
        (Sounding, "depth", None),
    ],
)
def test_a_withheld_zone_is_unknown_with_all_that_was_found_in_it(classifier, key, blank):
    def cover(scene):
        scene.records[0].withheld = scene.frame.index in (1, *range(5, 15))

    debounce = Debounce(0.15, 0.45)
    records = play([40] * 20, classifier=classifier(), before=[cover], debounce=debounce)
    line = records[12].as_json()
    assert (line["label"], line["state"], line[key]) == (None, None, blank)
    assert [(r.frame, r.state.label is None) for r in records if r.changed] == [
        (0, False),
        (10, True),
        (17, False),
    ]
