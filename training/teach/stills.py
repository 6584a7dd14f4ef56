"""Pictures that are held still while someone taps on them, and what their taps become."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.zones import Zone
from edge_nsvm.zones.cut import zone_pictures

PHOTO_PIXELS = 1920 * 1080
_KEPT = 3
"""One for each of a few tabs."""


@dataclass(frozen=True)
class Still:
    pixels: Pixels
    zones: Sequence[Zone] = ()
    photo: Path | None = None
    """Where it is stored, unless it comes from the camera."""

    def picture(self, zone: Zone | None = None) -> tuple[str, bytes]:
        """A file's suffix and content. A zone's is lossless, and so exactly what `run` sees."""
        if zone is None:
            return ".jpg", jpeg(shrunk(self.pixels, PHOTO_PIXELS))
        ((_, pixels),) = zone_pictures(self.pixels, [zone])
        return ".png", cv2.imencode(".png", pixels)[1].tobytes()

    def zone(self, name: Any) -> Zone:
        for zone in self.zones:
            if zone.name == name:
                return zone
        raise EdgeNsvmError("that zone is no longer there")


class Stills:
    def __init__(self) -> None:
        self._held: dict[str, tuple[str, Still]] = {}

    def hold(self, tab: str, still: Still) -> str:
        """Returns its key. It takes the place of the tab's last."""
        key, others = secrets.token_hex(8), [p for p in self._held.items() if p[0] != tab]
        self._held = dict([*others, (tab, (key, still))][-_KEPT:])
        return key

    def get(self, key: str) -> Still:
        for held_key, still in self._held.values():
            if held_key == key:
                return still
        raise EdgeNsvmError("edge-nsvm no longer has that picture. Clear the marks to go on")
