"""H.264 through V4L2's decoder, which every Raspberry Pi before the 5 has."""

import logging
import threading
from concurrent.futures import Future
from typing import Any

import av
import numpy as np

from edge_nsvm.cameras.planes import planes_of

CODEC = "h264_v4l2m2m"
HANG_S = 2.0
_MOST_BEHIND = 8
"""Packets that may be in the decoder, with no frame out for them."""
_PROOF_FRAMES = 3

_log = logging.getLogger(__name__)


class Hardware:
    """Runs beside FFmpeg's own decoder at first, and takes over once it has given the same pixels.

    With some kernels this decoder opens and then hangs, or gives nothing. After any fault it is
    left alone, and the stream goes on in software from its next key frame.
    """

    has_hung = False
    """Each hang leaves a thread behind, so it is risked only once."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._software, self._time_base = stream.codec_context, stream.time_base
        self._codec: Any = None
        self._expected: dict[int | None, av.VideoFrame] = {}
        self._keys: dict[int | None, bool] = {}
        """For each packet that is in the decoder, by its time."""
        self._proofs, self._like = 0, av.VideoFrame()
        self.failed = False

    def decode(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        """Raises `InvalidDataError` where a fault costs frames."""
        in_charge = self._proofs >= _PROOF_FRAMES
        frames = [] if in_charge else self._software.decode(packet)
        try:
            if in_charge:
                tagged = map(self._tagged, self._frames(packet))
                # It may lag behind the software, which has given some of them already.
                return [frame for frame in tagged if not self._expected.pop(frame.pts, None)]
            if self._codec or packet.is_keyframe:
                self._prove(packet, frames)
        except (av.FFmpegError, OSError, LookupError, ValueError) as error:
            self.failed, self._codec, self._expected = True, None, {}
            Hardware.has_hung |= isinstance(error, TimeoutError)
            if in_charge:
                _log.warning("The hardware decoder has failed, so software decodes: %r", error)
                raise av.InvalidDataError(0, "the hardware decoder has failed") from error
        return frames

    def _prove(self, packet: "av.Packet[Any]", frames: list[av.VideoFrame]) -> None:
        self._expected.update((frame.pts, frame) for frame in frames)
        for frame in self._frames(packet):
            del self._keys[frame.pts]
            # It may be a frame ahead of the software, and that frame then proves nothing.
            if like := self._expected.pop(frame.pts, None):
                if not _are_alike(frame, like):
                    raise ValueError("other pixels")
                self._proofs, self._like = self._proofs + 1, like
        if self._proofs >= _PROOF_FRAMES:
            self._software.flush_buffers()
        elif len(self._expected) > _MOST_BEHIND:
            raise ValueError("no frames to compare")

    def _tagged(self, frame: av.VideoFrame) -> av.VideoFrame:
        """A driver need not report the colours' coding, or which frames are key frames."""
        if (frame.width, frame.height) != (self._like.width, self._like.height):
            raise ValueError("the size has changed")
        frame.colorspace, frame.color_range = self._like.colorspace, self._like.color_range
        frame.key_frame = self._keys.pop(frame.pts)  # type: ignore[misc]
        return frame

    def _frames(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        if packet.pts in self._keys or len(self._keys) > _MOST_BEHIND:
            raise ValueError("it gives no frames")
        self._keys[packet.pts] = packet.is_keyframe
        outcome: Future[list[av.VideoFrame]] = Future()

        def work(codec: Any) -> None:
            try:
                outcome.set_result(codec.decode(packet))
            except av.FFmpegError as error:
                outcome.set_exception(error)

        self._codec = self._codec or self._open()
        # FFmpeg waits for the driver with no time-out. `run_command` looks for this name.
        threading.Thread(target=work, args=[self._codec], name="camera", daemon=True).start()
        return outcome.result(HANG_S)

    def _open(self) -> Any:
        codec: Any = av.CodecContext.create(CODEC, "r")
        codec.width, codec.height = self._software.width, self._software.height
        codec.extradata, codec.thread_count = self._software.extradata, 1
        # The driver is given times in microseconds, and 20 buffers would outgrow the memory plan.
        codec.options = {"pkt_timebase": str(self._time_base), "num_capture_buffers": "12"}
        return codec


def _are_alike(frame: av.VideoFrame, like: av.VideoFrame) -> bool:
    """H.264 defines every bit of its pictures."""
    if not ((ours := planes_of(frame)) and (theirs := planes_of(like))):
        return False
    return np.array_equal(ours.y, theirs.y) and np.array_equal(ours.u, theirs.u)
