"""The camera and the live loop while someone teaches."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from edge_nsvm.cameras import Camera, Frame, Outage, Source
from edge_nsvm.cameras.pacing import RateLimit
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Loop, Output
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.web.feed import Feed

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
        self.loop = Loop(self, None, [self.feed, *outputs])
        self._trouble = Trouble("No picture")

    def install(self, model: Model | None) -> None:
        if previous := self.loop.swap(Classifier(model) if model else None):
            previous.close()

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
                    self.feed.outage(as_text(str(error)))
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
