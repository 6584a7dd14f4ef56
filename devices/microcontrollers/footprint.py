"""The flash and RAM that an exported model needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine import _engine
from edge_nsvm.models.model import Model
from edge_nsvm.zones.zone import Corners

# Both are bounds for a Cortex-M at -O2, which tests/export/c/test_cortex_m.py holds true.
ENGINE_FLASH_BYTES = 56 << 10
STACK_BYTES = 7 << 10
_HANDLE_BYTES = 128 * 4
"""An `nsvm_model`, on a 32-bit CPU."""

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

    @property
    def flash_bytes(self) -> int:
        return ENGINE_FLASH_BYTES + self.data_bytes

    @property
    def ram_bytes(self) -> int:
        """Beside the frame."""
        return self.arena_bytes + STACK_BYTES + self.model_count * _HANDLE_BYTES


def usual_size(model: Model, share: float = 1.0) -> tuple[int, int]:
    """The smallest size that cameras give at which `share` of the frame is not enlarged."""
    share *= model.view.crop[2] * model.view.crop[3]
    enough = (size for size in _USUAL_SIZES if size[0] * size[1] * share >= model.features.area)
    return next(enough, _USUAL_SIZES[-1])


def footprint(uses: Sequence[tuple[bytes, Corners | None]], frame: FrameLayout) -> Footprint:
    """Of models, as `engine_bytes`, that take turns in one arena, each on a zone or the whole."""
    arenas = [
        _engine.arena_size(content, frame.format_index, frame.width, frame.height, corners)
        for content, corners in uses
    ]
    contents = {content for content, _ in uses}
    return Footprint(frame, len(contents), sum(map(len, contents)), max(arenas))


def kib(size_bytes: float) -> str:
    return f"{ceil(size_bytes / 1024):,} KiB"
