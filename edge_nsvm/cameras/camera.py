"""A camera of any kind, read by a thread that keeps only the newest frame and outlasts faults."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from edge_nsvm.cameras.admission import Admission, Admit, OverBudget
from edge_nsvm.cameras.colour import to_bgr
from edge_nsvm.cameras.device import STALL_S, Asleep, Device, Request
from edge_nsvm.cameras.find import AUTO, find_camera
from edge_nsvm.cameras.pacing import Backoff, RateLimit
from edge_nsvm.cameras.sizes import DEFAULT_AREA, LeastArea
from edge_nsvm.cameras.source import Frame, Outage, Source
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Image, Pixels

_log = logging.getLogger(__name__)

FIRST_FRAME_S = 8.0
WAKE_S = 45.0
"""What a run gives a camera to wake, as one on a battery must, or any after a power cut."""
_SETTLING_S = 1.5
_RECOVERED_S = 1.0
_POLL_S = 0.2
_ASK_S = 2.0
_CLOSE_S = 1.0


@dataclass
class _Slot:
    buffer: Pixels | None = None
    image: Image | None = None
    clock_s: float = 0.0
    key_frames: int | None = None


class Camera(Source):
    """`source` is `auto`, an index, a device, `picamera2[:N]`, `rpicam[:N]`, a URL or a video file.

    `area` is the least number of pixels wanted, and `fps` the most frames a second. A video file
    ends the frames unless `repeat` is set. A fault before the first frame raises `EdgeNsvmError`,
    though a camera that is silent or out of reach is first tried for `wake_s`. After the first
    frame, the camera is reopened for as long as it takes. `admit` is told the memory that
    reading will take, before the first frame and whenever frames grow. It refuses that by raising
    `EdgeNsvmError`, which ends the frames. With `least_area`, frames are not converted to BGR.
    """

    def __init__(
        self,
        source: str = AUTO,
        *,
        area: int = DEFAULT_AREA,
        fps: float | None = None,
        repeat: bool = False,
        admit: Admit | None = None,
        wake_s: float = 0.0,
        least_area: LeastArea | None = None,
    ) -> None:
        self._wake_s = wake_s
        self._address = find_camera(source)
        self.name = self._address.name
        self._request, self._repeat = Request(area, fps, Admission(admit), least_area), repeat

    def frames(
        self, stopped: Callable[[], bool] = lambda: False
    ) -> Generator[Frame | Outage, None, None]:
        reader = _Reader(
            partial(self._address.open, self._request),
            self._request.fps,
            self._repeat,
            self._wake_s,
        )
        reader.start()
        index, lost = 0, False
        started_s, warned = time.monotonic(), False
        try:
            while not stopped():
                slot = reader.take()
                if slot and slot.image is not None:
                    if lost:
                        _log.info("%s: frames are coming again", self.name)
                    yield Frame(slot.image, self.name, index, slot.clock_s, slot.key_frames)
                    index, lost = index + 1, False
                elif reader.refusal:
                    raise OverBudget(f"{self.name}: {reader.refusal}")
                elif reader.ended:
                    return
                elif not lost and (fault := reader.fault(self._patience_s(index))):
                    if index:
                        _log.warning("%s: %s; reopening it", self.name, fault)
                        lost = True
                        yield Outage(f"{self.name}: {fault}")
                    elif not reader.asleep or time.monotonic() - started_s >= self._wake_s:
                        raise EdgeNsvmError(f"{self.name}: {fault}")
                    elif not warned:
                        _log.warning("%s: %s. Giving it %g s", self.name, fault, self._wake_s)
                        warned = True
                elif not (index or warned) and time.monotonic() > started_s + FIRST_FRAME_S:
                    # A silent camera cannot be told from a slow one, so it is given more time.
                    _log.warning("%s: no frame yet. Still waiting, in case it is slow", self.name)
                    warned = True
        finally:
            reader.close()

    def _patience_s(self, frames: int) -> float:
        if not self._address.local:
            return math.inf
        return STALL_S if frames else FIRST_FRAME_S


class _Reader(threading.Thread):
    """Drains the device, so that no queue of stale frames builds up in its driver.

    Three slots turn: one being filled, the newest whole frame, and the one lent to the caller.
    """

    def __init__(
        self, open_device: Callable[[], Device], fps: float | None, repeat: bool, wake_s: float
    ) -> None:
        # A daemon, as a driver that hangs must not keep the process alive.
        # `run_command` looks for it by this name.
        super().__init__(name="camera", daemon=True)
        self._open_device, self._repeat = open_device, repeat
        self._limit = RateLimit(fps)
        self._filling, self._newest, self._lent = _Slot(), _Slot(), _Slot()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._device: Device | None = None
        self._fresh = self._finished = self._woken = False
        self._fault = self.refusal = ""
        self._wake_s, self.asleep = wake_s, True
        self._heard_s = time.monotonic()

    def take(self) -> _Slot | None:
        """The newest frame not yet taken, if one comes soon."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._fresh, _POLL_S):
                return None
            self._lent, self._newest, self._fresh = self._newest, self._lent, False
            return self._lent

    @property
    def ended(self) -> bool:
        return self._finished and not self._fresh

    def fault(self, patience_s: float) -> str:
        if self._fresh:
            return ""
        silent = time.monotonic() - self._heard_s > patience_s
        return self._fault or (f"gave no frame for {patience_s:g} s" if silent else "")

    def close(self) -> None:
        self._closing.set()
        if device := self._device:
            device.interrupt()
        self.join(_CLOSE_S)

    def run(self) -> None:
        backoff = Backoff()
        while not self._closing.is_set():
            opened_s = time.monotonic()
            try:
                with closing(self._open_device()) as self._device:
                    self._drain(self._device)
            except EOFError:
                if not self._repeat:
                    self._finished = True
                    return
            except OverBudget as error:
                self.refusal = str(error)
                return
            # Drivers raise what they like, and none of it may end a run of months.
            except Exception as error:
                self.asleep = isinstance(error, Asleep)
                self._fault = str(error).strip() or type(error).__name__
                if self._heard_s > opened_s + _RECOVERED_S:
                    backoff.reset()
                # Until its first frame, a camera is asked often, so that it is not missed.
                self._closing.wait(min(backoff.next_s(), math.inf if self._woken else _ASK_S))

    def _wake(self, device: Device) -> None:
        """Opening a sensor again would only begin its slow start anew."""
        for _ in range(int(self._wake_s / STALL_S)):
            with suppress(Asleep):
                return None if self._closing.is_set() else device.grab()
        return None

    def _drain(self, device: Device) -> None:
        if device.settling_frames and self._wake_s:
            self._wake(device)
        settled_s = time.monotonic() + _SETTLING_S
        for _ in range(device.settling_frames):
            if self._closing.is_set() or time.monotonic() > settled_s:
                break
            device.grab()
        while not self._closing.is_set():
            device.grab()
            now_s = time.monotonic()
            if not (device.thins or self._limit.allows(now_s)):
                self._heard_s = now_s
                continue
            with self._changed:
                if not self._fresh:  # While the caller keeps up, one slot never needs a buffer.
                    self._filling, self._newest = self._newest, self._filling
            if retrieved := device.retrieve((slot := self._filling).buffer):
                slot.image, slot.buffer = retrieved
                slot.key_frames = device.key_frames
                self._heard_s = slot.clock_s = now_s
                with self._changed:
                    self._filling, self._newest = self._newest, slot
                    self._fresh, self._fault, self._woken = True, "", True
                    self._changed.notify()


@dataclass(frozen=True)
class CameraProbe:
    name: str
    width: int
    height: int


def probe_camera(source: str = AUTO) -> CameraProbe:
    """Find a camera and read one frame, or raise `EdgeNsvmError` with the cause and the remedy."""
    camera = Camera(source)
    for frame in camera.frames():
        if isinstance(frame, Frame):
            height, width, _ = to_bgr(frame.image).shape
            return CameraProbe(camera.name, width, height)
    raise EdgeNsvmError(f"{camera.name}: gives no frames")
