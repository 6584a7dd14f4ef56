"""Pictures that a tab shows or holds still, so that a label goes to the very one that was seen."""

import itertools
import math
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from edge_nsvm.cameras import sample_video, to_bgr
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.models.model import Model
from edge_nsvm.models.result import Result
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import is_image, read_image
from edge_nsvm.pictures.zones import Corners, straighten
from edge_nsvm.web.shot import Shot
from edge_nsvm.zones.cut import encode_zone_picture

PHOTO_PIXELS = 1920 * 1080
_IDLE_TABS = 3
_IDLE_S = 10.0
_BURST_S = 2.0


@dataclass(frozen=True)
class Still:
    pixels: Pixels
    zones: Mapping[str, Corners] = field(default_factory=dict)
    """Where each one lies in this frame. Those that it does not show are left out."""
    photo: Path | None = None
    """Where it is stored, unless it comes from the camera."""
    pose: ViewPose | None = None
    """By which a model's crop has moved."""
    results: Mapping[str | None, Result] = field(default_factory=dict)
    """What the model made of each zone, or under None of the whole picture."""
    past: tuple[str, bytes] | None = None
    """The name and the content of its file, if it comes from the history."""

    @classmethod
    def of(cls, shot: Shot) -> Self:
        seen = (record for record in shot.records if not record.withheld)
        zones = {r.zone.name: r.corners for r in seen if r.zone and r.corners}
        results = {r.zone.name if r.zone else None: r.result for r in shot.records if r.result}
        return cls(shot.pixels, zones, pose=shot.records[0].pose, results=results)

    @classmethod
    def read(cls, photo: Path, model: Model | None, area: int) -> Self:
        """A stored photo, or a frame of a stored clip."""
        if not is_image(photo):
            return cls(np.asarray(next(sample_video(photo, 1)).image), photo=photo)
        levels = model.view.levels if model else None
        return cls(read_image(photo, levels=levels, area=area), photo=photo)

    def picture(self, zone: str | None = None) -> tuple[str, bytes]:
        """A file's suffix and content. A zone's is lossless, so that it is what `run` sees."""
        if zone is None:
            return ".jpg", jpeg(shrunk(self.pixels, PHOTO_PIXELS))
        if zone not in self.zones:
            raise EdgeNsvmError("the picture does not show that zone")
        pixels = to_bgr(straighten(self.pixels, self.zones[zone]))
        return ".png", encode_zone_picture(pixels)


class Stills:
    """Those of every tab that is in use, and of the last few that were."""

    def __init__(self) -> None:
        self._tabs: dict[str, tuple[float, dict[str, Still]]] = {}

    def hold(self, tab: str, still: Still, keep: str = "") -> str:
        """Returns its key. It takes the place of the tab's others, but for `keep`."""
        tabs, key, now_s = dict(self._tabs), secrets.token_hex(8), time.monotonic()
        own = tabs.pop(tab, (0, {}))[1]
        tabs[tab] = now_s, {key: still} | ({keep: own[keep]} if keep in own else {})
        last = list(tabs)[-_IDLE_TABS:]
        self._tabs = {t: held for t, held in tabs.items() if t in last or now_s - held[0] < _IDLE_S}
        return key

    def get(self, key: str) -> Still:
        for _, stills in self._tabs.values():
            if key in stills:
                return stills[key]
        raise EdgeNsvmError("edge-nsvm no longer has that picture. Go on to the next one")


class CaptureNames:
    """Validation tells days and recordings by the name, so a burst's photos share a stem."""

    def __init__(self) -> None:
        self._last_s, self._stem, self._numbers = -math.inf, "", itertools.count(1)

    @property
    def in_burst(self) -> bool:
        return time.monotonic() - self._last_s < _BURST_S

    def take(self) -> str:
        if not self.in_burst:
            self._stem, self._numbers = time.strftime("%Y-%m-%d_%H-%M-%S"), itertools.count(1)
        self._last_s = time.monotonic()
        return f"{self._stem}-{next(self._numbers)}"
