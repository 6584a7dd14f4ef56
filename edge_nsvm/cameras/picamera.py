"""Ribbon cameras through Picamera2."""

import atexit
import logging
import os
import threading
from contextlib import suppress
from functools import partial
from typing import Any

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
from edge_nsvm.cameras.sizes import WHOLE_FIELD, SensorMode
from edge_nsvm.common.memory import camera_bytes
from edge_nsvm.pictures.frames import Pixels, YuvPlanes

_log = logging.getLogger(__name__)
_CLOSE_S = 2.0
# A range, so that exposure can lengthen at dusk. The default for video pins it at 1/30 s.
_FRAME_DURATION_US = (33_333, 100_000)


def find_picameras() -> list[Address]:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    except ModuleNotFoundError:
        return []
    except (ImportError, ValueError) as error:
        _log.warning("Picamera2 does not load (%s). `edge-nsvm doctor` gives the fix.", error)
        return []
    # It came with time-outs, in 0.3.20. Before, `wait=5` waits for ever.
    if not hasattr(Picamera2, "cancel_all_and_flush"):
        _log.warning("Picamera2 is older than 0.3.20. Run: sudo apt install python3-picamera2")
        return []
    # Picamera2 numbers cameras by their place in this list.
    return [
        Address(f"picamera2:{number}", partial(Picamera, number))
        for number, camera in enumerate(Picamera2.global_camera_info())
        if "/usb" not in camera["Id"]
    ]


class Picamera(Device):
    settling_frames = SETTLING_FRAMES

    def __init__(self, number: int, request: Request) -> None:
        from picamera2 import Picamera2

        self._request: Any = None
        self._camera = Picamera2(number)
        # Its exit hook stops the camera, which never returns once the sensor has hung.
        atexit.unregister(self._camera.close)
        try:
            self._start(request)
        except BaseException:
            self.close()
            raise

    def _start(self, request: Request) -> None:
        # `sensor_modes` would set up every mode in turn, with buffers that a small board lacks.
        # Most sensors bin 2×2 and keep their whole field. Picamera2 takes the nearest mode.
        width, height = self._camera.sensor_resolution
        for shrink in (2, 1):
            mode = SensorMode(width // shrink, height // shrink, 10, width, height)
            self._configure(mode, request.area)
            _, (_, _, field_width, field_height), _ = self._camera.camera_controls["ScalerCrop"]
            if field_width * field_height >= WHOLE_FIELD * width * height:
                break
        stream = self._camera.camera_configuration()["main"]
        width, height = stream["size"]
        self._layout = width, height, stream["stride"]
        request.admission.ask(width, height, camera_bytes(width, height))
        self._camera.start()

    def _configure(self, mode: SensorMode, area: int) -> None:
        from libcamera import ColorSpace, controls

        settings: dict[str, object] = {"FrameDurationLimits": _FRAME_DURATION_US}
        if "AfMode" in self._camera.camera_controls:
            # As rpicam-vid does. By default the lens stays focused at about a metre.
            settings["AfMode"] = controls.AfModeEnum.Continuous
        self._camera.configure(
            self._camera.create_video_configuration(
                main={"format": "YUV420", "size": mode.frame_size(area)},
                sensor={"output_size": (mode.width, mode.height), "bit_depth": mode.bit_depth},
                # Full-range BT.601, like a JPEG. The default for video is limited range.
                colour_space=ColorSpace.Sycc(),
                controls=settings,
                buffer_count=4,
            )
        )

    def grab(self) -> None:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=STALL_S)
        except TimeoutError:
            self._camera.cancel_all_and_flush()
            raise Asleep("gives no frames: check the ribbon cable") from None

    def retrieve(self, buffer: Pixels | None) -> tuple[YuvPlanes, Pixels]:
        from picamera2 import MappedArray

        with MappedArray(self._request, "main", reshape=False, write=False) as mapped:
            if buffer is None or buffer.shape != mapped.array.shape:
                buffer = np.empty_like(mapped.array)
            np.copyto(buffer, mapped.array)
        return yuv420_planes(buffer, *self._layout), buffer

    def _release(self) -> None:
        request, self._request = self._request, None
        if request is not None:
            request.release()

    def close(self) -> None:
        def shut() -> None:
            with suppress(RuntimeError):
                self._release()
                self._camera.close()

        closer = threading.Thread(target=shut, name="camera-close", daemon=True)
        closer.start()
        closer.join(_CLOSE_S)
