"""The webhook, the command, the pins and systemd."""

import base64
import json
import shlex
import socket
import threading
import uuid
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from edge_nsvm.cameras import Outage
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.addresses import mqtt_broker, webhook_target
from edge_nsvm.outputs.command import Command
from edge_nsvm.outputs.gpio import Gpio
from edge_nsvm.outputs.systemd import Systemd
from edge_nsvm.outputs.webhook import Webhook
from tests.live.fakes import (
    ODD_NAMES,
    ByBrightness,
    Counting,
    Inspecting,
    bays,
    grey,
    jpeg_of,
    lot,
    play,
    play_and_close,
)
from tests.support.broker import reserved_port, wait_for


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((body.get("state"), self.path, self.headers["Authorization"]))
        self.server.bodies.append(body)
        self.server.answering.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(port=0, statuses=()):
    with ThreadingHTTPServer(("127.0.0.1", port), Receiver) as server:
        server.posts, server.statuses, server.answering = [], list(statuses), threading.Event()
        server.bodies = []
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()


def test_a_slow_webhook_holds_up_nothing_and_then_gets_only_the_newest_state():
    with receiving() as server, closing(Webhook(f"http://127.0.0.1:{server.server_port}")) as hook:
        server.answering.clear()
        play([20], hook)
        wait_for(lambda: server.posts)
        play([40, 20] * 50 + [0], hook)
        server.answering.set()
        wait_for(lambda: len(server.posts) == 2)
    assert [state for state, *_ in server.posts] == ["closed", None]


def test_a_slow_webhook_gets_every_zones_newest_state_with_the_totals():
    with receiving() as server, closing(Webhook(f"http://127.0.0.1:{server.server_port}")) as hook:
        server.answering.clear()
        play([lot(20, 20, 20), lot(20, 0, 40), lot(40, 0, 40)], hook, zones=bays("a", "b", "c"))
        server.answering.set()
    assert {body["zone"]: body["state"] for body in server.bodies} == {
        "a": "open",
        "b": None,
        "c": "open",
    }
    last = server.bodies[-1]
    assert (last["totals"], last["total_unknown"]) == ({"closed": 0, "open": 2}, 1)


def test_a_webhook_gets_counts_and_the_picture_of_the_change():
    with receiving() as server:
        hook = Webhook(f"http://127.0.0.1:{server.server_port}", snapshots=True)
        play_and_close([60], hook, classifier=Counting())
    assert server.bodies[0]["counts"] == {"bolt": 3, "nut": 0}
    assert base64.b64decode(server.bodies[0]["snapshot"]) == jpeg_of(grey(60))


def test_a_dead_webhook_gets_the_state_when_it_returns_and_its_secrets_stay_out_of_logs(caplog):
    with (
        reserved_port() as port,
        closing(Webhook(f"http://me:pw@127.0.0.1:{port}/geheim?ü=1")) as hook,
    ):
        play([20, 40], hook)
        wait_for(lambda: "refused" in caplog.text)
        with receiving(port, statuses=[302]) as server:
            wait_for(lambda: len(server.posts) >= 2)
    assert server.posts[-1] == ("open", "/geheim?%C3%BC=1", "Basic bWU6cHc=")
    assert "status 302" in caplog.text
    assert "geheim" not in caplog.text


@pytest.mark.parametrize("read", [mqtt_broker, webhook_target])
@pytest.mark.parametrize(
    "address",
    ["ftp://me:hunter2@h.example", "{}://me:hunter2/x@h.example", "{}://me:12#hunter2@h", "{}://"],
)
def test_an_unusable_address_is_refused_without_being_repeated(read, address):
    with pytest.raises(EdgeNsvmError, match="takes") as caught:
        read(address.format("mqtt" if read is mqtt_broker else "http"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("label", [None, *ODD_NAMES])
def test_a_command_gets_the_label_as_data(label, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edge_nsvm.outputs.courier.CLOSE_S", 60)
    command = Command('cat > in; printf "%s|%s" "$EDGE_NSVM_LABEL" $EDGE_NSVM_UNKNOWN')
    play_and_close([20 if label else 0] * 3, command, classifier=ByBrightness([label or "a"]))
    assert capfd.readouterr() == ("", f"{label}|0" if label else "|1")
    assert json.loads((tmp_path / "in").read_text())["state"] == label
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("classifier", "printed"),
    [(Counting, "$(x)|2|\nb|7|\n"), (Inspecting, "$(x)||0.4000\nb||1.2000\n")],
)
def test_a_command_runs_for_each_zone_with_its_numbers(classifier, printed, capfd):
    command = Command('echo "$EDGE_NSVM_ZONE|$EDGE_NSVM_COUNT|$EDGE_NSVM_ANOMALY"')
    play_and_close([lot(40, 120)], command, classifier=classifier(), zones=bays("$(x)", "b"))
    assert capfd.readouterr().err == printed


def test_a_command_that_hangs_is_killed_and_the_next_state_still_runs(tmp_path, caplog):
    log = tmp_path / "log"
    script = f'echo "$EDGE_NSVM_LABEL" | tee -a {shlex.quote(str(log))} | grep -q open || sleep 300'
    with closing(Command(script, timeout_s=1)) as command:
        play([20], command)
        wait_for(log.exists)
        play([40], command)
        wait_for(lambda: "open" in log.read_text())
    assert "killed after 1 s" in caplog.text


@pytest.mark.parametrize(("status", "runs"), [(75, 2), (1, 1)])
def test_a_failed_command_runs_again_only_if_it_asks(status, runs, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edge_nsvm.outputs.courier.CLOSE_S", 60)
    with closing(
        Command(f"echo >> log; [ -e once ] || {{ touch once; exit {status}; }}")
    ) as command:
        play([20], command)
        wait_for(lambda: "--on-change" in caplog.text)
    assert (tmp_path / "log").read_text().count("\n") == runs


@pytest.fixture
def pins(monkeypatch):
    with MockFactory() as factory:
        monkeypatch.setattr(Device, "pin_factory", factory)
        yield factory


def test_pins_follow_the_state_and_fall_when_it_is_not_known(pins):
    classifier = ByBrightness(("a=b", "unknown"))
    gpio = Gpio(["a=b=17", "unknown=GPIO27"], classifier.classes)
    steps = [
        (20, (1, 0)),
        (40, (0, 1)),
        (0, (0, 0)),
        (40, (0, 1)),
        (Outage(""), (0, 0)),
        (20, (1, 0)),
    ]
    for event, levels in steps:
        play([event], gpio, classifier=classifier)
        assert (pins.pin(17).state, pins.pin(27).state) == levels
    pin = pins.pin(17)
    gpio.close()
    assert not pin.state


def test_pins_are_left_pulled_down_also_once_gpiozero_has_tidied_up(pins, monkeypatch):
    def close_as_lgpio_does(pin):
        pin.function, pin.pull = "input", pin.info.pull or "floating"

    monkeypatch.setattr(pins.pin_class, "close", close_as_lgpio_does)
    gpio = Gpio(["closed=4", "closed=2"], ["closed"])  # Pin 2 has a pull-up on the board.
    pin = pins.pin(4)
    play_and_close([20], gpio)
    pins.close()
    for each in pins.pins.values():
        each.close()
    assert (pin.function, pin.pull, pin.state) == ("input", "down", False)


def test_pins_fall_at_the_first_signal_and_stay_low(pins):
    gpio = Gpio(["closed=17"], ["closed"])
    play([20], gpio)
    gpio.interrupt()
    assert not pins.pin(17).state
    play([20], gpio)
    assert not pins.pin(17).state


def test_a_pin_follows_one_zone_or_any(pins):
    zones, classes = bays("bay: 1", "b"), ("closed", "open")
    gpio = Gpio(["bay: 1:open=17", "open=27"], {zone.name: classes for zone in zones})
    for levels, expected in [((20, 20), (0, 0)), ((20, 40), (0, 1)), ((40, 20), (1, 1))]:
        play([lot(*levels)], gpio, zones=zones)
        assert (pins.pin(17).state, pins.pin(27).state) == expected
    for text, cause in [("c:open=5", "no zone 'c'"), ("b:ajar=5", "zone 'b' has no class 'ajar'")]:
        with pytest.raises(EdgeNsvmError, match=cause):
            Gpio([text], {"b": classes})


def test_a_pin_is_high_while_its_class_is_counted(pins):
    gpio = Gpio(["nut=17", "nothing=27"], Counting().classes)
    for level, expected in [(0, (0, 1)), (40, (0, 0)), (100, (1, 0))]:
        play([level], gpio, classifier=Counting())
        assert (pins.pin(17).state, pins.pin(27).state) == expected


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [("opne=17", "no class 'opne', only: open"), ("open=99", "pin 99"), ("17", "CLASS=PIN")],
)
def test_a_wrong_pin_assignment_is_named(pins, assignment, cause):
    with pytest.raises(EdgeNsvmError, match=cause):
        Gpio([assignment], ["open"])


@pytest.mark.parametrize("abstract", [False, True])
def test_only_frames_feed_the_watchdog(abstract, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f"edge-nsvm-test-{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" * abstract + name)
        output = Systemd("@" * abstract + name)
        play_and_close([20, Outage("gone")], output, classifier=ByBrightness(["a\nMAINPID=1"]))
        assert [manager.recv(999).decode().splitlines() for _ in range(3)] == [
            ["READY=1", "WATCHDOG=1", "STATUS=State: a MAINPID=1"],
            ["STATUS=gone"],
            ["STOPPING=1", "STATUS=Stopping"],
        ]
