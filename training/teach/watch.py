"""The camera and the live loop while someone teaches."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from edge_nsvm.cameras import Camera, Frame, Outage, Source
from edge_nsvm.cameras.pacing import RateLimit
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Following, Loop, Output
from edge_nsvm.live.scene import Scene
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.web.feed import Feed
from edge_nsvm.zones.readings import Plan
from edge_nsvm.zones.zone import Point

_FPS, _SLOW_FPS = 15, 2
_RETRY_S = 2.0
_POLL_S = 0.25


class Watch(Source):
    """The camera is open only while someone watches, unless it is to go on `unattended`.

    It is slowed with nobody watching, and while `busy`.
    """

    def __init__(self, camera: str, outputs: Sequence[Output], busy: Callable[[], bool]) -> None:
        self.camera, self._busy = camera, busy
        self.unattended = self._stopped = False
        self.area = DEFAULT_AREA
        """Of the frames to ask for. If it grows, the camera is opened again."""
        self.feed = Feed()
        self.loop = Loop(self, None, [self.feed, *outputs], view=False, before=[self._see])
        self.view, self._paths = Following(camera=True), dict[str, Path | None]()
        self._follow: Callable[[Point], Point] | None = None
        self.feed.offer_view(lambda: self.view.accept())
        self._trouble = Trouble("No picture")

    def install(self, model: Model | None, path: Path) -> None:
        self._keep_view_by(model_path=path)
        if previous := self.loop.swap(Classifier(model) if model else None):
            previous.close()

    def use(self, plan: Plan, path: Path) -> None:
        """Every zone shows the model being taught, and every reading starts from nothing."""
        self._keep_view_by(zones_path=path if plan.zones or plan.lines else None)
        self.loop.set_zones([replace(zone, model=None) for zone in plan.zones])
        numbers = tuple(replace(number, set_to=None) for number in plan.numbers)
        self.loop.readings.use(replace(plan, numbers=numbers))

    def placed(self, points: Sequence[Point]) -> list[Point]:
        """Where points of the zones file lie in today's frames."""
        follow = self._follow if self._paths.get("zones_path") else None
        return [follow(point) if follow else point for point in points]

    def unplaced(self, points: Sequence[Point]) -> list[list[float]]:
        """The reverse, held to the frame. A pose is affine, so three points give it."""
        origin, *axes = np.array(self.placed([(0, 0), (1, 0), (0, 1)]))
        found = (np.array(points, float) - origin) @ np.linalg.inv(axes - origin)
        return cast(list[list[float]], found.clip(0, 1).round(5).tolist())

    def run(self) -> None:
        retry_s = -math.inf
        while not self._stopped:
            if time.monotonic() < retry_s:
                time.sleep(_POLL_S)
            elif self.unattended or self.feed.wait_for_viewer(_POLL_S):
                try:
                    self.loop.run()
                except EdgeNsvmError as error:
                    # Uploads and training need no camera, and one may yet be plugged in.
                    self._trouble.report(error)
                    self.feed.outage(str(error))
                    retry_s = time.monotonic() + _RETRY_S

    def stop(self) -> None:
        """A signal handler may call it."""
        self._stopped = True
        self.loop.stop()

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        area, slow = self.area, RateLimit(_SLOW_FPS)

        def over() -> bool:
            return stopped() or not (self.feed.watched or self.unattended) or self.area > area

        with closing(Camera(self.camera, area=area, fps=_FPS, repeat=True).frames(over)) as events:
            for event in events:
                if isinstance(event, Frame):
                    self._trouble.clear()
                    if (self._busy() or not self.feed.watched) and not slow.allows(
                        time.monotonic()
                    ):
                        continue
                yield event

    def _keep_view_by(self, **paths: Path | None) -> None:
        """As `run` would: beside the zones file, or while there is none, under the model's name."""
        if self._paths != (paths := self._paths | paths):
            self._paths, self._follow = paths, None
            self.view = Following(paths.get("zones_path"), paths.get("model_path"), camera=True)

    def _see(self, scene: Scene) -> None:
        self.view(scene)
        self._follow = scene.follow
