"""The camera, the model in use and the view being chosen, while someone teaches."""

import itertools
import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge_nsvm.cameras import Camera, Frame, Outage, Source, adequate_area
from edge_nsvm.cameras.pacing import RateLimit
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Loop, Output, Record
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.doubtful import DoubtfulFrames
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import Image, View
from edge_nsvm.training.profiles import PROFILE_NAMES, find_profile
from edge_nsvm.training.teach.background import BackgroundTraining
from edge_nsvm.training.teach.model_file import ModelFile, photos_digest
from edge_nsvm.training.teach.store import PhotoStore
from edge_nsvm.web.feed import Feed

_FPS = 15
_FPS_WHILE_TRAINING = 2
_RETRY_S = 2.0
_POLL_S = 0.25
_CAPTURING_S = 2.0


class Session(Source, Output):
    """The loop's source and one of its outputs. The camera is open only while someone watches."""

    def __init__(
        self,
        data: Path,
        model_path: Path | None,
        camera: str,
        profile: str | None,
        doubtful: Path | None,
    ) -> None:
        if (first_choice := model_path or Path(DEFAULT_MODEL)).exists():
            load_model(first_choice)  # A damaged one is refused before any folder is made.
        self.store = PhotoStore(data, doubtful)
        self.file = ModelFile(self.store, first_choice, named=model_path is not None)
        self.view = self.trained_view
        if profile is None:
            known = self.model is not None and self.model.profile in PROFILE_NAMES
            profile = self.model.profile if self.model and known else "balanced"
        self.training = BackgroundTraining(data, self.file.path, profile, self._trained)
        self.attempted = ""
        """The digest of the photos when Train was last pressed."""
        self.feed = Feed()
        self._captured_s, self._burst, self._numbers = -math.inf, "", itertools.count(1)
        self._camera, self._working_area = camera, find_profile(profile).features.area
        self._trouble = Trouble("No picture")
        self._stopped = False
        self._loop = Loop(self, None, [self.feed, self])
        self._install(self.model)
        self._doubtful = DoubtfulFrames(
            self.store.doubtful_folder, Settings.disk_cap_bytes, Settings.doubtful_below, live=True
        )

    @property
    def model(self) -> Model | None:
        return self.file.model

    @property
    def trained_view(self) -> View:
        """Without the levels, which each training takes from the photos."""
        return replace(self.model.view, levels=None) if self.model else View()

    def train(self) -> None:
        if not self.training.running:
            self.training.model_path = self.file.choose_path()
            self.attempted = photos_digest(self.store.classes())
        self.training.start(self.view)

    def name_capture(self) -> str:
        """Validation tells days and recordings by the name, so a burst's photos share a stem."""
        if time.monotonic() - self._captured_s > _CAPTURING_S:
            self._burst, self._numbers = time.strftime("%Y-%m-%d_%H-%M-%S"), itertools.count(1)
        self._captured_s = time.monotonic()
        return f"{self._burst}-{next(self._numbers)}"

    def run(self) -> None:
        retry_s = -math.inf
        while not self._stopped:
            if time.monotonic() < retry_s:
                time.sleep(_POLL_S)
            elif self.feed.wait_for_viewer(_POLL_S):
                try:
                    self._loop.run()
                except EdgeNsvmError as error:
                    # Uploads and training need no camera, and one may yet be plugged in.
                    self._trouble.report(error)
                    self.feed.outage(as_text(str(error)))
                    retry_s = time.monotonic() + _RETRY_S

    def stop(self) -> None:
        """A signal handler may call it."""
        self._stopped = True
        self._loop.stop()

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        area, slow = self._area(), RateLimit(_FPS_WHILE_TRAINING)

        def over() -> bool:
            return stopped() or not self.feed.watched or self._area() > area

        with closing(Camera(self._camera, area=area, fps=_FPS, repeat=True).frames(over)) as events:
            for event in events:
                hurried = isinstance(event, Frame) and self.training.running
                if not hurried or slow.allows(time.monotonic()):
                    yield event

    def write(self, image: Image, record: Record) -> None:
        self._trouble.clear()
        # What is being captured already has a label.
        if time.monotonic() - self._captured_s > _CAPTURING_S and not self.training.running:
            self._doubtful.write(image, record)

    def close(self) -> None:
        self.training.close()
        self._doubtful.close()
        self._install(None)

    def _area(self) -> int:
        """More than the view needs, so that the photos also serve a tighter crop later."""
        return max(DEFAULT_AREA, adequate_area(self._working_area, self.view))

    def _trained(self, model: Model) -> None:
        self._install(model)
        self.file.saved(model, self.training.model_path, self.attempted)

    def _install(self, model: Model | None) -> None:
        if previous := self._loop.swap(Classifier(model) if model else None):
            previous.close()
