"""All that is open while someone teaches, and how each part hears of the others."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from edge_nsvm.cameras import Frame, Outage, Source, adequate_area
from edge_nsvm.cameras.sizes import DEFAULT_AREA
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.teaching import Teaching
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.doubtful import DoubtfulFrames
from edge_nsvm.pictures.frames import Image, View
from edge_nsvm.pictures.zones import unmoved, with_crop_moved
from edge_nsvm.training.distil.footage import find_footage
from edge_nsvm.training.distil.networks import open_teacher
from edge_nsvm.training.teach import pacing
from edge_nsvm.training.teach.background import BackgroundTraining
from edge_nsvm.training.teach.folder import open_folder, zones_path
from edge_nsvm.training.teach.gathering import Gatherer
from edge_nsvm.training.teach.learning import Learning
from edge_nsvm.training.teach.lesson import Lesson, Outcome
from edge_nsvm.training.teach.model_file import photos_digest
from edge_nsvm.training.teach.questions import Questions
from edge_nsvm.training.teach.stills import CaptureNames, Stills
from edge_nsvm.training.teach.worker import Standby
from edge_nsvm.training.teach.zoning import ZoneFile
from edge_nsvm.zones import Zone
from edge_nsvm.zones.readings import Plan
from edge_nsvm.zones.zone import Point

if TYPE_CHECKING:
    from edge_nsvm.live.job import Job
    from edge_nsvm.web.page import Panel

_MANY_ZONES = 8
"""None is gated, so more slow the camera down."""
_USUAL_AREA = 256 * 256
_DRAWING_S = 20.0
"""Nothing is gathered for this long after a change of zones, as they may be half drawn."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `edge-nsvm teach`, which `--help` describes."""

    model_path: Path | None = None
    profile: str | None = None
    doubtful: Path | None = None
    task: str | None = None
    zones: Path | None = None
    unlabelled: Sequence[Path] = ()
    teacher: str | None = None
    gather: bool = False
    disk_cap_bytes: int = Settings.disk_cap_bytes
    memory_budget_bytes: int | None = None


def of_run(settings: Settings) -> "Session":
    """For `run --photos`."""
    assert settings.photos
    options = Options(
        model_path=None if settings.model_path == DEFAULT_MODEL else settings.model_path,
        task=settings.task,
        zones=settings.zones,
        teacher=settings.teacher,
        gather=True,
        disk_cap_bytes=settings.disk_cap_bytes,
        memory_budget_bytes=settings.memory_budget_bytes,
    )
    return Session(settings.photos, options, alone=False)


class Session(Teaching):
    job: "Job"

    def __init__(self, data: Path, options: Options, *, alone: bool = True) -> None:
        self.options, self.alone = options, alone
        footage = find_footage(options.unlabelled) if options.unlabelled else None
        if options.teacher:
            open_teacher(options.teacher)  # Or a mistyped one would cost a training.
        self.task, self.page, self.store, self.file = open_folder(
            data, options.model_path, options.doubtful, options.task
        )
        self.zone_file = ZoneFile(zones_path(self.store.data, options.zones), self._zones_changed)
        standby = Standby(options.memory_budget_bytes)
        self.training = BackgroundTraining(self.file, lambda: self.job.reload(), standby)
        self.training.gives_way = not alone
        self.questions = Questions(self.store, standby, footage, self.zone_file.path)
        self.gatherer = Gatherer(self.store.unlabelled_folder.parent, options.disk_cap_bytes)
        self.shown, self.held, self.names = Stills(), Stills(), CaptureNames()
        self.unattended, self.view = options.gather, self.trained_view
        self._had_cuts = bool(self.cuts)
        self.store.unlabelled_folder = self.gatherer.folder(self._had_cuts)
        self._doubtful = DoubtfulFrames(
            self.store.doubtful_folder, Settings.disk_cap_bytes, math.inf, live=True
        )
        self.learning = Learning(self)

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
        lesson, photos = replace(lesson, intake=intake), photos_digest(self.store.classes())
        self.learning.instead(partial(self.training.start, lesson, photos))

    def go_back(self) -> None:
        def restore(ended: Callable[[Outcome], None]) -> None:
            if self.training.running:
                raise EdgeNsvmError("training is under way")
            self.file.go_back()
            self.set_view(self.trained_view)
            self.job.reload()
            ended(Outcome(None, news="Went back to the model before. The photos are all kept."))

        self.learning.instead(restore)

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        # What is being captured already has a label.
        if self.names.in_burst or self.training.running or not self._gathers:
            return
        records = [r for r in records if not (r.is_reading or r.withheld) and self.teaches(r.zone)]
        if records:
            self.gatherer.offer(image, records, bool(self.cuts), self.view)
        # The questions show pictures of both.
        folders = self.store.doubtful_folder, self.store.unlabelled_folder
        if not any(map(self.gatherer.is_shown, folders)):
            for record in records:
                if record.result and self.page.doubts(record.result):
                    self._doubtful.write(image, record)

    def teaches(self, zone: Zone | None) -> bool:
        """Not a zone that a run gives to another model."""
        return self.alone or not (zone and zone.model) or zone.model.name == self.file.path.name

    def close(self) -> None:
        self.learning.close()
        self.questions.cancel()
        self.training.close()
        self.gatherer.close()
        self._doubtful.close()

    @property
    def is_busy(self) -> bool:
        return self.training.running or len(self.zone_file.zones) > _MANY_ZONES

    @property
    def area(self) -> int:
        """More than the view needs, so that the photos also serve a tighter crop later."""
        working = max(_USUAL_AREA, self.file.model.features.area if self.file.model else 0)
        share = min((zone.share for zone in self.zone_file.zones), default=1.0)
        return max(DEFAULT_AREA, adequate_area(math.ceil(working / share), self.view))

    def files(self) -> tuple[Path, Path]:
        # Another folder's model is never replaced, but it serves a run until there is one here.
        borrows = not (self.alone or self.options.model_path or self.file.path.exists())
        return DEFAULT_MODEL if borrows else self.file.path, self.zone_file.path

    def plan(self) -> Plan:
        """With no outputs, every zone shows the model being taught, and no number starts set."""
        self.zone_file.refresh()
        plan = self.zone_file.plan
        zones = tuple(replace(zone, model=None) for zone in plan.zones)
        numbers = tuple(replace(number, set_to=None) for number in plan.numbers)
        return replace(plan, zones=zones, numbers=numbers) if self.alone else plan

    def frames(
        self, camera: Callable[[int], Source], stopped: Callable[[], bool]
    ) -> Generator[Frame | Outage, None, None]:
        return pacing.frames(self, camera, stopped)

    def panel(self) -> "Panel":
        from edge_nsvm.training.teach.routes import teaching_panel

        self.learning.wake()  # The job is there by now.
        return teaching_panel(self)

    def placed(self, points: Sequence[Point]) -> list[Point]:
        """Where points of the zones file lie in today's frames."""
        pose = self._pose
        return [pose.point(point) if pose else point for point in points]

    def unplaced(self, points: Sequence[Point]) -> list[list[float]]:
        """The reverse, held to the frame."""
        return cast(list[list[float]], np.clip(unmoved(points, self._pose), 0, 1).round(5).tolist())

    @property
    def placed_view(self) -> View:
        """With its crop where that lies in today's frames."""
        pose = self._crop_pose
        return with_crop_moved(self.view, pose.point) if pose else self.view

    def unplaced_view(self, view: View) -> View:
        """The reverse, for a crop that was drawn on them."""
        if following := self.job.loop.view:
            following.crops_are_unmoved = True
        pose = self._crop_pose
        return with_crop_moved(view, lambda point: unmoved([point], pose)[0]) if pose else view

    @property
    def _crop_pose(self) -> ViewPose | None:
        view = self.job.loop.view
        follows = self.trained_view.is_cropped and not self.zone_file.zones
        return view.pose if view and follows else None

    @property
    def _pose(self) -> ViewPose | None:
        view = self.job.loop.view
        return view.pose if view and self.job.models.zones_path else None

    @property
    def _gathers(self) -> bool:
        return self.unattended or self.job.feed.watched

    def _zones_changed(self) -> None:
        self.gatherer.pause(_DRAWING_S)
        self.store.unlabelled_folder = self.gatherer.folder(bool(self.cuts))
        if self.cuts and not self._had_cuts:
            self.set_view(View())  # A crop of the whole frame means nothing within a zone.
        self._had_cuts = bool(self.cuts)
        if hasattr(self, "job"):
            self.job.loop.readings.use(self.plan())  # A number may be set at once.
            self.job.reload()
