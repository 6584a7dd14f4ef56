"""The stage that keeps zones on their subjects, and withholds verdicts where it cannot."""

import logging
import math
import zlib
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Literal

import numpy as np

from edge_nsvm.cameras.source import Frame
from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.engine._engine import ViewPose, detail
from edge_nsvm.inference.view import Follower, Reference, ViewState, reference_of
from edge_nsvm.live.scene import Scene
from edge_nsvm.live.settling import LONGEST_WAIT_S, Settling
from edge_nsvm.pictures.zones import Corners, moved_crop
from edge_nsvm.zones import Zone
from edge_nsvm.zones.reference import Kept, ReferenceFile, places_of

if TYPE_CHECKING:
    from edge_nsvm.models.model import Model

VIEW = Field("view", Kind.CHOICE, title="View", options=tuple(map(str, ViewState)), usual="ok")

_FIRST_WAIT_S = 0.3
"""Zones and crops say that the camera is fixed, so little proof is asked for."""
_TRIAL_S = 600.0
"""A reference that a run made may be of a conveyor at rest, until it has served for this long."""
_TURNED_S = 3.0
_WANDERINGS = 10
_SLIPS, _SLIPS_S = 3, 5.0
"""A view that goes from moved to lost this often in this time is following parts on a belt."""
_MEAN_OF = 20
"""Frames a second apart, so that passers-by fade out of a new reference."""
_POLL_S, _SAVE_S = 2.0, 6 * 3600.0

_log = logging.getLogger(__name__)


class Following:
    """Uses the reference beside `zones_path`, or with no zones the model's, or makes one.

    Only a `camera` keeps the one that it makes, and only with a path to name it by. A video file
    has one for as long as it plays, if there are zones or a crop to follow. `accept` and
    `redrawn` may be called from any thread. With an `owner`, the zones file serves other scenes
    too, and this one's reference is kept under that name.
    """

    def __init__(
        self,
        zones_path: Path | None = None,
        model_path: Path | None = None,
        camera: bool = False,
        owner: str | None = None,
    ) -> None:
        self._owner = owner
        self._zones_path, self._model_path, self._camera = zones_path, model_path, camera
        self.state = ViewState.OK
        self.crops_are_unmoved = False
        """Set by whoever draws the next models' crops on this reference, so that it is kept."""
        self._subject: tuple[list[Zone], Model | None] | None = None
        self._placed = False
        """The verdict depends on where things lie in the frame."""
        self._file: ReferenceFile | None = None
        self._kept: Kept | None = None
        self._stamp: object = None
        self._request: Literal["accept", "redrawn"] | None = None
        self._told = self._warned = False
        self._learned_s = self._polled_s = self._saved_s = -math.inf
        self._last_frame: tuple[str, int | None] = "", None
        self._moved: tuple[ViewPose | None, list[Corners | None]] = None, []
        self._use(None)

    @property
    def pose(self) -> ViewPose | None:
        return self._follower.pose

    def keep_by(self, zones_path: Path | None, model_path: Path) -> None:
        """Between two frames, take up the reference of other files."""
        if (zones_path, model_path) != (self._zones_path, self._model_path):
            self._zones_path, self._model_path, self._subject = zones_path, model_path, None
            self._use(None)

    def accept(self) -> None:
        """Take the next frame that shows a scene as the view. Zones stay where they now lie."""
        self._request = "accept"

    def redrawn(self) -> None:
        """The same, for zones that have just been drawn on today's frames."""
        self._request = "redrawn"

    def __call__(self, scene: Scene) -> None:
        start_s, frame, first = perf_counter(), scene.frame, scene.records[0]
        zones = [record.zone for record in scene.records if record.zone]
        model = first.classifier.model if first.classifier and not zones else None
        self._open(frame, zones, model)
        if frame.still and self._kept is None and not self._camera:
            self._borrow(scene)
        state = self._see(frame, model)
        if self._request and self._renew(frame):
            state = self._see(frame, model)
        self.state, self._last_frame = state, (frame.source, frame.key_frames)
        self._told |= self._camera or self._kept is not None or state is ViewState.FROZEN
        self._told |= self._placed and state is ViewState.LOST
        if self._told:
            scene.fields[VIEW] = state.value
        if pose := self._follower.pose:
            self._move(scene, pose)
        if not state.shows_scene:
            for record in scene.records:
                record.withheld = True
        if self._told:
            first.spend("view", 1e3 * (perf_counter() - start_s))

    def _open(self, frame: Frame, zones: list[Zone], model: "Model | None") -> None:
        """Takes up other zones, another model or input, or a reference that was written anew."""
        is_stale = (zones, model) != self._subject
        if self._camera and self._file and abs(frame.clock_s - self._polled_s) >= _POLL_S:
            self._polled_s, is_stale = frame.clock_s, is_stale or self._file.stamp() != self._stamp
        if is_stale:
            self._read(frame, zones, model)
        if not self._camera and (frame.source != self._last_frame[0] or not frame.index):
            self._use(self._kept if self._made_s is None else None)

    def _read(self, frame: Frame, zones: list[Zone], model: "Model | None") -> None:
        before, self._subject, self._moved = self._subject, (zones, model), (None, [])
        taught = model.reference if model and not self._zones_path else None
        self._placed = bool(
            zones or self._zones_path or taught is not None or (model and model.view.is_cropped)
        )
        self._file = None
        if self._zones_path and self._owner:
            self._file = ReferenceFile(None, (self._zones_path.absolute(), self._owner))
        elif self._zones_path:
            self._file = ReferenceFile.beside(self._zones_path)
        elif self._camera and self._model_path and model:
            lesson: object = zlib.crc32(model.fingerprints.tobytes())
            if taught is None and model.view.is_cropped:
                lesson = model.view.edges  # The crop is on one subject, however often it is taught.
            self._file = ReferenceFile(None, (self._model_path.absolute(), frame.source, lesson))
        if self._file:
            kept, self._stamp = self._file.read(zones), self._file.stamp()
        else:
            kept = self._kept if before and before[0] and zones else None
            kept = kept if kept and kept.fits(zones) else None
        kept = kept or (None if taught is None else Kept(taught))
        last = before[1].view if model and before and before[1] else None
        same_crop = model and last and model.view.crop == last.crop
        same_crop = same_crop or (last and last.is_cropped and self.crops_are_unmoved)
        if not kept and same_crop and self._placed and self.pose and self.state.shows_scene:
            kept = self._kept  # A model that was trained again still looks where the last did.
            self._save()
        if not (kept and self._kept and np.array_equal(kept.reference, self._kept.reference)):
            self._use(kept)
        if self._kept and self._kept.places != places_of(zones):
            if self.state is ViewState.MOVED:
                _log.warning("The camera has moved, so changed zones are moved with the others")
            # So that small edits never add up to a redrawing.
            self._kept = replace(self._kept, places=places_of(zones))
            if self._camera:
                self._save()

    def _borrow(self, scene: Scene) -> None:
        """Photos make no reference, but a model's serves, unless that is of a zone's picture."""
        for record in scene.records:
            model = record.classifier.model if record.classifier else None
            is_whole = model and (model.head.sees_whole_frames or not record.zone)
            if model and is_whole and model.reference is not None:
                self._use(Kept(model.reference))
                return

    def _use(self, kept: Kept | None) -> None:
        self._kept = kept
        self._follower = Follower(kept.reference, kept.recent) if kept else Follower(None)
        self._settling: Settling | None = None
        self._made_s: float | None = None
        """When this run made the reference, while that is on trial."""
        self._looks, self._turned = _MEAN_OF, False
        self._slips_s: list[float] = []

    def _begin(self, reference: Reference, frame: Frame) -> None:
        self._use(Kept(reference, places=places_of(self._subject[0] if self._subject else ())))
        self._looks, self._learned_s = 1, frame.clock_s

    def _renew(self, frame: Frame) -> bool:
        pose = self._follower.pose if self._request == "accept" else None
        if (reference := reference_of(frame.image, pose)) is None:
            return False
        self._request = None
        self._begin(reference, frame)
        self._save()
        return True

    def _see(self, frame: Frame, model: "Model | None") -> ViewState:
        if self._kept is None and (self._placed or (self._camera and model)):
            self._settle(frame)
        follower = self._follower
        fresh = frame.key_frames is None or frame.key_frames != self._last_frame[1]
        state = follower.see(frame.image, frame.clock_s if frame.index else None, fresh)
        if follower.blank and state is ViewState.LOST:
            return ViewState.OK if self._expects_blank(frame, model) else state
        if self._kept is None:
            return state
        if state is ViewState.LOST:
            return self._doubt(frame) if self._made_s is not None or not self._placed else state
        self._settling, self._turned = None, False
        if self._camera:
            self._keep_up(frame, state)
        return state

    def _settle(self, frame: Frame) -> None:
        if not (self._camera or frame.index or frame.key_frames):  # A photo proves nothing.
            if self._zones_path and not self._warned:
                self._warned = True
                _log.info(
                    "%s has no reference, so a moved camera goes unnoticed in photos. "
                    "`edge-nsvm cut` makes one.",
                    self._zones_path,
                )
            return
        self._settling = self._settling or Settling(
            _FIRST_WAIT_S if self._placed else LONGEST_WAIT_S
        )
        if (reference := self._settling.add(frame.image, frame.clock_s)) is not None:
            self._begin(reference, frame)
            self._made_s = frame.clock_s
            if self._camera and self._placed:
                self._save()

    def _expects_blank(self, frame: Frame, model: "Model | None") -> bool:
        """A model may have been taught an empty belt, or a room with the lights off."""
        if model is None or model.reference is not None:
            return False
        if model.blank_greys is None:
            return self._kept is None
        return model.blank_greys[0] <= detail(frame.image)[1] <= model.blank_greys[1]

    def _doubt(self, frame: Frame) -> ViewState:
        """A camera that was turned away shows another fixed scene. A moving subject shows none."""
        settling = self._settling = self._settling or Settling(_TURNED_S)
        self._turned |= settling.add(frame.image, frame.clock_s) is not None
        if self.state is ViewState.MOVED and self._placed:
            recent = (each for each in self._slips_s if frame.clock_s - each < _SLIPS_S)
            self._slips_s = [*recent, frame.clock_s]
        wanders = settling.restarts >= _WANDERINGS or len(self._slips_s) >= _SLIPS
        if wanders and not self._turned and self._made_s is not None:
            _log.info("%s shows no fixed background, so its view is not followed", frame.source)
            if self._file and self._camera:
                self._file.remove()
                self._stamp = self._file.stamp()
            self._use(None)
            self._settling = Settling(_TRIAL_S)
            return ViewState.OK
        # With nothing drawn on the frame, what fills it for a moment is there to be classified.
        return ViewState.LOST if self._placed or self._turned else ViewState.MOVED

    def _keep_up(self, frame: Frame, state: ViewState) -> None:
        clock_s, follower = frame.clock_s, self._follower
        is_due = False
        if self._kept and follower.changed and clock_s - self._saved_s >= _SAVE_S:
            self._kept = replace(self._kept, recent=follower.recent)
            self._saved_s, is_due = clock_s, self._placed or self._made_s is None
        if self._looks < _MEAN_OF and state is ViewState.OK and clock_s - self._learned_s >= 1:
            self._looks, self._learned_s = self._looks + 1, clock_s
            follower.learn(frame.image, self._looks)
            is_due |= self._looks == _MEAN_OF and (self._placed or self._made_s is None)
        if self._made_s is not None and clock_s - self._made_s >= _TRIAL_S:
            self._made_s, is_due = None, True
        if is_due:
            self._save()

    def _save(self) -> None:
        if self._file and self._kept:
            self._file.write(self._kept)
            self._stamp = self._file.stamp()

    def _move(self, scene: Scene, pose: ViewPose) -> None:
        if self._moved[0] is not pose or len(self._moved[1]) != len(scene.records):
            self._moved = pose, [pose.corners(record.corners) for record in scene.records]
        scene.follow = pose.point
        for record, corners in zip(scene.records, self._moved[1], strict=True):
            if record.zone:
                record.corners, record.withheld = corners or record.corners, corners is None
            elif record.classifier and (view := record.classifier.model.view).is_cropped:
                record.pose, record.withheld = pose, moved_crop(view, pose) is None
