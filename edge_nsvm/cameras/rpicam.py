"""Ribbon cameras through the `rpicam-vid` program, which is all that Lite images have."""

import os
import re
import select
import shutil
import subprocess
import time
from functools import partial

import numpy as np

from edge_nsvm.cameras.device import (
    SETTLING_FRAMES,
    STALL_S,
    Address,
    Asleep,
    Device,
    Request,
    yuv420_planes,
)
from edge_nsvm.cameras.sizes import SensorMode, full_field_mode
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Pixels, YuvPlanes

_PROGRAM = "rpicam-vid"
# 0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
#     Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
#                              1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
_CAMERA = re.compile(r"^(\d+) : ", re.MULTILINE)
_MODE = re.compile(r"(?:'[A-Z]+(\d+)\w*' : )?(\d+)x(\d+) \[[^\]]*/(\d+)x(\d+) crop\]")


def find_rpicams() -> list[Address]:
    if not shutil.which(_PROGRAM):
        return []
    try:
        listing = subprocess.run(
            [_PROGRAM, "--list-cameras"], capture_output=True, errors="replace", timeout=STALL_S
        ).stdout
    except subprocess.TimeoutExpired:
        raise EdgeNsvmError(f"`{_PROGRAM} --list-cameras` hangs: check the ribbon cable") from None
    _, *parts = _CAMERA.split(listing)
    return [
        Address(f"rpicam:{number}", partial(Rpicam, int(number), full_field_mode(modes)))
        for number, text in zip(parts[::2], parts[1::2], strict=True)
        if (modes := _modes(text))
    ]


def _modes(text: str) -> list[SensorMode]:
    modes, bit_depth = [], 0
    for depth, width, height, field_width, field_height in _MODE.findall(text):
        bit_depth = int(depth or bit_depth)
        modes.append(
            SensorMode(int(width), int(height), bit_depth, int(field_width), int(field_height))
        )
    return modes


class Rpicam(Device):
    settling_frames = SETTLING_FRAMES

    def __init__(self, number: int, mode: SensorMode, request: Request) -> None:
        self._width, self._height = mode.frame_size(request.area)
        self._frame = np.empty(self._width * self._height * 3 // 2, np.uint8)
        request.admission.ask(self._width, self._height, 4 * self._frame.nbytes)
        self._complaint = ""
        arguments = (
            f"--camera {number} --mode {mode.width}:{mode.height}:{mode.bit_depth} "
            f"--width {self._width} --height {self._height} --codec yuv420 "
            # The default, a fixed rate, caps the exposure at 1/30 s and leaves nights dark.
            "--framerate 0 --timeout 0 --nopreview --verbose 0 --flush --output -"
        )
        self._process = subprocess.Popen(
            [_PROGRAM, *arguments.split()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C is for this process alone, or it would be reported as a camera fault.
            process_group=0,
        )
        assert self._process.stdout and self._process.stderr
        self._frames, self._errors = self._process.stdout, self._process.stderr

    def grab(self) -> None:
        rest = self._frame.data
        pipes = [self._errors, self._frames]
        # After a device time-out the program retries for ever, and says so each time.
        deadline_s = time.monotonic() + STALL_S
        while rest:
            ready, _, _ = select.select(pipes, [], [], max(0.0, deadline_s - time.monotonic()))
            if not ready or time.monotonic() > deadline_s + STALL_S:
                fault = Asleep if len(rest) == self._frame.size else EdgeNsvmError
                raise fault(f"gives no frames: check the ribbon cable{self._complaint}")
            if self._errors in ready:
                if text := os.read(self._errors.fileno(), 65536).decode(errors="replace"):
                    self._complaint = f" ({text.strip().rpartition(chr(10))[2]})"
                else:
                    pipes.remove(self._errors)
            elif count := os.readv(self._frames.fileno(), [rest]):
                rest = rest[count:]
            else:
                raise EdgeNsvmError(f"{_PROGRAM} ended{self._complaint}")

    def retrieve(self, buffer: Pixels | None) -> tuple[YuvPlanes, Pixels]:
        if buffer is None or buffer.shape != self._frame.shape:
            buffer = np.empty_like(self._frame)
        full, self._frame = self._frame, buffer
        return yuv420_planes(full, self._width, self._height, self._width), full

    def interrupt(self) -> None:
        self._process.kill()

    def close(self) -> None:
        # It only looks at gentler signals when a frame comes.
        self._process.kill()
        self._process.wait()
        self._frames.close()
        self._errors.close()
