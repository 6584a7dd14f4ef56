"""Made videos with their models and zones files, and what `run` says of them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, save_model
from edge_nsvm.cameras import Frame
from edge_nsvm.live import Following, Loop
from edge_nsvm.live.readings import Readings
from edge_nsvm.training import train
from edge_nsvm.zones import read_plan
from edge_nsvm.zones.reference import write_reference
from tests.heads import locating_model, tray
from tests.live.fakes import Recorder

_DIGITS = "".join(
    f'[[zone]]\nname = "d{i}"\ncrop = [{0.3 + i / 8}, 0.4, 0.125, 0.2]\n' for i in range(3)
)
_METER = f"""{_DIGITS}[[number]]
name = 'water "1"'
zones = ["d0", "d1", "d2"]
decimals = 2
unit = "m³"
increasing = true
max-rate = 1
"""
_BELT = """[[zone]]
name = "heap"
corners = [[0.1, 0.1], [0.7, 0.1], [0.4, 0.5], [0.7, 0.9], [0.1, 0.9]]
[[zone]]
name = "end"
crop = [0.6, 0, 0.4, 1]
[[line]]
name = "gate"
from = [0.5, 1]
to = [0.5, 0]
"""


@dataclass(frozen=True)
class Scene:
    model: Path
    zones: Path
    frames: list
    fps: float

    def clock_ms(self, index):
        return int(1e3 * index / self.fps)

    def run(self):
        """The JSON lines of each frame."""
        plan, recorder, scene = read_plan(self.zones), Recorder(), self

        class Video:
            def frames(self, stopped):
                for index, image in enumerate(scene.frames):
                    yield Frame(image, "video", index, index / scene.fps)

        stages = {"view": Following(self.zones), "readings": Readings(plan)}
        Loop(Video(), Classifier(self.model), [recorder], zones=plan.zones, **stages).run()
        return [record.as_json() for record in recorder.records]


def panel(value, seed, shift=0, turn=0):
    random = np.random.default_rng(0)
    image = cv2.resize(random.integers(60, 200, (24, 32, 3), np.uint8), (320, 240), None, 0, 0, 0)
    image[90:150, 90:222] = 230
    for place, digit in enumerate(f"{value:03}"):
        cv2.putText(image, digit, (101 + 40 * place, 135), 0, 1.4, (20, 20, 20), 3)
    move = cv2.getRotationMatrix2D((160, 120), turn, 1) + np.array([[0, 0, shift], [0, 0, 0]])
    image = cv2.warpAffine(image, move, (320, 240), borderMode=cv2.BORDER_REFLECT)
    return cv2.add(image, np.random.default_rng(seed).integers(0, 6, image.shape, np.uint8))


@cache
def meter(folder):
    """It rises from 4.08, is knocked, is covered for a while, and in the end freezes."""
    for digit in range(10):
        (folder / f"digits/{digit}").mkdir(parents=True)
        for seed in range(6):
            crop = panel(111 * digit, seed, seed % 3 - 1, seed // 3)[96:144, 136:176]
            cv2.imwrite(str(folder / f"digits/{digit}/{seed}.png"), crop)
    save_model(train(folder / "digits", profile="tiny").model, folder / "meter.nsvm")
    (zones := folder / "meter.toml").write_text(_METER, "utf-8")
    write_reference(zones, read_plan(zones).zones, [panel(408, seed) for seed in range(3)])
    frames = [panel(408 + i // 5, i, *(18, 2) * (i >= 12)) for i in range(30)]
    frames[20:22] = (cv2.add(frame * 0 + 90, frame % 4) for frame in frames[20:22])
    return Scene(folder / "meter.nsvm", zones, frames + frames[-1:] * 14, 0.1)


@cache
def belt(folder):
    """Two beans go right, and a berry left. Its zones file has no reference."""
    save_model(locating_model(), folder / "belt.nsvm")
    (folder / "belt.toml").write_text(_BELT)
    places = (
        [("bean", 20 + 5 * i, 25), ("bean", 12 + 4 * i, 60), ("berry", 145 - 5 * i, 95)]
        for i in range(25)
    )
    return Scene(folder / "belt.nsvm", folder / "belt.toml", list(map(tray, places)), 10)


def assert_as_run(lines, scene, keys):
    """`lines` are an export's, of all frames. Returns those of `run`."""
    expected = scene.run()
    assert len(lines) == len(expected)
    for index, (ours, theirs) in enumerate(zip(lines, expected, strict=True)):
        for key in {"zone", "label", "line", "crossings", "number", "value", *keys} & set(theirs):
            assert ours.get(key) == theirs[key], (index, key)
        if theirs.get("label"):
            assert ours["view"] == theirs.get("view", "ok")
            assert ours.get("counts") == theirs.get("counts")
            assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-3)
        elif "zone" in theirs:
            assert ours["view"] == theirs["view"], index
    return expected
