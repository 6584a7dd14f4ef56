"""Network cameras: RTSP, MJPEG, snapshots, and whatever else FFmpeg opens from a URL."""

import errno
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import av

from edge_nsvm.cameras.decoder import Decoder, Packet, open_container
from edge_nsvm.cameras.device import STALL_S, Asleep, Request
from edge_nsvm.cameras.pacing import Playback
from edge_nsvm.cameras.video import DecodedDevice
from edge_nsvm.common.errors import EdgeNsvmError

WAIT_S = 30.0
"""For a camera to answer, and then again for its first key frame."""
_LONGEST_GAP_S = 80.0
_OUT_OF_REACH = {
    *(errno.ECONNREFUSED, errno.ECONNRESET, errno.ETIMEDOUT, errno.EHOSTUNREACH),
    *(errno.ENETUNREACH, errno.EIO),  # FFmpeg gives the last for a name that it cannot look up.
}
_FEW_FRAMES = 8
"""A stream that falls silent after no more than this may be slow, and not stalled."""
_SNAPSHOT_S = 0.2
_OPTIONS = {
    # FFmpeg would watch for 5 s, to learn a frame rate that we do not need.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    # Over UDP, a lost packet smears the picture until the next key frame.
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
}


@dataclass
class Link:
    """A URL, and what has been learnt of its camera, which outlasts a connection."""

    url: str
    gap_s: float = 0.0
    """The silence to bear, where that is more than `STALL_S`."""


class Stream(DecodedDevice):
    def __init__(self, link: Link, request: Request) -> None:
        self._link, self._request = link, request
        super().__init__()
        self._frames = self._read()

    def grab(self) -> None:
        try:
            self._video = next(self._frames)
        except StopIteration:
            raise EOFError from None
        except av.FFmpegError as error:
            # Its own text quotes the URL, password and all.
            away = isinstance(error, av.HTTPServerError) or error.errno in _OUT_OF_REACH
            raise (Asleep if away else EdgeNsvmError)(_cause(error)) from None

    def close(self) -> None:
        self._frames.close()

    def _read(self) -> Generator[Decoder, None, None]:
        """Connects again, with no fault, for each snapshot and to give a slow camera more time."""
        answer_s, missed = WAIT_S, 0
        while not self._interrupted.is_set():
            gap_s, count = max(STALL_S, self._link.gap_s), 0
            with closing(self._connect(answer_s, gap_s)) as video:
                try:
                    for _ in self._whole_frames(video, gap_s):
                        count += 1
                        yield video
                    silent = False
                except (av.ExitError, TimeoutError):
                    silent = True
            if silent:
                if count + video.left_out > _FEW_FRAMES or gap_s >= _LONGEST_GAP_S:
                    raise Asleep(f"gave no frame for {gap_s:g} s")
                self._link.gap_s = 2 * gap_s
            elif video.is_still and (missed := 0 if count else missed + 1) <= _FEW_FRAMES:
                answer_s = 2 * STALL_S
                fps = self._request.fps
                self._interrupted.wait(1 / fps if fps and count else _SNAPSHOT_S)
            elif not count:
                raise EdgeNsvmError("gives no picture that can be decoded: check the address")
            elif video.duration_s:
                return
            else:
                raise EdgeNsvmError("the stream has ended")

    def _connect(self, answer_s: float, gap_s: float) -> Decoder:
        url, request = self._link.url, self._request
        connect = partial(open_container, url, request.admission, (answer_s, gap_s))
        decoder = partial(Decoder, request=request, held_frames=3, remote=True)
        try:
            with suppress(*[av.InvalidDataError] if url.lower().startswith("http") else []):
                container = connect(_OPTIONS)
                if (
                    container.format.name != "mpjpeg"
                    or container.streams.video[0].codec_context.width
                ):
                    return decoder(container)
                container.close()
            # Many small cameras get MJPEG's framing wrong. This goes by the JPEGs alone.
            return decoder(connect({"probesize": "32"}, "mjpeg"))
        except av.ExitError:
            raise Asleep(f"gave no frame for {answer_s:g} s") from None

    def _whole_frames(self, video: Decoder, gap_s: float) -> Generator[None, None, None]:
        """After damage, frames are left out up to the next key frame, as they build on it."""
        playback = None if video.is_live else Playback()
        faults, whole, waiting_s = 0, True, time.monotonic()
        for packet in _in_time(video.packets(), gap_s):
            # At the end of a live stream, the frames that the decoder holds back are old.
            if self._interrupted.is_set() or not (packet.size or playback or video.is_still):
                return
            whole &= video.faults == faults
            for frame in video.frames(packet):
                whole = (whole or frame.key_frame) and not frame.is_corrupt
                faults = video.faults
                if whole:
                    if playback:
                        self._interrupted.wait(playback.wait_s(video.clock_s, time.monotonic()))
                    if video.is_wanted():
                        yield
                    waiting_s = time.monotonic()
            if video.is_resting:
                waiting_s = time.monotonic()
            if time.monotonic() - waiting_s > max(WAIT_S, self._link.gap_s):
                raise EdgeNsvmError(
                    f"sent no whole picture for {WAIT_S:g} s. Shorten its key frame interval"
                )
        if playback:
            self._interrupted.wait(playback.wait_s(video.clock_s, time.monotonic()))


def _in_time(packets: Iterator[Packet], gap_s: float) -> Iterator[Packet]:
    """A read that times out can still succeed, with an old packet that FFmpeg was holding back."""
    asked_s = time.monotonic()
    for packet in packets:
        if time.monotonic() - asked_s >= gap_s:
            raise TimeoutError
        yield packet
        asked_s = time.monotonic()


def _cause(error: av.FFmpegError) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "access is refused: check the user name and the password"
    if isinstance(error, av.InvalidDataError):
        return "not a video stream or a picture: check the address"
    return f"cannot read the stream: {error.strerror}"
