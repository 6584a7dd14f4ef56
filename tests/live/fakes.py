"""A classifier, a source and an output that are simple enough to predict."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np

from edge_nsvm.cameras import Frame, Outage, to_bgr
from edge_nsvm.live import Loop, Output
from edge_nsvm.models.result import Detection, Result
from edge_nsvm.pictures.frames import View
from edge_nsvm.zones import Zone

ODD_NAMES = ("Grüne Äpfel", "猫", 'a,b "c"', "10", "unknown", "None", "$(touch x); `y`")


def grey(level, width=64, height=48):
    return np.full((height, width, 3), level, np.uint8)


def bays(*names):
    """Zones side by side, as `lot` paints them."""
    return [
        Zone.from_crop(name, (n / len(names), 0, 1 / len(names), 1)) for n, name in enumerate(names)
    ]


def lot(*levels):
    return np.hstack([grey(level, 32) for level in levels])


def jpeg_of(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def write_video(path, frames, fps=25):
    """MJPEG in AVI, which every OpenCV can write."""
    draft = path.with_name("draft.avi")
    writer = cv2.VideoWriter(
        str(draft), cv2.VideoWriter_fourcc(*"MJPG"), fps, frames[0].shape[1::-1]
    )
    for frame in frames:
        writer.write(frame)
    writer.release()
    return draft.rename(path)


def result_of(label, classes=("closed", "open"), confidence=0.9):
    scores = {name: float(name == label) for name in classes}
    return Result(label, label or classes[0], confidence, scores, scores, {"total": 2.0})


def level_in(image, corners, view=None):
    pixels = to_bgr(image)
    if corners:
        (left, top), _, (right, bottom), _ = corners
        pixels = View((left, top, right - left, bottom - top)).apply(pixels)
    return float((view or View()).apply(pixels).mean())


class ByBrightness:
    """Black is unknown; level 20 is the first class, 40 the second, and so on."""

    def __init__(self, classes=("closed", "open"), view=None, confidence=0.9):
        self.classes, self.confidence, self.calls = classes, confidence, 0
        self.thresholds = {}
        self.model = SimpleNamespace(
            reference=None,
            blank_greys=None,
            fingerprints=memoryview(b""),
            view=view or View(),
            classes=classes,
            counted=(),
            head=SimpleNamespace(alarm=None, heat_text="", sees_whole_frames=False),
            task="",
        )

    def classify(self, image, corners=None, pose=None, frame=None):
        self.calls += 1
        step = round(level_in(image, corners, self.model.view) / 20)
        label = (None, *self.classes)[min(step, len(self.classes))]
        return result_of(label, self.classes, self.confidence)


class Counting(ByBrightness):
    """Locates a bolt for every 20 levels, and a nut from level 100 up."""

    def __init__(self):
        super().__init__(("bolt", "nut", "nothing"))

    def classify(self, image, corners=None, pose=None, frame=None):
        level = level_in(image, corners)
        counts = {"bolt": round(level / 20), "nut": int(level >= 100)}
        found = [Detection(label, 0.25, 0.5, 0.9) for label, n in counts.items() for _ in range(n)]
        result = result_of("bolt" if found else "nothing", self.classes)
        return replace(result, objects=tuple(found), counts=counts)


class Inspecting(ByBrightness):
    """Level 100 is at the limit."""

    def __init__(self):
        super().__init__(("good", "anomalous"))

    def classify(self, image, corners=None, pose=None, frame=None):
        score = level_in(image, corners) / 100
        return replace(result_of(self.classes[score > 1], self.classes), anomaly=score)


class Script:
    """A source of these levels, pictures and outages, ten to the second, without waiting."""

    def __init__(self, events):
        self.events = events

    def frames(self, stopped):
        for index, event in enumerate(self.events):
            if stopped():
                return
            image = grey(event) if isinstance(event, int) else event
            yield event if isinstance(event, Outage) else Frame(image, "script", index, index / 10)


class Recorder(Output):
    def __init__(self):
        self.records, self.outages = [], []

    def write(self, image, record):
        self.records.append(record)

    def outage(self, reason):
        self.outages.append(reason)


def play(events, *outputs, classifier=None, **stages):
    """The records of a run. The outputs stay open."""
    recorder = Recorder()
    Loop(Script(events), classifier or ByBrightness(), [*outputs, recorder], **stages).run()
    return recorder.records


def play_and_close(events, output, **options):
    with closing(output):
        return play(events, output, **options)
