"""The webhook, the command, the pins and systemd."""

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

from edge_nsvm.benchmarks.broker import reserved_port, wait_for
from edge_nsvm.cameras import Outage
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.addresses import mqtt_broker, webhook_target
from edge_nsvm.outputs.command import Command
from edge_nsvm.outputs.gpio import Gpio
from edge_nsvm.outputs.systemd import Systemd
from edge_nsvm.outputs.webhook import Webhook
from tests.live.fakes import ODD_NAMES, ByBrightness, play, play_and_close


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((body["state"], self.path, self.headers["Authorization"]))
        self.server.answering.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(port=0, statuses=()):
    with ThreadingHTTPServer(("127.0.0.1", port), Receiver) as server:
        server.posts, server.statuses, server.answering = [], list(statuses), threading.Event()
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
    gpio.close()
    assert not pins.pin(17).state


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
