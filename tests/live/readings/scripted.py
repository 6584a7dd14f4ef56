"""Runs in which each frame's results are given, so that only the readings are under test."""

from contextlib import closing
from dataclasses import replace

from edge_nsvm.cameras import Frame, Outage
from edge_nsvm.live import Loop
from edge_nsvm.live.readings import Readings
from edge_nsvm.models.result import Detection
from tests.live.fakes import ByBrightness, Recorder, grey, result_of

LOST = "lost"
IMAGE = grey(0)


class Scripted(ByBrightness):
    """Gives what `answer` makes of the present step and the zone's corners."""

    def __init__(self, classes, answer):
        super().__init__(classes)
        self.answer, self.step = answer, None

    def classify(self, image, corners=None, **_):
        return self.answer(self.step, corners)


def located(step, corners, classes=("person", "dog")):
    """A step lists (x, y) or (x, y, label)."""
    found = [Detection((*each[2:], "person")[0], *each[:2], 0.9) for each in step]
    if corners:
        (left, top), _, (right, bottom), _ = corners
        found = [each for each in found if left <= each.x < right and top <= each.y < bottom]
    counts = {name: sum(each.label == name for each in found) for name in classes}
    result = result_of("person" if found else "nothing", (*classes, "nothing"))
    return replace(result, objects=tuple(found), counts=counts)


def run(plan, answer, steps, *outputs, fps=10, keep=None, still=False):
    """The JSON lines. A step may also be LOST, an `Outage`, or a call to make on the loop."""
    classifier, recorder, lost = Scripted((), answer), Recorder(), [False]

    class Steps:
        def frames(self, stopped):
            for index, step in enumerate(steps):
                if callable(step):
                    step(loop)
                elif isinstance(step, Outage):
                    yield step
                else:
                    lost[0] = step == LOST
                    classifier.step = classifier.step if lost[0] else step
                    yield Frame(IMAGE, "steps", 0 if still else index, index / fps, still=still)

    def cover(scene):
        for record in scene.records:
            record.withheld = lost[0]

    with closing(Readings(plan, keep)) as readings:
        stages = {"before": [cover], "view": False, "readings": readings}
        loop = Loop(Steps(), classifier, [*outputs, recorder], zones=plan.zones, **stages)
        loop.run()
    return [record.as_json() for record in recorder.records]
