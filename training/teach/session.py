"""The camera, the model in use, and the view and zones being chosen, while someone teaches."""

import itertools
import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_nsvm.cameras import Camera, Frame, Outage, Source, adequate_area, sample_video
from edge_nsvm.cameras.pacing import RateLimit
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Loop
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.model import Model
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.doubtful import DoubtfulFrames
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import Image, Pixels, View
from edge_nsvm.pictures.images import is_image, read_image
from edge_nsvm.training.distil.footage import find_footage
from edge_nsvm.training.tasks.classify.profiles import PROFILE_NAMES, find_profile
from edge_nsvm.training.teach.background import BackgroundTraining
from edge_nsvm.training.teach.folder import open_folder
from edge_nsvm.training.teach.gathering import Gatherer
from edge_nsvm.training.teach.intake import Intake
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.questions import Questions
from edge_nsvm.training.teach.stills import Stills
from edge_nsvm.training.teach.zoning import ZoneFile
from edge_nsvm.web.feed import Feed
from edge_nsvm.zones import Zone

_FPS = 15
_SLOW_FPS = 2
"""While it trains, gathers with nobody watching, or has many zones, none of which is gated."""
_MANY_ZONES = 8
_RETRY_S = 2.0
_POLL_S = 0.25
_CAPTURING_S = 2.0
_DRAWING_S = 20.0
"""Nothing is gathered for this long after a change of zones, as they may be half drawn."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The further options of `edge-nsvm teach`, which `--help` describes."""

    task: str | None = None
    zones: Path | None = None
    unlabelled: Sequence[Path] = ()
    teacher: str | None = None
    gather: bool = False
    disk_cap_bytes: int = Settings.disk_cap_bytes


class Session(Source, Output):
    """The loop's source and one of its outputs.

    The camera is open only while someone watches, unless it is to gather `unattended`.
    """

    def __init__(
        self,
        data: Path,
        model_path: Path | None,
        camera: str,
        profile: str | None,
        doubtful: Path | None,
        options: Options | None = None,
    ) -> None:
        self._options = options = options or Options()
        footage = find_footage(options.unlabelled) if options.unlabelled else None
        self.task, self.store, self.file = open_folder(data, model_path, doubtful, options.task)
        data = self.store.data
        self.zone_file = ZoneFile(options.zones or data / "zones.toml", self._zones_changed)
        self.view, self.unattended = self.trained_view, options.gather
        if profile is None and self.model and self.model.profile in PROFILE_NAMES:
            profile = self.model.profile
        self.training = BackgroundTraining(data, self.file.path, profile, self._trained)
        self.attempted = ""
        """The digest of the photos when Train was last pressed."""
        self.feed, self.stills = Feed(), Stills()
        self.gatherer = Gatherer(self.store.unlabelled_folder.parent, options.disk_cap_bytes)
        self.questions = Questions(self.store, self.training.standby, footage)
        self._intake: Intake | None = None
        self._captured_s, self._burst, self._numbers = -math.inf, "", itertools.count(1)
        self._camera = camera
        self._working_area = find_profile(profile or "balanced").features.area
        self._trouble = Trouble("No picture")
        self._stopped = self._zoned = False
        self._loop = Loop(self, None, [self.feed, self])
        self._use_zones()
        self._install(self.model)
        self._doubtful = DoubtfulFrames(
            self.store.doubtful_folder, Settings.disk_cap_bytes, Settings.doubtful_below, live=True
        )

    @property
    def model(self) -> Model | None:
        return self.file.model

    @property
    def zones(self) -> Sequence[Zone]:
        return self.zone_file.zones

    @property
    def trained_view(self) -> View:
        """Without the levels, which each training takes from the photos."""
        return replace(self.model.view, levels=None) if self.model else View()

    def lesson(self) -> Lesson:
        teacher = self._options.teacher
        any_unlabelled = self.questions.footage or self.store.unlabelled().photos
        pool = self.store.unlabelled_folder if teacher and any_unlabelled else None
        return Lesson(self.store.data, self.training.profile, self.view, self.task, teacher, pool)

    def train(self) -> None:
        lesson = self.lesson()
        if not self.training.running:
            uses_footage = lesson.unlabelled and self.task == "classify"
            self._intake = self.questions.intake(self.view, self.zones) if uses_footage else None
            self.training.model_path = self.file.choose_path()
            self.attempted = photos_digest(self.store.classes())
        self.training.start(replace(lesson, intake=self._intake))

    def read(self, photo: Path, area: int) -> Pixels:
        """A stored photo, or a frame of a stored clip."""
        if not is_image(photo):
            return np.asarray(next(sample_video(photo, 1)).image)
        return read_image(photo, levels=self.model.view.levels if self.model else None, area=area)

    def note_capture(self) -> None:
        if time.monotonic() - self._captured_s > _CAPTURING_S:
            self._burst, self._numbers = time.strftime("%Y-%m-%d_%H-%M-%S"), itertools.count(1)
        self._captured_s = time.monotonic()

    def name_capture(self) -> str:
        """Validation tells days and recordings by the name, so a burst's photos share a stem."""
        self.note_capture()
        return f"{self._burst}-{next(self._numbers)}"

    def run(self) -> None:
        retry_s = -math.inf
        while not self._stopped:
            if time.monotonic() < retry_s:
                time.sleep(_POLL_S)
            elif self.unattended or self.feed.wait_for_viewer(_POLL_S):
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
        area, slow = self._area(), RateLimit(_SLOW_FPS)

        def over() -> bool:
            return stopped() or not (self.feed.watched or self.unattended) or self._area() > area

        with closing(Camera(self._camera, area=area, fps=_FPS, repeat=True).frames(over)) as events:
            for event in events:
                slowly = (
                    self.training.running or not self.feed.watched or len(self.zones) > _MANY_ZONES
                )
                if not (slowly and isinstance(event, Frame)) or slow.allows(time.monotonic()):
                    yield event

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self._trouble.clear()
        # What is being captured already has a label.
        if time.monotonic() - self._captured_s < _CAPTURING_S or self.training.running:
            return
        zones = [record.zone for record in records if record.zone and self._zoned]
        self.gatherer.offer(image, zones, self.view)
        for record in records:
            if self.task == "classify":
                self._doubtful.write(image, record)
            elif (result := record.result) and (result.anomaly or 0) > 1:
                # Any alarm may be a false one, however confident.
                self._doubtful.write(image, replace(record, result=replace(result, confidence=0)))

    def close(self) -> None:
        self.questions.cancel()
        self.training.close()
        self.gatherer.close()
        self._doubtful.close()
        self._install(None)

    def _area(self) -> int:
        """More than the view needs, so that the photos also serve a tighter crop later."""
        share = min((zone.share for zone in self.zones), default=1.0)
        return max(DEFAULT_AREA, adequate_area(math.ceil(self._working_area / share), self.view))

    def _zones_changed(self) -> None:
        if self.zones and not self._zoned and self.task != "locate":
            self.view = View()  # A crop of the whole frame means nothing within a zone.
        self.gatherer.pause(_DRAWING_S)
        self._use_zones()

    def _use_zones(self) -> None:
        """Every zone shows the model being taught, whichever it names for `run`."""
        # Objects are marked on whole frames, whatever the zones.
        self._zoned = bool(self.zones) and self.task != "locate"
        self.store.unlabelled_folder = self.gatherer.folder(self._zoned)
        self._loop.set_zones([replace(zone, model=None) for zone in self.zones])

    def _trained(self, model: Model) -> None:
        self._install(model)
        self.file.saved(model, self.training.model_path, self.attempted)
        if self._intake:
            self.questions.sampled_for = self._intake.zones

    def _install(self, model: Model | None) -> None:
        if previous := self._loop.swap(Classifier(model) if model else None):
            previous.close()
