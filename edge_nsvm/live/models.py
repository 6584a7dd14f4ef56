"""The zones of a run and the classifiers that serve them, loaded together."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from edge_nsvm.cameras import adequate_area
from edge_nsvm.cameras.sizes import needed_area
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.inference.thresholds import (
    checked_thresholds,
    decided_classes,
    parse_thresholds,
    thresholds_for,
)
from edge_nsvm.live.following import VIEW
from edge_nsvm.live.readings.checks import check_plan
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN
from edge_nsvm.outputs.addresses import pin_rules
from edge_nsvm.zones import Zone, read_plan
from edge_nsvm.zones.readings import Plan

_VIEW_AREA = 320 * 240
"""What following the view looks at."""
_BACKBONE_AREA = 224 * 224


class Models:
    """Each model is loaded once, however many zones use it, and not at all if none does.

    `before_reading` is told each file that is about to be read. A camera that is taught has its
    plan from `taught`. Its model may be missing, or lack classes that the plan or the options name.
    """

    choices: tuple[Field, ...] = (VIEW,)
    """The fields of the whole frame that a pin may follow."""

    def __init__(
        self,
        settings: Settings,
        before_reading: Callable[[Path], object] = lambda _: None,
        taught: Callable[[], Plan] | None = None,
    ) -> None:
        self.plan, self.files = Plan(), list[Path]()
        self.is_checked, self.fault = False, ""
        """Whether the models have every class that is named, and if they lack one, which."""
        if settings.zones:
            before_reading(settings.zones)
            self.files.append(settings.zones)
            self.plan = taught() if taught else read_plan(settings.zones)
        self.zones = self.plan.zones
        self.zones_path = None if self.plan == Plan() else settings.zones
        self.by_path: dict[Path, Classifier] = {}
        self._by_zone: dict[Zone | None, Classifier] = {}
        with ExitStack() as opened:
            for zone in (*self.zones, *[None] * self.plan.sees_whole_frame):
                path = (zone and zone.model) or settings.model_path
                if path not in self.files:
                    before_reading(path)
                    self.files.append(path)
                    if path.exists() or not taught or (zone and zone.model):
                        self.by_path[path] = opened.enter_context(_open(path, zone, settings))
                if classifier := self.by_path.get(path):
                    self._by_zone[zone] = classifier
                    if zone and not classifier.model.counted:
                        zone.require_quad()
            try:
                if all(path in self.by_path for path in self.files if path != settings.zones):
                    self._check_plan(settings)
                    self.check_names(settings)
                    self.is_checked = True
            except EdgeNsvmError as error:
                if not taught:
                    raise
                self.fault = str(error)
            self.close = opened.pop_all().close
        self.default = self.by_path.get(settings.model_path)

    def _check_plan(self, settings: Settings) -> None:
        models = {zone.name if zone else None: each.model for zone, each in self._by_zone.items()}
        try:
            check_plan(self.plan, models)
        except EdgeNsvmError as error:
            raise EdgeNsvmError(f"{settings.zones}: {error}") from error

    def check_names(self, settings: Settings) -> None:
        """Each class that a pin or a threshold names must be one of some model in use."""
        pin_rules(settings.gpio, self.classes, self.choices)
        decided = (name for each in self.classifiers for name in decided_classes(each.model))
        checked_thresholds(parse_thresholds(settings.thresholds), list(dict.fromkeys(decided)))

    @property
    def classifiers(self) -> list[Classifier]:
        return list(self.by_path.values())

    @property
    def first(self) -> Model | None:
        return next((each.model for each in self.classifiers), None)

    @property
    def classes(self) -> dict[str | None, tuple[str, ...]]:
        """By the name of the zone, which is None for the whole frame. Alerts are as one zone's."""
        classes = {
            zone.name if zone else None: self._by_zone[zone].classes
            for zone in self.zones or (None,)
            if zone in self._by_zone
        }
        if alerts := self.plan.names["alert"]:
            classes["alert"] = (*classes.get("alert", ()), *alerts)
        return classes

    @property
    def buffer_bytes(self) -> int:
        return sum(classifier.buffer_bytes for classifier in self.classifiers)

    @property
    def copied_share(self) -> float:
        """The most of a frame that straightened zones take: one in each classifier, one to save."""
        largest: dict[Classifier, float] = {}
        for zone in filter(self._by_zone.get, self.zones):
            xs, ys = zip(*zone.corners, strict=True)
            box, classifier = (max(xs) - min(xs)) * (max(ys) - min(ys)), self._by_zone[zone]
            largest[classifier] = max(box, largest.get(classifier, 0.0))
        return sum(largest.values()) + max(largest.values(), default=0.0)

    @property
    def camera_area(self) -> int:
        by_zone = self._by_zone.items()
        areas = (camera_area(each.model, [zone] if zone else []) for zone, each in by_zone)
        return max(areas, default=0)

    @cached_property
    def least_area(self) -> float:
        """The pixels that a JPEG must keep, for its verdicts to stay as they are."""
        areas = (_least_area(each.model, zone) for zone, each in self._by_zone.items())
        return max(areas, default=math.inf)


def _least_area(model: Model, zone: Zone | None) -> float:
    # An inspector would take any change of texture for a fault. A counter of format 3 goes by the
    # pixels in a zone to tell whether it was taught on such zones.
    if model.head.alarm or (zone and model.counted):
        return math.inf
    working_area = max(model.features.area, _BACKBONE_AREA if model.head.backbone else 0)
    return max(needed_area(working_area / (zone.share if zone else 1), model.view), _VIEW_AREA)


def camera_area(model: Model, zones: Sequence[Zone] = ()) -> int:
    """The pixels to ask a camera for, so that the smallest zone still has enough for the model."""
    share = 1.0 if model.head.sees_whole_frames else min((z.share for z in zones), default=1.0)
    return adequate_area(math.ceil(model.features.area / share), model.view)


def _open(path: Path, zone: Zone | None, settings: Settings) -> Classifier:
    try:
        model = load_model(path)
        return Classifier(
            model,
            settings.threads,
            kernels=settings.kernels,
            unknown=DEFAULT_UNKNOWN if settings.unknown is None else settings.unknown,
            cascade=settings.cascade,
            judge_blank=settings.view == "ignore",
            thresholds=thresholds_for(model, parse_thresholds(settings.thresholds)),
        )
    except EdgeNsvmError as error:
        if zone is None or zone.model is None:
            raise
        raise EdgeNsvmError(f"{settings.zones}: zone '{zone.name}': {error}") from error
