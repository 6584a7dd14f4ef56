"""The whole process's resident memory: measuring it, and planning it against a budget."""

import ctypes
import re
import resource
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

MIB = 1 << 20

_SIZE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]+)?)\s*(?:([kmgt])i?)?b?\s*", re.IGNORECASE)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RESERVE_BYTES = 3 * MIB
"""For what no one plans: library code paged in at first use, thread stacks, Python's objects."""
FFMPEG_BYTES = 23 * MIB
"""Importing PyAV, and opening a first video."""
_JITTER_BYTES = 2 * MIB
"""Two starts of one command differ by less, so a budget that we suggest is accepted next time."""


def parse_size(text: str) -> int:
    """Bytes in `96M`, `1.5G` or `512MiB`. Units are powers of 1,024, as in systemd and Docker."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise EdgeNsvmError(f"'{text}' is not a size. Write it as 96M or 1.5G")
    return int(float(match[1]) * (1 << 10 * " kmgt".index((match[2] or " ").lower())))


def format_size(size_bytes: int) -> str:
    """Whole MiB, rounded up, as `parse_size` reads them."""
    return f"{-(-size_bytes // MIB)}M"


def peak_bytes() -> int:
    """The most that has been resident since this program started."""
    return _status_bytes(b"VmHWM")


def resident_bytes() -> int:
    return _status_bytes(b"VmRSS")


def video_bytes(width: int, height: int, frames: int = 2) -> int:
    """What 8-bit video takes, with `frames` BGR frames held by its reader, and FFmpeg's code."""
    return FFMPEG_BYTES + decoder_bytes(width, height, frames=frames)


def decoder_bytes(
    width: int,
    height: int,
    bits_per_pixel: int = 12,
    *,
    frames: int,
    intra_only: bool = False,
    stretch: float = 1.0,
    tone_mapped: bool = False,
) -> int:
    """What an opened one-thread decoder goes on to take, with `frames` BGR frames held."""
    # At worst, H.264 keeps 16 reference frames beside the one being decoded and the one handed
    # over, each with its motion vectors. One more BGR frame exists while it is converted.
    per_pixel = (4 if intra_only else 18) * (bits_per_pixel / 8 + 0.75) + 3 * stretch * (frames + 1)
    if tone_mapped:
        return 9 * MIB + round(width * height * (per_pixel + 16))
    return 3 * MIB + round(width * height * per_pixel)


def camera_bytes(width: int, height: int, frames: int = 3) -> int:
    """What an uncompressed or MJPEG camera takes, with `frames` BGR frames held by its reader."""
    # OpenCV maps four V4L2 buffers, and keeps one copy and one converted frame.
    return 2 * MIB + width * height * 3 * (6 + frames)


def plan_memory(
    budget_bytes: int | None, needs: Mapping[str, int], held_bytes: int | None = None
) -> int:
    """The peak to expect once `needs`, in bytes by purpose, are allocated on top of what is held.

    A budget below it is refused, with the least that would do.
    """
    if budget_bytes is not None:
        return_freed_buffers()
    held = (held_bytes or resident_bytes()) + _RESERVE_BYTES
    planned = max(peak_bytes(), held + sum(needs.values()))
    if budget_bytes is not None and planned > budget_bytes:
        parts = {"program and model": held, **needs}
        shares = ", ".join(f"{name} {size / MIB:.1f}" for name, size in parts.items() if size)
        given = f"{budget_bytes / MIB:g}M" if budget_bytes >= MIB else f"{budget_bytes} bytes"
        raise EdgeNsvmError(
            f"a memory budget of {given} cannot be met (in MiB: {shares}). "
            f"The least that would do is --memory-budget {format_size(planned + _JITTER_BYTES)}"
        )
    return planned


class InputBudget:
    """A source's `admit`: plans its bytes beside `needs`, and returns the budget left over.

    A source asks again when its frames grow. By then `needs` and its earlier frames are resident,
    so every plan starts from what was held at the first. Several sources each say who they are.
    """

    def __init__(self, budget_bytes: int, needs: Mapping[str, int]) -> None:
        self._budget_bytes, self._needs, self._held_bytes = budget_bytes, needs, 0
        self._inputs: dict[object, int] = {}
        self._turn = threading.Lock()

    def __call__(self, input_bytes: int, source: object = None) -> int:
        with self._turn:
            self._held_bytes = self._held_bytes or resident_bytes()
            inputs = self._inputs | {source: input_bytes}
            needs = {**self._needs, "input": sum(inputs.values())}
            planned_bytes = plan_memory(self._budget_bytes, needs, self._held_bytes)
            self._inputs = inputs
        return self._budget_bytes - planned_bytes


def return_freed_buffers() -> None:
    """glibc learns to keep freed blocks of up to 32 MiB, and photos of mixed sizes then pile up.

    Setting its threshold for handing blocks straight back to the kernel ends that learning.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, MIB // 2)
        mallopt(_M_TRIM_THRESHOLD, MIB)


def _status_bytes(field: bytes) -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In bytes on macOS.
    # Linux's ru_maxrss survives exec, so it can be the peak of whatever started this program.
    return (
        int(Path("/proc/self/status").read_bytes().split(b"\n" + field + b":")[1].split()[0]) << 10
    )
