"""Prints, as JSON, what each kind of run leaves on a broker. `check.py` reads it."""

import json
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge_nsvm.outputs.mqtt import Mqtt
from edge_nsvm.zones.readings import Plan
from tests.live.fakes import ODD_NAMES, ByBrightness, Counting, Inspecting, bays, play_and_close
from tests.live.readings.scripted import located, run
from tests.live.readings.test_alerts import QUEUE
from tests.live.readings.test_numbers import WATER, ZONES, digit, showing
from tests.live.readings.test_tracks import DOOR, walk
from tests.support.broker import Broker, Listener, reserved_port, wait_for

METERS = tuple(
    replace(WATER, name=name, unit=unit)
    for name, unit in [("a", "m3"), ("gas", "m³"), ("c", "kWh")]
)
READINGS = [
    ("Shop", Plan(tuple(bays("till")), (DOOR,), alerts=(QUEUE,)), located, walk(0.1, 0.9)),
    ("Cellar", Plan(ZONES, numbers=METERS), digit, showing(41879)),
]


def retained(port):
    with closing(Listener(port)) as listener:
        for number, classifier in enumerate([ByBrightness(ODD_NAMES), Counting(), Inspecting()]):
            for name, zones in [(f"Tür {number}", ()), (f"Lot {number}", bays(*ODD_NAMES, "+/#"))]:
                output = Mqtt(f"127.0.0.1:{port}", name, snapshots=True)
                play_and_close([0, 100], output, classifier=classifier, zones=zones)
        for name, plan, answer, steps in READINGS:
            with closing(Mqtt(f"127.0.0.1:{port}", name)) as output:
                run(plan, answer, steps, output)
        listener.client.publish("done", "yes")
        wait_for(lambda: "done" in listener.newest)
        return dict(listener.newest)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        reserved_port() as free_port,
        closing(Broker(Path(folder), free_port)),
    ):
        print(json.dumps(retained(free_port)))
