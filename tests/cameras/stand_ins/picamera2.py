"""Picamera2's calls and traps: cropping modes, limited range, padding, few buffers, and hangs."""

import atexit
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import sensor as imx219


class Picamera2:
    def __init__(self, camera_num=0):
        assert camera_num == 0, "the other one is a webcam"
        self.sensor_resolution = imx219.FIELD
        self.camera_controls = {"AfMode": (0, 2, 0)}
        self.count, self.lent, self.hung = 0, 0, False
        atexit.register(self.close)

    @property
    def sensor_modes(self):
        raise OSError(12, "Cannot allocate memory")

    @staticmethod
    def global_camera_info():
        return [{"Id": "/base/soc/i2c0mux/i2c@1/imx219@10"}, {"Id": "/base/scb/pcie/usb@0,0-1"}]

    def create_video_configuration(self, main, colour_space=None, sensor=None, **rest):
        return {"main": main, "colour_space": colour_space, "sensor": sensor or {}, **rest}

    def configure(self, config):
        assert config["main"]["format"] == "YUV420"
        # Older libcamera aligns the size itself, which leaves a width that needs padding.
        width, height = config["main"]["size"]
        config["main"] |= {"size": (width - 32, height), "stride": imx219.stride(width)}
        wanted = config["sensor"].get("output_size", (width, height))
        self.mode_size, _, crop = min(imx219.MODES, key=lambda mode: abs(mode[0][0] - wanted[0]))
        self.camera_controls["ScalerCrop"] = ((0, 0, 64, 64), crop, crop)
        self.config = config

    def camera_configuration(self):
        return self.config

    def start(self):
        pass

    def capture_request(self, wait=None):
        if self.count >= imx219.good_frames() or self.lent >= self.config["buffer_count"]:
            self.hung = True
            threading.Event().wait(wait)
            raise TimeoutError
        time.sleep(0.005)
        content = imx219.frame(
            self.count,
            self.config["main"]["size"],
            self.mode_size,
            full_range=self.config["colour_space"] == "sycc",
            well_set=self.config["sensor"].get("bit_depth") == 10
            and self.config["controls"].get("AfMode") == 2
            and self.config["controls"]["FrameDurationLimits"][1] > 66_000,
        )
        array = np.frombuffer(content, np.uint8).copy()
        self.count, self.lent = self.count + 1, self.lent + 1

        def release():
            array[:] = 0
            self.lent -= 1

        return SimpleNamespace(array=array, release=release)

    def cancel_all_and_flush(self):
        pass

    def close(self):
        atexit.unregister(self.close)
        if self.hung:
            threading.Event().wait()


def MappedArray(request, stream, reshape=True, write=True):
    assert not reshape
    return nullcontext(request)
