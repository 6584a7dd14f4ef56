"""The flash and RAM that an exported model needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.engine import _engine
from edge_nsvm.models.model import Model
from edge_nsvm.zones.zone import Corners, Zone

# Both are bounds for a Cortex-M at -O2, which tests/export/c/test_cortex_m.py holds true.
ENGINE_FLASH_BYTES = 104 << 10
STACK_BYTES = 3 << 10
_WHOLE = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))

BITS_PER_PIXEL: Mapping[str, int] = {
    **{"grey": 8, "bgr": 24, "rgb": 24, "bgra": 32, "rgba": 32, "rgb565": 16, "rgb565_be": 16},
    **{"yuyv": 16, "nv12": 12, "nv21": 12, "i420": 12},
}
"""In the order of the engine's `nsvm_format`."""
USUAL_FORMAT = "rgb565_be"
_USUAL_SIZES = ((96, 96), (160, 120), (320, 240), (640, 480))


@dataclass(frozen=True)
class FrameLayout:
    """What the camera gives."""

    width: int
    height: int
    format: str = USUAL_FORMAT

    def __post_init__(self) -> None:
        require_range("the frame's width", self.width, 1, 1 << 16)
        require_range("the frame's height", self.height, 1, 1 << 16)
        if self.format not in BITS_PER_PIXEL:
            raise EdgeNsvmError(f"the format must be one of {', '.join(BITS_PER_PIXEL)}")
        if self.format == "yuyv" and self.width % 2:
            raise EdgeNsvmError("a YUYV frame must have an even width")

    @property
    def format_index(self) -> int:
        return list(BITS_PER_PIXEL).index(self.format)

    @property
    def size_bytes(self) -> int:
        if BITS_PER_PIXEL[self.format] == 12:
            return self.width * self.height + 2 * ceil(self.width / 2) * ceil(self.height / 2)
        return self.width * self.height * BITS_PER_PIXEL[self.format] // 8

    def __str__(self) -> str:
        return f"{self.width}×{self.height} {self.format.upper()}"


@dataclass(frozen=True)
class Footprint:
    frame: FrameLayout
    model_count: int
    data_bytes: int
    """The models and zones."""
    arena_bytes: int
    """As this machine lays it out. A 32-bit CPU needs a little less than a 64-bit one."""
    state_bytes: int
    """What a sensor keeps between frames, if it is given no room to learn a view."""

    @property
    def flash_bytes(self) -> int:
        return ENGINE_FLASH_BYTES + self.data_bytes

    @property
    def ram_bytes(self) -> int:
        """Beside the frame."""
        return self.arena_bytes + STACK_BYTES + self.state_bytes


def usual_size(model: Model, zone: Zone | None = None) -> tuple[int, int]:
    """The smallest size that cameras give at which the model's part of it is not enlarged."""
    share = zone.share if zone and not model.head.sees_whole_frames else 1.0
    share *= model.view.crop[2] * model.view.crop[3]
    enough = (size for size in _USUAL_SIZES if size[0] * size[1] * share >= model.features.area)
    return next(enough, _USUAL_SIZES[-1])


def footprint(uses: Sequence[tuple[Model, Zone | None]], frame: FrameLayout) -> Footprint:
    """Of models that take turns in one arena, each on a zone or the whole, and of the view."""
    contents = {id(model): model for model, _ in uses}
    stored = {key: engine_bytes(model) for key, model in contents.items()}
    layout = frame.format_index, frame.width, frame.height
    arenas = [_engine.VIEW_ARENA_BYTES]
    for model, zone in uses:
        arenas.append(_engine.arena_size(stored[id(model)], *layout, zone.quad if zone else None))
        if zone or model.view.is_cropped:
            moved = _engine.arena_size(
                stored[id(model)], *layout, _turned(zone.quad if zone else _WHOLE)
            )
            # What is cut off at the frame's edge has another shape, and so another layout.
            arenas.append(max(moved, arenas[-1]) * 21 // 20)
    state_bytes = sensor_bytes(len(stored))
    return Footprint(frame, len(stored), sum(map(len, stored.values())), max(arenas), state_bytes)


def sensor_bytes(model_count: int) -> int:
    """A bound for an `nsvm_sensor` with no zones, on a 64-bit CPU."""
    return 1088 + 1024 * model_count


def _turned(corners: Corners) -> Corners:
    """As a moved camera may leave them: larger, and slanted, so that the zone must be warped."""
    points = np.array(corners)
    points = (points - points.mean(0)) @ np.array([[1.1, 0.05], [-0.05, 1.1]])
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1)
    return tuple((x, y) for x, y in points.tolist())


def kib(size_bytes: float) -> str:
    return f"{ceil(size_bytes / 1024):,} KiB"
