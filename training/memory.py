"""Fitting a training into the memory that is free, before it starts."""

import ctypes
import logging
import math
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, format_size, resident_bytes
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.tasks.classify.augmentations import Plan

PEAK_BYTES = 200 * MIB
"""Folds are solved side by side only while the process stays within this."""
_FIXED_BYTES = 24 * MIB
"""For the unknown detector's matrices, thread stacks and library code paged in."""
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "(?:in)?active_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_(?:in)?active_file"),
)
"""Of versions 2 and 1: the controller, its limit, its use, and the cache that counts in that."""

_log = logging.getLogger(__name__)
_limits: list[float] = []


def hold_to(limit_bytes: float) -> None:
    """Plan all later training within this much of the process's own memory."""
    _limits.append(limit_bytes)


def bytes_left() -> float:
    """Of `hold_to`'s limit. Libraries do not count, as a parent shares them."""
    with suppress(OSError):
        resident, shared = map(int, Path("/proc/self/statm").read_text().split()[1:3])
        return min(_limits, default=math.inf) - (resident - shared) * mmap.PAGESIZE
    return math.inf


def free_bytes(root: Path = Path("/")) -> float:
    """What can be taken without swapping or passing a cgroup's limit. Infinite off Linux."""
    free = math.inf
    with suppress(OSError):
        for kib in re.findall(r"MemAvailable: *(\d+)", (root / "proc/meminfo").read_text()):
            free = int(kib) << 10
        groups = (root / "proc/self/cgroup").read_text(errors="surrogateescape")
        for controller, limit, used, cache in _CGROUP_FILES:
            for own in map(Path, re.findall(rf"^\d+:{controller}:/(.*)", groups, re.MULTILINE)):
                for group in (own, *own.parents):
                    folder = root / "sys/fs/cgroup" / controller / group
                    with suppress(OSError, ValueError):  # No such group, or a limit of "max"
                        most, now = (int((folder / name).read_text()) for name in (limit, used))
                        stat = (folder / "memory.stat").read_text()
                        cached = re.findall(rf"^{cache} (\d+)", stat, re.MULTILINE)
                        free = min(free, most - now + sum(map(int, cached)))
    return max(min(free, bytes_left()), 0)


def fitting_plan(
    plan: Plan, photos: int, classes: int, features: FeatureSettings, reading_bytes: int
) -> Plan:
    """The most of `plan`'s augmentations that fit. If the photos alone do not, it is refused."""
    free = free_bytes()
    # Two bytes for each bin that is set, on the high side of what colour photos give.
    histogram = 2 * min(features.bins // 2, 1000 + features.area // 8) + 200
    # The vocabulary is learned from up to 300,000 descriptors, and copies of them.
    vocabulary = 400 * min(300_000, photos * min(1500, features.area // 8))

    def need(count: int) -> int:
        held = photos * (count * histogram + 1000)
        solving = held + _solver_bytes(features, classes) + 2 * features.bins * classes
        return _FIXED_BYTES + max(vocabulary, reading_bytes + max(held, vocabulary // 3), solving)

    if need(1) > free:
        remedy = "Scale the largest photos down" if 2 * reading_bytes > need(1) else "Use fewer"
        raise EdgeNsvmError(
            f"training {photos:,} photos in {classes} classes needs about {format_size(need(1))} "
            f"of memory, and {format_size(int(free))} is free. {remedy}, stop other programs, or "
            "train on another computer: the model runs anywhere."
        )
    count = max(count for count in range(1, len(plan) + 1) if need(count) <= free)
    if count < len(plan):
        _log.warning(
            "Only %s of memory is free, so each photo gets %d of its %d augmentations. "
            "With %s the model would bear more change.",
            *(format_size(int(free)), count - 1, len(plan) - 1, format_size(need(len(plan)))),
        )
    return plan[:count]


def solver_threads(features: FeatureSettings, classes: int) -> int:
    """How many models to solve at once. No result depends on it."""
    release_freed()
    room = min(free_bytes() - _FIXED_BYTES, PEAK_BYTES - resident_bytes())
    return int(max(1, min(usable_cores(), room // _solver_bytes(features, classes))))


def release_freed() -> None:
    """glibc keeps what one stage's threads have freed, where the next stage's cannot use it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """Turns each library's way to say that memory ran out into one true message."""
    try:
        yield
    except (MemoryError, RuntimeError, cv2.error) as error:
        signs = ("can't start new thread", "Insufficient memory", "bad_alloc")
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in signs):
            raise
        raise EdgeNsvmError(
            "training ran out of memory. Stop other programs, use fewer photos, or train on "
            "another computer: the model runs anywhere."
        ) from error


def _solver_bytes(features: FeatureSettings, classes: int) -> int:
    """A float32 and a float16 weight for each bin and class, and a dozen tables of 8 lanes."""
    return features.bins * (6 * classes + 400)
