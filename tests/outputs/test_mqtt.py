import json
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest

from edge_nsvm.cameras import Outage
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.home_assistant import Sensor, state_payload, topic_keys
from edge_nsvm.outputs.mqtt import Mqtt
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
from tests.support import program
from tests.support.broker import Broker, Listener, reserved_port, wait_for

STATE, AVAILABILITY = "edge-nsvm/garage-door/state", "edge-nsvm/garage-door/availability"
DISCOVERY = "homeassistant/sensor/edge-nsvm/garage-door/config"
PASSWORD = "p@ss/wörd"


@pytest.fixture
def keep():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def port():
    program("mosquitto")
    with reserved_port() as port:
        yield port


@pytest.fixture
def broker(tmp_path, port, keep):
    return keep(Broker(tmp_path, port))


@pytest.fixture
def output(broker, keep):
    return keep(Mqtt(f"127.0.0.1:{broker.port}", "Garage door"))


@pytest.fixture
def certificate(tmp_path, port, keep):
    """Of a broker that wants TLS and a password."""
    key, certificate, users = (tmp_path / name for name in ("key.pem", "ca.pem", "users"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "me", PASSWORD], check=True)
    keep(Broker(tmp_path, port, f"certfile {certificate}\nkeyfile {key}\npassword_file {users}"))
    return certificate


def hears(listener, topic, payload):
    wait_for(lambda: listener.newest.get(topic) == payload)


def test_home_assistant_can_discover_the_sensor_and_tell_every_class_from_unknown(
    output, port, keep
):
    classifier = ByBrightness(ODD_NAMES)
    play([20], output, classifier=classifier)
    listener = keep(Listener(port))
    config = json.loads(wait_for(lambda: listener.newest.get(DISCOVERY)))
    hears(listener, config["availability_topic"], "online")
    assert not {"None", "unknown", "unavailable"} & set(config["options"])
    for step, (label, payload) in enumerate(
        [(None, "None"), *zip(ODD_NAMES, config["options"], strict=True)]
    ):
        play([20 * step], output, classifier=classifier)
        hears(listener, config["state_topic"], payload)
        attributes = json.loads(listener.newest[config["json_attributes_topic"]])
        assert (attributes["state"], attributes["unknown"]) == (label, label is None)
        assert attributes["label"] == label  # Home Assistant drops `state`.


def entities(listener):
    """What Home Assistant would show, by the entity's name."""
    newest = dict(listener.newest)
    configs = [
        json.loads(text) for topic, text in newest.items() if topic.endswith("/config") and text
    ]
    assert len({config["unique_id"] for config in configs}) == len(configs)
    assert len({config["device"]["identifiers"][0] for config in configs}) <= 1
    return {config["name"]: newest.get(config.get("state_topic")) for config in configs}


def shows(listener, expected):
    wait_for(lambda: entities(listener) == expected)


def test_zones_are_entities_of_one_device_with_totals_and_those_gone_are_removed(
    port, broker, keep
):
    listener, zones = keep(Listener(port)), bays("Bay 1", "bay-1", "#/+")
    with closing(Mqtt(f"127.0.0.1:{port}", "Garage door")) as output:
        play([20], output)
        shows(listener, {None: "closed"})
        play([lot(20, 40, 40), lot(0, 40, 40)], output, zones=zones)
        totals = {"Zones closed": "0", "Zones open": "2", "Unknown zones": "1"}
        shows(listener, {"Bay 1": "None", "bay-1": "open", "#/+": "open", **totals})
    play([20], keep(Mqtt(f"127.0.0.1:{port}", "Garage door")), zones=bays("Bay 1"))
    shows(
        listener, {"Bay 1": "closed", "Zones closed": "1", "Zones open": "0", "Unknown zones": "0"}
    )
    wait_for(
        lambda: sum(t.endswith("/state") and bool(p) for t, p in dict(listener.newest).items()) == 1
    )


def test_counts_and_the_anomaly_score_are_numbers(output, port, keep, monkeypatch):
    monkeypatch.setattr("edge_nsvm.outputs.mqtt.MEASURE_INTERVAL_S", 0)
    listener = keep(Listener(port))
    play([20, 60], output, classifier=Counting())
    shows(listener, {None: "bolt", "bolt": "3", "nut": "0"})
    play([20, 60], output, classifier=Inspecting())
    shows(listener, {None: "good", "Anomaly score": "0.60"})
    # The old state is withdrawn before the options that lack it are announced.
    order = [
        text if topic == STATE else topic
        for topic, text in listener.history
        if topic in (STATE, DISCOVERY)
    ]
    assert order[-3:] == ["None", DISCOVERY, "good"]


def test_the_picture_of_a_change_is_an_image_entity(broker, port, keep):
    listener, pictures = keep(Listener(port)), []
    listener.client.message_callback_add(
        "edge-nsvm/x/snapshot", lambda *got: pictures.append(got[2].payload)
    )
    play([20, 40, 41], keep(Mqtt(f"127.0.0.1:{port}", "x", snapshots=True)))
    wait_for(lambda: pictures[-1:] == [jpeg_of(grey(40))])
    config = wait_for(
        lambda: listener.newest.get("homeassistant/image/edge-nsvm-x/snapshot/config")
    )
    assert json.loads(config)["image_topic"] == "edge-nsvm/x/snapshot"


def test_no_two_labels_share_a_payload_and_no_name_breaks_a_topic():
    labels = [None, "None", "None (class)", "unknown", "unknown (class)", "unavailable", "open"]
    assert len({state_payload(label) for label in labels}) == len(labels)
    keys = {Sensor.named(name).key for name in ("猫", "犬", "a/+/#", "#", "Tür", "Tor")}
    assert len(keys) == 6
    assert len(set(topic_keys(["a b", "a-b", "A_b", "猫", "#"]).values())) == 5
    assert all(key.replace("-", "").isalnum() and key.isascii() for key in keys)


def test_a_lost_camera_makes_the_sensor_unavailable_until_it_returns(output, port, keep):
    listener = keep(Listener(port))
    for events, availability in [([20], "online"), ([Outage("gone")], "offline"), ([20], "online")]:
        play(events, output)
        hears(listener, AVAILABILITY, availability)


def test_a_broker_that_returns_gets_the_present_state_and_no_old_ones(output, broker, keep, caplog):
    play([20], output)
    with closing(Listener(broker.port)) as listener:
        hears(listener, STATE, "closed")
    broker.close()
    wait_for(lambda: "MQTT broker" in caplog.text)
    play([0, 20] * 50 + [40], output)
    broker.start()
    listener = keep(Listener(broker.port))
    hears(listener, AVAILABILITY, "online")
    hears(listener, STATE, "open")
    assert DISCOVERY in wait_for(lambda: len(listener.newest) == 4 and listener.newest)
    assert [payload for topic, payload in listener.history if topic == STATE] == ["open"]


def keep_playing(*runs):
    for output, level in runs:
        play([level], output)


def states(listener):
    return {
        topic: each for topic, each in dict(listener.newest).items() if topic.endswith("/state")
    }


@pytest.mark.parametrize("jobs", [("a", "b"), ("a", "a")], ids=["two jobs", "one job twice"])
@pytest.mark.parametrize("together", [False, True])
def test_two_runs_of_one_name_do_not_fight_and_the_cause_is_named(
    broker, keep, caplog, jobs, together
):
    listener, address = keep(Listener(broker.port)), f"127.0.0.1:{broker.port}"
    first = keep(Mqtt(address, None, job=jobs[0]))
    if not together:
        wait_for(lambda: keep_playing((first, 20)) or states(listener))
    second = keep(Mqtt(address, None, job=jobs[1]))
    wait_for(lambda: keep_playing((first, 20), (second, 40)) or len(states(listener)) == 2)
    assert sorted(states(listener).values()) == ["closed", "open"]
    assert {each for each in listener.history if "/state" in each[0]} == {*states(listener).items()}
    assert "is another run's" in caplog.text and "connection lost" not in caplog.text


def test_a_run_that_gave_way_keeps_its_name_when_it_next_starts_first(broker, keep):
    listener, address = keep(Listener(broker.port)), f"127.0.0.1:{broker.port}"
    with closing(Mqtt(address, None, job="a")) as first:
        wait_for(lambda: keep_playing((first, 20)) or states(listener))
        with closing(Mqtt(address, None, job="b")) as second:
            wait_for(lambda: keep_playing((second, 40)) or len(states(listener)) == 2)
    again = keep(Mqtt(address, None, job="b"))
    wait_for(lambda: keep_playing((again, 0)) or "None" in states(listener).values())
    assert sorted(states(listener).values()) == ["None", "closed"]


def test_the_will_of_an_earlier_connection_does_not_leave_the_sensor_unavailable(
    output, port, keep
):
    listener = keep(Listener(port))
    play([20], output)
    hears(listener, AVAILABILITY, "online")
    listener.history.clear()
    listener.client.publish(AVAILABILITY, "offline", retain=True)
    wait_for(lambda: listener.history[-2:] == [(AVAILABILITY, "offline"), (AVAILABILITY, "online")])


def test_a_frozen_broker_holds_up_neither_frames_nor_closing(broker):
    output = Mqtt(f"127.0.0.1:{broker.port}", "Garage door")
    play([20], output)
    with closing(Listener(broker.port)) as listener:
        hears(listener, STATE, "closed")
    broker.process.send_signal(signal.SIGSTOP)
    assert len(play_and_close([20, 40] * 500, output)) == 1000


def test_discovery_is_sent_again_when_home_assistant_starts(output, port, keep):
    listener = keep(Listener(port))
    play([20], output)
    hears(listener, AVAILABILITY, "online")
    listener.client.publish(DISCOVERY, "", retain=True)
    hears(listener, DISCOVERY, "")
    listener.client.publish("homeassistant/status", "online")
    assert "state_topic" in wait_for(lambda: listener.newest[DISCOVERY])


def test_a_run_of_one_frame_delivers_over_tls_with_a_password(certificate, port, keep, monkeypatch):
    for module in ("mqtt_session", "mqtt_link"):
        monkeypatch.setattr(f"edge_nsvm.outputs.{module}.CLOSE_S", 60)
    address = f"mqtts://me:p@ss%2Fwörd@127.0.0.1:{port}"
    play_and_close([40], Mqtt(address, "Garage door", certificate))
    listener = keep(Listener(port, ("me", PASSWORD), certificate))
    hears(listener, STATE, "open")
    hears(listener, AVAILABILITY, "offline")


@pytest.mark.parametrize(("trusted", "cause"), [(True, "Not authorized"), (False, "certificate")])
def test_a_refusal_is_explained_without_the_password(
    certificate, port, keep, caplog, trusted, cause
):
    keep(Mqtt(f"mqtts://me:hunter2@127.0.0.1:{port}", "x", certificate if trusted else None))
    wait_for(lambda: cause in caplog.text)
    assert "hunter2" not in caplog.text


def test_a_bad_certificate_file_is_named(tmp_path, port):
    with pytest.raises(EdgeNsvmError, match=r"absent\.pem: not a certificate"):
        Mqtt(f"mqtts://127.0.0.1:{port}", "x", tmp_path / "absent.pem")
