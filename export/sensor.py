"""What the C and the web exports run on a frame: the models, and all that a zones file holds."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.engine._engine import REFERENCE_BYTES
from edge_nsvm.engine.sources import C_FILES, HEADERS
from edge_nsvm.live.readings.checks import check_plan
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.zones import Zone, read_plan
from edge_nsvm.zones.readings import Number, Plan
from edge_nsvm.zones.reference import ReferenceFile

SOURCES = (*C_FILES, *HEADERS, *sorted(Path(__file__).with_name("assets").glob("*.[ch]")))
"""The engine, and the sensor on top of it."""

Zones: TypeAlias = Sequence[Zone] | str | os.PathLike[str]
"""Only a zones file brings lines, numbers and the view's reference along."""

# Bounds for what sensor.c takes for each, on a 64-bit CPU.
_OBJECT_BYTES, _NUMBER_BYTES = 544, 1700

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sensor:
    """The values of an `nsvm_plan`. Models are known by their indices, and -1 is none."""

    plan: Plan
    models: tuple[Model, ...]
    """The default one is first, if it is used."""
    zone_models: tuple[int, ...]
    whole_model: int
    reference: bytes | None
    """That of the zones. A model carries its own."""
    placed: bool

    @classmethod
    def of(cls, model: str | os.PathLike[str] | Model, zones: Zones) -> Self:
        """`model` is not opened where every zone names its own."""
        path = Path(zones) if isinstance(zones, str | os.PathLike) else None
        plan = read_plan(zones) if isinstance(zones, str | os.PathLike) else Plan(tuple(zones))
        if plan.alerts:
            _log.warning("Warning: %s: its alerts are left out, as only `run` raises them", path)
        plan = Plan(plan.zones, plan.lines, plan.numbers)
        default = model if isinstance(model, Model) else Path(model)
        used = [zone.model or default for zone in plan.zones]
        sources = list(dict.fromkeys([default] * (plan.sees_whole_frame or default in used) + used))
        models, indices = tuple(map(_exportable, sources)), tuple(map(sources.index, used))
        by_zone = {zone: models[index] for zone, index in zip(plan.zones, indices, strict=True)}
        for zone, own in by_zone.items():
            if not own.counted:
                zone.require_quad()
        check_plan(plan, {None: models[0]} | {zone.name: own for zone, own in by_zone.items()})
        kept = ReferenceFile.beside(path).read(plan.zones) if path else None
        placed = plan != Plan() or models[0].reference is not None or models[0].view.is_cropped
        reference = kept.reference.tobytes() if kept else None
        return cls(plan, models, indices, 0 if plan.sees_whole_frame else -1, reference, placed)

    @property
    def uses(self) -> list[tuple[Model, Zone | None]]:
        zoned = zip(
            (self.models[index] for index in self.zone_models), self.plan.zones, strict=True
        )
        return [*[(self.models[0], None)] * self.plan.sees_whole_frame, *zoned]

    @property
    def tracked_model(self) -> int:
        used = [self.whole_model, *reversed(self.zone_models)]
        return next((index for index in used if index >= 0 and self.models[index].counted), -1)

    @property
    def view_bytes(self) -> int:
        """The memory with which it can learn a view."""
        return self.placed * (2 * REFERENCE_BYTES + 1024)

    def readings_bytes(self, objects: int) -> int:
        """The memory for its readings, where it tracks that many `objects` in a frame."""
        plan = self.plan
        tallies = len(plan.zones) + len(plan.lines) * len(self.models[0].counted)
        padding = 512 if objects or tallies else 0
        return objects * _OBJECT_BYTES + len(plan.numbers) * _NUMBER_BYTES + 8 * tallies + padding

    def number_rules(self, number: Number) -> tuple[int, float, list[int]]:
        """Its digits at the start or -1, its last digit's most steps a minute or 0, its zones."""
        names = [zone.name for zone in self.plan.zones]
        start = -1 if number.set_to is None else number.digits_of(number.set_to)
        rate = min((number.max_rate or 0) * 10.0**number.decimals, 1e30)
        return start, rate, [names.index(name) for name in number.zones]


def _exportable(source: Path | Model) -> Model:
    if isinstance(source, Model):
        return source
    note_inputs([source])
    model = load_model(source)
    try:
        engine_bytes(model)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{source}: {error}") from error
    return model
