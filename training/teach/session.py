"""All that is open while someone teaches, and how each part hears of the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge_nsvm.cameras import adequate_area
from edge_nsvm.cameras.find import AUTO
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.readings.checks import check_plan
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.model import Model
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.doubtful import DoubtfulFrames
from edge_nsvm.pictures.frames import Image, View
from edge_nsvm.training.distil.footage import find_footage
from edge_nsvm.training.distil.networks import open_teacher
from edge_nsvm.training.teach.background import BackgroundTraining
from edge_nsvm.training.teach.folder import open_folder, zones_path
from edge_nsvm.training.teach.gathering import Gatherer
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.questions import Questions
from edge_nsvm.training.teach.stills import CaptureNames, Stills
from edge_nsvm.training.teach.watch import Watch
from edge_nsvm.training.teach.zoning import ZoneFile
from edge_nsvm.zones import Zone

_MANY_ZONES = 8
"""None is gated, so more slow the camera down."""
_USUAL_AREA = 256 * 256
_DRAWING_S = 20.0
"""Nothing is gathered for this long after a change of zones, as they may be half drawn."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `edge-nsvm teach`, which `--help` describes."""

    model_path: Path | None = None
    camera: str = AUTO
    profile: str | None = None
    doubtful: Path | None = None
    task: str | None = None
    zones: Path | None = None
    unlabelled: Sequence[Path] = ()
    teacher: str | None = None
    gather: bool = False
    disk_cap_bytes: int = Settings.disk_cap_bytes


class Session(Output):
    def __init__(self, data: Path, options: Options) -> None:
        self.options = options
        footage = find_footage(options.unlabelled) if options.unlabelled else None
        if options.teacher:
            open_teacher(options.teacher)  # Or a mistyped one would cost a training.
        self.task, self.page, self.store, self.file = open_folder(
            data, options.model_path, options.doubtful, options.task
        )
        self.zone_file = ZoneFile(zones_path(self.store.data, options.zones), self._zones_changed)
        self.training = BackgroundTraining(self.file, self._install)
        self.questions = Questions(self.store, self.training.standby, footage, self.zone_file.path)
        self.gatherer = Gatherer(self.store.unlabelled_folder.parent, options.disk_cap_bytes)
        self.shown, self.held, self.names = Stills(), Stills(), CaptureNames()
        self.watch = Watch(options.camera, [self], self._is_busy)
        self.watch.unattended, self.view = options.gather, self.trained_view
        self._had_cuts = bool(self.cuts)
        self._use_zones()
        self._install(self.file.model)
        self._doubtful = DoubtfulFrames(
            self.store.doubtful_folder, Settings.disk_cap_bytes, math.inf, live=True
        )

    @property
    def trained_view(self) -> View:
        """Without the levels, which each training takes from the photos."""
        return replace(self.file.model.view, levels=None) if self.file.model else View()

    @property
    def cuts(self) -> Sequence[Zone]:
        """The zones whose pictures are taught. Points are marked on whole frames."""
        return () if self.page.manner.points else self.zone_file.zones

    def set_view(self, view: View) -> None:
        self.view = view
        self._choose_area()

    def lesson(self) -> Lesson:
        options, file, store = self.options, self.file, self.store
        has_pool = self.page.manner.asks and (self.questions.footage or store.unlabelled().photos)
        pool = store.unlabelled_folder if options.teacher and has_pool else None
        like = file.path if file.has_options(self.task) else None
        profile = options.profile if self.page.has_profiles else None
        return Lesson(store.data, self.task, self.view, profile, like, options.teacher, pool)

    def train(self) -> None:
        lesson = self.lesson()
        intake = self.questions.intake(self.view, self.cuts) if lesson.unlabelled else None
        self.training.start(replace(lesson, intake=intake), photos_digest(self.store.classes()))

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        # What is being captured already has a label.
        if self.names.in_burst or self.training.running:
            return
        records = [record for record in records if not (record.is_reading or record.withheld)]
        if records:
            self.gatherer.offer(image, records if self.cuts else [], self.view)
        if not self.gatherer.is_shown(self.store.doubtful_folder):
            for record in records:
                if record.result and self.page.doubts(record.result):
                    self._doubtful.write(image, record)

    def close(self) -> None:
        self.questions.cancel()
        self.training.close()
        self.gatherer.close()
        self._doubtful.close()
        self.watch.install(None, self.file.path)

    def _is_busy(self) -> bool:
        return self.training.running or len(self.zone_file.zones) > _MANY_ZONES

    def _choose_area(self) -> None:
        """More than the view needs, so that the photos also serve a tighter crop later."""
        working = max(_USUAL_AREA, self.file.model.features.area if self.file.model else 0)
        share = min((zone.share for zone in self.zone_file.zones), default=1.0)
        self.watch.area = max(DEFAULT_AREA, adequate_area(math.ceil(working / share), self.view))

    def _zones_changed(self) -> None:
        self.gatherer.pause(_DRAWING_S)
        self._use_zones()
        if self.cuts and not self._had_cuts:
            self.set_view(View())  # A crop of the whole frame means nothing within a zone.
        self._had_cuts = bool(self.cuts)

    def _use_zones(self) -> None:
        self.store.unlabelled_folder = self.gatherer.folder(bool(self.cuts))
        self.watch.use(self.zone_file.plan, self.zone_file.path)
        self._check_plan()
        self._choose_area()

    def _check_plan(self) -> None:
        self.caution, model, zones = "", self.file.model, self.zone_file.zones
        try:
            # A zone's own model is not open here.
            if model and not any(zone.model for zone in zones):
                check_plan(
                    self.zone_file.plan, dict.fromkeys([None, *(z.name for z in zones)], model)
                )
        except EdgeNsvmError as error:
            self.caution = f"`run` would refuse this model: {error}"

    def _install(self, model: Model | None) -> None:
        self.watch.install(model, self.file.path)
        self._check_plan()
        self._choose_area()
