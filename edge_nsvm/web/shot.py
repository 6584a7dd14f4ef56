"""A frame as a page is shown it: the picture, any heat maps on it, and what was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.fields import Fields, as_words, titled
from edge_nsvm.models.model import Model
from edge_nsvm.models.result import Result
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.pictures.zones import Corners, moved_crop
from edge_nsvm.zones import Zone

_ZONE_MAP_SIDE = 64


@dataclass(frozen=True)
class Sample:
    """One frame's cost."""

    number: int
    time_ms: float
    energy_mj: float
    gated: bool


@dataclass(frozen=True)
class Layout:
    """What seldom changes, so that a page is sent it only when its `edition` does."""

    edition: int = 0
    zones: tuple[Zone, ...] = ()
    models: tuple[Model, ...] = ()


@dataclass(frozen=True)
class Heat:
    evidence: NDArray[np.float32]
    view: View
    corners: Corners | None

    def draw(self, picture: Pixels) -> None:
        if self.corners is None:
            part = self.view.apply(picture)
            part[:] = overlay(part, self.evidence)
            return
        side = _ZONE_MAP_SIDE
        straight: Any = np.zeros((side, side), np.float32)
        seen = self.view.apply(straight)
        seen[:] = cv2.resize(self.evidence, seen.shape[::-1])
        corners = np.array(self.corners) * picture.shape[1::-1]
        (left, top), (right, bottom) = (
            corners.min(0).clip(0).astype(int),
            np.ceil(corners.max(0)).astype(int),
        )
        part = picture[top:bottom, left:right]
        square = np.array([(0, 0), (side, 0), (side, side), (0, side)], np.float32)
        warp = cv2.getPerspectiveTransform(square, (corners - (left, top)).astype(np.float32))
        bent = cv2.warpPerspective(straight, warp, part.shape[1::-1])
        part[:] = overlay(part, np.asarray(bent, np.float32))


@dataclass(frozen=True)
class Shot:
    """A frame that outlives the loop's buffer."""

    pixels: Pixels
    """Whole and unturned, as the camera gave it."""
    records: Sequence[Record]
    """One, or one a zone. Their classifiers may be closed by now."""
    layout: Layout
    heat: Sequence[Heat]
    samples: tuple[Sample, ...]
    """This frame's and those just before it."""
    readings: Sequence[Record] = ()
    _jpegs: dict[tuple[int, bool], bytes] = field(default_factory=dict)

    def jpeg(self, most_pixels: int, *, heat: bool) -> bytes:
        """Made once, for any number of viewers."""
        if (most_pixels, heat) not in self._jpegs:
            picture = shrunk(self.pixels, most_pixels).copy()
            for each in self.heat if heat else ():
                each.draw(picture)
            self._jpegs[most_pixels, heat] = jpeg(picture)
        return self._jpegs[most_pixels, heat]

    def report(self, known_edition: str = "") -> dict[str, Any]:
        first, layout = self.records[0], self.layout
        results = [record.result for record in self.records if record.result]
        report: dict[str, Any] = {
            "source": first.source,
            "edition": layout.edition,
            "result": _describe(results[0]) if results and not layout.zones else None,
            "states": [r.state and r.state.label for r in self.records] if results else None,
            "moved": self._moved(),
            "lines": [(r.subject[1], *r.ends) for r in self.readings if r.subject and r.ends],
            "objects": [
                (found.label, round(found.x, 4), round(found.y, 4))
                for result in results
                for found in result.objects
            ],
            "samples": [
                (sample.number, round(sample.time_ms, 3), round(sample.energy_mj, 3), sample.gated)
                for sample in self.samples
            ],
            "energy_source": first.energy_source,
            "fields": _describe_fields({**({} if layout.zones else first.own()), **first.shared}),
            "readings": [
                {"kind": subject[0].name, "name": subject[1], "fields": _describe_fields(r.added)}
                for r in (*self.records, *self.readings)
                if (subject := r.subject) and titled(r.added)
            ],
        }
        if known_edition != str(layout.edition):
            classes = dict.fromkeys(name for model in layout.models for name in model.classes)
            alarming = [model for model in layout.models if model.head.alarm]
            report["layout"] = {
                "zones": [{"name": zone.name, "corners": zone.corners} for zone in layout.zones],
                "classes": list(classes),
                "counted": list(dict.fromkeys(n for m in layout.models for n in m.counted)),
                "models": len(layout.models),
                "alarms": [(n, n == m.head.alarm) for m in alarming for n in m.classes],
                "heat_text": layout.models[0].head.heat_text if layout.models else "",
            }
        return report

    def _moved(self) -> list[Corners | None] | None:
        """Each zone's corners, or the crop's, if they are not as drawn. None has left the frame."""
        if crop := followed_crop(self.records[0]):
            return [crop]
        if all(r.corners is r.zone.corners for r in self.records if r.zone):
            return None
        return [None if r.zone and r.corners is r.zone.corners else r.corners for r in self.records]


def followed_crop(record: Record) -> Corners | None:
    pose, classifier = record.pose, record.classifier
    return moved_crop(classifier.model.view, pose) if pose and classifier else None


def _describe_fields(fields: Fields) -> list[dict[str, Any]]:
    return [
        {
            "name": field.name,
            "kind": field.kind,
            "unit": field.unit,
            "value": value,
            "text": "".join(as_words({field: value})),
        }
        for field, value in titled(fields).items()
    ]


def _describe(result: Result) -> dict[str, Any]:
    return {
        "label": result.label,
        "nearest": result.nearest,
        "confidence": result.confidence,
        # Pairs, as JavaScript would move a class named 10 to the front of an object.
        "probabilities": list(result.probabilities.items()),
    }
