"""A classifier, a source and an output that are simple enough to predict."""

from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np

from edge_nsvm.cameras import Frame, Outage, to_bgr
from edge_nsvm.inference.result import Result
from edge_nsvm.live import Loop, Output
from edge_nsvm.pictures.frames import View

ODD_NAMES = ("Grüne Äpfel", "猫", 'a,b "c"', "10", "unknown", "None", "$(touch x); `y`")


def grey(level, width=64, height=48):
    return np.full((height, width, 3), level, np.uint8)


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


class ByBrightness:
    """Black is unknown; level 20 is the first class, 40 the second, and so on."""

    def __init__(self, classes=("closed", "open"), view=None, confidence=0.9):
        self.classes, self.confidence, self.calls = classes, confidence, 0
        self.model = SimpleNamespace(view=view or View())

    def classify(self, image):
        self.calls += 1
        step = round(self.model.view.apply(to_bgr(image)).mean() / 20)
        label = (None, *self.classes)[min(step, len(self.classes))]
        return result_of(label, self.classes, self.confidence)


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
