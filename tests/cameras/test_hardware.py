"""FFmpeg's own decoder stands in for V4L2's, which no test machine has."""

import time

import av
import numpy as np
import pytest

from edge_nsvm.cameras import hardware
from edge_nsvm.cameras.admission import Admission
from edge_nsvm.cameras.decoder import Decoder, open_container
from edge_nsvm.cameras.device import Request
from edge_nsvm.cameras.hardware import Hardware
from tests.cameras.clips import encode, textured


class Driver:
    """It lags by a packet, and reports neither key frames nor colours. Then comes its fault."""

    def __init__(self, codec, fault, after):
        self.codec, self.fault, self.after, self.late = codec, fault, after, []

    def decode(self, packet):
        frames, self.late = self.late, self.codec.decode(packet)
        for frame in frames:
            frame.key_frame, frame.colorspace = False, 2
        self.after -= 1
        return self.fault(frames) if self.after < 0 else frames


def refuse(frames):
    raise av.ArgumentError(22, "Invalid argument")


def darken(frames):
    dark = av.VideoFrame.from_ndarray(np.zeros((180, 160), np.uint8), "yuv420p")
    dark.pts = frames[0].pts if frames else None
    return [dark] * len(frames)


FAULTS = {"error": refuse, "silence": lambda _: [], "hang": lambda _: time.sleep(1) or []}


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """The frames of a live stream by their numbers, and whether the stand-in decodes at its end."""
    options = {"bf": "0", "sc_threshold": "0", "colorspace": "bt709"}
    clip = encode(tmp_path / "a.ts", textured(50), options=options, gop_size=10)
    monkeypatch.setattr("edge_nsvm.cameras.decoder._duration_s", lambda *_: 0)
    monkeypatch.setattr(hardware, "CODEC", "h264")
    monkeypatch.setattr(hardware, "HANG_S", 0.5)
    monkeypatch.setattr(Hardware, "has_hung", False)
    with av.open(clip) as container:
        right = [frame.to_ndarray()[:120] for frame in container.decode(video=0)]

    def watch(fault=None, after=1000):
        opened = Hardware._open
        monkeypatch.setattr(Hardware, "_open", lambda self: Driver(opened(self), fault, after))
        request = Request(0, None, Admission(), lambda: 0)
        video = Decoder(open_container(str(clip), request.admission), request, 3, remote=True)
        numbers, whole, faults = [], True, 0
        for packet in filter(lambda packet: packet.size, video.packets()):
            whole &= video.faults == faults
            for frame in video.frames(packet):
                whole, faults, number = (
                    whole or frame.key_frame,
                    video.faults,
                    round(10 * video.clock_s),
                )
                planes = video.image(None)[0]
                if whole:
                    assert np.array_equal(planes.y, right[number]) and planes.bt709
                    assert frame.key_frame == (number % 10 == 0)
                    numbers.append(number)
        return numbers, video._hardware is not None

    return watch


def test_a_decoder_that_gives_the_same_pixels_takes_over(watch):
    assert watch() == (list(range(49)), True)


@pytest.mark.parametrize("fault", [*FAULTS.values(), darken], ids=[*FAULTS, "other pixels"])
def test_one_that_never_works_costs_no_frame(watch, fault, caplog):
    assert watch(fault, 0) == (list(range(50)), False)
    assert not caplog.text


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_after_a_later_fault_software_goes_on_from_a_key_frame(watch, fault, caplog):
    numbers, in_hardware = watch(fault, 14)
    assert numbers[:13] == list(range(13)) and numbers[-20:] == list(range(30, 50))
    assert not in_hardware and "hardware decoder has failed" in caplog.text
