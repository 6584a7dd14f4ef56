"""Makes a plan's readings from each frame's records."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.live.readings.alerts import AlertReading
from edge_nsvm.live.readings.kept import Kept
from edge_nsvm.live.readings.numbers import NumberReading
from edge_nsvm.live.readings.tracks import LineCounter, Tracks
from edge_nsvm.live.scene import Scene
from edge_nsvm.outputs import Record
from edge_nsvm.zones.readings import Plan

VIDEO_TIME = Field("video_time_s", Kind.MEASURE, "s")


class Readings:
    """Totals, numbers and alerts are kept by their names, in `keep` if that is given.

    `use` and `set_number` may be called from any thread, and take effect at the next frame.
    """

    def __init__(self, plan: Plan | None = None, keep: Path | None = None) -> None:
        self._keep, self._kept = keep, Kept()
        self._plan, self._next = Plan(), plan or Plan()
        self._requests: deque[tuple[str, float]] = deque()
        self._tracks = Tracks()
        self._lines: list[LineCounter] = []
        self._numbers: dict[str, NumberReading] = {}
        self._alerts: list[AlertReading] = []
        self._adds_whole_frame = False
        self._take_plan()

    def use(self, plan: Plan) -> None:
        """The loop needs the plan's zones too, through `set_zones`."""
        self._next = plan

    def set_number(self, name: str, value: float) -> None:
        number = next((each for each in self._next.numbers if each.name == name), None)
        if number is None:
            raise EdgeNsvmError(f"there is no number '{name}'")
        number.digits_of(value)
        self._requests.append((name, value))

    def close(self) -> None:
        self._kept.close()

    def begin(self, scene: Scene) -> None:
        """The first stage. Lines lie across zones, so they need a record of the whole frame."""
        if self._next is not self._plan:
            self._take_plan()
        frame = scene.frame
        if frame.position_s is not None:
            scene.fields[VIDEO_TIME] = round(frame.position_s * 1e3) / 1e3
        if self._adds_whole_frame and scene.records[0].zone:
            whole = Record(frame.source, frame.index, scene.time_s, None, scene.classifier)
            whole.hidden = True
            scene.records.append(whole)

    def __call__(self, scene: Scene) -> None:
        start_s, first, whole = perf_counter(), scene.records[0], scene.records[-1]
        if not scene.previous:
            self._tracks.restart()
        if not scene.frame.still:
            self._tracks.step(scene)
        changed = False
        by_subject: dict[object, Record]
        by_subject = {r.subject: r for r in scene.records} if self._numbers or self._alerts else {}
        if self._lines:
            classes = tuple(whole.result.counts) if whole.result else ()
            tracker, whole.muted = self._tracks.trackers.get(classes), True
            for line in self._lines:
                changed |= line.step(scene, classes, tracker)
        while self._requests:
            name, value = self._requests.popleft()
            if name in self._numbers:
                self._numbers[name].set(value)
        for number in self._numbers.values():
            changed |= number.step(scene, by_subject)
        for alert in self._alerts:
            changed |= alert.step(scene, by_subject, self._numbers)
        self._kept.is_due |= changed
        if self._kept.is_due:
            self._kept.save_soon()
        if self._lines or by_subject:
            first.spend("readings", 1e3 * (perf_counter() - start_s))

    def _take_plan(self) -> None:
        before, self._plan = self._plan, (plan := self._next)
        if self._keep and any(plan.names.values()):
            self._kept, self._keep = Kept(self._keep), None
        kept = self._kept.of
        self._adds_whole_frame = bool(plan.zones) and plan.sees_whole_frame
        if (plan.lines, plan.zones) != (before.lines, before.zones):
            self._tracks.restart()
        self._lines = [LineCounter(it, n, kept("line", it.name)) for n, it in enumerate(plan.lines)]
        # Those that stay the same keep what they have gathered.
        numbers = {replace(each.number, set_to=None): each for each in self._numbers.values()}
        self._numbers = {}
        for number in plan.numbers:
            reading = numbers.get(replace(number, set_to=None))
            self._numbers[number.name] = reading or NumberReading(
                number, kept("number", number.name)
            )
            self._numbers[number.name].take(number)
        alerts = {each.alert: each for each in self._alerts}
        self._alerts = [
            alerts.get(it) or AlertReading(it, kept("alert", it.name)) for it in plan.alerts
        ]
