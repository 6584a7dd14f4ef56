from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Corners: TypeAlias = Sequence[Sequence[float]] | None
_Point: TypeAlias = tuple[float, float]
_Quad: TypeAlias = tuple[_Point, _Point, _Point, _Point]
_ByName: TypeAlias = dict[str, float]

FORMAT_VERSION: int
DEFAULT_UNKNOWN: float
REFERENCE_BYTES: int
FOLLOWER_BYTES: int
VIEW_ARENA_BYTES: int
MAX_CORNERS: int
LEAST_SIDE: int
"""A picture with a shorter side is taken for a part cut from a frame, and is never blank."""

def kernel_names() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, fastest first."""

def check_image(image: object) -> None:
    """Raises EdgeNsvmError unless it is an array or planes that the engine takes."""

def arena_size(content: bytes, format: int, width: int, height: int, corners: _Corners) -> int:
    """What `nsvm_arena_size` gives a C program on this machine."""

def span(start: int, stop: int, size: int) -> slice:
    """The pixels between two of a view's edges."""

def quad_around(corners: Sequence[Sequence[float]]) -> _Quad:
    """`nsvm_zone_around`, which every other use of `corners` goes through."""

def straighten(image: object, corners: _Corners) -> list[_Bytes]:
    """A copy of the zone in each of the image's planes."""

class Gate:
    """How a picture looked when it last passed. A copy starts afresh."""

    def passes(
        self,
        image: object,
        corners: _Corners,
        quarter_turns: int,
        flip: bool,
        edges: Sequence[int],
        threshold: int,
    ) -> bool: ...

def detail(image: object, enough: int = 100) -> tuple[int, int]:
    """The percentage of a picture that is more than shading and noise, and the grey of the rest.

    It stops counting at `enough`.
    """

class ViewPose:
    """Where a scene lies in a frame. It moves what was drawn on the reference, in shares."""

    def point(self, point: Sequence[float]) -> _Point: ...
    def corners(self, corners: _Corners) -> tuple[_Point, ...] | None:
        """Cut off at the frame's edges, or None where over a quarter is gone."""

    def crop(self, quarter_turns: int, flip: bool, edges: Sequence[int]) -> _Quad | None:
        """The same for a view's crop, as a zone of the frame before it is turned."""

class Follower:
    """`nsvm_follower`, with an arena."""

    @property
    def pose(self) -> ViewPose | None:
        """None where it moves nothing. It is the same object until it changes."""

    def see(
        self,
        image: object,
        reference: _Bytes | None,
        recent: _Bytes | None,
        clock_ms: int | None,
        fresh: bool,
    ) -> tuple[int, bool, int, bool]:
        """`nsvm_follow`, and then the fields `view`, `blank`, `match` and `changed`."""

    def learn(
        self, image: object, reference: _Bytes, pose: ViewPose | None, count: int
    ) -> None: ...

class Workers:
    """A set of kernels, and the threads that share a frame."""

    kernels: str
    threads: int
    def __init__(self, kernels: str, threads: int) -> None: ...

class Resizer:
    """The pyramid's area averaging, for one plane."""

    def __init__(self, workers: Workers) -> None: ...
    def resize(self, source: _Bytes, target: _Bytes) -> None: ...

class Engine:
    """Any parts of a model, with an arena. Not for two threads at once.

    Each `run_` method takes a frame through every later stage that the parts allow. The other
    methods read that frame.
    """

    def __init__(
        self,
        content: bytes,
        workers: Workers,
        unknown: float = ...,
        thresholds: Sequence[float] | None = None,
    ) -> None: ...
    def arena_bytes(self, width: int, height: int, pixel_bytes: int = 3) -> int: ...
    def judge_blank(self) -> None:
        """Sets that option."""

    def run_image(
        self,
        image: object,
        rgb: bool = False,
        corners: _Corners = None,
        pose: ViewPose | None = None,
    ) -> None: ...
    def recount(self, corners: _Corners) -> bool:
        """`nsvm_recount`, for another zone of the last frame."""

    def run_inputs(self, cells: _Bytes) -> None:
        """From what `head_inputs` gave."""

    def run_maps(self, arrays: tuple[NDArray[np.uint16], ...], detail: int) -> None:
        """The words must be within the blocks' vocabularies."""

    def run_histogram(self, bins: NDArray[np.uint32], values: NDArray[np.float32]) -> None: ...
    def start(self) -> None:
        """Starts the clock, as `run_image` does, for a frame with stages outside the engine."""

    def lap(self, stage: str) -> None:
        """Ends such a stage."""

    def on_lap(self, listener: Callable[[str], None]) -> None: ...
    def rescore(self, scores: Sequence[float], inverse_temperature: float, recognise: bool) -> None:
        """Decides again by other scores: with `recognise`, also whether the frame is unknown."""

    def verdict(
        self, classes: tuple[str, ...]
    ) -> tuple[str | None, str, float, _ByName, _ByName, _ByName]:
        """The first fields of a `Result`."""

    def objects(
        self, classes: tuple[str, ...]
    ) -> tuple[list[tuple[str, float, float, float]], dict[str, int]]:
        """A locating model's objects, each with the fields of a `Detection`, and its counts."""

    def head_outputs(self) -> _Bytes:
        """The network's first 16 outputs, as [row][column][output]."""

    def found(self) -> tuple[_Bytes, NDArray[np.int32]]:
        """Each object's output, in zeros of [class][row][column], and each class's mass."""

    @property
    def anomaly(self) -> float: ...
    def head_inputs(self) -> _Bytes:
        """What a head's network reads, as [row][column][input]."""

    @property
    def confidence(self) -> float: ...
    @property
    def blank(self) -> bool: ...
    @property
    def withheld(self) -> bool:
        """The lens is covered, or the pose has taken the zone out of the picture."""

    @property
    def detail(self) -> int:
        """How much structure the image had, at a scale where noise has averaged out."""

    @property
    def novelty(self) -> float: ...
    def scores(self) -> list[float]: ...
    def histogram(self) -> tuple[NDArray[np.uint32], NDArray[np.float32]]: ...
    def layout(self) -> _Bytes: ...
    def explain(self) -> NDArray[np.float32]: ...
    def word_maps(self) -> list[NDArray[np.uint16]]: ...
    def cell_maps(self) -> list[_Bytes]:
        """Each level's cells as [row][column][direction]."""

MAX_LINES: int
MAX_DIGITS: int
FULL_TRUST_MS: int

class Tracker:
    next_id: int
    def __init__(self, classes: tuple[str, ...], first_id: int) -> None: ...
    def step(
        self, groups: Sequence[tuple[int, Sequence[object]]], aspect: float, time_ms: int
    ) -> list[int]:
        """Sets each detection's `id`, and gives the longest stay in each group's area, in ms.

        One that lies where an earlier group had one is the same object. The area 0 has no stays.
        """
    def cross(self, index: int, start: _Point, end: _Point) -> dict[str, tuple[int, int]] | None:
        """How many of each class went in and out at the last step, if any did."""

class NumberReader:
    def __init__(self, digits: int, increasing: bool, max_rate: float) -> None: ...
    @property
    def value(self) -> int | None: ...
    @property
    def trusted_ms(self) -> int: ...
    def read(self, results: Sequence[object], time_ms: int | None) -> bool:
        """From each digit's `Result`, or None. Whether the value is new."""
    def set(self, value: int, trusted_ms: int) -> None: ...
